"""Where each key and value of a TOML text stands. Values, and what is legal, are left to tomli."""

import re

import tomli

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import BOM
from nebula_review.engine.model.edits import Keys

# tomli takes quadratic time over long dotted keys, so the scan runs first and stops at this depth.
MAX_DEPTH = 16

_BLANK = lazy_pattern(r"(?:[ \t\r\n]+|#[^\n]*)++")
# The bullet lets a masked copy be scanned, whatever was masked in it.
_KEY_PART = lazy_pattern(r"""[ \t]*([A-Za-z0-9_•-]+|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*')[ \t]*(\.?)""")
_EQUALS = lazy_pattern(r"[ \t]*=[ \t]*")
_SCALAR = lazy_pattern(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{3,5}'
    r"|'''(?:[^']++|'(?!''))*+'{3,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"'
    r"|'[^'\n]*'"
    r"|[\w+.:•-]+(?: \d[\w+.:-]*)?",
    re.DOTALL,
)


class ScanError(ValueError):
    def __init__(self, offset: int, *, too_deep: bool = False) -> None:
        self.offset = offset
        self.too_deep = too_deep


class Entry(Record):
    """`key = value`."""

    keys: Keys  # from the root
    key_starts: tuple[int, ...]  # of each part of the key, as it is written
    start: int
    key_end: int
    value_start: int
    end: int
    comma: int | None = None  # the one after it, in an inline table


class Block(Record):
    """A run of entries: the top of the file, what follows a header, or an inline table."""

    keys: Keys
    start: int
    opened: int  # just past the header or the brace
    entries: list[Entry]
    inline: bool = False
    key_starts: tuple[int, ...] = ()  # of each part of a header


class Spans:
    def __init__(self, text: str, *, numbers_items: bool = False) -> None:
        """With `numbers_items`, the keys of a table inside `[...]` hold its index."""
        self.text = text
        self._numbers_items = numbers_items
        self.items: dict[int, list[tuple[int, int]]] = {}  # where those of an array start and end, by its start
        start = int(text.startswith(BOM))
        self.blocks = [Block((), start, start, [])]
        block = self.blocks[0]
        at = self._skip(block.opened)
        while at < len(text):
            if text[at] == "[":
                block = self._header(at)
                at = self._skip(block.opened)
            else:
                block.entries.append(self._entry(at, block.keys, len(block.keys)))
                at = self._skip(block.entries[-1].end)

    def _skip(self, at: int) -> int:
        blank = _BLANK.match(self.text, at)
        return blank.end() if blank else at

    def _match(self, pattern: re.Pattern[str], at: int) -> re.Match[str]:
        if found := pattern.match(self.text, at):
            return found
        raise ScanError(at)

    def _header(self, start: int) -> Block:
        brackets = 2 if self.text.startswith("[[", start) else 1
        keys, key_starts, end = self._key(start + brackets, ())
        close = self.text.find("]", end)
        if close < 0:
            raise ScanError(end)
        self.blocks.append(Block(keys, start, close + brackets, [], key_starts=key_starts))
        return self.blocks[-1]

    def _key(self, at: int, keys: Keys) -> tuple[Keys, tuple[int, ...], int]:
        starts: tuple[int, ...] = ()
        while True:
            part = self._match(_KEY_PART, at)
            name, dot = part.groups()
            keys += (_unquoted(name, at) if name[0] in "\"'" else name,)
            if len(keys) > MAX_DEPTH:
                raise ScanError(at, too_deep=True)
            starts += (part.start(1),)
            if not dot:
                return keys, starts, part.end(1)
            at = part.end()

    def _entry(self, start: int, table: Keys, depth: int) -> Entry:
        keys, key_starts, key_end = self._key(start, table)
        value_start = self._match(_EQUALS, key_end).end()
        return Entry(keys, key_starts, start, key_end, value_start, self._value(value_start, keys, depth + 1))

    def _value(self, at: int, keys: Keys, depth: int) -> int:
        if depth > MAX_DEPTH:
            raise ScanError(at, too_deep=True)
        if scalar := _SCALAR.match(self.text, at):
            return scalar.end()
        if self.text.startswith("{", at):
            return self._inline_table(at, keys, depth)
        if not self.text.startswith("[", at):
            raise ScanError(at)
        items = self.items[at] = []
        at = self._skip(at + 1)
        while not self.text.startswith("]", at):
            end = self._value(at, (*keys, str(len(items))) if self._numbers_items else keys, depth + 1)
            items.append((at, end))
            at = end if self.text.startswith(",", end) else self._skip(end)
            at = self._skip(at + self.text.startswith(",", at))
        return at + 1

    def _inline_table(self, at: int, keys: Keys, depth: int) -> int:
        block = Block(keys, at, at + 1, [], inline=True)
        self.blocks.append(block)
        at = self._skip(block.opened)
        while not self.text.startswith("}", at):
            entry = self._entry(at, keys, depth)
            at = self._skip(entry.end)
            if self.text.startswith(",", at):
                entry, at = entry.replace(comma=at), self._skip(at + 1)
            block.entries.append(entry)
        return at + 1


def dotted(keys: Keys) -> str:
    return ".".join(key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else quoted(key) for key in keys)


def quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda control: f"\\u{ord(control[0]):04X}", escaped) + '"'


def parse_dotted(text: str) -> Keys | None:
    """The keys of a path such as `domains."a.com"`."""
    try:
        entries = Spans(f"{text} = 0").blocks[0].entries
    except ScanError:
        return None
    return entries[0].keys if len(entries) == 1 and entries[0].key_end == len(text.rstrip()) else None


def _unquoted(part: str, offset: int) -> str:
    if part[0] == "'" or "\\" not in part:
        return part[1:-1]
    try:
        return next(iter(tomli.loads(f"{part} = 0")))
    except tomli.TOMLDecodeError:
        raise ScanError(offset) from None
