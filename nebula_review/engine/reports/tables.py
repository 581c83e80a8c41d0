"""What the formats for people share: the verdict table, and the names of things."""

from collections.abc import Iterator
from typing import NamedTuple

from nebula_review.engine.inputs import SEVERITIES, Severity
from nebula_review.engine.report import ChangeRow, FindingRow, Report
from nebula_review.engine.reports.baseline import Baseline
from nebula_review.engine.wording import counted, listed


class Line(NamedTuple):
    process: str
    current: str = ""
    recommended: str = ""
    why: str = ""
    settings: tuple[str, ...] = ()
    severity: Severity | None = None
    rationale: str = ""
    is_program: bool = False  # it runs under the supervisor of the line above


class Table(NamedTuple):
    service: str
    environments: list[str]
    lines: tuple[Line, ...]


def verdict_tables(report: Report) -> list[Table]:
    """One for each service, worst first. Environments that have the same verdicts share it."""
    lines: dict[tuple[str, str], list[Line]] = {}
    for key, line in _lines(report):
        lines.setdefault(key, []).append(line)
    tables: dict[tuple[str, tuple[Line, ...]], Table] = {}
    for (service, environment), some in lines.items():
        shown = tuple(line._replace(rationale="") for line in some)
        tables.setdefault((service, shown), Table(service, [], tuple(some))).environments.append(environment)
    rank = {severity: index for index, severity in enumerate((*SEVERITIES, None))}
    return sorted(tables.values(), key=lambda table: min(rank[line.severity] for line in table.lines))


def _lines(report: Report) -> Iterator[tuple[tuple[str, str], Line]]:
    for one in report["verdicts"]:
        key, rest = (one["service"], one["environment"]), (tuple(one["settings"]), one["severity"], one["rationale"])
        yield key, Line(one["process"], one["current"], one["recommended"], one["why"], *rest)
        for program in one["programs"]:
            yield (
                key,
                Line(program["name"], why="" if program["why"] == one["why"] else program["why"], is_program=True),
            )
    for row in report["shared"]:
        rest = (tuple(row["settings"]), row["severity"], row["rationale"])
        yield (row["service"], row["environment"]), Line("shared", "", "", row["why"], *rest)


def not_reviewed(report: Report) -> list[tuple[str, str]]:
    return list(dict.fromkeys((row["service"], row["why"]) for row in report["not_reviewed"]))


def subject_of(row: FindingRow | ChangeRow) -> str:
    return f"{row['service']}/{row['process']}" if row["process"] else row["service"]


def in_environments(report: Report, environments: list[str]) -> str:
    """Nothing where the config has only one."""
    if len(report["environments"]) < 2:
        return ""
    return (
        "in every environment" if len(environments) == len(report["environments"]) > 2 else f"in {listed(environments)}"
    )


def tally(report: Report, baseline: Baseline) -> str:
    """ "1 error, 3 notes; 1 waived". What is waived or in the baseline is counted apart."""
    waived = sum("waiver" in finding for finding in report["findings"])
    severities = [
        row["severity"] for row in report["findings"] if "waiver" not in row and not baseline.has_finding(row)
    ]
    severities += (problem["severity"] for problem in report["problems"] if not baseline.has_problem(problem))
    known = len(report["findings"]) + len(report["problems"]) - waived - len(severities)
    counts = ", ".join(
        counted(severities.count(severity), severity) for severity in SEVERITIES if severity in severities
    )
    apart = (f"{waived} waived" if waived else "", f"{known} in the baseline" if known else "")
    return "; ".join(filter(None, (counts or ("Nothing else" if any(apart) else "No findings"), *apart)))
