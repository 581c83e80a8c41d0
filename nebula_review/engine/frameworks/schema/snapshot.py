"""One release of one app: its files, searched as bytes so that few have to be parsed."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.inputs import MAX_APP_FILE_BYTES
from nebula_review.engine.base.text import line_at
from nebula_review.engine.files.filesystem import plain_lines
from nebula_review.engine.frameworks.schema.layout import layout_of
from nebula_review.engine.model.release import Action, Step


class CannotTellError(Exception):
    """The code does not show the answer. The message is a sentence that says why."""


def emptied(where: Location, table: str) -> Step:
    return Step(Action.CHANGE_ROWS, where, table, empties=True)


def unread(where: Location, note: str) -> Step:
    return Step(Action.UNREAD, where, note=note)


def whole_word(word: str) -> str:
    return rf"(?<!\w){re.escape(word)}(?!\w)"


class Snapshot:
    def __init__(self, folder: str, paths: Iterable[str], read: Callable[[str], bytes | None]) -> None:
        self.folder = folder
        self.paths = frozenset(paths)
        layout = layout_of(sorted(self.paths), folder)
        self.migrations = layout.migrations
        self._code = layout.code
        self._read = read
        self._data: dict[str, bytes] = {}

    def data(self, path: str) -> bytes:
        if path not in self._data:
            data = self._read(path) if path in self.paths else b""
            if data is None:
                raise CannotTellError(f"`{path}` could not be opened.")
            self._data[path] = data
        return self._data[path]

    def text(self, path: str) -> str:
        """Raw, with no BOM and plain line ends. A file that is not there is empty."""
        data = self.data(path)
        if len(data) > MAX_APP_FILE_BYTES:
            raise CannotTellError(f"`{path}` is over the limit of {MAX_APP_FILE_BYTES >> 20} MiB for one app file.")
        if b"\0" in data:
            raise CannotTellError(f"`{path}` is not UTF-8 text.")
        return plain_lines(data.decode(errors="replace"))

    def code(self, *suffixes: str) -> list[str]:
        return [path for path in self._code if path.endswith(suffixes)] if suffixes else self._code

    def named(self, *names: str) -> list[str]:
        """The files whose path ends in one of these, the shallowest first."""
        endings = tuple(f"/{name}" for name in names)
        return sorted((path for path in self.paths if path.endswith(endings) or path in names), key=len)

    def mentioning(self, paths: Iterable[str], *words: str) -> Iterator[str]:
        """The files that hold any of the words."""
        needles = [word.encode() for word in dict.fromkeys(words)]
        return (path for path in paths if any(map(self.data(path).__contains__, needles)))

    def find(self, paths: Iterable[str], pattern: str) -> Location | None:
        for path in paths:
            text = self.text(path)
            if found := re.search(pattern, text, re.MULTILINE):
                return Location(path, line_at(text, found.start()))
        return None

    @cached_property
    def by_stem(self) -> dict[str, list[str]]:
        stems: dict[str, list[str]] = {}
        for path in self._code:
            stems.setdefault(posixpath.basename(path).rpartition(".")[0], []).append(path)
        return stems
