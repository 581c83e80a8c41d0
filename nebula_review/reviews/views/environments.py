from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from nebula_review.accounts.requests import SignedInRequest
from nebula_review.engine.report import SharingRow
from nebula_review.reviews.pages.cards import Mark
from nebula_review.reviews.views.review import review_for

SEPARATE = Mark("Separate", "ok", "good")
UNKNOWN = Mark("Cannot tell", "ask", "quiet")
SHARED = {"credential": Mark("Shared", "warning", "warn"), "logs": Mark("Shared", "note", "quiet")}
HARMFUL = Mark("Shared", "error", "bad")


@require_safe
def show(request: SignedInRequest, slug: str, pk: int) -> HttpResponse:
    _, review = review_for(request, slug, pk)
    if not review.has_report:
        raise Http404
    report = review.report
    others: dict[str, list[tuple[SharingRow, Mark]]] = {
        name: [] for name in report["environments"] if name != report["production"]
    }
    for row in sorted(report["sharing"], key=lambda row: [True, None, False].index(row["shared"])):
        others[row["environment"]].append((row, _mark(row)))
    context = {
        "review": review,
        "project": review.project,
        "production": report["production"],
        "others": others.items(),
    }
    return render(request, "reviews/environments.html", context)


def _mark(row: SharingRow) -> Mark:
    if row["shared"] is None:
        return UNKNOWN
    return SHARED.get(row["kind"], HARMFUL) if row["shared"] else SEPARATE
