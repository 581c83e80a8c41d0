"""What all routers use: text fields, paging and lookups."""

from collections.abc import Callable
from typing import Annotated, Generic, TypeVar

from django.conf import settings
from django.db.models import Model, QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Schema
from pydantic import ConfigDict, StringConstraints

from nebula_review.accounts.requests import SignedInRequest
from nebula_review.projects.access import project_for
from nebula_review.projects.models import Role
from nebula_review.projects.paging import page_of
from nebula_review.reviews.models import Review

Row = TypeVar("Row", bound=Model)
Item = TypeVar("Item")

# PostgreSQL stores no NUL.
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]


class Body(Schema):
    """A misspelt key is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")


class Listing(Schema, Generic[Item]):
    items: list[Item]
    next: str | None = Field(default=None, description="The `cursor` of the next page, or null on the last.")


class Paging(Schema):
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$")
    limit: int = Field(50, ge=1, le=200)

    def of(
        self, rows: QuerySet[Row], show: Callable[[Row], Item], key: str = "pk", *, rising: bool = False
    ) -> Listing[Item]:
        page = page_of(rows, self.cursor, self.limit, key, rising=rising)
        return Listing(items=[show(row) for row in page.items], next=page.next)


def review_for(request: SignedInRequest, slug: str, review_id: int, role: Role = Role.VIEWER) -> Review:
    return get_object_or_404(project_for(request.user, slug, role).reviews.select_related("revision"), pk=review_id)


def absolute(path: str) -> str:
    return settings.PUBLIC_URL + path
