"""Builds the tree from libyaml's events, within limits on depth and on what aliases expand to."""

from copy import copy
from typing import TYPE_CHECKING, Any

from nebula_review.engine.platforms.yamltree import faults
from nebula_review.engine.platforms.yamltree.nodes import Document, Locate, Mapping, Node, Pair, Scalar, Sequence
from nebula_review.engine.problems import Problem, UnreadableError
from nebula_review.engine.text import BOM, misleading_character

if TYPE_CHECKING:
    from collections.abc import Callable

MAX_NODES = 200_000
_CHARACTERS_PER_NODE = 32  # long text costs as much to repeat as many short ones


def parse(file: str, text: str, locate: Locate | None = None) -> Document:
    """Raises UnreadableError. Faults that leave the rest readable are in the document's `problems`."""
    import yaml

    document = Document(file, text, locate)
    try:
        _Builder(document).build()
    except yaml.YAMLError as error:
        raise faults.explained(document, error) from None
    return document


class _Builder:
    def __init__(self, document: Document) -> None:
        import yaml

        self.document = document
        self.shift = int(document.text.startswith(BOM))
        self.next_event: Callable[[], Any] = yaml.CSafeLoader(document.text[self.shift :]).get_event
        self.count = 0  # of nodes, with aliases expanded
        self.deepest = 0
        self.closed_at = 0  # the end of the last closing bracket
        self.levels: dict[Node, int] = {}  # below each anchored node

    def build(self) -> None:
        while event := self.next_event():
            if type(event).__name__ == "DocumentStartEvent":
                root = self._node(self.next_event(), 0)
                if root and not (isinstance(root, Scalar) and root.is_null):
                    self.document.roots.append(root)

    def _node(self, event: Any, depth: int) -> Node | None:
        """The node that starts with this event, or None where a collection ends."""
        kind = type(event).__name__
        if kind in ("MappingEndEvent", "SequenceEndEvent"):
            self.closed_at = event.end_mark.index + self.shift
            return None
        start, end = event.start_mark.index + self.shift, event.end_mark.index + self.shift
        if kind == "AliasEvent":
            return self._alias(event.anchor, start, end, depth)
        before, outer_deepest = self.count, self.deepest
        self.count += 1
        self.deepest = depth
        node: Node
        if kind == "ScalarEvent":
            node = Scalar(self.document, start, end, event.anchor, event.tag)
            node.value, node.style = event.value, event.style
            self.count += len(node.value) // _CHARACTERS_PER_NODE
            if node.style:
                self._finish_styled(node)
        else:
            self._check_limits(start)
            node = (Mapping if kind == "MappingStartEvent" else Sequence)(
                self.document, start, end, event.anchor, event.tag
            )
            self._fill(node, event.flow_style, depth + 1)
        node.size = self.count - before
        if event.anchor:
            self.document.anchors.setdefault(event.anchor, []).append(node)
            self.levels[node] = self.deepest - depth
        if outer_deepest > self.deepest:
            self.deepest = outer_deepest
        return node

    def _finish_styled(self, node: Scalar) -> None:
        if node.style in "|>":
            # libyaml counts the line breaks after a block scalar into it.
            node.end = node.start + len(self.document.text[node.start : node.end].rstrip(" \t\r\n"))
        elif "\0" in node.value:
            raise UnreadableError("invalid_yaml", "This text holds a NUL character. Remove the escape.", node.where)

    def _fill(self, node: Mapping | Sequence, flow: bool, depth: int) -> None:
        children = []
        while child := self._node(self.next_event(), depth):
            children.append(child)
        node.flow = bool(flow)
        node.end = max(self.closed_at, node.end) if flow else children[-1].end
        if isinstance(node, Sequence):
            node.items = children
            return
        node.written, node.merges, node.pairs = [], [], {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Scalar):
                raise UnreadableError("invalid_yaml", faults.COLLECTION_AS_KEY, key.where)
            self._add(node, Pair(key, value))
        if node.merges:
            inherited: dict[str, Pair] = {}
            for merged in reversed(node.merges):
                inherited |= merged.pairs
            node.pairs = inherited | node.pairs

    def _add(self, node: Mapping, pair: Pair) -> None:
        key, value = pair
        node.written.append(pair)
        if key.value == "<<" and not key.style:
            if node.merges:
                self._report("duplicate_key", "`<<` is given twice. Write one, with a list: `<<: [*a, *b]`.", key)
            for merged in value.items if isinstance(value, Sequence) else [value]:
                if not isinstance(merged, Mapping):
                    raise UnreadableError("invalid_yaml", "`<<` can merge only mappings, and no list.", key.where)
                node.merges.append(merged)
            return
        if key.value in node.pairs:
            first = node.pairs[key.value].key.where.line
            self._report("duplicate_key", f"This key is already set on line {first}. Keep one of the two.", key)
        if not key.value.isascii() and (character := misleading_character(key.value)):
            self._report("typographic_character", f"This key holds {character}, so it is another key.", key)
        node.pairs[key.value] = pair

    def _alias(self, name: str, start: int, end: int, depth: int) -> Node:
        if name not in self.document.anchors:
            raise UnreadableError("invalid_yaml", faults.UNKNOWN_ALIAS, self.document.location(start))
        original = self.document.anchors[name][-1]
        self.count += original.size
        self.deepest = max(self.deepest, depth + self.levels[original])
        self._check_limits(start)
        alias = copy(original)
        alias.start, alias.end, alias.original = start, end, original
        return alias

    def _check_limits(self, offset: int) -> None:
        if self.deepest > faults.MAX_DEPTH:
            message = faults.TOO_DEEP
        elif self.count > MAX_NODES:
            message = f"With its aliases expanded, the YAML is over the limit of {MAX_NODES:,} nodes."
        else:
            return
        raise UnreadableError("limit_exceeded", message, self.document.location(offset))

    def _report(self, code: str, message: str, node: Node) -> None:
        self.document.problems.append(Problem(code, "error", message, self.document.location(node.start)))
