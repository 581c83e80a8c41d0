"""Whether a text is valid TOML, and if not, why."""

import re

import tomli

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.base.text import BOM, line_at, misleading_character
from nebula_review.engine.files.secrets import mask_text
from nebula_review.engine.parsers.toml.spans import MAX_DEPTH, ScanError, Spans
from nebula_review.engine.parsers.tree import Document


def checked_spans(file: str, text: str) -> Spans:
    """Raises UnreadableError."""
    try:
        spans = Spans(text)
    except ScanError as error:
        where = Document(file, text).location(error.offset)
        if error.too_deep:
            message = f"Keys and arrays nest deeper here than the limit of {MAX_DEPTH} levels."
            raise UnreadableError("limit_exceeded", message, where) from None
        # The scan is the more lenient of the two, so tomli stops here too, and says why.
        _validate(file, text)
        raise UnreadableError("toml_syntax", "This is not valid TOML.", where) from None
    _validate(file, text)
    return spans


def _validate(file: str, text: str) -> None:
    text = text.removeprefix(BOM)
    try:
        tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        message = _cause(text.split("\n")[error.lineno - 1].removesuffix("\r"), error.colno, error.msg)
        raise UnreadableError("toml_syntax", message, Location(file, error.lineno, error.colno)) from None
    except ValueError:  # Python refuses to convert an integer of thousands of digits
        found = re.search(r"[0-9_]{600}", text)
        where = Location(file, line_at(text, found.start() if found else 0))
        raise UnreadableError("toml_syntax", "This number is too long for TOML's 64 bits.", where) from None


def _cause(line: str, column: int, complaint: str) -> str:
    """A parser's words hide the cause when the text came through a chat, a web page or a merge."""
    if line.lstrip().startswith(("```", "~~~")):
        return "This line is a Markdown code fence, not TOML. Delete it, and the one that pairs with it."
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "This line marks a merge conflict. Resolve the conflict first."
    if "\r" in line:
        return "Lines end in a bare carriage return here. Save the file with LF or CRLF line ends."
    # A smart closing quote leaves its string open, so that the parser only stops at the next quote or line end.
    suspects = line[max(column - 1, 0) : column] + "".join(re.findall("[\u2019\u201d](?!\\w)", line[:column]))
    if character := misleading_character(suspects):
        return f"This line holds {character}."
    if complaint.startswith(("Cannot declare", "Cannot overwrite", "Duplicate", "Cannot redefine", "Cannot mutate")):
        return "This key or table is defined a second time here, which TOML does not allow. Merge the two."
    if complaint == "Illegal character '\\n'":
        return "A string on this line has no closing quote."
    hint = " Text needs quotes, and `true` and `false` are lower case." if complaint == "Invalid value" else ""
    return f"This is not valid TOML: {mask_text(complaint[:1].lower() + complaint[1:])}.{hint}"
