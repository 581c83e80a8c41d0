from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from nebula_review.accounts.requests import SignedInRequest
from nebula_review.deploys import differences, follow_ups, history
from nebula_review.deploys.export import history_csv
from nebula_review.deploys.forms import Filters
from nebula_review.deploys.models import Approval, Feed
from nebula_review.deploys.pages.charts import charts_of
from nebula_review.deploys.pages.rows import MEANINGS, OUTCOMES, DeployRow, columns_for
from nebula_review.engine.judging.judge import Outcome
from nebula_review.projects import audit
from nebula_review.projects.access import membership_for, project_for, projects_of
from nebula_review.projects.downloads import attachment
from nebula_review.projects.paging import page_of

PROJECTS_A_PAGE = 25
FOLLOW_UPS_SHOWN = 3
STALE_DAYS = 7


@require_safe
def index(request: SignedInRequest) -> HttpResponse:
    projects = (
        projects_of(request.user).select_related("feed").order_by(F("feed__heard_at").desc(nulls_last=True), "slug")
    )
    page = Paginator(projects, PROJECTS_A_PAGE).get_page(request.GET.get("page"))
    if page.paginator.count == 1:
        return redirect("deploys:history", page[0].slug)
    newest = {deploy.project_id: DeployRow(deploy) for deploy in history.newest_of([project.pk for project in page])}
    context = {"page": page, "projects": [(project, newest.get(project.pk)) for project in page]}
    return render(request, "deploys/index.html", context)


@require_safe
def show(request: SignedInRequest, slug: str) -> HttpResponse:
    membership, filters = membership_for(request.user, slug), Filters(request.GET)
    project, chosen = membership.project, filters.chosen
    page = page_of(history.with_stops(filters.deploys(project)), request.GET.get("before"), key="position")
    rows = [DeployRow(deploy) for deploy in page.items]
    place = {name: chosen[name] for name in ("environment", "service") if name in chosen}
    running = [
        DeployRow(one) for one in history.running_at([project], chosen.get("on") or timezone.now()).filter(**place)
    ]
    flagged = [row for row in running if row.deploy.shipped and not row.deploy.shipped.approved_at]
    flag = flagged[0] if flagged and "on" not in chosen else None
    targets = list(project.targets.values_list("environment", "service"))
    feed = Feed.objects.filter(project=project).defer("webhook_secret").first()
    outcomes = {stop.stop.outcome for row in rows for stop in row.stops} | {Outcome.UNKNOWN}
    with_stops = [row for row in rows if row.stops]
    context = {
        "membership": membership,
        "project": project,
        "filters": filters,
        "chosen": chosen,
        "environments": sorted({environment for environment, _ in targets}),
        "services": sorted({service for _, service in targets}),
        "feed": feed,
        "is_stale": bool(feed and feed.heard_at and (timezone.now() - feed.heard_at).days >= STALE_DAYS),
        "rows": rows,
        "columns": columns_for(rows),
        "next": page.next,
        "cut": sum(row.deploy.cut_work for row in rows),
        "unapproved": sum(row.deploy.approval == Approval.UNAPPROVED for row in rows),
        "is_example": any(row.deploy.is_example for row in rows),
        "running": running,
        "flag": flag,
        "more_flagged": len(flagged) - 1,
        "comparison": differences.compare(flag.deploy.shipped) if flag and flag.deploy.shipped else None,
        "follow_ups": page_of(follow_ups.open_in(project), None, FOLLOW_UPS_SHOWN, "position"),
        "key": [(OUTCOMES[outcome], meaning) for outcome, meaning in MEANINGS.items() if outcome in outcomes],
        "charts": charts_of(rows),
        "picked": next((row for row in with_stops if row.deploy.cut_work), with_stops[0] if with_stops else None),
    }
    return render(request, "deploys/history.html", context)


@require_safe
def export(request: SignedInRequest, slug: str) -> StreamingHttpResponse:
    project = project_for(request.user, slug)
    audit.record_view(project, request.user, "the deploy history as CSV", url=request.path)
    lines = history_csv(Filters(request.GET).deploys(project))
    return attachment(f"{slug}-deploys.csv", "text/csv; charset=utf-8", lines)
