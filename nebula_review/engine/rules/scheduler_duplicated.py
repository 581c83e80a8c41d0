"""Several schedulers run all the time, and each fires every task.

## What it checks

It counts the schedulers of each app: replicas, the ceiling of autoscaling, a supervisor's `numprocs`, `celery -B` in
every worker, a scheduler inside each worker process of a web server, a second service, a cron task beside a resident
one. More than one is a fault unless every task is known to be locked. Services that use different databases count as
different apps. Celery beats in different images are taken for one app, with a warning, if they load a package of the
same name and use the same broker.

## Why it matters

Every unlocked task runs once for each instance, every time it is due.

## What to change

Run one instance that stops first, or lock every task. We lower the replicas only where the container holds nothing
but the scheduler.

## What it cannot see

Instances outside this config, such as a forgotten staging copy. Count them from a log sample in the deploy history.

## Example

    Schedule::command('reminders:send')->weekly()->onOneServer();
"""

from collections import defaultdict
from collections.abc import Iterator

from nebula_review.engine.base.facts import Fact, assumed
from nebula_review.engine.base.wording import listed, named
from nebula_review.engine.model.deployment import Kind
from nebula_review.engine.model.findings import Finding, Remedy, Setting, harm
from nebula_review.engine.model.rollout import Strategy
from nebula_review.engine.rules import OneEnvironment, environment_rule
from nebula_review.engine.rules._apps import by_app, stores_of
from nebula_review.engine.rules._schedulers import Scheduler, lock_advice, or_lock, unguarded_schedulers, unlocked


@environment_rule(
    "scheduler-duplicated",
    cites=["laravel.schedule.no_catchup", "laravel.schedule.one_server", "celery.beat.single"],
    covers=["scheduler-overlap"],
    symptoms=["ran twice"],
)
def scheduler_duplicated(subject: OneEnvironment) -> Iterator[Finding]:
    by_schedule: defaultdict[str, list[Scheduler]] = defaultdict(list)
    for scheduler in unguarded_schedulers(subject.workloads):
        if scheduler.instances:
            by_schedule[scheduler.schedule.name].append(scheduler)
    for alike in by_schedule.values():
        alone = []
        for schedulers in by_app(alike, lambda scheduler: scheduler.workload):
            if (total := sum(scheduler.instances for scheduler in schedulers)) > 1:
                yield _finding(schedulers, total)
            else:
                alone += schedulers
        for schedulers in _in_other_images(alone) if alone[1:] else ():
            names = named(scheduler.workload.name for scheduler in schedulers)
            note = f"The images of {names} hold the same app."
            yield _finding(schedulers, len(schedulers), assumed(True, "One app in several images", note))


def _in_other_images(alone: list[Scheduler]) -> Iterator[list[Scheduler]]:
    """Many teams publish one app as an image for each process. A build from another folder is another app."""
    by_data: defaultdict[object, list[Scheduler]] = defaultdict(list)
    for scheduler in alone:
        if scheduler.schedule.name.startswith("Celery beat of ") and "broker" in (
            stores := stores_of(scheduler.workload)
        ):
            by_data[frozenset(stores.items())].append(scheduler)
    for schedulers in by_data.values():
        builds = (scheduler.workload.service.build for scheduler in schedulers)
        if schedulers[1:] and len({build.context for build in builds if build}) < 2:
            yield schedulers


def _finding(schedulers: list[Scheduler], total: int, *doubts: Fact[object]) -> Finding:
    # Report the one with the most instances. On a tie, prefer a resident one to a cron task, and then the last.
    surplus = max(
        reversed(schedulers),
        key=lambda scheduler: (scheduler.instances, scheduler.workload.process.kind is Kind.RESIDENT),
    )
    workload, schedule = surplus.workload, surplus.schedule
    service, process = workload.service, workload.process
    remedy = None
    if len(schedulers) == 1 and surplus.stands_alone and surplus.path.copies == 1:
        needs = [workload.need(Setting.REPLICAS, 1)]
        if process.strategy.value is Strategy.ROLLING:
            needs.append(workload.need(Setting.STOP_FIRST, True))
        remedy = Remedy(f"Run one `{workload.name}`", "One instance, which stops before the next starts.", tuple(needs))
    next_step = "Run only one" if surplus.stands_alone else "Move the scheduler to its own process, with one instance"
    how_often = "twice" if total == 2 else f"{total} times"
    facts = (process.replicas, schedule.locked, *surplus.assumed_copies, *doubts)
    return Finding(
        severity=harm(*facts),
        headline=f"scheduled tasks {'run' if schedule.locked.certain and not doubts else 'can run'} {how_often}",
        message=(
            f"Up to {total} schedulers run at all times ({listed(map(_described, schedulers))}), and each of them "
            f"fires {unlocked(schedule)}. {next_step}{or_lock(schedule)}"
        ),
        service=service.name,
        process=workload.name,
        where=(process.replicas.where if process.replicas.value > 1 else None) or surplus.path.program.where,
        citations=(workload.orchestrator.overlap_source, *schedule.citations),
        facts=facts,
        remedy=remedy,
        advice=lock_advice(schedule),
        subject=schedule.name,
    )


def _described(scheduler: Scheduler) -> str:
    service, process = scheduler.workload.service.name, scheduler.workload.name
    name = process if process == service else f"{service}/{process}"
    return f"{scheduler.instances} in `{name}`"
