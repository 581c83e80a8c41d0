"""A Dockerfile as a list of instructions."""

import json
import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from nebula_review.engine.deployment import Argv
from nebula_review.engine.evidence.filesystem import File
from nebula_review.engine.facts import Location

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_DOCKERFILE_BYTES = 128 * 1024

_WORD = re.compile(r"""(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|\$\{[^{}]*\}|\S)+""")
_FLAG = re.compile(r"--([\w-]+)(?:=(\S*))?\s+")
_HEREDOC = re.compile(r"""<<-?(["']?)([A-Za-z_]\w*)\1""")


class Instruction(NamedTuple):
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
        return tuple(word.encode(errors="replace").decode() for word in words)  # JSON can spell half a character


class DockerfileError(Exception):
    """The message is a sentence that says what is not understood."""


@cache
def _parser() -> "Parser":
    import tree_sitter_containerfile
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_containerfile.language()))


def instructions(file: File) -> list[Instruction]:
    if len(file.text) > MAX_DOCKERFILE_BYTES:
        raise DockerfileError(f"The file is over the limit of {MAX_DOCKERFILE_BYTES >> 10} KiB for a Dockerfile.")
    lines = file.text.split("\n")
    root = _parser().parse(_without_comments(lines).encode(errors="replace")).root_node
    found = []
    for node in root.children:
        if node.type.endswith("_instruction"):
            found.append(_instruction(node, file, lines))
        elif node.type == "ERROR":
            raise DockerfileError(f"The instruction at line {node.start_point.row + 1} is not understood.")
    return found


def _without_comments(lines: list[str]) -> str:
    """Docker drops comments and empty lines inside a continued instruction, where the grammar trips on them."""
    kept, continued = [], False
    for line in map(str.rstrip, lines):
        if not line or line.lstrip().startswith("#"):
            line = "\\" if continued else ""
        continued = line.endswith("\\")
        kept.append(line)
    return "\n".join(kept) + "\n\n"


def _instruction(node: "Node", file: File, lines: list[str]) -> Instruction:
    blocks = [child for child in node.children if child.type == "heredoc_block"]
    head = (node.text or b"")[: blocks[0].start_byte - node.start_byte if blocks else None].decode(errors="replace")
    name, text = (*head.replace("\\\n", "").split(None, 1), "")[:2]
    flags = {}
    while flag := _FLAG.match(text):
        flags[flag[1]], text = flag[2] or "", text[flag.end() :]
    documents, first = [], node.start_point.row + head.rstrip("\n").count("\n") + 1
    for block in blocks:
        last = next((child.start_point.row for child in block.children if child.type == "heredoc_end"), first)
        documents.append(File("\n".join([*lines[first:last], ""]), file.at(first + 1), file.embedded))
        first = last + 1
    return Instruction(name.upper(), text.strip(), file.at(node.start_point.row + 1), flags, tuple(documents))


def script_of(run: Instruction) -> File:
    """What a RUN hands to the shell."""
    if run.documents and _HEREDOC.fullmatch(run.text.removeprefix("bash").removeprefix("sh").strip()):
        return run.documents[0]
    markers = (marker[2] for marker in _HEREDOC.finditer(run.text))
    bodies = (f"{document.text}{marker}\n" for document, marker in zip(run.documents, markers, strict=False))
    return File(f"{run.text}\n{''.join(bodies)}", run.where, embedded=True)
