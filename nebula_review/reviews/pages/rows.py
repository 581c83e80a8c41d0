"""The verdict table's rows, each with its rationale."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from nebula_review.engine.report import AdviceRow, CitationRow, Rationale, Row
from nebula_review.reviews.models import ServiceResult
from nebula_review.reviews.models.index import MergedRow
from nebula_review.reviews.pages.cards import SEVERITY_MARKS, WAIVED, ChangeCard, FindingCard, Mark
from nebula_review.reviews.pages.limits import Limits, draw_limits
from nebula_review.reviews.slicing import citations_in

UNKNOWN = Mark("Unknown", "ask", "warn")
NOT_ANALYSED = Mark("Not analysed", "cut", "bad")
ERROR, WARNING, NOTE, CLEAN = SEVERITY_MARKS.values()
MARKS_WORST_FIRST = (NOT_ANALYSED, ERROR, WARNING, WAIVED, UNKNOWN, NOTE, CLEAN)


class TableRow(NamedTuple):
    row: Row
    anchor: str
    name: str
    service: str  # blank where the page has one service, or the process has its name
    environments: list[str]  # empty where it holds in all
    mark: Mark
    changes: list[ChangeCard]
    advice: list[AdviceRow]
    findings: list[FindingCard]
    findings_above: list[FindingCard]  # shown under the same process in another environment
    rationale: Rationale
    limits: Limits | None
    numbers: dict[str, int]  # of citations
    sources: list[CitationRow]

    @property
    def changes_grace(self) -> bool:
        return any("grace" in setting for setting in self.row["settings"])


def table_rows(
    services: Sequence[ServiceResult], findings: Mapping[str, FindingCard], changes: Sequence[ChangeCard]
) -> Iterator[TableRow]:
    by_key = {card.change.key: card for card in changes}
    unshown, numbers = set(findings), count(1)
    for service in services:
        advice = {each["id"]: each for each in service.detail["advice"]}
        for merged in service.detail["rows"]:
            row = merged["row"]
            cards = [findings[key] for key in row["findings"]]
            rationale = service.detail["rationales"][row["rationale"]]
            cited = list(dict.fromkeys(citations_in(rationale, (card.finding.row for card in cards))))
            name = str(row.get("process", "shared"))
            yield TableRow(
                row=row,
                anchor=f"why-{next(numbers)}",
                name=name,
                service=service.name if len(services) > 1 and service.name != name else "",
                environments=[] if merged["everywhere"] else merged["environments"],
                mark=_mark(merged, cards),
                changes=[by_key[key] for key in row["changes"] if key in by_key],
                advice=list({key: advice[key] for card in cards for key in card.finding.row["advice"]}.values()),
                findings=[card for card in cards if card.finding.key in unshown],
                findings_above=[card for card in cards if card.finding.key not in unshown],
                rationale=rationale,
                limits=draw_limits(rationale["bars"]),
                numbers={key: number for number, key in enumerate(cited, 1)},
                sources=[service.detail["citations"][key] for key in cited],
            )
            unshown -= set(row["findings"])


def _mark(merged: MergedRow, findings: Sequence[FindingCard]) -> Mark:
    marks = {card.mark for card in findings}
    if merged["row"].get("stop", True) is None:
        return NOT_ANALYSED
    if merged["row"].get("recommended") == "unknown":
        marks.add(UNKNOWN)
    return min(marks, key=MARKS_WORST_FIRST.index, default=CLEAN)
