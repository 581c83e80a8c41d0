"""Bytes to text."""

from nebula_review.engine.facts import Location
from nebula_review.engine.problems import UnreadableError


def decode(name: str, data: bytes) -> str:
    """A BOM stays, as U+FEFF, so that edits can keep every byte."""
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError as error:
        where = Location(name, data.count(b"\n", 0, error.start) + 1)
        raise UnreadableError("invalid_encoding", "This line is not UTF-8. Save the file as UTF-8.", where) from None
    if "\0" in text:
        where = Location(name, text.count("\n", 0, text.index("\0")) + 1)
        message = "This line holds a NUL byte, as UTF-16 and binary files do. Save the file as UTF-8."
        raise UnreadableError("invalid_encoding", message, where)
    return text
