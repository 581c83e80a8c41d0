"""The report for a terminal: the answer, the table and the alarms. The rest is counted, unless it is verbose."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from nebula_review.engine.base.text import BOM
from nebula_review.engine.base.wording import counted, listed
from nebula_review.engine.render.baseline import NO_BASELINE
from nebula_review.engine.render.options import Options
from nebula_review.engine.render.page import Page, Terminal, harmless
from nebula_review.engine.render.release import print_release
from nebula_review.engine.render.tables import (
    Line,
    gaps_without_question,
    in_environments,
    not_reviewed,
    process_name,
    subject_in_environments,
    subject_of,
    tally,
    verdict_tables,
    we_assumed,
)
from nebula_review.engine.review.report.findings import repeated_alarms
from nebula_review.engine.review.schema import AdviceRow, ChangeRow, FindingRow, Hunk, ProblemRow, QuestionRow, Report
from nebula_review.engine.review.teamfile import TEAM_FILE_NAME
from nebula_review.engine.review.waivers import wanted_changes

_MARKS = {"error": "✖", "warning": "▲", "note": "•", "good": "✔", "gap": "?"}
_STATUS_STYLES = {"safe": "good", "attention": "warning", "unverified": "gap"}
_SIGNS = {"added": ("+", "good"), "removed": ("-", "error"), "context": (" ", "dim")}
_STRATEGY_WIDTH = len("stop-first") + 2
_WIDEST_NAME = 22
_NARROWEST_WHY = 36


def write(report: Report, options: Options) -> list[str]:
    return [_Writer(report, options).write()]


def after_fix(applied: Sequence[ChangeRow], report: Report, terminal: Terminal, *, written: bool) -> str:
    """`report` is of the files with the changes made."""
    page = Page(terminal if written else terminal.replace(colour=False))
    left = wanted_changes(report)
    for changes, style, confirm in ((applied, "good", "Confirm"), (left, "note", "Not applied. Confirm first")):
        for change in changes:
            page.paragraph(f"{subject_of(change)}: {change['title']}", 2, lead=page.styled(f"{_MARKS[style]} ", style))
            if change["condition"]:
                page.paragraph(f"{confirm}: {change['condition']}", 2)
    page.gap()
    files = listed(edit["file"] for change in applied for edit in change["edits"])
    done = f"{'Made' if written else 'Would make'} {counted(len(applied), 'change')} to {files}."
    more = f" --all also makes {counted(len(left), 'change')} that you should confirm first." if left else ""
    page.paragraph(f"{done if applied else 'Nothing to change.'}{more} Left: {tally(report, NO_BASELINE).lower()}.")
    return str(page)


class _Writer:
    def __init__(self, report: Report, options: Options) -> None:
        self._report = report
        self._page = Page(options.terminal)
        self._baseline = options.baseline
        self._verbose = options.terminal.verbose
        # With no alarm to read, what was not checked is the whole answer.
        self._shows_gaps = self._verbose or report["summary"]["status"] == "unverified"
        self._problems = [row for row in report["problems"] if self._is_shown(row) or row["incomplete"]]
        self._findings = [row for row in report["findings"] if self._is_shown(row)]
        # What is new comes before what the baseline has.
        open_findings = sorted((row for row in self._findings if "waiver" not in row), key=self._baseline.has_finding)
        self._repeated = {} if self._verbose else {row["id"]: row for row in repeated_alarms(open_findings)}
        self._changes = {change["id"]: change for change in report["changes"]}
        self._advice = {advice["id"]: advice for advice in report["advice"]}
        self._printed: set[str] = set()  # ids of changes and advice
        sources = options.sources
        self._source_lines = cache(lambda file: sources[file].removeprefix(BOM).split("\n") if file in sources else [])

    def _is_shown(self, row: FindingRow | ProblemRow) -> bool:
        return self._verbose or row["severity"] != "note"

    def write(self) -> str:
        report, page = self._report, self._page
        if report["platform"] is None:
            for problem in report["problems"]:
                self._problem(problem)
            return str(page)
        self._summary()
        self._verdicts()
        if "release" in report:
            print_release(page, report["release"])
        if self._problems:
            page.heading("Problems in the file")
        for problem in self._problems:
            self._problem(problem)
        if self._findings:
            page.heading("Findings")
        for finding in self._findings:
            if finding["id"] not in self._repeated:
                self._finding(finding)
        self._repeats()
        if self._shows_gaps:
            self._gaps()
        self._challenges()
        self._next_steps()
        return str(page)

    def _summary(self) -> None:
        summary, page = self._report["summary"], self._page
        style = _STATUS_STYLES.get(summary["status"], "error")
        page.paragraph(summary["headline"], 2, "bold", page.styled(f"{_MARKS[style]} ", style))
        # The detail opens with the worst finding, problem or gap, which is printed below.
        detail = "" if summary["status"] == "unverified" else summary["detail"]
        for row in (*self._findings, *self._problems):
            detail = detail.removeprefix(row["message"])
        if detail:
            page.paragraph(detail.lstrip(), 2)

    def _verdicts(self) -> None:
        report, page = self._report, self._page
        groups = _lines_by_environments(report, with_programs=self._verbose)
        names = [len(harmless(line.process)) for lines in groups.values() for line in lines]
        width = max(len("process"), *(length for length in (0, *names) if length <= _WIDEST_NAME)) + 2
        page.gap()
        if groups:
            columns = ("now".ljust(_STRATEGY_WIDTH), "safe".ljust(_STRATEGY_WIDTH))
            why = "why" if self._has_room_for_why(width) else ""
            page.line(page.styled(f"  {'process'.ljust(width)}{''.join(columns)}{why}".rstrip(), "dim"))
        for where, lines in groups.items():
            if len(groups) > 1:
                page.line(page.styled(where, "bold"))
            for line in lines:
                self._verdict(line, width)
        for service, why in not_reviewed(report):
            page.paragraph(f"`{service}` was not reviewed. {why}", 2, lead=page.styled("- ", "dim"))

    def _has_room_for_why(self, width: int) -> bool:
        return self._page.width - (2 + width + 2 * _STRATEGY_WIDTH) >= _NARROWEST_WHY

    def _verdict(self, line: Line, width: int) -> None:
        page = self._page
        mark = "gap" if line.has_gap and line.severity in (None, "note") else line.severity or "good"
        lead = "  " if line.is_program else f"{page.styled(_MARKS[mark], mark)} "
        name = harmless(line.process)
        if len(name) >= width:
            page.line(lead, name)
            lead, name = "  ", ""
        lead += name.ljust(width) + line.current.ljust(_STRATEGY_WIDTH)
        lead += page.styled(
            line.recommended.ljust(_STRATEGY_WIDTH), *(("warning", "bold") if line.must_stop_first else ())
        )
        indent = 2 + width + 2 * _STRATEGY_WIDTH
        if line.why and not self._has_room_for_why(width):
            page.line(lead)
            lead, indent = " " * 4, 4
        page.paragraph(line.why, indent, lead=lead)
        for setting in line.settings if self._verbose else ():
            page.paragraph(setting, indent + 2, "good", " " * indent + page.styled("→ ", "good"))

    def _problem(self, problem: ProblemRow) -> None:
        page = self._page
        where = f"in {problem['environment']}" if problem["environment"] else ""
        self._title(problem["severity"], problem["code"], where, known=self._baseline.has_problem(problem))
        page.paragraph(problem["message"], 2)
        self._source(problem["file"], problem["line"], f":{problem['column']}")
        self._waiver(problem)

    def _waiver(self, row: FindingRow | ProblemRow) -> None:
        if waiver := row.get("waiver"):
            self._page.paragraph(
                f"Waived by {waiver['owner']} until {waiver['expires']}: {waiver['reason']}", 2, "good"
            )

    def _finding(self, finding: FindingRow) -> None:
        report, page = self._report, self._page
        subject = subject_in_environments(report, finding)
        self._title(finding["severity"], finding["rule"], subject, known=self._baseline.has_finding(finding))
        if "waiver" in finding and not self._verbose:
            self._waiver(finding)
            return
        page.paragraph(finding["message"], 2)
        self._source(finding["file"], finding["line"])
        self._waiver(finding)
        labels = [report["citations"][key]["label"] for key in finding["citations"] if key in report["citations"]]
        if labels and self._verbose:
            page.paragraph(f"Sources: {'; '.join(dict.fromkeys(labels[:3]))}", 2, "dim")
        self._remedies(finding)

    def _repeats(self) -> None:
        page = self._page
        groups: defaultdict[tuple[str, str], list[FindingRow]] = defaultdict(list)
        for finding in self._repeated.values():
            groups[finding["severity"], finding["rule"]].append(finding)
        for (severity, rule), findings in groups.items():
            self._title(severity, rule, f"{len(findings)} more", known=False)
            for finding in findings:
                subject = subject_in_environments(self._report, finding)
                known = " (in the baseline)" if self._baseline.has_finding(finding) else ""
                page.paragraph(
                    f"{subject}{known}: {finding['headline']} ({finding['file']}:{finding['line']})", 4, lead="  "
                )

    def _remedies(self, finding: FindingRow) -> None:
        keys = [*finding["changes"], *finding["advice"]]
        if above := [key for key in keys if key in self._printed]:
            self._page.paragraph(f"See {listed(above)} above.", 2, "dim")
        for key in keys:
            if key in self._printed:
                continue
            self._printed.add(key)
            if key in self._changes:
                self._change(self._changes[key])
            else:
                self._advise(self._advice[key])

    def _title(self, severity: str, code: str, subject: str, *, known: bool) -> None:
        page = self._page
        page.gap()
        title = f"{_MARKS[severity]} {severity} "
        lead = page.styled(title, severity, "bold") + page.styled(f"{code}  ", "bold")
        page.paragraph(subject + (" (in the baseline)" if known else ""), len(title) + len(code) + 2, lead=lead)

    def _source(self, file: str, number: int, column: str = "") -> None:
        page, lines = self._page, self._source_lines(file)
        page.line("  ", page.styled(f"{file}:{number}{column}", "code"))
        if 0 < number <= len(lines) and lines[number - 1].strip():
            gutter = f"  {number:>4} │ "
            page.line(page.styled(gutter, "dim"), page.clipped(lines[number - 1].rstrip("\r"), len(gutter)))

    def _change(self, change: ChangeRow) -> None:
        self._item(change["id"], change["title"], 2)
        self._page.paragraph(change["reason"], 2)
        if change["condition"]:
            self._page.paragraph(f"Confirm first: {change['condition']}", 2, "warning")
        self._diff(change["diff"])

    def _advise(self, advice: AdviceRow) -> None:
        self._item(advice["id"], f"{advice['title']} (by hand)", 2)
        self._page.paragraph(advice["text"], 2)
        if advice["file"] and advice["line"] and not advice["diff"]:
            self._source(advice["file"], advice["line"])
        self._diff(advice["diff"])

    def _item(self, key: str, title: str, indent: int = 0) -> None:
        lead = f"{' ' * indent}{key} "
        self._page.gap()
        self._page.paragraph(title, len(lead), "bold", self._page.styled(lead, "code", "bold"))

    def _diff(self, hunks: Sequence[Hunk]) -> None:
        page, file = self._page, None
        for hunk in hunks:
            page.line("  ", page.styled("   ⋮", "dim") if hunk["file"] == file else page.styled(hunk["file"], "code"))
            file = hunk["file"]
            for line in hunk["lines"]:
                sign, style = _SIGNS[line["kind"]]
                gutter = f"  {line['old'] or '':>4} │"
                text = page.clipped(line["text"], len(gutter) + 1) if sign == " " else line["text"]
                page.line(page.styled(gutter, "dim"), page.styled(f"{sign}{text}".rstrip(" "), style))

    def _gaps(self) -> None:
        report, page = self._report, self._page
        gaps = gaps_without_question(report)
        with_gap = {gap["question"] for gap in report["gaps"]}
        questions = [row for row in self._open_questions() if self._verbose or row["id"] in with_gap]
        if gaps or questions:
            page.heading("Not checked")
        # Workloads that share a template or a script have the same gap.
        for gap in {(gap["message"], gap["file"], gap["line"]): gap for gap in gaps}.values():
            self._item("?", gap["message"])
            page.paragraph(gap["remedy"], 2)
            page.line("  ", page.styled(f"{gap['file']}:{gap['line']}", "code"))
        for question in questions:
            self._item("?", question["text"])
            page.paragraph(f"{we_assumed(question['assumed'])} {question['why']}".lstrip(), 2)
            file = f", or add {question['settled_by']} with --app" if question["settled_by"] else ""
            page.paragraph(f"Answer {question['id']} with {_form_of(question)}{file}.", 2, "dim")

    def _open_questions(self) -> list[QuestionRow]:
        return [question for question in self._report["questions"] if not question["answered"]]

    def _challenges(self) -> None:
        page = self._page
        for answer in self._report["answers"]:
            if answer["challenge"]:
                page.gap()
                text = f"We did not use the answer to `{answer['question']}`. {answer['challenge']}"
                page.paragraph(text, 2, lead=page.styled(f"{_MARKS['warning']} ", "warning"))

    def _left_out(self) -> list[str]:
        """What only the verbose text has."""
        report = self._report
        notes = len(report["findings"]) + len(report["problems"]) - len(self._findings) - len(self._problems)
        asked = {gap["question"] for gap in report["gaps"]}
        questions = sum(question["id"] not in asked for question in self._open_questions())
        parts = (
            len(self._repeated) and f"{counted(len(self._repeated), 'more alarm')} in full",
            notes and counted(notes, "note"),
            not self._shows_gaps and report["gaps"] and "what was not checked",
            questions and counted(questions, "question"),
        )
        return [] if self._verbose else [str(part) for part in parts if part]

    def _what_fix_does(self) -> dict[str, object]:
        if self._repeated:  # a short report lacks their changes, so it cannot count them
            has_changes = not self._printed.isdisjoint(self._changes)
            return {"nebula-review fix …": has_changes and "makes the changes that are safe; --diff shows them first"}
        changes = wanted_changes(self._report)
        safe = sum(change["safe"] for change in changes)
        others = len(changes) - safe
        return {
            "nebula-review fix …": safe and f"makes {counted(safe, 'safe change')}",
            "nebula-review fix … --all": others and f"makes {counted(others, 'change')} that you should confirm first",
        }

    def _next_steps(self) -> None:
        report, page = self._report, self._page
        page.gap()
        page.paragraph(f"{tally(report, self._baseline)}.", style="bold")
        left_out = self._left_out()
        steps = {
            "--verbose": left_out and f"also shows {listed(left_out)}",
            **self._what_fix_does(),
            "nebula-review explain RULE": self._findings and "explains a rule, with its sources",
            "--since REF": "release" not in report and "checks new migrations against the running release",
            "--format markdown": self._verbose and "gives the reasoning for each process",
            f"[[answers]] in {TEAM_FILE_NAME}": self._shows_gaps and self._open_questions() and "takes your answers",
        }
        useful = {step: str(does) for step, does in steps.items() if does}
        width = max(map(len, useful), default=0) + 4
        for step, does in useful.items():
            page.paragraph(does, width, "dim", page.styled(f"  {step}".ljust(width), "code"))


def _lines_by_environments(report: Report, *, with_programs: bool) -> dict[str, list[Line]]:
    """The lines of all services, each under the shortest name that tells it from the others."""
    processes = Counter(service for service, _ in {(row["service"], row["process"]) for row in report["verdicts"]})
    groups: dict[str, list[Line]] = {}
    for table in verdict_tables(report):
        lines = groups.setdefault(in_environments(report, table.environments), [])
        for line in table.lines:
            if line.is_program:
                lines += [line.replace(process=f"└ {line.process}")] if with_programs else []
            elif len(processes) == 1:
                lines.append(line)
            elif processes[table.service] == 1 and line.current:
                lines.append(line.replace(process=table.service))
            else:
                lines.append(line.replace(process=process_name(table.service, line.process)))
    return groups


def _form_of(question: QuestionRow) -> str:
    choices = ", ".join(f'"{choice}"' for choice in question["choices"])
    forms = {
        "seconds": "a number of seconds",
        "version": 'a version, such as "12.41"',
        "program": f'its role ({choices}) and the seconds that it needs to stop, such as "worker 90"',
    }
    return forms.get(question["kind"], f"one of {choices}")
