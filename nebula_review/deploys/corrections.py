"""Corrects and removes deploys. The audit log keeps what they said before."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from nebula_review.accounts.models import User
from nebula_review.deploys.batching import batches
from nebula_review.deploys.intake.manual import Correction, key_of
from nebula_review.deploys.matching import Matcher, numbered_revision
from nebula_review.deploys.merging import Overwritten, described, overwritten_in
from nebula_review.deploys.models import Deploy
from nebula_review.deploys.stops import judge_afresh, judge_again
from nebula_review.deploys.targets import TargetResolver, remove_empty_targets
from nebula_review.engine import counted, listed
from nebula_review.projects import audit
from nebula_review.projects.models import Project
from nebula_review.reviews.refusals import RefusedError

_AUDITED = ("key", "environment", "service", "at", "status", "commit", "approval", "cut_work")


@transaction.atomic
def correct(project: Project, deploys: QuerySet[Deploy], correction: Correction, by: User) -> int:
    """Returns how many of the deploys it changed."""
    project.lock()
    values = correction.model_dump(exclude_unset=True)
    targets, matcher = TargetResolver(project), Matcher(project)
    changed: dict[Deploy, list[Overwritten]] = {}
    for ids in batches(list(deploys.values_list("pk", flat=True))):
        batch = project.deploys.filter(pk__in=ids).select_related("shipped__revision")
        matcher.expect([correction.commit, *(deploy.commit for deploy in batch)])
        altered = {deploy: found for deploy in batch if (found := overwritten_in(deploy, values))}
        services = {deploy.pk: deploy.service for deploy in altered}
        for deploy in altered:
            _correct(deploy, values, matcher)
            targets.assign(deploy, is_named=True)
        judge_afresh(project, services)
        changed |= altered
    targets.save()
    if changed:
        changes = list(dict.fromkeys(change for found in changed.values() for change in found))
        text = f"corrected {_named(list(changed))}: {described(changes)}"
        url = next(iter(changed)).get_absolute_url() if len(changed) == 1 else ""
        before = {deploy.key: {change.field: change.old for change in found} for deploy, found in changed.items()}
        audit.record(project, by, "deploys.corrected", text, url=url, before=before)
    return len(changed)


def _correct(deploy: Deploy, values: Mapping[str, Any], matcher: Matcher) -> None:
    project, earlier = deploy.project, deploy.shipped
    has_own_id = deploy.key != key_of(deploy.environment, deploy.service, deploy.at)
    named = earlier.revision if earlier else None
    if "revision" in values:
        named = numbered_revision(project, values["revision"])
    elif named and named.commit and values.get("commit", deploy.commit) != deploy.commit:
        named = None  # the revision was found by the commit that is being corrected
    if deploy.finished_at:
        deploy.finished_at += values.get("at", deploy.at) - deploy.at
    for field in values.keys() - {"revision"}:
        setattr(deploy, field, values[field])
    if not has_own_id:
        deploy.key = key_of(deploy.environment, deploy.service, deploy.at)
        if project.deploys.filter(key=deploy.key).exclude(pk=deploy.pk).exists():
            raise RefusedError(f"A deploy of {deploy.place} is already on record for that second. Remove one of them.")
    deploy.derive()
    deploy.shipped = None
    matcher.assign(deploy, earlier.settings if earlier else None, earlier.details if earlier else {}, named)
    deploy.save()


@transaction.atomic
def remove(project: Project, deploys: QuerySet[Deploy], by: User) -> int:
    """Removes their stops and follow-ups too. Returns the number of deploys."""
    project.lock()
    removed = list(deploys)
    for batch in batches(removed):
        project.deploys.filter(pk__in=[deploy.pk for deploy in batch]).delete()
        # The containers that they started were judged by their config.
        later = project.stops.filter(started_by__in=[deploy.short_key for deploy in batch])
        judge_again(project, later.values_list("deploy", flat=True))
    remove_empty_targets(project)
    if removed:
        before = [{field: _plain(getattr(deploy, field)) for field in _AUDITED} for deploy in removed]
        audit.record(project, by, "deploys.removed", f"removed {_named(removed)}", before=before)
    return len(removed)


def _plain(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else value


def _named(deploys: Sequence[Deploy]) -> str:
    if len(deploys) == 1:
        return f"the deploy of {deploys[0].place} at {deploys[0].at:%Y-%m-%d %H:%M}"
    return f"{counted(len(deploys), 'deploy')} of {listed(sorted({deploy.place for deploy in deploys}), 3)}"
