"""New text for a `|` or `>` block that stays one."""

import re
from difflib import SequenceMatcher

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.model.edits import Splice
from nebula_review.engine.parsers.tree import Scalar, dig, text_of
from nebula_review.engine.parsers.yaml import parse

_BLOCK = lazy_pattern(r"[|>](?P<chomping>[+-]?)(?P<comment>(?:[ \t]+#[^\r\n]*|[ \t]*)(?:\r?\n *(?=\r?\n))*\r?\n)( +)")
_BLANK_LINES = lazy_pattern(r"[ \t]*(?P<breaks>(?:\r?\n[ \t]*(?=\r?\n))*(?:\r?\n)?)")


def rewritten(old: Scalar, new: str, newline: str) -> Splice | None:
    """None where no block in this place can hold the text."""
    text = old.document.text
    header, tail = _BLOCK.match(text, old.content_start, old.end), _BLANK_LINES.match(text, old.end)
    if header is None or tail is None or not new.strip():
        return None
    line_break = newline + header[3]
    bodies = [("|", re.sub(r"\n(?=.)|(\n)", lambda end: newline if end[1] else line_break, new.rstrip("\n")))]
    if old.style == ">":
        bodies.insert(0, (">", _refolded(text[header.end() : old.end], old.value, new, line_break)))
    for style, body in bodies:
        for chomping in (header["chomping"], "-", ""):
            block = f"{style}{chomping}{header['comment']}{header[3]}{body}"
            if _value_of(block + tail["breaks"]) == new:
                return Splice(header.start(), tail.start("breaks"), block)
    return None


def _refolded(body: str, old: str, new: str, line_break: str) -> str:
    """The new words, with the lines broken where they are now."""
    written_gaps = _words(body)[0]
    (old_gaps, old_words), (new_gaps, new_words) = _words(old), _words(new)
    # By index. A gap that has a line break in the value needs an empty line in the text.
    gaps = [gap.replace("\n", line_break.rstrip(" ")) + line_break if "\n" in gap else gap for gap in new_gaps]
    unused = dict(enumerate(zip(old_gaps, written_gaps, strict=False)))
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_words, new_words).get_opcodes():
        for before, after in zip(
            range(old_start, max(old_end, old_start + 1)), range(new_start, new_end), strict=False
        ):
            gap, written = unused.pop(before, (None, ""))
            if gap == new_gaps[after]:
                gaps[after] = written
    return "".join(gap + word for gap, word in zip(gaps, new_words, strict=True))


def _words(text: str) -> tuple[list[str], list[str]]:
    """The space before each word, and the words."""
    pairs = re.findall(r"(\s*+)(\S++)", text.rstrip())
    return [gap for gap, _ in pairs], [word for _, word in pairs]


def _value_of(block: str) -> str | None:
    """Folding and chomping have too many corners to predict, so the parser is asked."""
    try:
        return text_of(dig(parse("", f"value: {block}").root, "value"))
    except UnreadableError:
        return None
