"""Dotenv files. Nothing is expanded here, so no value can come from this machine's environment."""

import io
import re
from collections.abc import Iterator

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.problems import Problem
from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import BOM, line_starts
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.deployment import MASK

MAX_LINES = 10_000
_RAW_LINE = lazy_pattern(r"[ \t]*([^\s=#]+)(?:=([^\r\n]*))?")


class Assignment(Record):
    name: str
    value: str | None  # raw, with `${OTHER}` as written; None for a bare name
    where: Location
    literal: bool  # in single quotes, so that `$` means nothing
    span: tuple[int, int]  # of what follows the `=`


def read_dotenv(workspace: Workspace, path: str | None, *, raw: bool = False) -> list[Assignment] | None:
    """The file's assignments in order, or None if it cannot be had. Its credentials are told to the vault.

    In a `raw` file, quotes, `$` and `#` after the name are ordinary characters.
    """
    text = workspace.text(path)
    if path is None or text is None:
        return None
    if text.count("\n") > MAX_LINES:
        workspace.skip(path, f"The file is over the limit of {MAX_LINES:,} lines for a dotenv file.")
        workspace.vault.hide(path, 0, len(text))
        return None

    def assignments() -> list[Assignment]:
        found = list(_raw_assignments(path, text) if raw else _assignments(workspace, path, text))
        for assignment in found:
            if _is_credential(workspace, assignment):
                # Escapes and line breaks make the text differ from the value that the vault knows.
                workspace.vault.hide(path, *assignment.span)
        return found

    return workspace.cached(("dotenv", path, raw), assignments)


def _raw_assignments(path: str, text: str) -> Iterator[Assignment]:
    for line, start in enumerate(line_starts(text), 1):
        if found := _RAW_LINE.match(text, start):
            yield Assignment(found[1], found[2], Location(path, line), True, found.span(2))


def _assignments(workspace: Workspace, path: str, text: str) -> Iterator[Assignment]:
    from dotenv.parser import parse_stream  # 4 ms, and most checks meet no .env

    end, line = int(text.startswith(BOM)), 1
    for binding in parse_stream(io.StringIO(text, newline="")):
        # A binding starts at the blank lines before it.
        whole = binding.original.string
        written = whole.lstrip()
        end += len(whole)
        start = end - len(written)
        where = Location(path, line + whole.count("\n") - written.count("\n"))
        line += whole.count("\n")
        if re.match(r"(?:export\s+)?[\w.-]+[ \t]*:", written):
            # Compose also takes `NAME: value`.
            written = written.replace(":", "=", 1)
            binding = next(parse_stream(io.StringIO(written, newline="")))
        if binding.error:
            workspace.vault.hide(path, start, start + len(written.rstrip()))
            message = "This line is not `NAME=value`, or a quote in it is never closed. It was not read."
            workspace.problems.append(Problem("invalid_dotenv", "warning", message, where))
        elif binding.key is not None:
            quote = written.partition("=")[2].lstrip()[:1]
            span = (start + written.find("=") + 1, start + len(written.rstrip()))
            yield Assignment(binding.key, binding.value, where, quote == "'", span)


def _is_credential(workspace: Workspace, assignment: Assignment) -> bool:
    """Whether all of the value is a secret. A URL keeps its host, and a reference gives nothing away."""
    name, value = assignment.name, assignment.value
    if not value or (not assignment.literal and re.fullmatch(r"\$\{\w+\}", value)):
        return False
    return workspace.vault.mask_value(name, value) == MASK
