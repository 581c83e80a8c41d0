"""Findings that a team has accepted for a time."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from nebula_review.engine.base.inputs import SEVERITIES, Severity
from nebula_review.engine.review.report.summary import summarise
from nebula_review.engine.review.schema import ChangeRow, FindingRow, Report


class WaiverTerms(NamedTuple):
    """A waiver covers each finding that matches all of its fields."""

    reason: str
    owner: str
    expires: str  # ISO date; the last day on which it holds
    fingerprint: str | None = None
    rule: str | None = None
    service: str | None = None
    process: str | None = None
    environments: tuple[str, ...] = ()  # a finding that also holds in another environment is not covered
    severity: Severity | None = None  # a more severe finding is not covered

    def covers(self, finding: FindingRow) -> bool:
        return (
            self.fingerprint in (None, finding["fingerprint"])
            and self.rule in (None, finding["rule"])
            and self.service in (None, finding["service"])
            and self.process in (None, finding["process"])
            and set(finding["environments"]) <= set(self.environments or finding["environments"])
            and SEVERITIES.index(finding["severity"]) >= SEVERITIES.index(self.severity or "error")
        )

    def has_expired(self, today: date) -> bool:
        return self.expires < today.isoformat()


def waive(report: Report, waivers: Iterable[WaiverTerms], today: date) -> Report:
    """A copy in which each covered finding has `waiver`, and no longer counts in the summary."""
    in_force = [waiver for waiver in waivers if not waiver.has_expired(today)]
    if not in_force:
        return report
    findings = []
    for finding in report["findings"]:
        if waiver := next((waiver for waiver in in_force if waiver.covers(finding)), None):
            finding = {**finding, "waiver": {"reason": waiver.reason, "owner": waiver.owner, "expires": waiver.expires}}
        findings.append(finding)
    waived: Report = {**report, "findings": findings}
    return {**waived, "summary": summarise(waived)}


def wanted_changes(report: Report) -> list[ChangeRow]:
    """The changes that clear a finding which is not waived."""
    waived = {finding["id"] for finding in report["findings"] if "waiver" in finding}
    return [change for change in report["changes"] if not waived.issuperset(change["findings"])]
