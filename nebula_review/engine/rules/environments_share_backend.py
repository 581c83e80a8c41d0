"""Another environment reaches production's database, queue, locks or storage bucket.

## What it checks

It resolves each environment's variables and compares where they lead. `redis://cache` names each environment's own
service, so the same text is fine there. A host outside the project is the same host everywhere. A different database
name, number or key prefix keeps two users of one server apart. A shared log sink is a note, and a Redis whose use
we cannot see is a warning. So is a NebulaCtrl host such as `db.production.shop`, where the file has no `project` to
confirm that `shop` is this one.

An address can be a URL, a host and a name such as `PGHOST` and `PGDATABASE`, or a connection string of libpq, JDBC,
PDO, ADO.NET or Go's MySQL driver. A queue can also be an SQS URL or `RABBITMQ_HOST`. A bucket is known by a variable
such as `AWS_BUCKET`, and another endpoint or prefix is another place. A shared one is a warning, since the app may only
read it, or add a prefix in its code.

## Why it matters

Staging's workers take production's jobs and run them with staging's code. Its scheduler sends real customers a second
reminder, and its migrations change the live schema. In a shared log it all looks like one instance misbehaving.

## What to change

Give the environment a backend of its own.

## What it cannot see

Values that are set in a dashboard or a secret store, two host names for one server, a bucket that only the app's code
names, Kafka's topics and a search engine's indexes.

## Example

    [services.shop.variables]
    DB_URL = "${{db.DATABASE_URL}}"
"""

from collections import defaultdict
from collections.abc import Iterator

from nebula_review.engine.base.inputs import Severity
from nebula_review.engine.base.wording import listed, named
from nebula_review.engine.model.backends import address_of
from nebula_review.engine.model.findings import Finding, harm
from nebula_review.engine.model.sharing import BackendUse, backend_uses
from nebula_review.engine.rules import OneEnvironment, environment_rule

_NOUNS = {
    "database": "database",
    "queue": "queue",
    "locks": "lock store",
    "storage": "storage bucket",
    "logs": "log sink",
}
_HARM = {
    "database": "Any write or migration there changes live data.",
    "queue": "Each environment takes the other's jobs.",
    "locks": "A task that one environment runs is skipped by the other.",
    "storage": "Unless it only reads there, or its code adds a prefix, it can overwrite and delete live files.",
    "logs": "Its lines then look like production's, which can hide a stray instance.",
}
_UNKNOWN_USE = "We cannot see what it keeps there, but any jobs, locks, sessions or cached values are shared."


@environment_rule(
    "environments-share-backend",
    cites=["nebula.variables", "laravel.redis.prefix", "storages.overwrite"],
    symptoms=["ran twice", "vanished", "never ran"],
)
def environments_share_backend(subject: OneEnvironment) -> Iterator[Finding]:
    if subject.environment.is_production:
        return
    by_server: defaultdict[object, list[BackendUse]] = defaultdict(list)
    for use in backend_uses(subject.workloads, subject.production):
        if use.shared and use.backend.purpose in _NOUNS:
            by_server[address_of(use.backend)].append(use)
    places = {workload.service.name: workload for workload in subject.workloads}
    for uses in by_server.values():
        purposes = [purpose for purpose in _NOUNS if any(use.backend.purpose == purpose for use in uses)]
        what = listed(_NOUNS[purpose] for purpose in purposes)
        service, backend = uses[0].service, uses[0].backend
        variable = places[service].container.variables.get(backend.variable or "")
        through = f" through `{backend.variable}`" if variable else ""
        severity: Severity = "note" if purposes == ["logs"] else harm(*uses[0].doubts)
        effect = _HARM[purposes[0]]
        if all(use.backend.driver.value == "redis" and use.backend.purpose == "database" for use in uses):
            severity, what, effect = "warning", "Redis", _UNKNOWN_USE
        elif purposes == ["storage"]:
            severity = "warning"
        yield Finding(
            severity=severity,
            headline=f"`{service}` uses production's {what}",
            message=(
                f"Outside production, {named(use.service for use in uses)} can reach production's {what}{through}. "
                f"{effect} Give each environment its own."
            ),
            service=service,
            process=None,
            where=(variable.value if variable else backend.driver).where or places[service].service.where,
            citations=(subject.workloads[0].orchestrator.variables_source,),
            facts=uses[0].doubts,
            subject=backend.variable or purposes[0],
        )
