"""Apply the changes that the team has approved to the working copy. It refuses if a file has changed since."""

import argparse
import posixpath
from base64 import b64decode
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from nebula_review import rendering
from nebula_review.cli import UsageError, git, say
from nebula_review.cli.client import EPILOG, Client, add_project_argument
from nebula_review.cli.inputs import Loaded, add_input_arguments, load
from nebula_review.cli.writing import replace_files
from nebula_review.engine import UnreadableError, harmless

_EXIT_STATUS = (
    "Exit status: 0 applied or nothing to apply, 1 a file has changed since the push, 2 bad input or a refusal."
)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="nebula-review pull", description=__doc__, epilog=f"{EPILOG} {_EXIT_STATUS}")
    add_input_arguments(parser)
    add_project_argument(parser)
    parser.add_argument("--branch", help="whose newest review to take (default: the current one, else the project's)")
    options = parser.parse_intermixed_args(argv)
    client = Client(options.project)
    try:
        loaded = load(options)
    except UnreadableError as error:
        raise UsageError(harmless(error.with_place)) from None

    review = _newest_review(client, loaded, options.branch)
    if not review["approved_changes"]:
        print(f"Revision {review['revision']} has no approved change: {review['url']}")
        return 0
    patched = client.get(f"/reviews/{review['id']}/patched-files")
    theirs = client.get(f"/revisions/{review['revision']}")["files"][0]["path"]
    # The service may only rewrite what a review of these configs reads.
    readable = {*rendering.read_with_files(loaded.inputs)[0].sources, *loaded.config_paths}
    updates = {}
    for file in patched["files"]:
        name, after = _local_name(file["path"], theirs, loaded.inputs.configs[0].name), b64decode(file["base64_after"])
        now = loaded.original(name) if name in readable else None
        if now == after:
            continue
        if now is None or sha256(now).hexdigest() != file["sha256_before"]:
            say(
                f"{harmless(name)} has moved on since revision {review['revision']}, so nothing was "
                "changed. Push it again; the approvals that still fit carry over."
            )
            return 1
        updates[loaded.path_of(name)] = after

    replace_files(updates)
    print(f"{'Applied' if updates else 'Already applied'}, from revision {review['revision']}:")
    for title in patched["changes"]:
        print(f"  {harmless(title)}")
    if review["approval"] == "changes-needed":
        print(f"An error still has no approved fix: {review['url']}")
    return 0


def _newest_review(client: Client, loaded: Loaded, branch: str | None) -> Mapping[str, Any]:
    current = git.branch(loaded.path_of(loaded.inputs.configs[0].name).parent) if branch is None else branch
    revisions = client.get("/revisions", branch=current, limit=1)["items"]
    if not revisions and branch is None:
        revisions = client.get("/revisions", limit=1)["items"]
    if not revisions:
        raise UsageError("There is no revision to pull from. Push the config first.")
    [newest] = client.get("/reviews", revision=revisions[0]["number"], limit=1)["items"]
    if newest["state"] != "complete":
        raise UsageError(f"The review of revision {newest['revision']} is {newest['state']}: {newest['url']}")
    review: Mapping[str, Any] = client.get(f"/reviews/{newest['id']}")
    return review


def _local_name(path: str, their_config: str, our_config: str) -> str:
    """It may have been sent from another folder, or pasted, so names are matched from the first config."""
    if path == their_config:
        return our_config
    relative = posixpath.relpath(f"/{path}", posixpath.dirname(f"/{their_config}"))
    return posixpath.normpath(posixpath.join(posixpath.dirname(our_config), relative))
