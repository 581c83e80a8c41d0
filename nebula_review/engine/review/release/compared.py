"""All that a report needs of a comparison. Only a review that has one imports this package and the release rules."""

from collections.abc import Iterator, Sequence

from nebula_review.engine.base.facts import Fact
from nebula_review.engine.base.records import Record
from nebula_review.engine.model.deployment import Environment
from nebula_review.engine.model.release import Release
from nebula_review.engine.model.workload import Workload
from nebula_review.engine.review.release.rows import facts_in_doubt, release_row
from nebula_review.engine.review.schema import FindingRow, ReleaseRow
from nebula_review.engine.rules import Results
from nebula_review.engine.rules.release import OneRelease, release_rule


class ComparedRelease(Record):
    changes: Release

    def judged_in(self, environment: Environment, workloads: Sequence[Workload]) -> Results:
        return release_rule.run(OneRelease(self.changes, environment, workloads))

    def facts_in_doubt(self) -> Iterator[tuple[str, Fact[object]]]:
        return facts_in_doubt(self.changes)

    def row(self, findings: Sequence[FindingRow]) -> ReleaseRow:
        return release_row(self.changes, findings)
