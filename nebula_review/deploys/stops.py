"""Stores each stop's evidence, judges it, and opens or withdraws its follow-up."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache

from django.db.models import QuerySet

from nebula_review.deploys.matching import declared_for
from nebula_review.deploys.models import Declared, Deploy, FollowUp, Stop
from nebula_review.deploys.models.deploy import PLACES_A_SECOND, position_at
from nebula_review.engine.judging.docker import Seen
from nebula_review.engine.judging.evidence import Evidence, combined
from nebula_review.engine.judging.expectations import unknown_program
from nebula_review.engine.judging.judge import judge
from nebula_review.engine.judging.stop_lines import named_by
from nebula_review.projects.models import Project

_JUDGED = ("process", "evidence", "expected", "basis", "outcome", "why")


def record_stops(project: Project, told: Sequence[tuple[Deploy, Sequence[Seen]]]) -> set[int]:
    """Judges again the stops in these deploys, and of what they started. Returns the ids of deploys that changed."""
    later = project.stops.filter(started_by__in={deploy.short_key for deploy, _ in told}).values("deploy")
    deploys = {deploy.pk: deploy for deploy in _with_match(Deploy.objects.filter(pk__in=later))}
    deploys |= {deploy.pk: deploy for deploy, _ in told}
    stops = {(stop.deploy_id, stop.container): stop for stop in Stop.objects.filter(deploy__in=deploys)}
    before = {stop.pk: _snapshot(stop) for stop in stops.values()}
    for deploy, seen in told:
        for one in seen:
            if (deploy.pk, one.container) not in stops:
                stops[deploy.pk, one.container] = _new(deploy, one.container)
            _add(stops[deploy.pk, one.container], one)
    starters = _with_match(project.deploys.filter(short_key__in={stop.started_by for stop in stops.values()}))
    started_with = {(deploy.short_key, deploy.service): _match(deploy) for deploy in starters}
    newest = cache(lambda *target: declared_for(project, *target).order_by("review").last())
    for stop in stops.values():
        stop.deploy = deploy = deploys[stop.deploy_id]
        # An old container runs the config of the deploy that started it. Failing that, the nearest will do.
        own = started_with.get((stop.started_by, deploy.service))
        _judge(stop, own or _match(deploy) or newest(deploy.environment, deploy.service))
    changed = [stop for stop in stops.values() if _snapshot(stop) != before.get(stop.pk)]
    Stop.objects.bulk_update([stop for stop in changed if stop.pk], _JUDGED, 100)
    Stop.objects.bulk_create([stop for stop in changed if not stop.pk], 500)
    if changed:
        _follow_up(project, changed)
        _mark_deploys(stops.values())
    return {stop.deploy_id for stop in changed}


def ended_at(stop: Stop) -> datetime:
    """NebulaCtrl's stop line has no time, but a deploy ends with its last stop."""
    ended = stop.evidence.get("ended_at")
    return datetime.fromtimestamp(ended, UTC) if ended else stop.deploy.finished_at or stop.deploy.at


def _with_match(deploys: QuerySet[Deploy]) -> QuerySet[Deploy]:
    return deploys.prefetch_related("shipped__match")


def _match(deploy: Deploy) -> Declared | None:
    return deploy.shipped.match if deploy.shipped else None


def _new(deploy: Deploy, container: str) -> Stop:
    started_by = named_by(container).deployment
    return Stop(
        project_id=deploy.project_id,
        deploy=deploy,
        container=container,
        started_by=started_by,
        evidence=Evidence(),
        basis=Stop.Basis.NONE,
    )


def _snapshot(stop: Stop) -> tuple[object, ...]:
    return tuple(getattr(stop, field) for field in _JUDGED)


def _add(stop: Stop, seen: Seen) -> None:
    stop.process = seen.process or stop.process
    stop.evidence = combined(stop.evidence, seen.evidence)
    if seen.expected and (seen.expected["response"] != "unknown" or stop.basis == Stop.Basis.NONE):
        stop.expected = seen.expected
        stop.basis = Stop.Basis.NONE if seen.expected["response"] == "unknown" else Stop.Basis.CONTAINER


def _judge(stop: Stop, declared: Declared | None) -> None:
    """What the container itself shows comes first. A review, which has the app's files, covers the rest."""
    reviewed = declared.behaviour["expected"] if declared else {}
    if len(reviewed) == 1 and not stop.process:
        stop.process = next(iter(reviewed))
    if stop.basis != Stop.Basis.CONTAINER and stop.process in reviewed:
        stop.expected, stop.basis = reviewed[stop.process], Stop.Basis.REVIEW
    stop.expected = stop.expected or unknown_program(stop.name)
    outcome, stop.why = judge(stop.evidence, stop.expected)
    stop.outcome = outcome.value


def _follow_up(project: Project, stops: Sequence[Stop]) -> None:
    """Better evidence can clear a stop. A follow-up that someone has closed stays as they left it."""
    FollowUp.objects.filter(stop__in=[stop for stop in stops if not stop.cut_work], is_open=True).delete()
    FollowUp.objects.bulk_create(
        (
            FollowUp(project=project, stop=stop, position=position_at(ended_at(stop)) + stop.pk % PLACES_A_SECOND)
            for stop in stops
            if stop.cut_work
        ),
        500,
        ignore_conflicts=True,
    )


def _mark_deploys(stops: Iterable[Stop]) -> None:
    cut: defaultdict[int, bool] = defaultdict(bool)
    for stop in stops:
        cut[stop.deploy_id] |= stop.cut_work
    for value in (True, False):
        Deploy.objects.filter(pk__in=[pk for pk in cut if cut[pk] is value]).update(cut_work=value)
