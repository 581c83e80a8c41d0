"""Lays the engine's deploy spans out for drawing. x is in per cent, y in pixels."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from nebula_review.dashboard.migration_marks import Exposure, migrations_in, runs_of
from nebula_review.deploys.history import observed_boot_times
from nebula_review.engine import (
    ASSUMED_BOOT_SECONDS,
    Deploy,
    Lane,
    MigrationRunRow,
    RolloutRow,
    ScheduleRow,
    Span,
    listed,
    seconds,
    simulate_deploys,
)
from nebula_review.reviews.approval_state import ApprovalState, is_conclusive
from nebula_review.reviews.models import ServiceResult
from nebula_review.reviews.pages.cards import Mark
from nebula_review.reviews.pages.limits import percent
from nebula_review.reviews.pages.status import name_changes

TOP, LANE_HEIGHT, NEW_BELOW_OLD = 22, 48, 19
LONGEST = 80  # per cent of the width; the rest is for the words after the last ending
MOST_TICKS = 7
LETTER = 0.6  # per cent of a wide picture
WORD_MARGIN = 6
LONGEST_TASK_NAME = 40  # a crontab's task is named by its whole command
# "daily at 5:00", and the same in a crontab
TIMES_OF_DAY = (r"daily at (?P<hour>\d\d?)(?::(?P<minute>\d\d))?", r"(?P<minute>\d\d?) (?P<hour>\d\d?) \* \* \*")

ONE_LAST_TIME = Mark("Work can be interrupted one last time", "error", "bad")
NOT_VERIFIED = Mark("Work should finish, but that is not verified", "ask", "warn")
OLD_SHAPES = {"running": "old", "draining": "safe", "ignoring": "wait", "cut": "lost", "gap": "gap", "booting": "boot"}
NEW_SHAPES = {"booting": "boot", "running": "new", "unhealthy": "guess"}
ENDINGS = {"clean": ("exit", "good"), "killed": ("kill", ""), "cut": ("kill", "bad"), "unknown": ("kill", "")}
SPAN_WORDS = {"old": "old", "new": "new", "guess": "may finish in time", "lost": "still working", "safe": "finishing"}


class Box(NamedTuple):
    shape: str
    x: str
    y: int
    width: str
    word: str


class Marker(NamedTuple):
    symbol: str
    tone: str
    x: str
    y: int


class Label(NamedTuple):
    tone: str
    x: str
    y: int
    long: str
    short: str  # for a phone


class Run(NamedTuple):
    deploy: Deploy
    length: str
    mark: Mark
    remark: str
    height: int
    ticks: list[tuple[str, str]]
    healthy: str | None
    end: str
    boxes: list[Box]
    markers: list[Marker]
    labels: list[Label]
    migrations: list[str]  # the x of each
    shades: list[Box]  # where code meets the other release's schema


class Timeline(NamedTuple):
    runs: list[Run]
    failure: Run
    changes: str  # names the changes that the later runs apply, such as "change 1 as approved"
    signals: str
    assumed_boot: str | None
    observed_boot: list[str]
    migration_runs: list[MigrationRunRow]
    choices: list[tuple[int, str, bool]]  # number, name, and whether it is the one shown

    @property
    def cuts_one_last_time(self) -> bool:
        return any(run.mark == ONE_LAST_TIME for run in self.runs)

    @property
    def deploys(self) -> list[Deploy]:
        return [run.deploy for run in (*self.runs, self.failure)]


def timeline_of(services: Sequence[ServiceResult], approval: ApprovalState, choice: int) -> Timeline | None:
    rollouts = _rollouts(services)
    if not rollouts:
        return None
    shown = choice if choice in range(1, len(rollouts) + 1) else 1
    rollout = rollouts[shown - 1]
    changes, changes_named = _changes(rollout, approval)
    *succeeding, failing = simulate_deploys(rollout, changes, observed_boot_times(approval.review.project, rollout))
    for deploy in (*succeeding, failing):
        deploy["lanes"] = _named_apart(deploy["lanes"])
    now, *later = succeeding
    # The later deploys are folded away, and a long grace there would squash the picture that is in sight.
    longest = max((deploy["longest"] for deploy in later), default=0)
    lanes = failing["lanes"]
    schedules = _schedules(services, rollout)
    release = approval.review.outline.about.get("release")
    migration_runs = runs_of(rollout, release["migration_runs"]) if release else []
    has_gap = _has_gap(services, rollout) or not is_conclusive(approval.review)

    def run(deploy: Deploy, width: float, last: Deploy) -> Run:
        return _run(deploy, width, _mark(deploy, last, has_gap), schedules, migration_runs)

    return Timeline(
        migration_runs=migration_runs,
        runs=[run(now, now["longest"], now), *(run(deploy, longest, later[-1]) for deploy in later)],
        failure=run(failing, failing["longest"], failing),
        changes=changes_named,
        signals=listed(lane["signal"] for lane in lanes),
        assumed_boot=None if all(lane["boot_observed"] for lane in lanes) else seconds(ASSUMED_BOOT_SECONDS),
        observed_boot=[f"{lane['process']} {seconds(lane['boot'])}" for lane in lanes if lane["boot_observed"]],
        choices=[(number, _name(option), number == shown) for number, option in enumerate(rollouts, 1)],
    )


def _rollouts(services: Sequence[ServiceResult]) -> list[RolloutRow]:
    """The worst service's first. Where a platform replaces services side by side, they share a picture."""
    merged: dict[tuple[str, ...], RolloutRow] = {}
    for service in sorted(services, key=lambda service: service.rank):
        for rollout in service.detail["rollouts"]:
            key = (service.name if rollout["in_turn"] else "", *rollout["environments"])
            merged.setdefault(key, {**rollout, "lanes": []})["lanes"].extend(rollout["lanes"])
    return list(merged.values())


def _named_apart(lanes: Sequence[Lane]) -> list[Lane]:
    """Two Kubernetes workloads often give their containers one name. Their services tell them apart."""
    uses = Counter(lane["process"] for lane in lanes)
    return [
        {**lane, "process": f"{lane['service']}/{lane['process']}"} if uses[lane["process"]] > 1 else lane
        for lane in lanes
    ]


def _schedules(services: Sequence[ServiceResult], rollout: RolloutRow) -> list[ScheduleRow]:
    schedules = (schedule for service in services for schedule in service.detail["schedules"])
    return [schedule for schedule in schedules if set(rollout["environments"]) & set(schedule["environments"])]


def _has_gap(services: Sequence[ServiceResult], rollout: RolloutRow) -> bool:
    """Whether a process in the picture rests on something that the review assumed or could not read."""
    drawn = {(lane["service"], lane["process"]) for lane in rollout["lanes"]}
    return any(
        merged["row"]["gaps"]
        for service in services
        for merged in service.detail["rows"]
        if (service.name, merged["row"].get("process")) in drawn
        and set(rollout["environments"]) & set(merged["environments"])
    )


def _name(rollout: RolloutRow) -> str:
    return f"{listed((lane['service'] for lane in rollout['lanes']), 3)} in {listed(rollout['environments'])}"


def _changes(rollout: RolloutRow, approval: ApprovalState) -> tuple[set[str], str]:
    """The approved changes or, until there is one, those that are still proposed."""
    relevant = {key for lane in rollout["lanes"] for key in lane["changes"]}
    approved = relevant & approval.approved
    chosen = approved or relevant - approval.rejected
    if not chosen:
        return chosen, ""
    named = name_changes(approval, chosen)
    return chosen, f"{named} as {'approved' if approved else 'proposed'}"


def _run(
    deploy: Deploy,
    longest: float,
    mark: Mark,
    schedules: Sequence[ScheduleRow],
    migration_runs: Sequence[MigrationRunRow],
) -> Run:
    scale = LONGEST / (longest or 1)
    boxes: list[Box] = []
    markers: list[Marker] = []
    labels: list[Label] = []
    for lane, y in zip(deploy["lanes"], count(TOP, LANE_HEIGHT)):
        boxes += _boxes(lane, y, scale)
        markers += _markers(lane, y, scale)
        labels += _labels(lane, y, scale)
    low, high = round(deploy["shortest"]), round(deploy["longest"])
    migrations = list(migrations_in(deploy, migration_runs))
    return Run(
        deploy=deploy,
        length=seconds(high) if low == high else f"{low} to {seconds(high)}",
        mark=mark,
        remark=_remark(deploy, schedules),
        height=TOP + LANE_HEIGHT * len(deploy["lanes"]) + 14,
        ticks=_ticks(scale),
        healthy=None if deploy["healthy_at"] is None else percent(deploy["healthy_at"] * scale),
        end=percent(deploy["longest"] * scale),
        boxes=boxes,
        markers=markers,
        labels=labels,
        migrations=[percent(migration.at * scale) for migration in migrations],
        shades=[_shade(exposure, scale) for migration in migrations for exposure in migration.exposures],
    )


def _shade(exposure: Exposure, scale: float) -> Box:
    start, end = exposure.start * scale, 100 if exposure.end is None else exposure.end * scale
    y = TOP + LANE_HEIGHT * exposure.lane + (0 if exposure.is_old else NEW_BELOW_OLD)
    return Box("exposed", percent(start), y, percent(max(end - start, 0)), "")


def _boxes(lane: Lane, y: int, scale: float) -> Iterator[Box]:
    def box(span: Span, shape: str, top: int, lives_on: bool) -> Box:
        start = span["start"] * scale
        width = (100 if lives_on else span["end"] * scale) - start
        word = "not healthy" if span["kind"] == "unhealthy" else SPAN_WORDS.get(shape, "")
        if width < len(word) * LETTER + WORD_MARGIN:
            word = ""
        return Box(shape, percent(start), top, percent(max(width, 0)), word)

    for span in lane["old"]:
        shape = "guess" if span["kind"] == "draining" and lane["ending"] == "unknown" else OLD_SHAPES[span["kind"]]
        yield box(span, shape, y, lane["ending"] == "kept")
        if span["kind"] == "booting":  # started again, after a failed deploy
            yield box({**span, "kind": "running", "start": span["end"]}, "old", y, True)
    for span in lane["new"]:
        lives_on = span["kind"] != "booting" and lane["new_killed_at"] is None
        yield box(span, NEW_SHAPES[span["kind"]], y + NEW_BELOW_OLD, lives_on)


def _markers(lane: Lane, y: int, scale: float) -> Iterator[Marker]:
    if lane["signal_at"] is not None and lane["gone_at"] is not None:
        yield Marker(*ENDINGS[lane["ending"]], percent(lane["gone_at"] * scale), y + 8)
        yield Marker("signal", "", percent(lane["signal_at"] * scale), y + 8)
    if lane["new_killed_at"] is not None:
        yield Marker("kill", "", percent(lane["new_killed_at"] * scale), y + NEW_BELOW_OLD + 8)


def _labels(lane: Lane, y: int, scale: float) -> Iterator[Label]:
    if lane["gone_at"] is not None:
        after = max(span["end"] for span in lane["old"] if span["start"] <= lane["gone_at"])
        tone, long, short = ENDINGS[lane["ending"]][1] or "tick", lane["label"], "cut" * (lane["ending"] == "cut")
        if lane["gap"]:
            gap = seconds(round(lane["gap"]))
            long, short = f"{long}, gap of {gap}", short or f"gap {gap}"
            tone = "bad" if tone == "bad" else "warn"
        fits = after * scale + len(long) * LETTER <= 100
        yield Label(tone, percent(after * scale), y + 12, long if fits else short, short)
    if lane["new_killed_at"] is not None:
        yield Label("tick", percent(lane["new_killed_at"] * scale), y + NEW_BELOW_OLD + 12, "killed at once", "")


def _ticks(scale: float) -> list[tuple[str, str]]:
    span = 100 / scale
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(step for step in steps if span / step <= MOST_TICKS)
    return [(percent(at * scale), seconds(at)) for at in range(0, int(span * 0.96) + 1, step)]


def _mark(deploy: Deploy, last: Deploy, has_gap: bool) -> Mark:
    if deploy["cuts_work"]:
        is_last_time = deploy["id"] == "shipping" and not last["cuts_work"]
        return ONE_LAST_TIME if is_last_time else Mark("Work can be interrupted", "error", "bad")
    if any(lane["ending"] == "unknown" for lane in deploy["lanes"]):
        return Mark("Cannot tell whether all work finishes", "ask", "warn")
    return NOT_VERIFIED if has_gap else Mark("Work finishes", "ok", "good")


def _remark(deploy: Deploy, schedules: Sequence[ScheduleRow]) -> str:
    if deploy["id"] == "failed":
        if any(lane["new_killed_at"] is not None for lane in deploy["lanes"]):
            return "The new containers are killed at once, even mid-job. The old release keeps running."
        return "Nothing is rolled back: the containers that were already replaced stay."
    sentences = []
    if slowest := [lane["process"] for lane in deploy["lanes"] if lane["gone_at"] == deploy["longest"]]:
        sentences.append(f"Slowest to stop: {listed(slowest, 4)}.")
    for lane in deploy["lanes"]:
        if lane["lost_minute_chance"]:
            own = [schedule for schedule in schedules if schedule["service"] == lane["service"]]
            sentences.append(what_a_gap_skips(lane["process"], lane["gap"], own))
    return " ".join(sentences)


def what_a_gap_skips(process: str, gap: float, schedules: Sequence[ScheduleRow]) -> str:
    """Names the times to avoid, where every task of the scheduler has one."""
    tasks = [task for schedule in schedules for task in schedule["tasks"]]
    times = [time for task in tasks if (time := _time_of_day(task["frequency"]))]
    if not tasks or len(times) < len(tasks) or not all(schedule["complete"] for schedule in schedules):
        return f"`{process}` is down for {seconds(round(gap))}, and can skip a task that is due then."
    name = tasks[0]["name"]
    skipped = f"`{name}`" if len(tasks) == 1 and len(name) <= LONGEST_TASK_NAME else f"a task of `{process}`"
    return f"A deploy at {' or '.join(sorted(set(times)))} can skip {skipped}."


def _time_of_day(frequency: str) -> str | None:
    found = next(filter(None, (re.fullmatch(pattern, frequency) for pattern in TIMES_OF_DAY)), None)
    return f"{int(found['hour']):02}:{int(found['minute'] or 0):02}" if found else None
