"""Idempotency-Key: the same key and request get the first answer again, and the same key with another gets a 409."""

import hashlib
from collections.abc import Callable
from datetime import timedelta
from functools import partial, wraps
from http import HTTPStatus
from typing import Concatenate, ParamSpec

from django.db import transaction
from django.http import HttpResponse
from django.utils import timezone
from ninja import Schema
from ninja.errors import HttpError

from nebula_review.accounts.requests import SignedInRequest
from nebula_review.api.models import MAX_KEY_LENGTH, StoredReply
from nebula_review.core.digests import keyed_digest
from nebula_review.projects.models import Project

P = ParamSpec("P")
View = Callable[Concatenate[SignedInRequest, P], Schema | None]

HEADER = "Idempotency-Key"
KEPT_FOR = timedelta(hours=24)


def idempotent(
    status: HTTPStatus = HTTPStatus.OK,
) -> Callable[[View[P]], Callable[Concatenate[SignedInRequest, P], HttpResponse]]:
    """For a quick write. A view with slow work calls `replay`, does that work, and then calls `write_once`."""

    def decorate(view: View[P]) -> Callable[Concatenate[SignedInRequest, P], HttpResponse]:
        @wraps(view)
        def write(request: SignedInRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponse:
            return write_once(request, partial(view, request, *args, **kwargs), status)

        return write

    return decorate


def replay(request: SignedInRequest) -> HttpResponse | None:
    stored = StoredReply.objects.filter(user=request.user, key=_key(request), created_at__gt=timezone.now() - KEPT_FOR)
    reply = stored.first()
    return _again(reply, _digest(request)) if reply else None


def write_once(request: SignedInRequest, act: Callable[[], Schema | None], status: HTTPStatus) -> HttpResponse:
    """A refusal is rolled back with its key, so the corrected request may use that key again."""
    if not (key := _key(request)):
        with transaction.atomic():
            return _response(status, _body(act()))
    digest = _digest(request)
    StoredReply.objects.filter(created_at__lte=timezone.now() - KEPT_FOR).delete()
    with transaction.atomic():
        # A second copy of the request waits here, on the unique index, for the first to commit.
        reply, is_first = StoredReply.objects.get_or_create(user=request.user, key=key, defaults={"request": digest})
        if not is_first:
            return _again(reply, digest)
        reply.status, reply.body = status, _body(act())
        slug = request.resolver_match.kwargs.get("slug") if request.resolver_match else None
        reply.project = Project.objects.filter(slug=slug).first()
        reply.save()
    return _response(status, reply.body)


def _again(reply: StoredReply, digest: str) -> HttpResponse:
    if reply.request != digest:
        raise HttpError(HTTPStatus.CONFLICT, f"This {HEADER} was used for another request.")
    response = _response(reply.status, reply.body)
    response["Idempotent-Replayed"] = "true"
    return response


def _key(request: SignedInRequest) -> str:
    key = request.headers.get(HEADER, "")
    if len(key) > MAX_KEY_LENGTH or not key.isprintable():
        raise HttpError(HTTPStatus.BAD_REQUEST, f"The limit for an {HEADER} is {MAX_KEY_LENGTH} visible characters.")
    return key


def _digest(request: SignedInRequest) -> str:
    parts: list[object] = [request.method, request.get_full_path()]
    if request.content_type == "multipart/form-data":
        # By content, since a client picks a new boundary for each attempt.
        parts += sorted(request.POST.lists())
        for file in (file for name in sorted(request.FILES) for file in request.FILES.getlist(name)):
            content = hashlib.sha256()
            for chunk in file.chunks():
                content.update(chunk)
            parts += [file.name, content.digest()]
    else:
        parts.append(request.body)
    return keyed_digest(repr(parts).encode())


def _body(reply: Schema | None) -> bytes:
    return b"" if reply is None else reply.model_dump_json().encode()


def _response(status: int, body: bytes) -> HttpResponse:
    return HttpResponse(body, status=status, content_type="application/json")
