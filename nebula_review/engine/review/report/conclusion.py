"""The third step: rules that compare processes, then one report."""

import hashlib
import json
from collections.abc import Sequence

from nebula_review.engine.citations import all_sources
from nebula_review.engine.review.analysis import Analysis, analyse_all
from nebula_review.engine.review.model import Model
from nebula_review.engine.review.report import tables
from nebula_review.engine.review.report.draft import draft
from nebula_review.engine.review.report.services import service_rows
from nebula_review.engine.review.schema import CitationRow, EditRow, FindingRow, Report


def report_on(model: Model) -> Report:
    return conclude(model, analyse_all(model, model.workloads))


def conclude(model: Model, results: Sequence[Analysis | None]) -> Report:
    """`results` has one entry for each workload; None is an analysis that failed."""
    report, changes = draft(model, results)
    report["schedules"] = tables.schedules(model)
    report["sharing"] = tables.sharing(model)
    report["rollouts"] = tables.rollouts(model, report["verdicts"], changes)
    report["services"] = service_rows(model.platform.environments if model.platform else ())
    report["citations"] = _citations(report)
    report = model.redaction.applied_to(report)
    findings = {finding["id"]: finding for finding in report["findings"]}
    for change in report["changes"]:
        own = [findings[finding_id] for finding_id in change["findings"]]
        change["digest"] = _digest(change["edits"], own, change["condition"])
    return report


def _digest(edits: Sequence[EditRow], findings: Sequence[FindingRow], condition: str | None) -> str:
    """No line, id or wording is in it, so an approval outlives a new comment but not a new `--timeout`.

    The rows must be masked, or a viewer could test guesses at a hidden argument against the digest.
    """
    what = sorted(json.dumps([edit["file"], edit["keys"], edit["old"], edit["new"]]) for edit in edits)
    why = sorted({(row["rule"], *(fact["value"] for fact in row["facts"])) for row in findings})
    where = sorted({name for row in findings for name in row["environments"]})
    return hashlib.sha256(json.dumps([what, why, where, condition is None]).encode()).hexdigest()


def _citations(report: Report) -> dict[str, CitationRow]:
    cited = {key for finding in report["findings"] for key in finding["citations"]}
    for rationale in report["rationales"].values():
        cited.update(key for part in rationale["sections"] for claim in part["claims"] for key in claim["citations"])
        cited.update(bar["fact"]["citation"] for bar in rationale["bars"] if bar["fact"] and "citation" in bar["fact"])
    sources = {key: all_sources()[key] for key in sorted(cited)}
    return {
        key: {
            "claim": source.claim,
            "url": source.url,
            "label": source.label,
            "basis": source.basis,
            "versions": source.versions,
        }
        for key, source in sources.items()
    }
