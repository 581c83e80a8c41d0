"""The result of reading: all that analysis needs. It can be pickled, but must then be stored encrypted."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

from nebula_review.engine.base.facts import Fact
from nebula_review.engine.base.inputs import Answer, Policy
from nebula_review.engine.base.problems import Problem
from nebula_review.engine.base.records import Record
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.model.workload import Workload
from nebula_review.engine.platforms.base import Platform
from nebula_review.engine.review.masked_files import MaskedFiles
from nebula_review.engine.review.redaction import Redaction

if TYPE_CHECKING:
    from nebula_review.engine.review.release.compared import ComparedRelease


class Model(Record):
    configs: tuple[str, ...]
    problems: tuple[Problem, ...]
    gaps: tuple[Gap, ...] = ()  # those that the readers met
    platform: Platform | None = None  # None where the config was unreadable
    workloads: tuple[Workload, ...] = ()
    # The masked copy of each config, and of each app file that a reader asked for.
    sources: MaskedFiles | dict[str, str] = {}
    borrowed: frozenset[str] = frozenset()  # those that were read only to learn how an image is built
    redaction: Redaction = Redaction()  # what else is hidden in those copies, and must be in a report too
    policy: Policy = Policy()
    answers: tuple[Answer, ...] = ()
    answered: tuple[tuple[str, Fact[object]], ...] = ()  # each service's facts that an answer gave
    challenges: Mapping[Answer, str] = {}  # answers that were not used, and why
    release: "ComparedRelease | None" = None  # None where there was no running release to compare with

    def by_environment(self) -> defaultdict[str, list[Workload]]:
        grouped: defaultdict[str, list[Workload]] = defaultdict(list)
        for workload in self.workloads:
            grouped[workload.environment.name].append(workload)
        return grouped

    def production(self) -> list[Workload]:
        return [workload for workload in self.workloads if workload.environment.is_production]
