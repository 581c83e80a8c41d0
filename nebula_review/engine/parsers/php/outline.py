"""The parts of a PHP file that hold its declarations. The rest takes long to parse, and is seldom needed."""

import re
from collections.abc import Iterator

from tree_sitter import Range

NAMED_FUNCTION = re.compile(rb"function\s+&?\w")
# What a function's braces or an attribute's brackets hold, where its lines are indented further than they are.
_INDENTED = re.compile(
    rb"""
    \n (?P<indent>[ \t]*+)
    (?: (?:\w+[ ]){0,4} function[ ]&?\w+\( [^;{]{0,5000}+ \{ | \#\[[\w\\]+\( )
    (?P<inside> \r? (?: \n (?: (?P=indent)[ \t].* | [ \t\r]*+(?=\n) ) )*+ )
    (?P<closer> \n (?P=indent) (?: \} | \)\] (?=\s+(?:\w+[ ]){0,4}function[ ]) ) )?
    """,
    re.VERBOSE,
)


def outline_of(source: bytes) -> list[Range]:
    """It goes by indentation alone, so a file whose outline does not parse has to be parsed whole."""
    ranges, start, row = [], 0, 0
    for end, resume in (*_insides(source), (len(source), len(source))):
        last_row = row + source.count(b"\n", start, end)
        ranges.append(Range((row, 0), (last_row, 0), start, end))
        start, row = resume, last_row + source.count(b"\n", end, resume)
    return ranges


def _insides(source: bytes) -> Iterator[tuple[int, int]]:
    for found in _INDENTED.finditer(source):
        # After a brace that is out of line, what looks like one body may hold the next function too.
        if found["closer"] and found["inside"] and not NAMED_FUNCTION.search(found["inside"]):
            yield found.span("inside")
