"""Which revision a deploy shipped, and whether that was approved."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import cast

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Left
from django.utils import timezone

from nebula_review.deploys.approvals import apply_spans, approval_at, spans_of, update_periods
from nebula_review.deploys.declaring import digest_of_settings
from nebula_review.deploys.details import backfill_details
from nebula_review.deploys.differences import in_details
from nebula_review.deploys.intake.records import Details, Settings
from nebula_review.deploys.models import ApprovalPeriod, Declared, Deploy, Shipped
from nebula_review.projects.models import Project, Revision
from nebula_review.reviews.approval_state import State, approval_states_of
from nebula_review.reviews.models import Review, SignOff
from nebula_review.reviews.refusals import RefusedError

# A match rechecks the approval of this many of the oldest signed reviews with its settings, and as many of the newest.
_CANDIDATES = 20
SHORT_COMMIT = 7  # all that a webhook gives


def declared_for(project: Project, environment: str, service: str) -> QuerySet[Declared]:
    """An environment that has no block in the config runs the base, as production does."""
    own_block = Declared.objects.filter(review=OuterRef("review"), service=service, environment=environment)
    rows = project.declared.filter(service=service).select_related("review__project", "review__revision")
    return rows.filter(Q(environment=environment) | Q(~Exists(own_block), is_production=True))


def first_review_at(project: Project) -> datetime | None:
    return project.revisions.order_by("number").values_list("created_at", flat=True).first()


def numbered_revision(project: Project, number: int | None) -> Revision | None:
    revision = project.revisions.filter(number=number).first() if number else None
    if number and revision is None:
        raise RefusedError(f"{project.slug} has no revision {number}.")
    return revision


def matching_declared(shipped: Shipped) -> QuerySet[Declared]:
    alike = declared_for(shipped.project, shipped.environment, shipped.service)
    alike = alike.filter(digest=shipped.digest) if shipped.digest else alike
    if not shipped.details:
        return alike
    backfill_details(alike)
    kinds = cast(Iterable[Details], alike.values_list("details", flat=True).distinct())
    agreeing = [kind for kind in kinds if not any(in_details(shipped.service, kind, shipped.details))]
    return alike.filter(details__in=agreeing)


class Matcher:
    """For one import, in which most deploys ship what another did."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._first_review = first_review_at(project)
        self._shipped: dict[str, Shipped] = {}
        self._by_commit: dict[str, Revision] = {}

    def expect(self, commits: Iterable[str]) -> None:
        """Looks up the commits of the deploys that are assigned next."""
        pushed = self._project.revisions.annotate(short=Left("commit", SHORT_COMMIT)).only("project", "commit")
        pushed = pushed.filter(short__in={commit[:SHORT_COMMIT] for commit in commits if len(commit) >= SHORT_COMMIT})
        self._by_commit = {revision.commit[:SHORT_COMMIT]: revision for revision in pushed.order_by("number")}

    def assign(self, deploy: Deploy, settings: Settings | None, details: Details, named: Revision | None) -> None:
        """What is not given stays as an earlier source had it."""
        if earlier := deploy.shipped:
            settings, named = settings or earlier.settings, named or earlier.revision
            details = _combined(earlier.details, details)
        revision = named or self._pushed_from(deploy.commit)
        if settings or revision:
            shipped = self._shipped_by(deploy, settings, details, revision)
            # The name of a webhook's service may be a guess, so finding no revision for it proves nothing.
            deploy.shipped = shipped if shipped.match or not deploy.is_partial else None
        deploy.approval, deploy.period_id = approval_at(deploy.shipped, deploy.at)

    def _pushed_from(self, commit: str) -> Revision | None:
        pushed = self._by_commit.get(commit[:SHORT_COMMIT])
        return pushed if pushed and (pushed.commit.startswith(commit) or commit.startswith(pushed.commit)) else None

    def _shipped_by(
        self, deploy: Deploy, settings: Settings | None, details: Details, revision: Revision | None
    ) -> Shipped:
        key = repr((deploy.environment, deploy.service, settings, details, revision and revision.pk))
        if key not in self._shipped:
            identity = {
                "environment": deploy.environment,
                "service": deploy.service,
                "digest": digest_of_settings(settings) if settings else "",
                "details": details,
                "revision": revision,
            }
            rows = self._project.shipped
            shipped = rows.select_related("revision").filter(**identity).first()
            self._shipped[key] = rematch(shipped or rows.create(**identity, settings=settings), self._first_review)
        return self._shipped[key]


def _combined(earlier: Details, later: Details) -> Details:
    """A sync during a deploy has seen only some of its processes start."""
    both = earlier | later
    if "replicas" in both:
        both["replicas"] = earlier.get("replicas", {}) | later.get("replicas", {})
    return both


def match_again(project: Project, deploys: Sequence[Deploy]) -> None:
    """Call it when a revision is pushed for these deploys' commits, or their service is corrected."""
    if not deploys:
        return
    matcher = Matcher(project)
    matcher.expect(deploy.commit for deploy in deploys)
    for deploy in deploys:
        matcher.assign(deploy, None, {}, None)
        deploy.save(update_fields=["shipped", "approval", "period"])


def deploys_of_commit(project: Project, commit: str) -> QuerySet[Deploy]:
    """The given or the stored commit may be abbreviated. A range, unlike `startswith`, uses an index everywhere."""
    short = commit[:SHORT_COMMIT]
    return project.deploys.filter(commit__range=(short, f"{short}g"))


def rematch_for(review: Review) -> list[Shipped]:
    """After anything that may have changed whether this review is approved. Returns those that had no match before."""
    rows, first_review = review.project.shipped, first_review_at(review.project)
    alike = rows.filter(is_pinned=False, digest__in=review.declared.values("digest"))
    affected = {*alike, *rows.filter(revision__in=_of_its_commit(review.revision))}
    unmatched = [shipped for shipped in affected if shipped.match_id is None]
    for shipped in affected:
        rematch(shipped, first_review)
    return [shipped for shipped in unmatched if shipped.match_id]


def rematch(shipped: Shipped, first_review: datetime | None) -> Shipped:
    """Of the reviews that declare these settings, the one whose approval counts now, or else the newest."""
    alike = matching_declared(shipped)
    # A release shows no variable's value, so its commit tells apart revisions that differ only in those.
    own = alike.filter(review__revision__in=_of_its_commit(shipped.revision)) if shipped.revision else alike.none()
    shipped.is_pinned = not shipped.digest or own.exists()
    alike = own if shipped.is_pinned else alike
    before, newest = list(map(tuple, shipped.spans)), alike.order_by("review").last()
    periods = _periods_of(alike).iterator(100) if newest else ()
    shipped.spans = spans_of(periods, first_review, is_pinned=shipped.is_pinned)
    _, period = approval_at(shipped, timezone.now())
    shipped.match = alike.filter(review__approval_periods=period).first() if period else newest
    shipped.save(update_fields=["match", "is_pinned", "spans"])
    if shipped.spans != before:
        apply_spans(shipped)
    return shipped


def _of_its_commit(revision: Revision) -> QuerySet[Revision]:
    """An answer makes a new revision of the same commit, and that is the one which gets signed off."""
    same = Q(commit=revision.commit) if revision.commit else Q(pk=revision.pk)
    return Revision.objects.filter(same, project=revision.project_id)


def _periods_of(alike: QuerySet[Declared]) -> QuerySet[ApprovalPeriod]:
    """An approval can begin with no action on its review, as when the person who rejected a change leaves."""
    signed = alike.filter(Exists(SignOff.objects.filter(review=OuterRef("review")))).order_by("review")
    candidates = set(signed[:_CANDIDATES])
    if len(candidates) == _CANDIDATES:
        candidates.update(signed.reverse()[:_CANDIDATES])
    update_periods([declared.review for declared in candidates])
    return ApprovalPeriod.objects.filter(review__in=alike.values("review")).order_by("start", "review")


def newest_approved(project: Project, environment: str, service: str) -> Declared | None:
    """What an unapproved deploy is compared with."""
    signed = declared_for(project, environment, service).filter(
        Q(review__in=project.sign_offs.order_by("-review").values("review")[:_CANDIDATES])
        | Q(review__in=project.approval_periods.order_by("-pk").values("review")[:_CANDIDATES])
    )
    candidates = list(signed.order_by("-review"))
    approval_states = approval_states_of([declared.review for declared in candidates])
    return next(
        (declared for declared in candidates if approval_states[declared.review_id].state == State.APPROVED), None
    )
