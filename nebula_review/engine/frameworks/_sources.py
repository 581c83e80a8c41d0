"""Finds the few files of an app that matter, without parsing or keeping the rest."""

import re
from collections.abc import Iterable, Iterator, Sequence

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.files.app_tests import is_test
from nebula_review.engine.files.context import ServiceContext
from nebula_review.engine.files.filesystem import File, plain_lines
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.gaps import Gap

_NOT_DEPLOYED = lazy_pattern(r"/((vendor|node_modules|dist)/|db/(\w*migrat\w*/|seeds\b|\w*schema\.rb))")
# These are often too large to search, and no server runs them.
_BUNDLES_AND_TYPES = lazy_pattern(r"/(public|static|assets|\.[^/]+)/.*\.[cm]?js$|\.min\.js$|\.d\.ts$")


def root_of(context: ServiceContext, markers: Iterable[str]) -> str | None:
    """The app's folder in the tree, by a file that it has in the container's working directory."""
    for marker in markers:
        if (file := context.files.read(marker)) and file.where.file.endswith(marker):
            return file.where.file.removesuffix(marker).rstrip("/")
    return None


def files_matching(
    workspace: Workspace,
    folder: str,
    suffixes: tuple[str, ...],
    pattern: re.Pattern[bytes],
    words: Sequence[bytes] = (b"",),
    among: bytes = b"",
    but: tuple[str, ...] = (),
) -> Iterator[File]:
    """`words` make it faster. Each match of the pattern must hold one of them.

    Where one search follows another, `among` is a word that all their files hold, which is looked for only once.
    `but` has the folders to leave out, as `/lang/`.
    """
    likely = (path for path, _ in workspace.search(_sources(workspace, folder, suffixes, but), [among]))
    paths = workspace.cached(("sources", folder, suffixes, among, but), lambda: list(likely))
    for path, _ in workspace.search(paths, words, pattern):
        if text := workspace.text(path):
            yield File(plain_lines(text), Location(path))


def _sources(workspace: Workspace, folder: str, suffixes: tuple[str, ...], but: tuple[str, ...]) -> Iterator[str]:
    for path in workspace.under(folder):
        if path.endswith(suffixes):
            inside = f"/{path[len(folder) :].lstrip('/')}"
            if inside.startswith(but):
                continue
            is_generated = path.endswith(("js", ".d.ts")) and _BUNDLES_AND_TYPES.search(inside)
            if not (is_generated or is_test(inside) or _NOT_DEPLOYED.search(inside)):
                yield path


def note_once(context: ServiceContext, gap: Gap) -> None:
    """A gap in code that several services share goes to the first of them."""
    workspace = context.workspace
    workspace.cached(gap, lambda: workspace.gaps.append(gap.replace(service=context.service.name)))


def unfollowed_library(name: str, where: Location) -> Gap:
    message = f"The app uses `{name}`, whose jobs and schedules we do not read."
    remedy = "Check that a process runs it, that a stop lets its work finish, and that no task runs twice."
    return Gap("library_not_followed", message, remedy, where, subject=name)
