"""TOML as the tree that YAML and JSON give too, so that one reader and one scope solver serve all three."""

from typing import cast

import tomli

from nebula_review.engine.model.edits import Keys
from nebula_review.engine.parsers.toml.fields import Field
from nebula_review.engine.parsers.toml.spans import Block
from nebula_review.engine.parsers.toml.syntax import checked_spans
from nebula_review.engine.parsers.tree import Document, Mapping, Node, Scalar, Sequence, items_of


def parse_toml(file: str, text: str) -> Document:
    """Raises UnreadableError."""
    return root_field(file, text).value.document


def root_field(file: str, text: str) -> Field:
    """The top of the same tree, in which every pair is a `Field`."""
    return _Builder(file, text).build()


class _Builder:
    def __init__(self, file: str, text: str) -> None:
        self._spans = checked_spans(file, text)
        self._tree = Document(file, text)
        self._inline_tables = {block.start: block for block in self._spans.blocks if block.inline}

    def build(self) -> Field:
        top, *blocks = self._spans.blocks
        root = self._fill(self._mapping(top.start), top)
        for block in blocks:
            if not block.inline:
                self._fill(self._under_header(root, block), block)
        self._tree.roots.append(root)
        return Field(Scalar(self._tree, top.start, top.start, None, None), root, ())

    def _under_header(self, root: Mapping, block: Block) -> Mapping:
        parent = self._parent(root, block.keys, block.key_starts, block.start)
        present = parent.get(block.keys[-1])
        if self._tree.text.startswith("[[", block.start):
            if not isinstance(present, Sequence):
                present = Sequence(self._tree, block.start, block.opened, None, None)
                self._put(parent, block.keys, block.start, present)
            present.items.append(table := self._mapping(block.start))
            return table
        # An earlier header may have implied this table. Its own header is the better place for it.
        table = present if isinstance(present, Mapping) else self._mapping(block.start)
        self._put(parent, block.keys, block.start, table)
        return table

    def _fill(self, table: Mapping, block: Block) -> Mapping:
        for entry in block.entries:
            is_dotted = len(entry.key_starts) > 1
            parent = self._parent(table, entry.keys, entry.key_starts, entry.start) if is_dotted else table
            self._put(parent, entry.keys, entry.key_starts[-1], self._value(entry.value_start, entry.end))
        return table

    def _parent(self, table: Mapping, keys: Keys, key_starts: tuple[int, ...], start: int) -> Mapping:
        """The table that a dotted key leads into, made if it is new. An array of tables stands for its last."""
        for depth, key_start in enumerate(key_starts[:-1], len(keys) - len(key_starts)):
            child = table.get(keys[depth])
            if child is None:
                self._put(table, keys[: depth + 1], key_start, child := self._mapping(start))
            table = child if isinstance(child, Mapping) else cast(Mapping, items_of(child)[-1])
        return table

    def _value(self, start: int, end: int) -> Node:
        if start in self._inline_tables:
            return self._fill(self._mapping(start), self._inline_tables[start])
        if start in self._spans.items:
            items = [self._value(*span) for span in self._spans.items[start]]
            return Sequence(self._tree, start, end, None, None, items=items, flow=True)
        written = self._tree.text[start:end]
        quotes = written[:3] if written.startswith(("'''", '"""')) else written[0] if written[0] in "'\"" else ""
        if len(quotes) == 1 and "\\" not in written:
            value = written[1:-1]
        elif written.isdigit() or written in ("true", "false"):
            value = written
        else:
            data = tomli.loads(f"value = {written}")["value"]
            value = data if quotes else str(data).lower()
        return Scalar(self._tree, start, end, None, None, value=value, style=quotes)

    def _mapping(self, start: int) -> Mapping:
        return Mapping(self._tree, start, start, None, None)

    def _put(self, table: Mapping, keys: Keys, start: int, value: Node) -> None:
        field = Field(Scalar(self._tree, start, start, None, None, value=keys[-1]), value, keys)
        if keys[-1] not in table.pairs:
            table.written.append(field)
        table.pairs[keys[-1]] = field
