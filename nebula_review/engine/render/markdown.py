"""The report as a note to a colleague, fit for a pull request: the verdict, the changes, then the reasoning."""

from collections.abc import Iterable, Iterator, Sequence

from nebula_review.engine.render.baseline import Baseline
from nebula_review.engine.render.markup import block, code, link, plain, prose
from nebula_review.engine.render.options import Options
from nebula_review.engine.render.release_table import release_blocks
from nebula_review.engine.render.tables import (
    Line,
    Table,
    gaps_without_question,
    in_environments,
    not_reviewed,
    remedies_of,
    subject_of,
    tally,
    verdict_tables,
    we_assumed,
)
from nebula_review.engine.review.schema import ClaimRow, FactRow, FindingRow, Hunk, ProblemRow, Report

_SIGNS = {"added": "+", "removed": "-", "context": " "}


def write(report: Report, options: Options) -> list[str]:
    return ["\n\n".join(filter(None, _Note(report, options.baseline).blocks())) + "\n"]


class _Note:
    def __init__(self, report: Report, baseline: Baseline) -> None:
        self._report = report
        self._baseline = baseline
        self._numbers: dict[str, int] = {}

    def blocks(self) -> Iterator[str]:
        report = self._report
        tables = verdict_tables(report)
        yield f"# Deploy review of {', '.join(map(code, report['configs']))}"
        yield f"**{prose(report['summary']['headline'])}**"
        yield prose(report["summary"]["detail"])
        yield f"{tally(report, self._baseline)}. Rules version {plain(report['rules_version'])}."
        yield from _section("Verdict", self._verdicts(tables))
        yield from _section("Release", release_blocks(report["release"]) if "release" in report else ())
        yield from _section("Problems in the file", self._problems())
        yield from _section("Findings", self._findings())
        yield from _section("Changes", self._changes())
        yield from _section("In the app's own files", self._advice())
        yield from _section("Not verified", self._gaps())
        yield from _section("Reasoning", self._reasoning(tables))
        yield from _section("Sources", self._sources())

    def _where(self, environments: list[str]) -> str:
        return f" {plain(where)}" if (where := in_environments(self._report, environments)) else ""

    def _verdicts(self, tables: Sequence[Table]) -> Iterator[str]:
        for table in tables:
            yield f"### {code(table.service)}{self._where(table.environments)}"
            head = "| Process | Now | Safe | Why | Settings to change |\n|---|---|---|---|---|"
            yield "\n".join((head, *map(_row, table.lines)))
        for service, why in not_reviewed(self._report):
            yield f"{code(service)} was not reviewed. {prose(why)}"

    def _problems(self) -> Iterator[str]:
        for problem in self._report["problems"]:
            place = code(f"{problem['file']}:{problem['line']}:{problem['column']}")
            where = f" in {plain(problem['environment'])}" if problem["environment"] else ""
            known = " (in the baseline)" if self._baseline.has_problem(problem) else ""
            title = f"**{problem['severity'].capitalize()}** {code(problem['code'])} at {place}{where}{known}"
            yield f"- {title}: {prose(problem['message'])}"
            yield from _waiver(problem)

    def _findings(self) -> Iterator[str]:
        for finding in self._report["findings"]:
            yield f"### {finding['severity'].capitalize()}: {prose(finding['headline'])}"
            place = code(f"{finding['file']}:{finding['line']}")
            known = " It is in the baseline." if self._baseline.has_finding(finding) else ""
            subject = code(subject_of(finding)) + self._where(finding["environments"])
            yield f"{code(finding['rule'])} on {subject}, at {place}.{known}"
            remedies = remedies_of(finding)
            see = f" See {', '.join(remedies)}." if remedies else ""
            yield prose(finding["message"]) + self._cite(finding["citations"]) + see
            yield from _waiver(finding)

    def _changes(self) -> Iterator[str]:
        for change in self._report["changes"]:
            yield f"### {change['id']}. {prose(change['title'])}"
            yield f"{code(subject_of(change))}{self._where(change['environments'])}: {prose(change['reason'])}"
            yield f"**Confirm first:** {prose(change['condition'])}" if change["condition"] else ""
            yield _diff(change["diff"])

    def _advice(self) -> Iterator[str]:
        for advice in self._report["advice"]:
            yield f"### {advice['id']}. {prose(advice['title'])}"
            place = code(f"{advice['file']}:{advice['line']}") + ": " if advice["file"] else ""
            yield place + prose(advice["text"])
            yield _diff(advice["diff"])

    def _gaps(self) -> Iterator[str]:
        for gap in gaps_without_question(self._report):
            place = code(f"{gap['file']}:{gap['line']}")
            yield f"- **{prose(gap['message'])}** {prose(gap['remedy'])} ({place})"
        for question in self._report["questions"]:
            if not question["answered"]:
                assumed = f" {prose(we_assumed(question['assumed']))}" if question["assumed"] else ""
                yield f"- **{prose(question['text'])}** {prose(question['why'])}{assumed} ({code(question['id'])})"
        for answer in self._report["answers"]:
            challenge = f" {prose(answer['challenge'])}" if answer["challenge"] else ""
            value = code(str(answer["value"]))
            yield f"- {code(answer['by'])} answered {code(answer['question'])} with {value}.{challenge}"

    def _reasoning(self, tables: Sequence[Table]) -> Iterator[str]:
        """Folded, so that a comment opens on the verdict. Equal reasoning is given once."""
        given: set[str] = set()
        for table in tables:
            for line in table.lines:
                rationale = self._report["rationales"].get(line.rationale)
                if rationale is None or line.rationale in given:
                    continue
                given.add(line.rationale)
                yield f"### {code(f'{table.service}/{line.process}')}{self._where(table.environments)}"
                yield prose(rationale["summary"].rstrip(".")) + "."
                if rationale["sections"]:
                    yield "<details><summary>How we know</summary>"
                    for section in rationale["sections"]:
                        yield f"**{prose(section['title'])}**"
                        yield "\n".join(map(self._claim, section["claims"]))
                    yield "</details>"

    def _claim(self, claim: ClaimRow) -> str:
        facts = "".join(f"\n  - {_fact(fact)}" for fact in claim["facts"])
        return f"- {prose(claim['text'])}{self._cite(claim['citations'])}{facts}"

    def _cite(self, citations: Iterable[str]) -> str:
        known = (key for key in citations if key in self._report["citations"])
        numbers = sorted({self._numbers.setdefault(key, len(self._numbers) + 1) for key in known})
        return f" \\[{', '.join(map(str, numbers))}\\]" if numbers else ""

    def _sources(self) -> Iterator[str]:
        rows = ((number, self._report["citations"][key]) for key, number in self._numbers.items())
        yield "\n".join(
            f"{number}. {prose(row['claim'])} {link(row['label'], row['url'])} "
            f"({row['basis']}; {plain(row['versions'])})"
            for number, row in rows
        )


def _section(title: str, blocks: Iterable[str]) -> list[str]:
    body = list(filter(None, blocks))
    return [f"## {title}", *body] if body else []


def _waiver(row: FindingRow | ProblemRow) -> Iterator[str]:
    if waiver := row.get("waiver"):
        yield f"> Waived by {code(waiver['owner'])} until {plain(waiver['expires'])}: {plain(waiver['reason'])}"


def _row(line: Line) -> str:
    name = ("└ " if line.is_program else "") + code(line.process, in_table=True)
    safe = f"**{line.recommended}**" if line.must_stop_first else line.recommended
    why = prose(line.why, in_table=True)
    settings = ", ".join(code(setting, in_table=True) for setting in line.settings)
    if line.severity in ("error", "warning"):
        why = f"**{line.severity.capitalize()}.** {why}"
    elif line.has_gap:
        why = f"**Not verified.** {why}"
    return f"| {name} | {line.current} | {safe} | {why} | {settings or ('' if line.is_program else 'None')} |"


def _fact(fact: FactRow) -> str:
    origin = fact["origin"]
    if "file" in fact:
        origin = "read at " + code(f"{fact['file']}:{fact['line']}")
    elif "by" in fact:
        origin = f"answered by {code(fact['by'])}"
    elif origin in ("assumed", "unknown"):
        origin = "**assumed**" if origin == "assumed" else "**not verified**"
    return f"{prose(fact['label'])}: {code(fact['value'])} ({origin})"


def _diff(hunks: Sequence[Hunk]) -> str:
    lines = []
    for hunk in hunks:
        first = next((line["old"] for line in hunk["lines"] if line["old"]), 1)
        lines += [f"@@ {hunk['file']}:{first} @@", *(_SIGNS[line["kind"]] + line["text"] for line in hunk["lines"])]
    return block(lines, "diff") if lines else ""
