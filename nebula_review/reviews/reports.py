"""A stored report, read together with the waivers that are in force now."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import lru_cache

from msgspec import json

from nebula_review.engine import FindingRow, ProblemRow, Report, Summary, summarise
from nebula_review.reviews.identity import problem_key
from nebula_review.reviews.models import Finding, Review, StoredReport, Waiver


def waived_report(review: Review, waived: Mapping[str, Waiver]) -> Report:
    """A copy in which each waived finding and problem has `waiver`. `waived` is by scope."""
    return _load(review.pk, waived.values())


def waived_summary(review: Review, waived: Mapping[str, Waiver]) -> Summary:
    return _cached_summary(review.pk, review.finished_at, frozenset(waived.values()))


@lru_cache(maxsize=1024)
def _cached_summary(review_id: int, finished_at: datetime, waivers: frozenset[Waiver]) -> Summary:
    """A report can be megabytes, and a list shows many. Neither a finished report nor a waiver's scope changes."""
    return _load(review_id, waivers)["summary"]


def _load(review_id: int, waivers: Iterable[Waiver]) -> Report:
    report: Report = json.decode(StoredReport.objects.get(pk=review_id).json)
    rows: dict[str, FindingRow | ProblemRow] = {row["id"]: row for row in report["findings"]}
    rows |= {problem_key(number): row for number, row in enumerate(report["problems"], 1)}
    by_scope = {waiver.scope: waiver for waiver in waivers}
    for key, scope in Finding.objects.filter(review=review_id, scope__in=by_scope).values_list("key", "scope"):
        waiver = by_scope[scope]
        rows[key]["waiver"] = {"reason": waiver.reason, "owner": waiver.owner, "expires": waiver.expires.isoformat()}
    report["summary"] = summarise(report)
    return report
