"""The parts of a PHP file that hold its declarations. The rest takes long to parse, and is seldom needed."""

import re
from collections.abc import Iterator

from tree_sitter import Range

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.records import Record

NAMED_FUNCTION = lazy_pattern(rb"function[ \t]+&?\w+\s*\(")
# Most of what is left are these lines, right after the namespace.
_PLAIN_IMPORTS = lazy_pattern(rb"<\?php\s++(?:declare\(.*+\s++)?namespace [\w\\]++;((?:\s++use [\w\\]++;)*+)")
# What a function's braces or an attribute's brackets hold, where its lines are indented further than they are.
_INDENTED = lazy_pattern(
    rb"""
    \n (?P<indent>[ \t]*+)
    (?: (?:\w+[ ]){0,4} function[ ]&?\w+\( [^;{]{0,5000}+ \{ | \#\[[\w\\]+\( )
    (?P<inside> \r? (?: \n (?: (?P=indent)[ \t].* | [ \t\r]*+(?=\n) ) )*+ )
    (?P<closer> \n (?P=indent) (?: \} | \)\] (?=\s+(?:\w+[ ]){0,4}function[ ]) ) )?
    """,
    re.VERBOSE,
)


class Outline(Record):
    ranges: list[Range]
    imports: list[str]  # of the first namespace, which the ranges leave out


def outline_of(source: bytes) -> Outline:
    """It goes by indentation alone, so a file whose outline does not parse has to be parsed whole."""
    top = _PLAIN_IMPORTS.match(source)
    imports = [top.span(1)] if top else []
    ranges, start, row = [], 0, 0
    for end, resume in (*imports, *_insides(source), (len(source), len(source))):
        last_row = row + source.count(b"\n", start, end)
        ranges.append(Range((row, 0), (last_row, 0), start, end))
        start, row = resume, last_row + source.count(b"\n", end, resume)
    return Outline(ranges, [name.strip("\\;") for name in top[1].decode().split()[1::2]] if top else [])


def _insides(source: bytes) -> Iterator[tuple[int, int]]:
    for found in _INDENTED.finditer(source):
        # After a brace that is out of line, what looks like one body may hold the next function too.
        if found["closer"] and found["inside"] and not NAMED_FUNCTION.search(found["inside"]):
            yield found.span("inside")
