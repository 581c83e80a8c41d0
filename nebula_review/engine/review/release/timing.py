"""The order of events in a deploy: when migrations run, and which old processes meet the new schema and new jobs."""

import re
from collections.abc import Iterable, Sequence

from nebula_review.engine.base.facts import Fact, Location, Question, assumed, read_at
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.deployment import Kind
from nebula_review.engine.model.programs import Role
from nebula_review.engine.model.release import Exposed, Moment, Timing
from nebula_review.engine.model.rollout import Order, Strategy
from nebula_review.engine.model.workload import Workload

_LABEL = "When migrations run"
_QUESTION = Question(
    "migration-time",
    "Do migrations run before the new processes start, after the old ones are replaced, or with all of them stopped?",
    "Nothing in the config runs them. The order decides whether old code runs on the new schema, or new code on the "
    "old one.",
    "choice",
    tuple(moment.value for moment in Moment),
)
_TEXTS = {
    Moment.BEFORE: "before the rollout",
    Moment.AFTER: "after the rollout",
    Moment.STOPPED: "once the old processes have stopped",
}
# A job that runs one of these, or is named so, migrates even if we know no more about its program.
_MIGRATES = r"(?i)migrat|\b(flyway|goose|dbmate|liquibase|alembic|sqitch|atlas)\b"
_JOBS = (Kind.PRE_DEPLOY, Kind.ONE_SHOT, Kind.POST_DEPLOY)
_NO_QUERIES = ("nginx", "caddy")


class _Migrator(Record):
    workload: Workload
    where: Location
    skips_held_back: bool = False
    runs: Fact[bool] | None = None


def timing_of(workspace: Workspace, environment: Sequence[Workload], folder: str, *, held_back: bool) -> Timing | None:
    own = [workload for workload in environment if workload.container.image.app == folder]
    if not own:
        return None
    running = [workload for workload in own if runs_app_code(workload)]
    # A tool's own image, such as Flyway's, has no app.
    tools = (
        workload for workload in environment if workload.container.image.app is None and workload.process.kind in _JOBS
    )
    migrators = _migrators(own) or _migrators(tools)
    applying = [migrator for migrator in migrators if not (held_back and migrator.skips_held_back)]
    if not applying:
        return _asked(workspace, running or own, skipped=bool(migrators))
    hooks = [migrator for migrator in applying if migrator.workload.process.kind is Kind.PRE_DEPLOY]
    starting = [migrator for migrator in applying if migrator.workload.process.kind is not Kind.POST_DEPLOY]
    if starting and not hooks:
        return _during_rollout(starting, running)
    first, moment = (hooks[0], Moment.BEFORE) if hooks else (applying[0], Moment.AFTER)
    text = f"`{first.workload.name}` runs the migration {_TEXTS[moment]}"
    return _at(_moment(first, moment), first.workload, text, running)


def outlives_new_code(worker: Workload, app: Sequence[Workload]) -> bool:
    """Whether the old `worker` can still take jobs once any new process of its app has started."""
    running = [workload for workload in app if workload is worker or runs_app_code(workload)]
    is_first = _stops_before(worker, worker) and all(_waits(sender, worker, running) for sender in running)
    return not (worker.orchestrator.stops_all_first or is_first)


def runs_app_code(workload: Workload) -> bool:
    if workload.process.kind is not Kind.RESIDENT:
        return workload.process.kind is Kind.CRON
    programs = (path.program for path in workload.programs)
    return not workload.programs or any(
        program.role not in (Role.STORE, Role.RENDERER, Role.ONE_OFF) and program.runtime not in _NO_QUERIES
        for program in programs
    )


def _migrators(workloads: Iterable[Workload]) -> list[_Migrator]:
    found = []
    for workload in workloads:
        spec, kind = workload.spec, workload.process.kind
        own = [
            _Migrator(workload, program.where, program.migration.skips_held_back, program.runs)
            for program in workload.all_programs
            if program.migration and kind not in (Kind.CRON, Kind.ON_FAILURE)
        ]
        words = (spec.name, workload.container.image.base.value or "", *(spec.command.value if spec.command else ()))
        is_unknown_job = kind in _JOBS and any(program.runtime == "unknown" for program in workload.all_programs)
        found += own or (
            [_Migrator(workload, spec.where)] if is_unknown_job and re.search(_MIGRATES, " ".join(words)) else []
        )
    return found


def _moment(migrator: _Migrator, moment: Moment) -> Fact[Moment]:
    if migrator.runs and not migrator.runs.certain:
        return assumed(moment, _LABEL, migrator.runs.note, where=migrator.where)
    return read_at(moment, _LABEL, migrator.where)


def _asked(workspace: Workspace, running: Sequence[Workload], *, skipped: bool) -> Timing:
    moment = Moment.AFTER if skipped else Moment.BEFORE
    guess = assumed(moment, _LABEL, f"Migrations run {_TEXTS[moment]}.", where=running[0].service.where)
    question = _QUESTION
    if skipped:
        text = (
            "Does `db/post_migrate` run before the new processes start, after the rollout, or with all of them stopped?"
        )
        question = question.replace(id="post-migration-time", text=text, why="The deploy skips that folder.")
    fact = workspace.apply_answer(guess, question, running[0].service.name, lambda answer: Moment(str(answer)))
    opening = (
        "you told us that it runs" if fact.certain else "nothing in the config runs it, so we assumed that it runs"
    )
    return _at(fact, running[0], f"{opening} {_TEXTS[fact.value]}", running)


def _at(moment: Fact[Moment], lead: Workload, text: str, running: Sequence[Workload]) -> Timing:
    old = exposed(running) if moment.value is Moment.BEFORE else ()
    new = exposed(running) if moment.value is Moment.AFTER else ()
    return Timing(moment, lead.service.name, text, old, new, citations=(lead.orchestrator.overlap_source,))


def _during_rollout(migrators: Sequence[_Migrator], running: Sequence[Workload]) -> Timing:
    """A container migrates as it starts, or a job that starts with the others does."""
    first = migrators[0].workload
    if first.orchestrator.stops_all_first:
        old: list[Workload] = []
    else:
        # Where several start at once, any of them may be the one that migrates.
        leaders = (
            [first] if first.orchestrator.order is Order.IN_TURN else [migrator.workload for migrator in migrators]
        )
        old = [workload for workload in running if not all(_stops_before(workload, leader) for leader in leaders)]
    new = [
        workload
        for workload in running
        if not any(_waits(workload, migrator.workload, running) for migrator in migrators)
    ]
    how = "as its new instance starts" if first.process.kind is Kind.RESIDENT else "during the rollout"
    return Timing(
        _moment(migrators[0], Moment.BEFORE if old else Moment.STOPPED),
        first.service.name,
        f"`{first.name}` runs the migration {how}",
        exposed(old),
        exposed(new),
        assumed(
            True, "Starts before the migration ends", "A process that does not wait for the migration is up first."
        ),
        (first.orchestrator.overlap_source,),
    )


def _stops_before(workload: Workload, migrator: Workload) -> bool:
    process = workload.process
    replicas = process.replicas.value
    at_once = 1 if workload.orchestrator.updates_one_by_one else process.rollout.starting_together(replicas)
    return process is migrator.process and process.strategy.value is Strategy.STOP_FIRST and at_once >= replicas


def _waits(workload: Workload, migrator: Workload, running: Sequence[Workload]) -> bool:
    if workload.process is migrator.process or migrator.service.name in workload.process.waits_for:
        return True
    if workload.orchestrator.order is not Order.IN_TURN or workload.service.name != migrator.service.name:
        return False
    return next(other for other in running if other is workload or other is migrator) is migrator


def exposed(workloads: Sequence[Workload]) -> tuple[Exposed, ...]:
    """Two services may each have a `web`."""
    is_one_service = len({workload.service.name for workload in workloads}) == 1
    return tuple(
        Exposed(
            workload.name
            if is_one_service or workload.name == workload.service.name
            else f"{workload.service.name}/{workload.name}",
            workload.grace.value,
        )
        for workload in workloads
    )
