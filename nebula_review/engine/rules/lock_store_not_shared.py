"""Each container keeps its own copy of a lock that all of them should share.

## What it checks

`onOneServer()` and `migrate --isolated` take their lock in the cache. A file or array cache, or a database cache on a
SQLite file, belongs to one container. That is an error where such a lock is used, and a warning where such a cache is
set, a scheduler runs and its tasks cannot be seen. Where the store is unknown, we ask.

## Why it matters

Every container wins its own lock, so the code looks guarded and is not.

## What to change

Use Redis, or a database that all containers reach, as the cache.

## What it cannot see

A network file system under the file cache.

## Example

    [services.shop.variables]
    CACHE_STORE = "redis"
"""

from collections.abc import Iterator

from nebula_review.engine.base.facts import Origin
from nebula_review.engine.base.inputs import Severity
from nebula_review.engine.base.wording import named
from nebula_review.engine.model.findings import Finding
from nebula_review.engine.model.programs import Backend
from nebula_review.engine.model.workload import Workload
from nebula_review.engine.rules import OneEnvironment, environment_rule
from nebula_review.engine.rules._migrations import migrations_in


@environment_rule(
    "lock-store-not-shared",
    cites=["laravel.schedule.one_server", "laravel.migrate.isolated", "laravel.defaults.sqlite"],
    symptoms=["ran twice"],
)
def lock_store_not_shared(subject: OneEnvironment) -> Iterator[Finding]:
    worst: dict[str, Finding] = {}
    for workload in subject.workloads:
        for finding in _private_locks(workload):
            held = worst.setdefault(finding.service, finding)
            if held.severity == "warning":
                worst[finding.service] = finding
    yield from worst.values()


def _private_locks(workload: Workload) -> Iterator[Finding]:
    for path in workload.programs:
        schedule = path.program.schedule
        store = schedule and _private(schedule.lock_store)
        if schedule is None or store is None or schedule.is_locked:
            continue
        if names := [task.name for task in schedule.tasks if task.one_server]:
            effect = f"Two schedulers each get their own lock for {named(names)}, and both run it."
            yield _finding(workload, store, "error", effect, schedule.citations)
        elif not schedule.complete and store.driver.origin is not Origin.DEFAULT:
            effect = "We cannot see the scheduler's tasks, but no lock that they take will work."
            yield _finding(workload, store, "warning", effect, schedule.citations)
    for _, migration in migrations_in(workload):
        if store := _private(migration.lock_store):
            effect = "So the migration's lock does not stop another instance from migrating."
            finding = _finding(workload, store, "error", effect, migration.citations)
            first = "An empty database has no table for the lock yet, so its first migration must run without one."
            yield finding.replace(message=f"{finding.message} {first}")


def _private(store: Backend | None) -> Backend | None:
    return store if store and store.is_private else None


def _finding(workload: Workload, store: Backend, severity: Severity, effect: str, cites: tuple[str, ...]) -> Finding:
    return Finding(
        severity=severity,
        headline=f"locks in `{workload.service.name}` do not work, because each instance has its own",
        message=(
            f"Locks are kept in the `{store.driver.value}` store, and each instance has its own. {effect} Keep the "
            "locks in Redis or in a database that all instances share."
        ),
        service=workload.service.name,
        process=None,
        where=store.driver.where or workload.service.where,
        citations=cites,
        facts=(store.driver,),
    )
