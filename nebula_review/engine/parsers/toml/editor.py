"""Edits a TOML text in the style that it is written in, and keeps every other byte.

A table of an `[[array]]` goes by its index: `("restart", "0", "policy")`. A whole table at an index adds one.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import tomli

from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import BOM, newline_of
from nebula_review.engine.model.deployment import MASK
from nebula_review.engine.model.edits import Edit, Editor, Keys, Splice, Value, in_order
from nebula_review.engine.parsers.toml.spans import Block, Entry, Spans, dotted, quoted

Pairs = list[tuple[Keys, Value]]


class _TableBody(Record):
    """Where a table's keys are written: in a block of its own, or as dotted keys in an outer one."""

    block: Block
    entries: list[Entry]


class TomlEditor:
    def __init__(self, text: str, string_editor: Callable[[str], Editor]) -> None:
        """`string_editor` is for keys that lead into a multi-line string, which holds a config of its own."""
        self._text = text
        self._string_editor = string_editor
        self._newline = newline_of(text)
        self._tables: set[Keys] = set()
        self._entries: dict[Keys, tuple[Block, Entry]] = {}
        self._bodies: dict[Keys, _TableBody] = {}
        self._last_sections: dict[Keys, Block] = {}  # the last with this header, or with one below it
        for block in _numbered(Spans(text, numbers_items=True)):
            self._tables.update(block.keys[:length] for length in range(len(block.keys) + 1))
            self._bodies[block.keys] = _TableBody(block, block.entries)
            for length in range(0 if block.inline else len(block.keys) + 1):
                self._last_sections[block.keys[:length]] = block
            for entry in block.entries:
                self._entries[entry.keys] = block, entry
                self._tables.add(entry.keys)
                for length in range(len(block.keys) + 1, len(entry.keys)):
                    self._tables.add(entry.keys[:length])
                    body = self._bodies.get(entry.keys[:length])
                    if body is None or body.block is not block:
                        body = self._bodies[entry.keys[:length]] = _TableBody(block, [])
                    body.entries.append(entry)

    def splices(self, edits: Sequence[Edit]) -> list[Splice]:
        embedded = [edit for edit in edits if self._enclosing_string(edit.keys)]
        wanted = {edit.keys: edit.new for edit in edits if edit not in embedded}
        removed = {keys for keys, new in wanted.items() if new is None and keys in self._entries}
        splices = [splice for keys in sorted(removed) for splice in self._removal(*self._entries[keys], removed)]
        added: defaultdict[Keys, Pairs] = defaultdict(list)
        sections: defaultdict[Keys, Pairs] = defaultdict(list)
        items: list[Splice] = []
        for keys, new in wanted.items():
            if new is None:
                continue
            if keys in self._entries:
                splices += self._replacement(self._entries[keys][1], new)
            elif isinstance(new, dict) and keys[-1].isdecimal():
                items += self._array_item(keys[:-1], new)
            elif self._fits_in(self._nearest(keys), keys):
                added[self._nearest(keys)].append((keys, new))
            else:
                sections[keys[:-1]].append((keys, new))
        # Where two insertions meet, the deeper table's comes first, and new headers come after all keys.
        for table in sorted(added, key=len, reverse=True):
            splices += self._insertion(self._bodies[table], added[table], removed)
        for table in sorted(sections, key=lambda table: (-len(self._nearest((*table, ""))), table)):
            splices.append(self._section(table, sections[table]))
        return in_order([*dict.fromkeys(splices), *items, *self._in_strings(embedded)])

    def _replacement(self, entry: Entry, new: Value) -> Iterator[Splice]:
        written = self._text[entry.value_start : entry.end]
        if MASK in written or repr(tomli.loads(f"value = {written}")["value"]) != repr(new):
            yield Splice(entry.value_start, entry.end, _value(new, written[0]))

    def _enclosing_string(self, keys: Keys) -> Entry | None:
        """The multi-line string that these keys lead into."""
        found = self._entries.get(self._nearest(keys))
        return found[1] if found and self._text.startswith(("'''", '"""'), found[1].value_start) else None

    def _in_strings(self, edits: Sequence[Edit]) -> Iterator[Splice]:
        for entry in filter(None, dict.fromkeys(self._enclosing_string(edit.keys) for edit in edits)):
            start, depth = entry.value_start + 3, len(entry.keys)
            inner = [edit.replace(keys=edit.keys[depth:]) for edit in edits if edit.keys[:depth] == entry.keys]
            for splice in self._string_editor(self._text[start : entry.end - 3]).splices(inner):
                text = splice.text.replace("\\", "\\\\") if self._text[start - 1] == '"' else splice.text
                yield Splice(start + splice.start, start + splice.end, text)

    def _nearest(self, keys: Keys) -> Keys:
        return next(keys[:length] for length in reversed(range(len(keys))) if keys[:length] in self._tables)

    def _fits_in(self, table: Keys, keys: Keys) -> bool:
        """Whether the key goes among this table's keys, and not under a new header."""
        body = self._bodies.get(table)
        if body is None:
            return False
        block = body.block
        if block.inline or table == keys[:-1] or table != block.keys:
            return True
        return bool(table) and any(len(entry.keys) > len(table) + 1 for entry in block.entries)

    def _insertion(self, body: _TableBody, pairs: Pairs, removed: set[Keys]) -> Iterator[Splice]:
        block = body.block
        if not block.inline:
            yield self._lines(block, body.entries, pairs)
            return
        kept = [entry for entry in block.entries if entry.keys not in removed]
        written = [f"{dotted(keys[len(block.keys) :])} = {_value(new)}" for keys, new in pairs]
        if not kept:
            closed = self._text[block.opened] == "}"
            yield Splice(block.opened, block.opened, f" {', '.join(written)}{' ' if closed else ''}")
        elif self._fills_its_line(kept[-1]) and kept[-1].comma is not None and self._fills_its_line(block.entries[-1]):
            yield self._lines(block, kept, pairs, ",")
        else:
            yield Splice(kept[-1].end, kept[-1].end, "".join(f", {pair}" for pair in written))

    def _lines(self, block: Block, neighbours: list[Entry], pairs: Pairs, comma: str = "") -> Splice:
        lines = [self._line(dotted(keys[len(block.keys) :]), new, neighbours) + comma for keys, new in pairs]
        if not neighbours and not block.keys:
            return Splice(block.opened, block.opened, "".join(line + self._newline for line in lines))
        return self._after(neighbours[-1].end if neighbours else block.opened, lines)

    def _line(self, key: str, new: Value, neighbours: list[Entry]) -> str:
        if not neighbours:
            return f"{key} = {_value(new)}"
        last = neighbours[-1]
        before, _, after = self._text[last.key_end : last.value_start].partition("=")
        column = last.key_end - last.start + len(before)
        aligned = any(
            self._text.startswith("  ", entry.key_end) and self._text.startswith("=", entry.start + column)
            for entry in neighbours[-8:]
        )
        key += before[:1]
        return f"{self._indent(last.start)}{key.ljust(column) if aligned else key}={after[:1]}{_value(new)}"

    def _section(self, table: Keys, pairs: Pairs) -> Splice:
        last = self._last_sections[self._nearest((*table, ""))]
        width = max(len(dotted(keys[-1:])) for keys, _ in pairs)
        lines = [f"{dotted(keys[-1:]).ljust(width)} = {_value(new)}" for keys, new in pairs]
        return self._after(last.entries[-1].end if last.entries else last.opened, ["", f"[{dotted(table)}]", *lines])

    def _array_item(self, array: Keys, table: dict[str, Value]) -> Iterator[Splice]:
        """Nothing if the array has such a table already."""
        present = tomli.loads(self._text.removeprefix(BOM))
        for key in array:
            present = present.get(key, {})
        if not (isinstance(present, list) and table in present):
            last = self._last_sections[self._nearest((*array, ""))]
            lines = [self._line(dotted((key,)), new, last.entries[-1:]) for key, new in table.items()]
            end = last.entries[-1].end if last.entries else last.opened
            yield self._after(end, ["", f"[[{dotted(array)}]]", *lines])

    def _after(self, offset: int, lines: list[str]) -> Splice:
        """New lines below the one that holds the offset."""
        at = self._line_end(offset)
        if at == len(self._text) and not self._text.endswith("\n"):
            return Splice(at, at, "".join(self._newline + line for line in lines))
        return Splice(at, at, "".join(line + self._newline for line in lines))

    def _removal(self, block: Block, entry: Entry, removed: set[Keys]) -> Iterator[Splice]:
        text = self._text
        if not block.inline or self._fills_its_line(entry):
            yield Splice(entry.start - len(self._indent(entry.start)), self._line_end(entry.end), "")
            return
        later = block.entries[block.entries.index(entry) + 1 :]
        yield Splice(entry.start, entry.end, "")
        if entry.comma is not None:
            spaces = len(text[entry.comma + 1 : later[0].start].partition("\n")[0]) if later else 0
            blank = not text[entry.comma + 1 : entry.comma + 1 + spaces].strip(" ")
            yield Splice(entry.comma, entry.comma + 1 + spaces * blank, "")
            return
        # TOML 1.0 allows no comma after the last entry.
        kept = [other for other in block.entries if other.keys not in removed]
        if kept and (comma := kept[-1].comma) is not None and not self._fills_its_line(kept[-1]):
            yield Splice(comma, comma + 1 + (text[comma + 1] == " "), "")

    def _fills_its_line(self, entry: Entry) -> bool:
        start = entry.start - len(self._indent(entry.start))
        rest = self._text[entry.end : self._line_end(entry.end)]
        own_comma = entry.comma is None or entry.comma < entry.end + len(rest)
        return self._text[start - 1] == "\n" and own_comma and bool(re.fullmatch(r"[ \t]*,?[ \t]*(#.*)?\r?\n", rest))

    def _indent(self, offset: int) -> str:
        start = offset
        while start and self._text[start - 1] in " \t":
            start -= 1
        return self._text[start:offset]

    def _line_end(self, offset: int) -> int:
        """Just past the line break."""
        return self._text.find("\n", offset) + 1 or len(self._text)


def _numbered(spans: Spans) -> Iterator[Block]:
    """The blocks, with the index of each table of an array among their keys."""
    last_index: dict[Keys, int] = {}
    written: Keys = ()
    header: Keys = ()
    for block in spans.blocks:
        if not block.inline:
            written, header = block.keys, ()
            for depth, key in enumerate(written, 1):
                header += (key,)
                if depth == len(written) and spans.text.startswith("[[", block.start):
                    last_index[header] = last_index.get(header, -1) + 1
                if header in last_index:
                    header += (str(last_index[header]),)
        if header == written:
            yield block
            continue
        entries = [entry.replace(keys=header + entry.keys[len(written) :]) for entry in block.entries]
        yield block.replace(keys=header + block.keys[len(written) :], entries=entries)


def _value(value: Value, quote: str = '"') -> str:
    if isinstance(value, str):
        return f"'{value}'" if quote == "'" and value.isprintable() and "'" not in value else quoted(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{dotted((key,))} = {_value(item)}" for key, item in value.items()) + " }"
    return str(value).lower()
