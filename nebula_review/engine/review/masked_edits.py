"""An edit can rewrite a command that has masked arguments. Its row then says where to find them in the files."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NotRequired, TypedDict, cast

from nebula_review.engine.base.text import decode
from nebula_review.engine.files.secrets.spans import Span
from nebula_review.engine.model.deployment import MASK
from nebula_review.engine.model.edits import Value
from nebula_review.engine.review.schema import ChangeRow, EditRow


class Excerpt(TypedDict):
    """Part of a line: all but this many characters at its start and at its end."""

    file: str
    line: int
    before: int
    after: int


class MaskedEditRow(EditRow):
    masked: NotRequired[list[Excerpt]]  # what each mask in `new` stands for


def excerpts_at(path: str, text: str, spans: Collection[Span]) -> dict[str, Excerpt]:
    """The first place of each value. One that runs over several lines counts as a value for each line."""
    found: dict[str, Excerpt] = {}
    line, counted = 1, 0
    for span in sorted(spans):
        line, counted = line + text.count("\n", counted, span.start), span.start
        at = span.start
        for number, part in enumerate(span.of(text).split("\n"), line):
            if (value := part.strip()) not in found:
                start, last = at + len(part) - len(part.lstrip()), text.find("\n", at)
                before, after = start - text.rfind("\n", 0, at) - 1, (len(text) if last < 0 else last) - start
                found[value] = Excerpt(file=path, line=number, before=before, after=after - len(value))
            at += len(part) + 1
    return found


def files_needed(changes: Iterable[ChangeRow]) -> set[str]:
    """The files that applying these changes reads."""
    edits = [edit for change in changes for edit in change["edits"]]
    return {edit["file"] for edit in edits} | {place["file"] for edit in edits for place in _excerpts(edit)}


def unmasked(edit: EditRow, files: Mapping[str, bytes]) -> Value | None:
    """The edit's new value in full. `files` are those that were reviewed."""
    if edit["new"] is None or not _excerpts(edit):
        return edit["new"]
    return _filled(edit["new"], (_text_at(excerpt, files) for excerpt in _excerpts(edit)))


def _excerpts(edit: EditRow) -> list[Excerpt]:
    return cast(MaskedEditRow, edit).get("masked", [])


def _text_at(excerpt: Excerpt, files: Mapping[str, bytes]) -> str:
    line = decode(excerpt["file"], files[excerpt["file"]]).split("\n")[excerpt["line"] - 1]
    return line[excerpt["before"] : len(line) - excerpt["after"]]


def _filled(value: Value, texts: Iterator[str]) -> Value:
    if isinstance(value, list):
        return [_filled(item, texts) for item in value]
    if isinstance(value, dict):
        # By key, since PostgreSQL does not keep their order.
        return value | {key: _filled(value[key], texts) for key in sorted(value)}
    if not isinstance(value, str):
        return value
    first, *rest = value.split(MASK)
    return first + "".join(next(texts) + piece for piece in rest)
