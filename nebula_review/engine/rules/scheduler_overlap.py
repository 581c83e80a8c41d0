"""During a deploy the old and the new scheduler both fire every task.

## What it checks

A process that runs a scheduler and deploys rolling, unless every task is known to be locked. In Laravel that takes
`onOneServer()` on a cache that all containers share. `withoutOverlapping()` does not count: it lets the second
scheduler repeat a run that has already finished.

It is an error where an unlocked task was read, and a warning where the tasks or the overlap are assumed.

## Why it matters

A deploy that spans the start of a minute sends that minute's reminders twice, or charges its fees twice.

## What to change

Make the process stop first. A task that is due between the stop and the start is then skipped. A cron task has neither
problem. A process that also serves requests or works jobs must keep rolling, so move the scheduler out of it, or lock
every task.

## What it cannot see

Tasks that a package schedules, and whether a task is harmless to repeat.

## Example

    [services.shop.processes.scheduler]
    command = ["php", "artisan", "schedule:work"]
    singleton = true
"""

from collections.abc import Iterator

from nebula_review.engine.model.deployment import Kind
from nebula_review.engine.model.findings import Finding, Remedy, Setting, harm
from nebula_review.engine.model.rollout import Strategy
from nebula_review.engine.rules import OneProcess, process_rule
from nebula_review.engine.rules._schedulers import lock_advice, or_lock, unguarded_schedulers, unlocked


@process_rule(
    "scheduler-overlap",
    cites=["laravel.schedule.no_catchup", "laravel.schedule.one_server", "celery.beat.single"],
    symptoms=["ran twice"],
)
def scheduler_overlap(subject: OneProcess) -> Iterator[Finding]:
    workload = subject.workload
    service, process, orchestrator = workload.service, workload.process, workload.orchestrator
    if process.kind is not Kind.RESIDENT or process.strategy.value is not Strategy.ROLLING:
        return
    for scheduler in unguarded_schedulers([subject.workload]):
        schedule, remedy = scheduler.schedule, None
        how = orchestrator.stop_first.text if orchestrator.stop_first else ""
        if Strategy.STOP_FIRST not in orchestrator.strategies:
            next_step = f"{how} Make the tasks safe to run twice{or_lock(schedule)}"
        elif not scheduler.stands_alone:
            next_step = f"Move the scheduler to a process of its own that stops first{or_lock(schedule)}"
        else:
            next_step = f"Make it stop first{or_lock(schedule)} {how}"
            remedy = Remedy(
                f"Stop the old `{workload.name}` before the new one starts",
                "No task then runs twice. One that is due between the stop and the start is skipped.",
                (workload.need(Setting.STOP_FIRST, True),),
            )
        yield Finding(
            severity=harm(process.strategy, schedule.locked),
            headline="scheduled tasks can run twice during a deploy",
            message=(
                f"`{workload.name}` deploys rolling, so the old and the new `{scheduler.path.program.name}` run side "
                f"by side, and {unlocked(schedule)} can run twice. {next_step.strip()}"
            ),
            service=service.name,
            process=workload.name,
            where=workload.spec.where,
            citations=(orchestrator.overlap_source, *schedule.citations),
            facts=(process.strategy, schedule.locked),
            remedy=remedy,
            advice=lock_advice(schedule),
            subject=schedule.name,
        )
