"""The lines of a Procfile."""

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.text import line_starts
from nebula_review.engine.files.filesystem import File
from nebula_review.engine.parsers.lines import assign, new_mapping, new_scalar
from nebula_review.engine.parsers.tree import Document, pairs_of, text_of

MAX_PROCESSES = 100

_LINE = lazy_pattern(r"([A-Za-z0-9_-]++):[ \t]*+(\S[^\r\n]*+)")


def parse(file: str, text: str) -> Document:
    """A line of any other form than `name: command` is a comment, to us as to the programs that read it."""
    document = Document(file, text)
    starts = line_starts(document.text)
    root = new_mapping(document, starts[0], starts[0])
    for line in filter(None, (_LINE.match(document.text, start) for start in starts)):
        command, at = line[2].rstrip(), line.start(2)
        assign(root, line[1], line.start(), new_scalar(document, at, at + len(command), command))
    document.roots.append(root)
    return document


def commands_in(file: File) -> dict[str, File]:
    """By process name."""
    lines = pairs_of(parse("", file.text).root).items()
    return {name: File(text_of(line.value) or "", file.at(line.key.where.line), embedded=True) for name, line in lines}
