"""Work has no time limit, and deploys kill it after the platform's default grace.

## What it checks

A worker, or a store that flushes when it stops, drains for as long as its work takes. This rule fires when nothing
bounds that work and the grace is the platform's default. If you set a grace, we only ask how long the work takes.
Stock PostgreSQL, MySQL and Redis are left alone.

## Why it matters

The default is 10 s on Compose and 30 s on NebulaCtrl. Any work that takes longer is killed if a deploy happens while it
runs.

## What to change

Give the work a time limit, or answer the question about its length, and we work out the grace. We offer no number
before that, since it would be a guess.

## What it cannot see

How long the work really takes.

## Example

    worker:
      command: celery -A shop worker --time-limit=120
      stop_grace_period: 135s
"""

from collections.abc import Iterator

from nebula_review.engine.base.facts import Origin, in_seconds
from nebula_review.engine.base.wording import seconds
from nebula_review.engine.model.findings import Finding
from nebula_review.engine.model.programs import Response, Role
from nebula_review.engine.rules import OneProcess, process_rule
from nebula_review.engine.rules._grace import work_to_judge
from nebula_review.engine.rules._signals import drains_after_repair


@process_rule("stop-deadline-unset", cites=["celery.worker.signals", "qilbee.stop"], symptoms=["ran twice", "vanished"])
def stop_deadline_unset(subject: OneProcess) -> Iterator[Finding]:
    workload, orchestrator = subject.workload, subject.workload.orchestrator
    if workload.grace.origin is not Origin.DEFAULT:
        return
    for outcome in subject.stop.outcomes:
        program, work = outcome.program, work_to_judge(outcome.program)
        if work is None or program.role not in (Role.WORKER, Role.STORE) or not drains_after_repair(subject, outcome):
            continue
        if work.longest.value is None and program.drain.limit is None and not program.signals.is_placeholder:
            library = program.consumer.library if program.consumer and not program.consumer.is_guess else None
            victim = f"{library.name} {work.noun}s" if library else f"`{workload.name}` mid-{work.noun}"
            grace = seconds(workload.grace.value)
            if workload.has_fixed_grace:
                kind, next_step = "a fixed", f"Keep every {work.noun} well under {grace}, or make it safe to run again."
            else:
                kind, next_step = "the default of", f"Set {workload.grace.label} above the longest {work.noun}."
            once = "" if outcome.response is Response.DRAINS else "Once it gets a signal that it handles, "
            yield Finding(
                severity="warning",
                headline=f"deploys kill {victim} after {grace}",
                message=(
                    f"{once}`{program.name}` waits for its {work.noun}s to finish, but {orchestrator.title} kills "
                    f"it after {kind} {grace}, and we see no limit on how long a {work.noun} takes. "
                    f"{work.consequence.text} {next_step}"
                ),
                service=workload.service.name,
                process=workload.name,
                where=workload.spec.where,
                citations=(orchestrator.grace_source, *work.consequence.citations),
                facts=(work.longest, in_seconds(workload.grace), program.signals),
            )
            return
