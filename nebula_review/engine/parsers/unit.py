"""systemd's unit files: sections of assignments, the words of a value, and time spans."""

import math
import re
from collections.abc import Iterator

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.problems import Problem
from nebula_review.engine.base.text import BOM
from nebula_review.engine.model.edits import Edit, Splice
from nebula_review.engine.parsers.lines import LineEditor, assign, new_mapping, new_scalar
from nebula_review.engine.parsers.tree import Document, Mapping, dig

# A backslash joins the next line that is no comment.
_JOINT = r"\\\r?\n(?:[ \t]*+[#;][^\n]*+\n)*+"
_LINE = lazy_pattern(
    rf"""[ \t]*+(?:[#;][^\n]*+ | \[(?P<section>[^\]\n]*+)\][ \t]*+
        | (?P<key>[\w.-]++)[ \t]*+=[ \t]*+(?P<value>(?:{_JOINT}|\\[^\r\n]?|[^\\\r\n]++)*+) | (?P<other>[^\r\n]*+)
    )\r?\n?""",
    re.VERBOSE,
)
_QUOTED = r"""\\.|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_WORD = lazy_pattern(rf"(?:{_QUOTED}|\S)++")
_ESCAPES = {"n": "\n", "t": "\t", "s": " "}
_UNITS = {
    **dict.fromkeys(("us", "usec"), 1e-6),
    **dict.fromkeys(("ms", "msec"), 1e-3),
    **dict.fromkeys(("", "s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 604800),
}
_SPAN_PART = r"([0-9]{1,9}(?:\.[0-9]{1,9})?)(?![0-9]) *+([a-z]*+) *+"


def parse_unit(file: str, text: str) -> Document:
    """A line that systemd would skip is a problem of the document."""
    document = Document(file, text)
    start = int(text.startswith(BOM))
    root, section = new_mapping(document, start, start), None
    for line in _LINE.finditer(document.text, start):
        if name := line["section"]:
            if name not in root.pairs:
                assign(root, name, line.start(), new_mapping(document, line.start(), line.end("section")))
            section = root.get(name)
        elif line["key"] and isinstance(section, Mapping):
            written, at = line["value"].rstrip(" \t"), line.start("value")
            value = new_scalar(document, at, at + len(written), re.sub(_JOINT, " ", written).strip())
            assign(section, line["key"], line.start("key"), value)
        elif line["key"] or line["other"]:
            message = "systemd skips this line: it is not `Key=value` below a section such as `[Service]`."
            document.problems.append(Problem("invalid_value", "warning", message, document.location(line.start())))
    document.roots.append(root)
    return document


def words(value: str) -> list[str]:
    return [re.sub(_QUOTED, lambda piece: _unquoted(piece[0]), word) for word in _WORD.findall(value)]


def time_span(text: str) -> float | None:
    """The seconds in `90`, `5min 20s` or `infinity`."""
    if text == "infinity":
        return math.inf
    parts = re.findall(_SPAN_PART, text) if re.fullmatch(f"(?:{_SPAN_PART})++", text) else []
    if not parts or any(unit not in _UNITS for _, unit in parts):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in parts)


class UnitEditor(LineEditor):
    """A variable's keys are its section, `Environment` and its name."""

    def __init__(self, text: str) -> None:
        super().__init__(parse_unit("", text), "=")

    def splices_of(self, edit: Edit) -> Iterator[Splice]:
        if len(edit.keys) < 3:
            yield from super().splices_of(edit)
            return
        section, key, name = edit.keys
        holder = dig(self._document.root, section)
        lines = [pair.value for pair in holder.written if pair.key.value == key] if isinstance(holder, Mapping) else []
        found = (word for line in lines for word in _WORD.finditer(self._document.text, line.start, line.end))
        present = [word for word in found if words(word[0])[0].startswith(f"{name}=")]
        assignment = f"{name}={edit.new}"
        if not present:
            yield self.new_line((section, key), assignment)
        elif words(present[-1][0]) != [assignment]:
            yield Splice(*present[-1].span(), assignment)


def _unquoted(piece: str) -> str:
    inner = piece if piece.startswith("\\") else piece[1:-1]
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), inner)
