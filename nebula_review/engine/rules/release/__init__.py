"""Rules about what changed since the running release. They run only when there is one to compare with."""

from collections.abc import Iterator, Sequence

from nebula_review.engine.base.discovery import modules_of
from nebula_review.engine.base.records import Record
from nebula_review.engine.model.deployment import Environment
from nebula_review.engine.model.release import AppRelease, JobChange, Release, SchemaChange, Timing
from nebula_review.engine.model.workload import Workload
from nebula_review.engine.rules import Scope


class OneRelease(Record):
    """A release, as one environment would deploy it."""

    release: Release
    environment: Environment
    workloads: Sequence[Workload]

    def schema_changes(self) -> Iterator[tuple[AppRelease, SchemaChange, Timing]]:
        for app in self.release.apps:
            for change in app.schema:
                if timing := app.timing(self.environment.name, change):
                    yield app, change, timing

    def job_changes(self) -> Iterator[JobChange]:
        for app in self.release.apps:
            yield from app.jobs.get(self.environment.name, ())


release_rule = Scope[OneRelease](lambda: modules_of(__name__))
