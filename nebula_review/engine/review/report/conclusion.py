"""The third step: rules that compare processes, then one report."""

from collections.abc import Iterator, Sequence

from nebula_review.engine.base.inputs import SEVERITIES
from nebula_review.engine.base.problems import Problem
from nebula_review.engine.citations import all_sources
from nebula_review.engine.review.analysis import Analysis
from nebula_review.engine.review.model import Model
from nebula_review.engine.review.release.rows import facts_in_doubt, release_row
from nebula_review.engine.review.report import tables
from nebula_review.engine.review.report.findings import finding_row, merged_findings, results_by_environment
from nebula_review.engine.review.report.gaps import gap_rows
from nebula_review.engine.review.report.questions import answer_rows, question_rows, questions_asked
from nebula_review.engine.review.report.remedies import advice_rows, change_rows
from nebula_review.engine.review.report.services import service_rows
from nebula_review.engine.review.report.summary import summarise
from nebula_review.engine.review.report.verdict_table import VerdictTable
from nebula_review.engine.review.rows import problem_row
from nebula_review.engine.review.schema import SCHEMA, CitationRow, Report, Summary

# Raise it with any change that can alter a verdict, so that stored reviews offer to run again.
RULES_VERSION = "4"

_NOT_SUMMARISED = Summary(status="incomplete", headline="", detail="", errors=0, warnings=0, notes=0, gaps=0)


def conclude(model: Model, results: Sequence[Analysis | None]) -> Report:
    """`results` has one entry for each workload; None is an analysis that failed."""
    environments = model.platform.environments if model.platform else ()
    judged = results_by_environment(model, results)
    found = merged_findings(model, judged)
    findings = [finding_row(merged) for merged in found]
    changes = change_rows(model, results, found, findings)
    advice = advice_rows(model, found, findings)
    table = VerdictTable(model, results, found, findings, changes)
    asked = list(questions_asked(model, results, found, [*table.asked, *facts_in_doubt(model.release)]))
    questions = question_rows(asked)
    problems = sorted(
        (*model.problems, *_failures(model, results)),
        key=lambda problem: (SEVERITIES.index(problem.severity), problem.where, problem.code),
    )
    report: Report = {
        "schema": SCHEMA,
        "rules_version": RULES_VERSION,
        "platform": model.platform.id if model.platform else None,
        "configs": list(model.configs),
        "app_files": sorted(model.sources.keys() - set(model.configs)),
        "environments": [environment.name for environment in environments],
        "production": next((environment.name for environment in environments if environment.is_production), None),
        "policy": {
            "severities": dict(model.policy.severities),
            "grace_margin": model.policy.grace_margin,
            "redelivery_margin": model.policy.redelivery_margin,
        },
        "summary": _NOT_SUMMARISED,
        "problems": [problem_row(problem) for problem in problems],
        "gaps": gap_rows(model, judged, asked, questions, table.verdicts),
        "verdicts": table.verdicts,
        "shared": table.shared,
        "not_reviewed": tables.not_reviewed(environments),
        "rationales": table.rationales,
        "findings": findings,
        "changes": [change.row for change in changes],
        "advice": advice,
        "questions": questions,
        "answers": answer_rows(model),
        "schedules": tables.schedules(model),
        "sharing": tables.sharing(model),
        "rollouts": tables.rollouts(model, table.verdicts, changes),
        "services": service_rows(environments),
        "citations": {},
    }
    if model.release:
        report["release"] = release_row(model.release, findings)
    report["citations"] = _citations(report)
    report["summary"] = summarise(report)
    return model.redaction.applied_to(report)


def _failures(model: Model, results: Sequence[Analysis | None]) -> Iterator[Problem]:
    for workload, result in zip(model.workloads, results, strict=True):
        if result is None:
            message = f"`{workload.name}` could not be analysed."
            yield Problem(
                "analysis_failed", "error", message, workload.spec.where, None, workload.environment.name, True
            )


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
