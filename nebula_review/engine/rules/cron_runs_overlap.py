"""A cron task's next run can start while the last is still going.

## What it checks

A CronJob that lets its runs overlap, as is the default. It is an alarm where the program never exits, since each run
then adds one more. It is a note where the task is due at least every 15 minutes and has no shorter deadline. A command
such as `schedule:run` is left alone: it must start every minute, and it locks its own tasks.

## Why it matters

Two runs work on the same records at once, and repeat each other's emails or charges.

## What to change

Set `concurrencyPolicy: Forbid`. Run a program that never exits as a Deployment.

## What it cannot see

How long a run takes, and a lock that the task takes by itself.

## Example

    kind: CronJob
    spec:
      schedule: "*/5 * * * *"
      concurrencyPolicy: Forbid
"""

from collections.abc import Iterator

from nebula_review.engine.base.wording import seconds
from nebula_review.engine.model.findings import Finding, Remedy, Setting
from nebula_review.engine.model.programs import Role
from nebula_review.engine.rules import OneProcess, process_rule

OFTEN = 900


@process_rule("cron-runs-overlap", cites=["k8s.cronjob"], symptoms=["ran twice"])
def cron_runs_overlap(subject: OneProcess) -> Iterator[Finding]:
    workload, ticks = subject.workload, subject.workload.process.ticks
    if ticks is None or ticks.concurrency.value != "Allow" or workload.name != workload.process.name:
        return
    if ticks.deadline and (ticks.interval is None or ticks.deadline <= ticks.interval):
        return
    programs = [path.program for path in workload.programs]
    name = workload.service.name
    finding = Finding(
        severity="note",
        headline=f"two runs of `{name}` can overlap",
        message="",
        service=name,
        process=workload.name,
        where=ticks.concurrency.where or workload.spec.where,
        citations=("k8s.cronjob",),
        facts=(ticks.concurrency,),
    )
    endless = (
        program for program in programs if program.role in (Role.WORKER, Role.SCHEDULER) and not program.exits_by_design
    )
    if program := next(endless, None):
        yield finding.replace(
            severity="error" if program.role is Role.SCHEDULER else "warning",
            headline=f"each run of `{name}` leaves one more `{program.name}` running",
            message=f"`{program.name}` never exits, so each run adds another. Run it as a Deployment.",
        )
    elif ticks.interval and ticks.interval <= OFTEN and all(program.role is Role.ONE_OFF for program in programs):
        yield finding.replace(
            message=(
                f"`{name}` starts about every {seconds(ticks.interval)}, even if its last run is still going. Unless "
                f"it takes a lock, set {ticks.concurrency.label} to `Forbid`."
            ),
            remedy=Remedy(
                f"Run one `{name}` at a time",
                "A run does not start while the last one is going.",
                (workload.need(Setting.CONCURRENCY, "Forbid"),),
                "A run may be late or skipped when the one before it is slow.",
            ),
        )
