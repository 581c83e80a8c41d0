"""A folder in place of named configs: which deployment it holds, and what to say about its other configs."""

import os
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from nebula_review.cli import UsageError, say
from nebula_review.cli.folders import DirectoryTree
from nebula_review.cli.progress import progress
from nebula_review.engine import (
    Candidate,
    Location,
    Search,
    UnreadableError,
    any_config,
    counted,
    harmless,
    home_of,
    listed,
    search,
)

MOST_LISTED = 20
MOST_NAMED = 8


class Searched(NamedTuple):
    folder: Path
    tree: DirectoryTree
    found: Search
    chosen: Candidate

    def say_what_was_used(self, read: Collection[Path]) -> None:
        more = len(self.chosen.configs) - MOST_NAMED
        shown = _arguments(self.folder, self.chosen._replace(configs=self.chosen.configs[:MOST_NAMED]))
        say(f"Found {shown}" + (f", and {counted(more, 'more file')}" if more > 0 else ""))
        if doubt := self.chosen.doubt:
            say(f"{doubt} If production has another config, name that.")
        used = {path.relative_to(self.folder).as_posix() for path in read if path.is_relative_to(self.folder)}
        reviewed = [path for path, environment in self.chosen.configs if environment is None]
        groups: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for path, reason, candidate in self.found.left_out(reviewed, used):
            # A doubt is about one deployment. Other reasons fit any number of files.
            about = candidate.configs[0].path if reason == candidate.doubt else ""
            groups[reason, about].append(os.path.relpath(self.folder / path))
        for (reason, _), paths in list(groups.items())[:MOST_LISTED]:
            say(harmless(f"Left out {listed(paths, MOST_LISTED)}. {reason}"))
        if unlisted := sum(map(len, list(groups.values())[MOST_LISTED:])):
            say(f"Left out {unlisted} more.")


def search_folder(folder: Path, command: str) -> Searched:
    """Raises UnreadableError if it holds no config, and UsageError if a person has to choose."""
    tree = DirectoryTree(folder, [folder])
    with progress("Looking for the deploy config"):
        found = search(tree)
    if not found.candidates:
        message = f"We looked in this folder for {any_config()}, and found none. Name the file if it is there."
        raise UnreadableError("file_unreadable", message, Location(os.path.relpath(folder)))
    if found.chosen is None:
        lines = [f"  nebula-review {command} {_arguments(folder, candidate)}" for candidate in found.candidates]
        if len(lines) > MOST_LISTED:
            lines[MOST_LISTED:] = [f"  and {len(lines) - MOST_LISTED} more"]
        raise UsageError("\n".join(["We cannot tell which config is production's. Run one of these:", *lines]))
    return Searched(folder, tree, found, found.chosen)


def _arguments(folder: Path, candidate: Candidate) -> str:
    """The arguments that would review this candidate without a search."""

    def shown(path: str) -> str:
        name = os.path.relpath(folder / path)
        return f"./{name}" if name.startswith("-") else name

    def words() -> Iterator[str]:
        if home_of(candidate.configs[0].path):
            yield shown("")
        for path, environment in candidate.configs:
            yield from ("--environment", f"{environment}={shown(path)}") if environment else (shown(path),)
        if candidate.app is not None:
            yield from ("--app", shown(candidate.app))

    return harmless(shlex.join(words()))
