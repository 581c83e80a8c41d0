"""Edits as splices of the text.

A value that comes through an alias or `<<` is overridden where it is used, so that its anchor keeps its meaning. A
value inside an anchored node is edited in place; `scopes` works out who else would get it.
"""

import re
from bisect import bisect_right
from collections import abc
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.text import BOM, newline_of
from nebula_review.engine.model.edits import Edit, Splice, in_order
from nebula_review.engine.parsers.tree import (
    Document,
    Mapping,
    Node,
    Pair,
    Scalar,
    Sequence,
    item_name,
    pairs_of,
    text_of,
)
from nebula_review.engine.parsers.yaml import blocks, parse, rendering
from nebula_review.engine.parsers.yaml.overrides import Changes, Overrides, nested
from nebula_review.engine.parsers.yaml.rendering import Content

_NESTED_KEY = lazy_pattern(r"^\w.*:\r?\n(?:[ \t]*(?:#.*)?\r?\n)*( +)\w", re.MULTILINE)


class YamlEditor:
    def __init__(
        self,
        text: str,
        named_lists: abc.Mapping[str, str],
        parts: abc.Callable[[Document], abc.Mapping[str, Node]] | None = None,
    ) -> None:
        """`named_lists` has the keys that hold a list of mappings, each with the field that names an item."""
        self.document = parse("", text)
        self.text = self.document.text
        self.named_lists = named_lists
        self.parts = parts(self.document) if parts else {}
        self.newline = newline_of(text)
        self.step, self.is_json = 2, False  # of the document that is being edited

    def splices(self, edits: abc.Sequence[Edit]) -> list[Splice]:
        overrides = Overrides(self.document, self.named_lists)
        splices = list(self._documents(nested(edits), overrides))
        for pair, name in overrides.new_anchors.values():
            # An anchor on the line of a block mapping's first key would belong to that key.
            at_colon = isinstance(pair.value, Mapping) and not pair.value.flow and not pair.value.tag
            at = self._after_colon(pair) if at_colon else pair.value.start
            splices.append(Splice(at, at, f" &{name}" if at_colon else f"&{name} "))
        return in_order(splices)

    def _documents(self, changes: Changes, overrides: Overrides) -> Iterator[Splice]:
        if self.document.root is None:
            added = {key: overrides.content(key, None, change) for key, change in changes.items() if change is not None}
            lines = [""] * (self.text[-1:] not in ("", "\n", BOM)) + rendering.block(added, self.step)
            yield Splice(len(self.text), len(self.text), self.newline.join([*lines, ""]))
            return
        for name, in_part in changes.items() if self.parts else [("", changes)]:
            root = self.parts.get(name) if self.parts else self.document.root
            if not isinstance(root, Mapping) or not isinstance(in_part, Changes):
                raise ValueError("Only a mapping that the file holds can be edited.")
            self._adopt_style_of(root)
            yield from self._mapping(root, in_part, overrides)

    def _adopt_style_of(self, part: Node) -> None:
        """The documents of one file may come from different hands."""
        roots = self.document.roots
        root = roots[bisect_right(roots, part.start, key=lambda root: root.start) - 1]
        nested_key = _NESTED_KEY.search(self.text, root.start, root.end)
        self.step = len(nested_key[1]) if nested_key else 2
        in_braces = isinstance(root, Mapping) and root.flow and not self.document.anchors
        self.is_json = in_braces and all(pair.key.style == '"' for pair in pairs_of(root).values())

    def _mapping(self, node: Mapping, changes: Changes, overrides: Overrides) -> Iterator[Splice]:
        added: dict[str, Content] = {}
        removed = []
        for key, change in changes.items():
            pair = node.pairs.get(key)
            if pair is None or (node.merges and pair not in node.written):
                if change is not None:
                    added[key] = overrides.content(key, pair, change)
            elif change is None:
                removed.append(pair.value)
            elif isinstance(change, Changes) and isinstance(pair.value, Mapping) and _is_own(pair.value):
                yield from self._mapping(pair.value, change, overrides)
            elif isinstance(change, Changes) and isinstance(pair.value, Sequence) and _is_own(pair.value):
                yield from self._sequence(key, pair.value, change, overrides)
            elif isinstance(change, list) and change and _is_filled_list(pair.value):
                assert isinstance(pair.value, Sequence)
                yield from self._items(pair.value, list(change))
            else:
                yield self._replace(pair, overrides.content(key, pair, change), node)
        if added or removed:
            entries = [(pair.key.start, pair.value) for pair in node.written]
            yield from self._rearrange(node, entries, removed, added)

    def _sequence(self, key: str, node: Sequence, changes: Changes, overrides: Overrides) -> Iterator[Splice]:
        items = {item_name(item): item for item in node.items}
        added: list[Content] = []
        removed = []
        for name, change in changes.items():
            item = items.get(name)
            if change is None:
                removed += [item for item in node.items if item_name(item) == name]
            elif item is None:
                # An item that has no name is there already if an equal one is.
                if not (isinstance(change, dict) and any(_holds(other, change) for other in node.items)):
                    added.append(overrides.item(key, name, None, change))
            elif isinstance(item, Mapping) and isinstance(change, Changes) and not item.original:
                yield from self._mapping(item, change, overrides)
            else:
                yield self._replace_item(node, item, overrides.item(key, name, item, change))
        if added or removed:
            entries = [(item.start if node.flow else self._dash(item), item) for item in node.items]
            yield from self._rearrange(node, entries, removed, added)

    def _items(self, node: Sequence, new: list[Content]) -> Iterator[Splice]:
        """Gives a list these items. Those that it has already stay as they are, and so does every comment."""
        if _ends_in_block_scalar(node) and self._line_end(node.end) == len(self.text):
            # A line after this block would add a line break to its value, so it must stay last.
            yield self._replace_item(node, node.items[-1], new[-1])
            items, new = node.items[:-1], new[:-1]
        else:
            items = node.items
        matcher = SequenceMatcher(None, [repr(text_of(item) or item.start) for item in items], list(map(repr, new)))
        for action, start, end, new_start, new_end in matcher.get_opcodes():
            if action == "equal":
                continue
            paired = min(end - start, new_end - new_start)
            for offset in range(paired):
                yield self._replace_item(node, items[start + offset], new[new_start + offset])
            if added := new[new_start + paired : new_end]:
                yield self._insert_items(node, start + paired, added)
            elif start + paired < end:
                yield from self._remove_items(node, start + paired, end)

    def _replace_item(self, node: Sequence, item: Node, content: Content) -> Splice:
        if block := self._as_block(item, content):
            return block
        text = self._inline(content, item.start, flow=node.flow, style=_style(item))
        return Splice(item.start, item.end, " " * (item.start == item.end) + _properties(item) + text)

    def _insert_items(self, node: Sequence, index: int, added: list[Content]) -> Splice:
        neighbour = node.items[max(index - 1, 0)]
        if node.flow:
            separator = self._comma(neighbour.start)
            pieces = [self._inline(item, neighbour.start, flow=True, style=_style(neighbour)) for item in added]
            start, end = neighbour.start, neighbour.end
        else:
            start, end = self._dash(neighbour), self._end_of_item(neighbour)
            separator, pieces = self._break(start), rendering.block(added, self.step, _style(neighbour))
        text = separator.join(pieces)
        return Splice(end, end, separator + text) if index else Splice(start, start, text + separator)

    def _remove_items(self, node: Sequence, first: int, last: int) -> Iterator[Splice]:
        items = node.items
        if node.flow:
            # The comma after them goes with them, or at the end of the list the one before.
            at_end = last == len(items)
            run = items[first - 1 :] if at_end else items[first : last + 1]
            gaps = (self.text[before.end : after.start] for before, after in pairwise(run))
            comments = (comment for gap in gaps for comment in re.findall(r"#[^\r\n]*", gap))
            text = "".join(f" {comment}{self._break(run[-1].start)}" for comment in comments)
            yield Splice(run[0].end, run[-1].end, text) if at_end else Splice(run[0].start, run[-1].start, text)
            return
        for item in items[first:last]:
            dash, end = self._dash(item), self._line_end(item.end)
            if (comment := self.text.find("#", item.end, end)) >= 0:
                yield Splice(dash, comment, "")
            else:
                yield Splice(self._line_end(self.document.line_start(dash) - 1), end, "")

    def _end_of_item(self, item: Node) -> int:
        """Of its last line. The empty lines after a block scalar can be part of its value."""
        blank = re.compile(r"[ \t]*(?:\r?\n[ \t]*(?=\r?\n))*").match(self.text, item.end)
        return blank.end() if blank and _ends_in_block_scalar(item) else self._line_end(item.end)

    def _as_block(self, old: Node, content: Content) -> Splice | None:
        if isinstance(old, Scalar) and isinstance(content, str) and _is_own(old) and old.style in ("|", ">"):
            return blocks.rewritten(old, content, self.newline)
        return None

    def _replace(self, pair: Pair, content: Content, parent: Mapping) -> Splice:
        old = pair.value
        if block := self._as_block(old, content):
            return block
        start = self._after_colon(pair)
        lead = ("" if self.text[start - 1] == ":" and start > pair.key.end else ":") + " " + _properties(old)
        end = max(start, old.end)
        if rendering.is_block(content) and not parent.flow:
            line_break = self._break(pair.key.start) + " " * self.step
            return Splice(start, end, line_break.join([lead.rstrip(), *rendering.block(content, self.step)]))
        text = self._inline(content, pair.key.start, flow=parent.flow, style=_style(old))
        if isinstance(old, Scalar) and start < old.start < old.end:
            return Splice(old.start, end, _properties(old) + text)
        return Splice(start, end, lead + text)

    def _rearrange(
        self,
        node: Mapping | Sequence,
        entries: list[tuple[int, Node]],
        removed: list[Node],
        added: dict[str, Content] | list[Content],
    ) -> Iterator[Splice]:
        """Takes entries out of a collection and puts new ones at its end."""
        kept = [(start, value) for start, value in entries if value not in removed]
        style = _style(node) if isinstance(node, Sequence) else ""
        if not node.flow:
            separator = self._break(entries[0][0])
            pieces = rendering.block(added, self.step, style)
        else:
            beside = entries[-1][0] if entries else node.start
            separator = self._comma(beside)
            if isinstance(added, dict):
                pieces = [self._flow_pair(key, value, beside) for key, value in added.items()]
            else:
                pieces = [self._inline(item, beside, flow=True, style=style) for item in added]
        text = separator.join(pieces)
        if not kept:
            if not node.flow and not added:
                # Indented, because a list may stand in the same column as its key and a bracket may not.
                text = " " * self.step + rendering.inline(added, flow=False)
            start, end = (entries[0][0], entries[-1][1].end) if entries else (node.end - 1, node.end - 1)
            yield Splice(start, node.end - 1 if node.flow else end, text)
            return
        yield from self._removals(node, entries, removed, kept[0][0])
        start, last = kept[-1]
        if added and not node.flow and _ends_in_block_scalar(last):
            # The line breaks after a block scalar are part of its value.
            yield Splice(start, start, text + separator)
        elif added:
            end = last.end if node.flow else self._line_end(last.end)
            yield Splice(end, end, separator + text)

    def _removals(
        self, node: Mapping | Sequence, entries: list[tuple[int, Node]], removed: list[Node], first_kept: int
    ) -> Iterator[Splice]:
        for index, (start, value) in enumerate(entries):
            if value not in removed:
                continue
            line_start = self.document.line_start(start)
            if start < first_kept and (node.flow or not line_start or self.text[line_start:start].strip()):
                yield Splice(start, entries[index + 1][0], "")
            elif node.flow:
                yield Splice(entries[index - 1][1].end, value.end, "")
            elif start < first_kept:
                yield Splice(start, self._next_content(value.end), "")
            else:
                yield Splice(self._line_end(line_start - 1), self._line_end(value.end), "")

    def _inline(self, content: Content, beside: int, *, flow: bool, style: str = "") -> str:
        """`beside` is where the entry starts that it replaces or follows. JSON takes its layout from that."""
        if not self.is_json:
            return rendering.inline(content, flow=flow, style=style)
        margin, step = self._margin(beside), re.search(r"\n([ \t]+)", self.text)
        return rendering.as_json(content, step[1] if step and margin else None, self.newline + (margin or ""))

    def _flow_pair(self, key: str, value: Content, beside: int) -> str:
        if not self.is_json:
            return rendering.flow_pair(key, value)
        return f"{self._inline(key, beside, flow=True)}: {self._inline(value, beside, flow=True)}"

    def _comma(self, beside: int) -> str:
        """With a line break where entries have a line each."""
        margin = self._margin(beside)
        return ", " if margin is None else f",{self.newline}{margin}"

    def _margin(self, offset: int) -> str | None:
        """The indentation before what starts here, if it is the first on its line."""
        before = self.text[self.document.line_start(offset) : offset]
        return None if before.strip(" \t") or not before else before

    def _after_colon(self, pair: Pair) -> int:
        """Or the end of a key that has none, as in `{name}`."""
        colon = re.compile(r"\s*:").match(self.text, pair.key.end)
        return colon.end() if colon else pair.key.end

    def _dash(self, item: Node) -> int:
        """The `-` of an item in a block list. Only blank lines and comments can lie between the two."""
        end = item.start
        while not (dash := re.match(r"[^#]*-(?=\s*(#|$))", self.text[self.document.line_start(end) : end])):
            end = self.document.line_start(end) - 1
        return self.document.line_start(end) + dash.end() - 1

    def _break(self, offset: int) -> str:
        """A line break, and indentation up to the column of this offset."""
        return self.newline + " " * (offset - self.document.line_start(offset))

    def _line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end - (self.text[end - 1] == "\r")

    def _next_content(self, offset: int) -> int:
        content = re.compile(r"\S").search(self.text, self._line_end(offset))
        return content.start() if content else len(self.text)


def _holds(node: Node, value: object) -> bool:
    if isinstance(node, Mapping) and isinstance(value, dict):
        return node.pairs.keys() == value.keys() and all(
            _holds(child, value[key]) for key, child in node.values.items()
        )
    return isinstance(node, Scalar) and node.value == value


def _is_own(node: Node) -> bool:
    return node.original is None and node.tag != "!reset"


def _is_filled_list(node: Node) -> bool:
    return isinstance(node, Sequence) and _is_own(node) and bool(node.items)


def _properties(node: Node) -> str:
    """The anchor and tag that a new value in its place keeps."""
    if node.original:
        return ""
    return (f"&{node.anchor} " if node.anchor else "") + ("!override " if node.tag in ("!override", "!reset") else "")


def _style(node: Node) -> str:
    if isinstance(node, Sequence) and node.items:
        return _style(node.items[-1])
    return node.style if isinstance(node, Scalar) and node.style in ("'", '"') else ""


def _ends_in_block_scalar(node: Node) -> bool:
    if node.original or isinstance(node, Scalar):
        return not node.original and isinstance(node, Scalar) and node.style in ("|", ">")
    if isinstance(node, Mapping) and not node.flow:
        return _ends_in_block_scalar(node.written[-1].value)
    return isinstance(node, Sequence) and not node.flow and _ends_in_block_scalar(node.items[-1])
