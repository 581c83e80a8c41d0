"""The service's API, as the command line uses it."""

import argparse
import os
import re
import uuid
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import msgspec
import urllib3

from nebula_review.cli import UsageError
from nebula_review.engine import harmless

EPILOG = "It needs NEBULA_REVIEW_URL, and an API token from your account page in NEBULA_REVIEW_TOKEN."
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Every write carries an Idempotency-Key, so any request may be sent again.
_RETRIES = urllib3.Retry(
    total=5, backoff_factor=0.25, allowed_methods=None, status_forcelist=(502, 503, 504), raise_on_status=False
)

Fields = Sequence[tuple[str, str | tuple[str, bytes]]]


def add_project_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", required=True, type=_slug, metavar="SLUG", help="the project's name")


class Client:
    """Paths start at the project: `/reviews` is `/api/v1/projects/SLUG/reviews`. A refusal raises UsageError."""

    def __init__(self, project: str) -> None:
        self._address = address_in("NEBULA_REVIEW_URL", "https://review.example.com")
        self._token = token_in("NEBULA_REVIEW_TOKEN", "an API token. You can make one on your account page.")
        self._project = project
        self._base = f"{self._address}/api/v1/projects/{project}"
        self._pool = urllib3.PoolManager(timeout=urllib3.Timeout(connect=10, read=120))

    def get(self, path: str, **query: str | int) -> Any:
        return self._request("GET", path, {}, fields={name: str(value) for name, value in query.items()})

    def post(self, path: str, *, json: object = None, fields: Fields | None = None) -> Any:
        return self._request("POST", path, {"Idempotency-Key": str(uuid.uuid4())}, json=json, fields=fields)

    def _request(self, method: str, path: str, headers: Mapping[str, str], **content: Any) -> Any:
        headers = {"Authorization": f"Bearer {self._token}", **headers}
        try:
            reply = self._pool.request(
                method, self._base + path, headers=headers, retries=_RETRIES, redirect=False, **content
            )
        except urllib3.exceptions.HTTPError as error:
            raise UsageError(f"{self._address} did not answer: {getattr(error, 'reason', error)}") from None
        try:
            answer = msgspec.json.decode(reply.data)
            if reply.status < 300:
                return answer
            detail = harmless(str(answer["detail"]))
            if reply.status == HTTPStatus.UNAUTHORIZED:
                detail = f"NEBULA_REVIEW_TOKEN is wrong, revoked or expired. Make a new one at {self._address}/account/"
            elif reply.status == HTTPStatus.NOT_FOUND:
                detail = f"The project {self._project} does not exist, or you are not a member of it."
        except (ValueError, KeyError, TypeError):
            detail = f"{self._address} answered {reply.status}, unlike Nebula Review. Check NEBULA_REVIEW_URL."
        raise UsageError(detail)


def address_in(variable: str, example: str) -> str:
    url = os.environ.get(variable, "").strip().rstrip("/")
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
        raise UsageError(f"Set {variable} to the service's address, such as {example}.")
    if parts.scheme == "http" and parts.hostname not in _LOOPBACK:
        raise UsageError(f"{variable} must start with https://, or your token and secrets travel in the clear.")
    return url


def token_in(variable: str, wanted: str) -> str:
    token = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise UsageError(f"Set {variable} to {wanted}")
    return token


def _slug(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", text):
        raise argparse.ArgumentTypeError("use lower-case letters, digits, hyphens and underscores")
    return text
