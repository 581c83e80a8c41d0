"""From a place in rendered manifests to the template or the base that it came from."""

import posixpath
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.inputs import Rendering
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.parsers import yaml
from nebula_review.engine.parsers.tree import Document, Node, Scalar, dig, item_name, items_of, pairs_of, text_of
from nebula_review.engine.platforms.kubernetes import is_kustomization, resource_nodes

SOURCE_LINE = lazy_pattern(r"# Source: [^/\n]+/(.+)")
_MOST_ALIGNED_LINES = 1500


class TemplateLocator:
    """Helm names each document's template. The line is found by matching the keys of the two."""

    def __init__(self, document: Document, rendering: Rendering, workspace: Workspace) -> None:
        self._file, self._workspace = document.file, workspace
        self._folder = posixpath.dirname(rendering.config)
        self._lines = document.text.split("\n")
        self._starts = [index for index, line in enumerate(self._lines) if SOURCE_LINE.match(line)]
        self._aligned = cache(self._align)
        self._template = cache(lambda path: _Template(workspace.lines(path)))

    def __call__(self, line: int, column: int) -> Location:
        index = bisect_right(self._starts, line - 1) - 1
        found = self._aligned(index) if index >= 0 else None
        return (
            Location(found[0], found[1][line - 1 - self._starts[index]])
            if found
            else Location(self._file, line, column)
        )

    def _align(self, index: int) -> tuple[str, list[int]] | None:
        """The template, and its line for each line of the document. None for one inside a packed dependency."""
        start, end = (*self._starts, len(self._lines))[index : index + 2]
        path = posixpath.join(self._folder, SOURCE_LINE.sub(r"\1", self._lines[start]).strip())
        if path not in self._workspace.paths or self._workspace.text(path) is None:
            return None
        template, own = self._template(path), self._lines[start:end]
        first, last = template.part_most_like(own)
        rendered, written = list(map(_key_of, own)), template.keys[first:last]
        matcher = SequenceMatcher(None, rendered[:_MOST_ALIGNED_LINES], written[:_MOST_ALIGNED_LINES], False)
        matched = {a + step: b + step for a, b, size in matcher.get_matching_blocks() for step in range(size)}
        numbers = [first + 1]
        for offset in range(1, len(rendered)):
            numbers.append(first + matched[offset] + 1 if offset in matched else numbers[-1])
        return path, numbers


class _Template:
    """It can hold several documents."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.keys = list(map(_key_of, lines))
        cuts = [0, *(number for number, key in enumerate(self.keys) if key == "---"), len(lines)]
        self._parts = {cut: set(map(str.rstrip, lines[slice(*cut)])) for cut in pairwise(cuts)}

    def part_most_like(self, lines: Iterable[str]) -> tuple[int, int]:
        """Where the document with most lines in common starts and ends."""
        own = set(lines)
        return max(self._parts, key=lambda cut: len(own & self._parts[cut]))


def _key_of(line: str) -> str:
    return line.partition(":")[0].rstrip()


class Original(Record):
    """A resource or a patch, as a file of an overlay or a base has it."""

    file: str
    name: str
    node: Node


class Originals:
    def __init__(self, texts: Iterable[tuple[str, str]]) -> None:
        """`texts` are the files by path, an overlay's before its base's."""
        self._by_name: defaultdict[tuple[str, str], list[Original]] = defaultdict(list)
        for path, text in texts:
            for node in _resources_in(path, text):
                kind, name = text_of(node.get("kind")), text_of(dig(node, "metadata", "name"))
                if kind and name:
                    self._by_name[kind, name].append(Original(path, name, node))

    def of(self, kind: str, rendered_name: str) -> list[Original]:
        """An overlay may have given the name a prefix and a suffix. The base comes last."""
        size = len(rendered_name[:253])
        names = (rendered_name[at : at + length] for length in range(size, 0, -1) for at in range(size - length + 1))
        return next((self._by_name[kind, name] for name in names if (kind, name) in self._by_name), [])


class BaseLocator:
    """Locates a value where it is written, in a patch or in the base. Anything else is located in the base."""

    def __init__(self, document: Document, rendering: Rendering, workspace: Workspace) -> None:
        self._overlay, self._overlay_lines = rendering.config, workspace.lines(rendering.config)
        self._places: dict[Location, Location] = {}
        self._file = document.file
        paths = (path for path in rendering.sources if path.endswith((".yaml", ".yml", ".json")))
        # Only manifests become files that people can open. Another file may be the content of a Secret.
        originals = Originals((path, workspace.text_holding(path, b"apiVersion")) for path in paths)
        for root in document.roots:
            found = originals.of(text_of(root.get("kind")) or "", text_of(dig(root, "metadata", "name")) or "")
            fallback = found[-1].node.where if found else Location(rendering.config)
            self._walk(document, root, "", [original.node for original in found], fallback)

    def __call__(self, line: int, column: int) -> Location:
        own = Location(self._file, line, column)
        return self._places.get(own, own)

    def _walk(self, document: Document, node: Node, key: str, written: Sequence[Node], place: Location) -> None:
        if key in ("command", "args", "terminationGracePeriodSeconds", "replicas", "value", "type") and written:
            is_patched = isinstance(node, Scalar) and text_of(written[0]) != node.value
            place = self._in_overlay(key) or written[0].where if is_patched else written[0].where
        elif written:
            place = written[-1].where
        elif key == "terminationGracePeriodSeconds":
            place = self._in_overlay(key) or place
        self._places.setdefault(document.location(node.start), place)
        for name, pair in pairs_of(node).items():
            self._walk(document, pair.value, name, [own for parent in written if (own := parent.get(name))], place)
        named = [{item_name(item): item for item in items_of(parent)} for parent in written] if items_of(node) else []
        for item in items_of(node):
            self._walk(
                document, item, "", [items[item_name(item)] for items in named if item_name(item) in items], place
            )

    def _in_overlay(self, key: str) -> Location | None:
        """Where an inline patch names this key."""
        lines = enumerate(self._overlay_lines, 1)
        return next((Location(self._overlay, number) for number, line in lines if key != "value" and key in line), None)


def _resources_in(path: str, text: str) -> Iterator[Node]:
    try:
        return iter(()) if is_kustomization(path) else resource_nodes(yaml.parse(path, text))
    except UnreadableError:  # a file for a ConfigMap can hold anything
        return iter(())
