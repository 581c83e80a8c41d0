"""Stores each stop's evidence, judges it, and opens or withdraws its follow-up."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from nebula_review.deploys.matching import declared_for
from nebula_review.deploys.models import Declared, Deploy, FollowUp, Stop
from nebula_review.deploys.models.deploy import PLACES_A_SECOND, position_at
from nebula_review.engine.judging.docker import Seen
from nebula_review.engine.judging.evidence import combined
from nebula_review.engine.judging.expectations import unknown_program
from nebula_review.engine.judging.judge import judge
from nebula_review.projects.models import Project

_JUDGED = ("process", "evidence", "expected", "basis", "outcome", "why")


def record_stops(project: Project, told: Sequence[tuple[Deploy, Sequence[Seen]]]) -> set[int]:
    """Judges again every stop of these deploys. Returns the ids of those deploys where anything changed."""
    deploys = {deploy.pk: deploy for deploy, _ in told}
    stops = {(stop.deploy_id, stop.container): stop for stop in Stop.objects.filter(deploy__in=deploys)}
    before = {stop.pk: _snapshot(stop) for stop in stops.values()}
    for deploy, seen in told:
        for one in seen:
            new = Stop(project=project, deploy=deploy, container=one.container, evidence={}, basis=Stop.Basis.NONE)
            _add(stops.setdefault((deploy.pk, one.container), new), one)
    newest: dict[tuple[str, str], Declared | None] = {}
    for stop in stops.values():
        stop.deploy = deploy = deploys[stop.deploy_id]
        if (target := (deploy.environment, deploy.service)) not in newest:
            newest[target] = declared_for(project, *target).order_by("review").last()
        _judge(stop, (deploy.shipped and deploy.shipped.match) or newest[target])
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
    if len(reviewed) == 1:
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
