"""The PHP files of one app, each parsed at most once and only if it is needed."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from nebula_review.engine import parsers
from nebula_review.engine.files.filesystem import plain_lines
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.parsers.php.nodes import Class, File, Part

_ONLY_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else 32 for byte in range(256))
_STEMS = ("ueue", "imeout", "onnection", "chedul", "On(", "job(")
_NOT_CODE = ("bootstrap/cache/", "database/", "lang/", "public/", "resources/", "storage/", "stubs/")


class Codebase:
    def __init__(self, workspace: Workspace, root: str | None) -> None:
        self.workspace = workspace
        self.root = root
        self.depth = 0  # of evaluation, counted across interpreters, as one may ask another
        self._matches: dict[tuple[str, ...], list[File]] = {}
        self._files: dict[str, File | None] = {}
        self._classes: dict[str, Class | None] = {}
        self._lineages: dict[str, list[Class]] = {}

    def path(self, relative: str) -> str | None:
        return None if self.root is None else posixpath.join(self.root, relative)

    def file(self, path: str | None) -> File | None:
        if path is None or (text := self.workspace.text(path)) is None:
            return None
        if path not in self._files:
            parsed = self.workspace.parsed
            file = parsed.get((path, text)) or parsers.parse_php(self.workspace, path, plain_lines(text))
            self._files[path] = parsed[path, text] = file
        return self._files[path]

    def containing(self, *needles: str) -> list[File]:
        """Only these files are kept with the review."""
        if needles not in self._matches:
            found = {path for needle in needles for path in self._holding(self._likely(needle), [needle])}
            self._matches[needles] = list(filter(None, map(self.file, sorted(found))))
        return self._matches[needles]

    def matching(self, pattern: re.Pattern[bytes], *needles: str) -> list[File]:
        """Each match holds one of the needles, which are faster to search for."""
        found = {
            path
            for needle in needles
            for path, _ in self.workspace.search(self._likely(needle), [needle.encode()], pattern)
        }
        return list(filter(None, map(self.file, sorted(found))))

    def where(self, test: Callable[[bytes], bool]) -> list[File]:
        """The files whose bytes pass. Only they are kept with the review."""
        return list(filter(None, (self.file(path) for path, data in self.workspace.search(self._paths) if test(data))))

    def function(self, name: str, caller: str) -> tuple[File, Part] | None:
        """A function of the calling file, or one of the app's global helpers."""
        files = filter(None, map(self.file, (caller, *self.helpers.get(name, ()))))
        return next(((file, file.functions[name]) for file in files if name in file.functions), None)

    @property
    def has_gaps(self) -> bool:
        """A file that we needed could not be read."""
        return not self.workspace.skipped.isdisjoint(self._paths)

    def find(self, name: str) -> Class | None:
        """An autoloader finds a class in the file of the same name."""
        if name not in self._classes:
            namespace, _, stem = name.rpartition("\\")
            files = map(self.file, self._holding(self._by_stem.get(stem, ()), [namespace]))
            found = (php_class for file in files if file for php_class in file.classes if php_class.name == name)
            self._classes[name] = next(found, None)
        return self._classes[name]

    def lineage(self, start: Class) -> list[Class]:
        """The class and all that it inherits from in the app, in the order in which PHP looks for a member."""
        if start.name not in self._lineages:
            found: dict[str, Class] = {}
            pending = [start]
            while pending:
                ancestor = pending.pop()
                if ancestor.name not in found:
                    found[ancestor.name] = ancestor
                    pending += filter(None, map(self.find, reversed(_bases(ancestor))))
            self._lineages[start.name] = list(found.values())
        return self._lineages[start.name]

    def ancestry(self, start: Class) -> set[str]:
        """The names of all that it inherits from, a package's classes included."""
        return {name for ancestor in self.lineage(start) for name in _bases(ancestor)}

    def _likely(self, needle: str) -> list[str]:
        """Many needles share a stem, and one search for that rules out most files for all of them."""
        stem = next((stem for stem in _STEMS if stem in needle), None)
        if stem is None:
            return self._paths
        return self.workspace.cached((self, stem), lambda: list(self._holding(self._paths, [stem])))

    def _holding(self, paths: Iterable[str], needles: Sequence[str]) -> Iterator[str]:
        return (path for path, _ in self.workspace.search(paths if needles else (), [*map(str.encode, needles)]))

    @cached_property
    def helpers(self) -> dict[str, list[str]]:
        """The files that may define each global function, by its name in lower case."""
        likely = (path for path in self._paths if re.search("helper|function|support", path, re.IGNORECASE))
        found = defaultdict(list)
        for path, data in self.workspace.search(likely, (b"\nfunction ", b"function_exists(")):
            for name in re.findall(rb"\n[ \t]*function (\w+)", data):
                found[name.decode().lower()].append(path)
        return found

    @cached_property
    def _paths(self) -> list[str]:
        if self.root is None:
            return []
        start = len(self.root) + bool(self.root)
        paths = {path: path[start:] for path in self.workspace.under(self.root)}
        marks = (path for path in paths if paths[path].endswith("/artisan") and self.workspace.text(path))
        other_apps = (paths[path].removesuffix("artisan") for path in marks)
        left_out = (*_NOT_CODE, *other_apps)
        return [path for path, relative in paths.items() if _is_code(relative) and not relative.startswith(left_out)]

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        stems = defaultdict(list)
        for path in self._paths:
            stems[posixpath.basename(path).removesuffix(".php")].append(path)
        return stems


def words_in(source: bytes) -> list[bytes]:
    return source.translate(_ONLY_WORDS).split()


def _bases(php_class: Class) -> list[str]:
    return list(filter(None, (*php_class.traits, php_class.parent, *php_class.interfaces)))


def _is_code(path: str) -> bool:
    hidden = path.startswith((".", "_ide_helper"))
    return path.endswith(".php") and not (hidden or path.endswith(".blade.php") or "/tests/" in f"/{path.lower()}")
