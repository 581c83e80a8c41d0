"""A Dockerfile as a list of instructions."""

import json
import re
from functools import cache
from itertools import pairwise

from tree_sitter import Parser

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import encodable
from nebula_review.engine.files.filesystem import File
from nebula_review.engine.model.deployment import Argv
from nebula_review.engine.parsers.syntax_nodes import grammar

MAX_DOCKERFILE_BYTES = 128 * 1024

_NAMES = """
    ADD ARG CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL MAINTAINER ONBUILD RUN SHELL STOPSIGNAL USER VOLUME
    WORKDIR
"""
_WORD = lazy_pattern(r"""(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|\$\{[^{}]*\}|\S)+""")
_FLAG = lazy_pattern(r"--([\w-]+)(?:=(\S*))?\s+")
_HEREDOC = lazy_pattern(r"""<<-?(["']?)([A-Za-z_]\w*)\1""")


class Instruction(Record):
    name: str  # upper case
    text: str  # after the name and the flags, on one line
    where: Location
    flags: dict[str, str]
    documents: tuple[File, ...] = ()  # its here-documents

    @property
    def words(self) -> list[str]:
        return _WORD.findall(self.text)

    @property
    def as_list(self) -> Argv | None:
        """The words of the JSON form. Docker takes anything else, single quotes included, for the shell form."""
        try:
            words = json.loads(self.text) if self.text.startswith("[") else None
        except (ValueError, RecursionError):
            return None
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            return None
        return tuple(map(encodable, words))


class _Line(Record):
    text: str
    last_row: int


class DockerfileError(Exception):
    """The message is a sentence that says what is not understood."""


@cache
def _parser() -> Parser:
    return Parser(grammar("tree_sitter_containerfile"))


def instructions(file: File) -> list[Instruction]:
    if len(file.text) > MAX_DOCKERFILE_BYTES:
        raise DockerfileError(f"The file is over the limit of {MAX_DOCKERFILE_BYTES >> 10} KiB for a Dockerfile.")
    lines = [line.rstrip() for line in file.text.split("\n")]
    if "<< " in file.text:
        lines = _with_tight_markers(lines)
    joined = _joined(lines)
    documents = _documents(joined) if "<<" in file.text and any(map(_HEREDOC.search, lines)) else {}
    inside = {row for spans in documents.values() for span in spans for row in (*span, span.stop)}
    found = []
    for row, line in enumerate(entry.text for entry in joined):
        if row in inside or not line.strip():
            continue
        name, text = (*line.split(None, 1), "")[:2]
        if name.upper() not in _NAMES.split():
            raise DockerfileError(f"The instruction at line {row + 1} is not understood.")
        bodies = (
            File("\n".join([*lines[span.start : span.stop], ""]), file.at(span.start + 1), file.embedded)
            for span in documents.get(row, ())
        )
        flags, at = {}, 0
        while flag := _FLAG.match(text, at):
            flags[flag[1]], at = flag[2] or "", flag.end()
        found.append(Instruction(name.upper(), text[at:].strip(), file.at(row + 1), flags, tuple(bodies)))
    return found


def _with_tight_markers(lines: list[str]) -> list[str]:
    """`<< EOF` as `<<EOF`, which alone the grammar knows. Where no line is that word, it is a shift in arithmetic."""
    ends = set(lines)
    return [re.sub(r"""<< +(?=["']?(\w+))""", lambda at: "<<" if at[1] in ends else at[0], line) for line in lines]


def _joined(lines: list[str]) -> list[_Line]:
    """Each instruction on its first line. Docker drops comments and empty lines in the middle of one too."""
    rows: list[list[int]] = [[] for _ in lines]
    first: int | None = None
    for row, line in enumerate(lines):
        if line and not line.lstrip().startswith("#"):
            first = row if first is None else first
            rows[first].append(row)
            first = first if line.endswith("\\") else None
    return [_Line("".join(lines[row].removesuffix("\\") for row in joined), max(joined, default=0)) for joined in rows]


def _documents(joined: list[_Line]) -> dict[int, list[range]]:
    """The rows of each instruction's here-documents.

    The grammar is asked for nothing else, as it refuses lines that Docker takes, such as a quoted `WORKDIR`.
    """
    text = re.sub(r"<<(?=[0-9 (])", "  ", "\n".join(line.text for line in joined))  # shifts, in arithmetic
    found: dict[int, list[range]] = {}
    for node in _parser().parse(f"{text}\n".encode(errors="replace")).root_node.children:
        row = node.start_point.row
        ends = (end for block in node.children for end in block.children if end.type == "heredoc_end")
        limits = [joined[row].last_row, *(end.start_point.row for end in ends)] if row < len(joined) else []
        found[row] = [range(before + 1, end) for before, end in pairwise(limits)]
    return found


def script_of(run: Instruction) -> File:
    """What a RUN hands to the shell."""
    if run.documents and _HEREDOC.fullmatch(run.text.removeprefix("bash").removeprefix("sh").strip()):
        return run.documents[0]
    markers = (marker[2] for marker in _HEREDOC.finditer(run.text))
    bodies = (f"{document.text}{marker}\n" for document, marker in zip(run.documents, markers, strict=False))
    return File(f"{run.text}\n{''.join(bodies)}", run.where, embedded=True)
