"""Read deploys from NebulaCtrl with your own token, and send them to the team's service. The token stays here."""

import argparse
import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from itertools import islice
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import pydantic
import urllib3

from nebula_review.cli import UsageError, say
from nebula_review.cli.client import EPILOG, Client, add_project_argument, address_in, token_in
from nebula_review.deploys.intake.nebulactrl import DEBUG_LINES_KEPT, Deployment, Id, Payload
from nebula_review.deploys.intake.records import first_fault
from nebula_review.engine import counted, harmless, parse_stop_line

BATCH = 25
_EPILOG = f"{EPILOG} NEBULACTRL_URL and NEBULACTRL_TOKEN reach NebulaCtrl; give that token projects:read and logs:read."
_RETRIES = urllib3.Retry(total=4, backoff_factor=0.25, status_forcelist=(429, 502, 503, 504), raise_on_status=False)


class _Page(pydantic.BaseModel):
    items: Annotated[list[dict[str, Any]], pydantic.BeforeValidator(lambda items: items or [])]
    next_cursor: str | None = pydantic.Field(None, alias="nextCursor")


class _Place(Payload):
    """A project or an environment."""

    id: Id
    slug: str
    kind: str = ""


class NebulaCtrl:
    def __init__(self) -> None:
        self._address = address_in("NEBULACTRL_URL", "https://nebulactrl.example.com").removesuffix("/api/v1")
        self._token = token_in("NEBULACTRL_TOKEN", "a NebulaCtrl API token.")
        self._pool = urllib3.PoolManager(timeout=urllib3.Timeout(connect=10, read=60))
        self.may_read_logs = True

    def get(self, path: str, query: dict[str, str] | None = None, *, unless: int | None = None) -> Any:
        """None if the answer has the status `unless`."""
        url, headers = f"{self._address}/api/v1{path}", {"Authorization": f"Bearer {self._token}"}
        try:
            reply = self._pool.request("GET", url, fields=query, headers=headers, retries=_RETRIES, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            raise UsageError(f"{self._address} did not answer: {getattr(error, 'reason', error)}") from None
        if reply.status == unless:
            return None
        if reply.status == HTTPStatus.UNAUTHORIZED:
            raise UsageError("NebulaCtrl refused NEBULACTRL_TOKEN (401). It is wrong, expired or revoked.")
        if reply.status == HTTPStatus.FORBIDDEN:
            raise UsageError(f"NEBULACTRL_TOKEN may not read {path} (403). It needs the scope projects:read.")
        try:
            if reply.status == HTTPStatus.OK:
                return reply.json()
        except (ValueError, RecursionError):
            pass
        raise UsageError(f"{self._address} answered {reply.status} for {path}, with no data. Check NEBULACTRL_URL.")

    def pages(self, path: str) -> Iterator[dict[str, Any]]:
        query, seen = {"limit": "200"}, set()
        while True:
            page = _Page.model_validate(self.get(path, query))
            yield from page.items
            if not page.next_cursor or page.next_cursor in seen:
                return
            seen.add(page.next_cursor)
            query["cursor"] = page.next_cursor


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    client, platform = None if options.output else Client(options.project), NebulaCtrl()
    try:
        deployments = _deployments(platform, options)
        print(_send(client, deployments) if client else _write(options.output, deployments))
    except pydantic.ValidationError as error:
        raise UsageError(f"We could not read NebulaCtrl's answer. {harmless(first_fault(error))}") from None
    if not platform.may_read_logs:
        say("No stop was read, since NEBULACTRL_TOKEN lacks the scope logs:read.")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="nebula-review deploys sync", description=__doc__, epilog=_EPILOG)
    add_project_argument(parser)
    parser.add_argument("--from", dest="source", metavar="SLUG", help="NebulaCtrl's project (default: --project)")
    parser.add_argument("--environment", action="append", metavar="SLUG", help="(default: all but previews)")
    parser.add_argument("--days", type=int, default=14, help="how far back to read; 0 for all (default: 14)")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write what would be sent, for an upload")
    return parser


def _deployments(platform: NebulaCtrl, options: argparse.Namespace) -> Iterator[object]:
    since = datetime.now(UTC) - timedelta(days=min(options.days, 36_500) if options.days > 0 else 36_500)
    for environment in _environments(platform, options.source or options.project, options.environment):
        for listed in platform.pages(f"/environments/{environment.id}/deployments"):
            deployment = Deployment.model_validate(listed)
            if deployment.created_at < since:
                break  # they come newest first
            whole = listed | _details(platform, deployment.id) | {"environment": environment.slug}
            # The round trip drops all that the service does not need, and masks the rest before it leaves.
            yield Deployment.model_validate(whole).model_dump(mode="json", by_alias=True)


def _environments(platform: NebulaCtrl, slug: str, wanted: list[str] | None) -> list[_Place]:
    project = next(
        (place for place in map(_Place.model_validate, platform.pages("/projects")) if place.slug == slug), None
    )
    if project is None:
        raise UsageError(f"NEBULACTRL_TOKEN sees no project {harmless(slug)}. Name NebulaCtrl's project with --from.")
    found = list(map(_Place.model_validate, platform.pages(f"/projects/{project.id}/environments")))
    if missing := set(wanted or ()) - {place.slug for place in found}:
        raise UsageError(f"NebulaCtrl's project {harmless(slug)} has no environment {harmless(min(missing))}.")
    return [place for place in found if (place.slug in wanted if wanted else place.kind != "preview")]


def _details(platform: NebulaCtrl, deployment_id: str) -> dict[str, object]:
    path = f"/deployments/{quote(deployment_id)}"
    details: dict[str, object] = {"events": _Page.model_validate(platform.get(f"{path}/events")).items}
    # One that failed early has no release.
    if release := platform.get(f"{path}/release", unless=HTTPStatus.NOT_FOUND):
        details["release"] = release
    log = (
        platform.get(f"{path}/logs", {"streams": "debug"}, unless=HTTPStatus.FORBIDDEN)
        if platform.may_read_logs
        else None
    )
    platform.may_read_logs = log is not None
    lines = [str(entry.get("line")) for entry in _Page.model_validate(log).items] if log else []
    stops = filter(None, map(parse_stop_line, lines))
    return details | {
        "logs": [{"line": found["line"]} for _, found in stops],
        "logIsCut": len(lines) >= DEBUG_LINES_KEPT,
    }


def _send(client: Client, deployments: Iterator[object]) -> str:
    """The last batch is sent even if it is empty, so that the service records when it was last synced."""
    totals = {"deploys": 0, "added": 0, "updated": 0}
    while True:
        batch = list(islice(deployments, BATCH))
        reply = client.post("/deploys/imports?sync=true", json={"items": batch})
        totals = {name: total + reply[name] for name, total in totals.items()}
        if len(batch) < BATCH:
            return f"Sent {counted(totals['deploys'], 'deploy')}: {totals['added']} added, {totals['updated']} updated."


def _write(path: Path, deployments: Iterator[object]) -> str:
    found = list(deployments)
    try:
        path.write_text(json.dumps(found), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}.") from None
    return f"Wrote {counted(len(found), 'deploy')} to {path}."
