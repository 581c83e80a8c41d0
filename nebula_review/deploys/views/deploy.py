from http import HTTPStatus

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from nebula_review.accounts.requests import SignedInRequest
from nebula_review.core import ratelimits
from nebula_review.deploys import differences, follow_ups, history, recording
from nebula_review.deploys.forms import EvidenceForm
from nebula_review.deploys.pages.rows import DeployRow
from nebula_review.deploys.views.adding import stops_from
from nebula_review.engine.wording import counted
from nebula_review.projects.access import membership_for
from nebula_review.projects.models import Role
from nebula_review.projects.paging import page_of
from nebula_review.reviews.refusals import RefusedError


def _role_for(request: SignedInRequest) -> Role:
    return Role.MEMBER if request.method == "POST" else Role.VIEWER


@require_http_methods(["GET", "POST"])
def show(request: SignedInRequest, slug: str, deploy_id: int) -> HttpResponse:
    """A POST adds evidence."""
    membership = membership_for(request.user, slug, _role_for(request))
    deploy = get_object_or_404(history.with_stops(membership.project.deploys.all()), pk=deploy_id)
    form = EvidenceForm(request.POST, request.FILES) if request.method == "POST" else EvidenceForm()
    if form.is_valid():
        ratelimits.spend("uploads", request.user.pk)
        try:
            if not (stops := stops_from(form)):
                raise RefusedError("Choose the output of `docker inspect` or `docker events`.")
            recording.add_evidence(deploy, stops, recording.Source.FORM, request.user)
        except RefusedError as error:
            form.add_error(None, str(error).replace("`", ""))
        else:
            messages.success(request, f"Judged {counted(len(stops), 'stop')}.")
            return redirect(deploy)
    row, shipped = DeployRow(deploy), deploy.shipped
    context = {
        "membership": membership,
        "project": membership.project,
        "row": row,
        "deploy": deploy,
        "form": form,
        "comparison": differences.compare(shipped) if shipped and not shipped.approved_at else None,
        "follow_ups": [
            (one.stop.follow_up, follow_ups.steps_for(one.stop)) for one in row.stops if hasattr(one.stop, "follow_up")
        ],
    }
    return render(
        request, "deploys/deploy.html", context, status=HTTPStatus.UNPROCESSABLE_ENTITY if form.errors else 200
    )


@require_http_methods(["GET", "POST"])
def open_follow_ups(request: SignedInRequest, slug: str) -> HttpResponse:
    """A POST closes one, or all that had been opened when the page was drawn."""
    membership = membership_for(request.user, slug, _role_for(request))
    project = membership.project
    if request.method == "GET":
        page = page_of(follow_ups.open_in(project), request.GET.get("before"), key="position")
        newest = project.follow_ups.order_by("pk").values_list("pk", flat=True).last()
        context = {"membership": membership, "project": project, "page": page, "next": page.next, "newest": newest}
        return render(request, "deploys/follow_ups.html", context)
    one, up_to = (_number(request.POST.get(name, "")) for name in ("follow_up", "up_to"))
    chosen = project.follow_ups.filter(pk=one) if one else project.follow_ups.filter(pk__lte=up_to)
    try:
        closed = follow_ups.close(project, chosen, request.user, request.POST.get("note", ""))
        messages.success(request, f"Closed {counted(closed, 'follow-up')}." if closed else "That was closed already.")
    except RefusedError as error:
        messages.error(request, str(error))
    follow_up = chosen.first() if one else None
    return redirect(follow_up.stop.deploy) if follow_up else redirect("deploys:follow_ups", slug)


def _number(text: str) -> int:
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 19 else 0
