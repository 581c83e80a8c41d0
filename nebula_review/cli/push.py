"""Send a config to the team's service for review, with the app files that the review reads and the source code."""

import argparse
import gc
import json
import sys
import time
from collections.abc import Iterator, Mapping
from typing import Any

from nebula_review import engine
from nebula_review.cli import BAD_INPUT, UsageError, git, say
from nebula_review.cli.client import EPILOG, Client, add_project_argument
from nebula_review.cli.inputs import Loaded, add_input_arguments, load
from nebula_review.cli.previous import add_release_arguments, with_previous
from nebula_review.cli.progress import progress
from nebula_review.cli.reporting import add_report_arguments, print_report, unreadable
from nebula_review.cli.sent_release import Outgoing, release_to_send
from nebula_review.engine import Policy, UnreadableError, counted
from nebula_review.projects.intake.contents import UploadError, read_and_keep

Review = Mapping[str, Any]

_EXIT_STATUS = (
    "Exit status: 0 once the upload is stored; with --wait verdict, that of `check`; with --wait approval, 0 if the "
    "revision is approved as it is, else 1. 2 is unreadable input, a refusal or a failed review."
)
_FASTEST_POLL_SECONDS, _SLOWEST_POLL_SECONDS = 0.04, 2


def main(argv: list[str]) -> int:
    options = _parser().parse_intermixed_args(argv)
    client = Client(options.project)
    try:
        loaded = with_previous(load(options), options)
        with progress("Reading the files"):
            model, app_files = read_and_keep(loaded.inputs._replace(previous=None))
    except UnreadableError as error:
        return print_report(unreadable(error), options)
    except UploadError as error:
        raise UsageError(str(error)) from None
    loaded.say_what_was_used(model)
    if model.platform is None:
        return print_report(engine.report_on(model), options, sources=model.sources)

    code = Outgoing() if options.without_code else release_to_send(loaded.inputs, model)
    review = _send(client, loaded, app_files, code, options)
    stored = f"Stored revision {review['revision']} of {options.project}: {review['url']}"
    if not options.wait:
        print(json.dumps(review, indent=2) if options.format == "json" else stored)
        return 0
    print(stored, file=sys.stderr)
    deadline = time.monotonic() + options.timeout
    review = _finished(client, review["id"], deadline)
    if options.wait == "approval":
        return _wait_for_approval(client, review, deadline)
    report = client.get(f"/reviews/{review['id']}/report")
    if Policy(**report["policy"]) != loaded.team.policy:
        say("The project's policy is not your local one, so `check` may disagree. Export nebula-review.toml again.")
    return print_report(report, options, loaded.team.waivers, model.sources)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="nebula-review push", description=__doc__, epilog=f"{EPILOG} {_EXIT_STATUS}")
    add_input_arguments(parser)
    add_project_argument(parser)
    add_release_arguments(parser).add_argument(
        "--without-code", action="store_true", help="send no source code, so that no release is compared"
    )
    parser.add_argument(
        "--wait", choices=("verdict", "approval"), help="wait for the verdict, or for the team's approval"
    )
    parser.add_argument(
        "--timeout", type=float, default=3600, metavar="SECONDS", help="how long to wait (default: 3600)"
    )
    add_report_arguments(parser)
    parser.add_argument("--commit", help="(default: HEAD, if it holds the files as they are)")
    parser.add_argument("--branch", help="(default: the current one)")
    parser.add_argument("--pull-request", metavar="URL", help="(default: that of a GitHub Actions or GitLab CI job)")
    return parser


def _send(
    client: Client, loaded: Loaded, app_files: Mapping[str, bytes], code: Outgoing, options: argparse.Namespace
) -> Review:
    inputs, release = loaded.inputs, code.release
    files = {config.name: config.data for config in inputs.configs} | dict(app_files)
    reviewed = [loaded.path_of(name) for name in {*files, *code.paths}]
    if options.release_name:  # the service renders the chart again, and takes the name from this file
        files[loaded.team_name] = engine.write_team_file(*loaded.team).encode()
    elif (team_file := inputs.tree.read(loaded.team_name)) is not None:
        files[loaded.team_name] = team_file
    layout = {
        "paths": list(files),
        "configs": [{"path": config.name, "environment": config.environment} for config in inputs.configs],
        "apps": {service or "": folder for service, folder in inputs.apps.items()},
        "release": release and {"folders": release.folders, "previous": release.previous_name},
    }
    folder = loaded.path_of(inputs.configs[0].name).parent
    commit = options.commit or git.commit(folder, reviewed)
    fields = {
        "layout": json.dumps(layout),
        "commit": commit,
        "commit_author": git.author_of(folder, commit),
        "branch": options.branch or git.branch(folder),
        "pull_request_url": options.pull_request or git.pull_request(),
    }
    parts = [("files", ("file", data)) for data in files.values()]
    zips = {"code": release.code, "previous": release.previous} if release else {}
    parts += [(name, (f"{name}.zip", data)) for name, data in zips.items() if data is not None]
    with progress(f"Sending {counted(len(files), 'file')}"):
        review: Review = client.post("/revisions?create_project=true", fields=[*fields.items(), *parts])
    return review


def _finished(client: Client, review_id: int, deadline: float) -> Review:
    states = _watch(client, review_id, deadline, "verdict")
    with progress("Waiting for the verdict"):
        review = next(review for review in states if review["state"] not in ("queued", "running"))
    if review["state"] == "failed":
        raise UsageError(f"The review failed. {review['failure']} Retry it at {review['url']}")
    return review


def _wait_for_approval(client: Client, first: Review, deadline: float) -> int:
    say("Waiting for the team's approval.")
    gc.enable()  # it was off for speed, and this can take days
    states = _watch(client, first["id"], deadline, "approval")
    while True:
        review = next(states)
        if review["approval"] == "approved":
            print(f"Approved by {', '.join(review['approved_by'])}.")
            return 0
        if review["replaced_by"]:
            # An answer or a new policy makes a later review of the same files, and that one decides.
            later = _finished(client, review["replaced_by"], deadline)
            if not _has_same_files(client, first, later):
                print(f"Not approved: revision {later['revision']} has replaced it with other files.")
                return 1
            states = _watch(client, later["id"], deadline, "approval")
        elif review["approval"] == "approved-once-patched":
            print("Approved with changes. Run `nebula-review pull`, commit, and push again.")
            return 1
        elif review["approval"] == "failed":
            say(f"The review is incomplete, so it cannot be approved. {review['failure']}")
            return BAD_INPUT


def _has_same_files(client: Client, first: Review, later: Review) -> bool:
    """In the same order, and for the same environments and services."""
    ours, theirs = (client.get(f"/revisions/{review['revision']}") for review in (first, later))
    for revision in (ours, theirs):
        revision["files"] = [file for file in revision["files"] if file["kind"] != "code"]
    if any(ours[key] != theirs[key] for key in ("files", "apps", "code_id")):
        return False
    return not client.get(f"/reviews/{later['id']}/comparison", since=first["id"])["files"]


def _watch(client: Client, review_id: int, deadline: float, what: str) -> Iterator[Review]:
    started = time.monotonic()
    while True:
        review = client.get(f"/reviews/{review_id}")
        yield review
        if time.monotonic() >= deadline:
            raise UsageError(f"There is no {what} yet, and --timeout has passed. The review goes on: {review['url']}")
        # A tenth of the time waited so far takes few requests, and delays the answer by 10% at most.
        time.sleep(min(max((time.monotonic() - started) / 10, _FASTEST_POLL_SECONDS), _SLOWEST_POLL_SECONDS))
