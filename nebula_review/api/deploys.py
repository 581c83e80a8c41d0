import json
from datetime import datetime
from http import HTTPStatus
from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Query, Router, Schema

from nebula_review.accounts.requests import SignedInRequest
from nebula_review.api.auth import FOR_CI
from nebula_review.api.common import Body, Listing, Paging, Text, absolute
from nebula_review.api.idempotency import idempotent, replay, write_once
from nebula_review.core import ratelimits
from nebula_review.deploys import corrections, follow_ups, history, uploads
from nebula_review.deploys.comparing import compare
from nebula_review.deploys.importing import import_history
from nebula_review.deploys.intake.manual import Correction, ManualDeploy, RequiredName
from nebula_review.deploys.intake.records import Time, masked, storable
from nebula_review.deploys.models import Approval, Deploy, FollowUp
from nebula_review.deploys.recording import Source, record_deploys
from nebula_review.engine import Outcome
from nebula_review.projects.access import project_for
from nebula_review.projects.models import Project, Role

router = Router(tags=["Deploys"])

_NEBULACTRL_JSON = {
    "requestBody": {
        "required": True,
        "description": "NebulaCtrl's deployments: one, a list, or a page with `items`.",
        "content": {"application/json": {"schema": {}}},
    }
}


class DeployIn(ManualDeploy):
    docker: list[dict[str, Any]] = Field([], description="What `docker inspect` and `docker events` printed.")
    kubernetes: dict[str, Any] | list[dict[str, Any]] = Field([], description="From `kubectl get pod -o json`.")
    log: str | None = Field(None, description="The last lines of the one container that needs them.")


class StopOut(Schema):
    container: str
    process: str
    outcome: Outcome
    why: str
    evidence: dict[str, Any]


class DeployOut(Schema):
    id: int
    key: str = Field(description="The platform's id.")
    url: str
    environment: str
    service: str
    title: str
    commit: str
    status: str
    at: datetime
    finished_at: datetime | None
    is_example: bool
    sources: list[str]
    approval: Approval
    revision: int | None = Field(description="The one whose settings it shipped.")
    approved_by: list[str] = Field(description="Empty unless its commit or a person names that revision.")
    stops: list[StopOut]


class DeployDetail(DeployOut):
    differences: list[dict[str, str]] = Field(description="From its approved revision, or else the newest one.")


class ImportedOut(Schema):
    deploys: int
    added: int
    updated: int
    moved: int
    elsewhere: int = Field(
        description="On record in another environment or service than the one given, and left there."
    )


class Selection(Body):
    environment: RequiredName
    service: RequiredName
    since: Time | None = None
    until: Time | None = None

    def of(self, project: Project) -> QuerySet[Deploy]:
        return history.deploys_of(project, self.environment, self.service, since=self.since, until=self.until)


class Move(Selection):
    to_environment: RequiredName
    to_service: RequiredName


class CountOut(Schema):
    deploys: int


class FollowUpOut(Schema):
    id: int
    url: str
    deploy: int
    container: str
    why: str
    steps: list[str]
    is_open: bool
    closed_by: str
    note: str


class Closing(Body):
    note: Text


class Search(Paging):
    environment: Text = ""
    service: Text = ""
    only: history.Only = ""
    since: Time | None = None
    until: Time | None = None


@router.post("/projects/{slug:slug}/deploys", response=DeployDetail, auth=FOR_CI)
def record_deploy(request: SignedInRequest, slug: str, body: DeployIn) -> HttpResponse:
    """Sending it again, or with more evidence, adds to the same record."""
    project = project_for(request.user, slug, Role.MEMBER)
    if earlier := replay(request):
        return earlier
    ratelimits.spend("uploads", request.user.pk)
    printed = {"docker": body.docker, "kubernetes": body.kubernetes}
    outputs = [(name, json.dumps(output).encode()) for name, output in printed.items() if output]
    stops = uploads.stops_in(outputs, None if body.log is None else ("log", storable(body.log).encode()))
    record = body.record(request.user.email, stops)

    def store() -> DeployDetail:
        imported = record_deploys(project, [record], Source.API, request.user, environment=body.environment)
        return _detail(project, imported.deploys[0].pk)

    return write_once(request, store, HTTPStatus.OK)


@router.post("/projects/{slug:slug}/deploys/imports", response=ImportedOut, auth=FOR_CI, openapi_extra=_NEBULACTRL_JSON)
def import_deploys(
    request: SignedInRequest,
    slug: str,
    environment: Text = "",
    service: Text = "",
    sync: bool = False,
    move: bool = False,
) -> HttpResponse:
    """`environment` and `service` are for deployments that do not say. With `move`, they correct an earlier import.

    `sync` marks what `deploys sync` sends.
    """
    project = project_for(request.user, slug, Role.MEMBER)
    if earlier := replay(request):
        return earlier
    ratelimits.spend("uploads", request.user.pk)
    records = uploads.history_in(("body", request.body))
    place = {"environment": masked(environment, 255), "service": masked(service, 255)}

    def store() -> ImportedOut:
        source = Source.SYNC if sync else Source.API
        imported, moved, elsewhere = import_history(project, records, source, request.user, move=move, **place)
        return ImportedOut(
            deploys=len(imported.deploys),
            added=imported.added,
            updated=imported.updated,
            moved=moved,
            elsewhere=elsewhere,
        )

    return write_once(request, store, HTTPStatus.OK)


@router.get("/projects/{slug:slug}/deploys", response=Listing[DeployOut])
def list_deploys(request: SignedInRequest, slug: str, search: Query[Search]) -> Listing[DeployOut]:
    """Newest first."""
    project = project_for(request.user, slug)
    deploys = history.deploys_of(project, search.environment, search.service, search.only, search.since, search.until)
    return search.of(history.with_stops(deploys), _show, key="position")


@router.get("/projects/{slug:slug}/deploys/running", response=Listing[DeployOut])
def list_running(request: SignedInRequest, slug: str, at: Time | None = None) -> Listing[DeployOut]:
    """What ran at that time, or now, and who approved it."""
    running = history.running_at([project_for(request.user, slug)], at or timezone.now())
    return Listing(items=list(map(_show, history.with_stops(running))))


@router.get("/projects/{slug:slug}/deploys/{int:deploy_id}", response=DeployDetail)
def get_deploy(request: SignedInRequest, slug: str, deploy_id: int) -> DeployDetail:
    return _detail(project_for(request.user, slug), deploy_id)


@router.patch("/projects/{slug:slug}/deploys/{int:deploy_id}", response=DeployDetail)
@idempotent()
def correct_deploy(request: SignedInRequest, slug: str, deploy_id: int, body: Correction) -> DeployDetail:
    project = project_for(request.user, slug, Role.MEMBER)
    corrections.correct(project, project.deploys.filter(pk=deploy_id), body, request.user)
    return _detail(project, deploy_id)


@router.delete("/projects/{slug:slug}/deploys/{int:deploy_id}", response={HTTPStatus.NO_CONTENT: None})
@idempotent(HTTPStatus.NO_CONTENT)
def remove_deploy(request: SignedInRequest, slug: str, deploy_id: int) -> None:
    """Its stops and follow-ups are removed too."""
    project = project_for(request.user, slug, Role.MEMBER)
    if not corrections.remove(project, project.deploys.filter(pk=deploy_id), request.user):
        raise Http404


@router.post("/projects/{slug:slug}/deploys/move", response=CountOut)
@idempotent()
def move_deploys(request: SignedInRequest, slug: str, body: Move) -> CountOut:
    project = project_for(request.user, slug, Role.MEMBER)
    correction = Correction(environment=body.to_environment, service=body.to_service)
    return CountOut(deploys=corrections.correct(project, body.of(project), correction, request.user))


@router.post("/projects/{slug:slug}/deploys/remove", response=CountOut)
@idempotent()
def remove_deploys(request: SignedInRequest, slug: str, body: Selection) -> CountOut:
    project = project_for(request.user, slug, Role.MEMBER)
    return CountOut(deploys=corrections.remove(project, body.of(project), request.user))


@router.get("/projects/{slug:slug}/follow-ups", response=Listing[FollowUpOut])
def list_follow_ups(request: SignedInRequest, slug: str, paging: Query[Paging]) -> Listing[FollowUpOut]:
    """The open ones."""
    return paging.of(follow_ups.open_in(project_for(request.user, slug)), _show_follow_up, key="position")


@router.post("/projects/{slug:slug}/follow-ups/{int:follow_up_id}/close", response=FollowUpOut)
@idempotent()
def close_follow_up(request: SignedInRequest, slug: str, follow_up_id: int, body: Closing) -> FollowUpOut:
    project = project_for(request.user, slug, Role.MEMBER)
    follow_ups.close(project, project.follow_ups.filter(pk=follow_up_id), request.user, body.note)
    return _show_follow_up(get_object_or_404(project.follow_ups, pk=follow_up_id))


def _show(deploy: Deploy) -> DeployOut:
    derived = {
        "url": absolute(deploy.get_absolute_url()),
        "revision": deploy.review.revision.number if deploy.review else None,
        "approved_by": deploy.approvers,
        "stops": list(map(StopOut.model_validate, deploy.stops.all())),
    }
    own = {name: getattr(deploy, name) for name in DeployOut.model_fields.keys() - derived.keys()}
    return DeployOut.model_validate(own | derived)


def _detail(project: Project, deploy_id: int) -> DeployDetail:
    deploy = get_object_or_404(history.with_stops(project.deploys.all()), pk=deploy_id)
    comparison = compare(deploy)
    found = [difference._asdict() for difference in comparison.differences] if comparison else []
    return DeployDetail(**dict(_show(deploy)), differences=found)


def _show_follow_up(follow_up: FollowUp) -> FollowUpOut:
    return FollowUpOut(
        id=follow_up.pk,
        url=absolute(follow_up.get_absolute_url()),
        deploy=follow_up.stop.deploy_id,
        container=follow_up.stop.container,
        why=follow_up.stop.why,
        steps=follow_ups.steps_for(follow_up.stop),
        is_open=follow_up.is_open,
        closed_by=follow_up.closed_by,
        note=follow_up.note,
    )
