from datetime import datetime
from http import HTTPStatus

from django.http import Http404, HttpResponse
from ninja import Field, Query, Router, Schema

from nebula_review.accounts.requests import SignedInRequest
from nebula_review.api import uploads
from nebula_review.api.auth import FOR_CI, TokenRequest
from nebula_review.api.common import Listing, Paging, Text
from nebula_review.api.idempotency import replay, write_once
from nebula_review.api.reviews import ReviewOut, show_review
from nebula_review.core import ratelimits
from nebula_review.projects import lifecycle
from nebula_review.projects.access import membership_for, project_for, revision_for
from nebula_review.projects.intake.code import CodeState
from nebula_review.projects.intake.contents import Contents
from nebula_review.projects.models import Project, Revision, RevisionFile, Role
from nebula_review.projects.revisions import examine, last_revision
from nebula_review.reviews.revisions import add_revision
from nebula_review.reviews.visibility import visible_text

router = Router(tags=["Revisions"])


class RevisionOut(Schema):
    number: int
    origin: Revision.Origin
    author_email: str
    created_at: datetime
    commit: str
    commit_author: str
    branch: str
    pull_request_url: str


class File(Schema):
    path: str
    kind: RevisionFile.Kind
    environment: str
    size: int


class AnswerOut(Schema):
    question: str
    value: int | str
    by: str
    service: str | None


class RevisionDetail(RevisionOut):
    files: list[File]
    apps: dict[str, str]
    whole_apps: bool
    code_state: CodeState = Field(description="Whether its source code was kept for release review.")
    code_id: int | None = Field(description="The same in revisions that have the same source code.")
    answers: list[AnswerOut]


class Source(Schema):
    path: str
    text: str = Field(description="With its secrets masked. For a viewer, an app file's uncited lines are blank.")


@router.post(
    "/projects/{slug:slug}/revisions", response={201: ReviewOut}, auth=FOR_CI, openapi_extra=uploads.DOCUMENTATION
)
def upload_revision(request: TokenRequest, slug: str, create_project: bool = False) -> HttpResponse:
    """Answers once the revision is stored, with the review that is queued for it."""
    is_new = create_project and not Project.objects.filter(slug=slug).exists()
    project = None if is_new else project_for(request.user, slug, Role.MEMBER)
    sent, git, keep_earlier, release = uploads.parse(request)
    if earlier := replay(request):
        return earlier
    ratelimits.spend("uploads", request.user.pk)
    over = last_revision(project, git.branch) if project and keep_earlier else None
    found = examine(sent, project, over=over, release=release)
    origin = Revision.Origin.PUSH if isinstance(sent, Contents) else Revision.Origin.UPLOAD

    def store() -> ReviewOut:
        home = project or lifecycle.create_or_find(slug, request.auth, git.commit_author)
        return show_review(add_revision(home, found, request.user, origin=origin, git=git))

    return write_once(request, store, HTTPStatus.CREATED)


@router.get("/projects/{slug:slug}/revisions", response=Listing[RevisionOut])
def list_revisions(
    request: SignedInRequest, slug: str, paging: Query[Paging], branch: Text | None = None
) -> Listing[RevisionOut]:
    revisions = project_for(request.user, slug).revisions.only("project", *RevisionOut.model_fields)
    if branch is not None:
        revisions = revisions.filter(branch=branch)
    return paging.of(revisions, RevisionOut.model_validate, key="number")


@router.get("/projects/{slug:slug}/revisions/{int:number}", response=RevisionDetail)
def get_revision(request: SignedInRequest, slug: str, number: int) -> Revision:
    return revision_for(request.user, slug, number)


@router.get("/projects/{slug:slug}/revisions/{int:number}/source", response=Source)
def get_source(request: SignedInRequest, slug: str, number: int, path: Text) -> Source:
    revision = revision_for(request.user, slug, number)
    if (text := visible_text(revision, path, membership_for(request.user, slug))) is None:
        raise Http404
    return Source(path=path, text=text)
