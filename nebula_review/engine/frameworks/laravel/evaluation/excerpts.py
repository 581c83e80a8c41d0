"""Of a method that sends jobs, the statements that can decide whether it sends them, and where.

Most of a controller handles a request, and nothing that follows from a request can be known.
"""

from collections.abc import Iterable, Set
from functools import cached_property

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.parsers.php import nodes as php
from nebula_review.engine.parsers.php.codebase import Codebase, words_in

# Then any statement may work out the route, or make it doubtful.
_ROUTES_BY_VARIABLE = lazy_pattern(rb"n(?:Queue|Connection)\([^;]{0,200}\$")
SETS_A_PROPERTY = lazy_pattern(rb"->(?<!\$this->)(?:queue|connection|timeout) *=(?![=>])")
_ROUTES_OTHERWISE = (b"pushOn(", b"laterOn(", b"job(", b"Queue::")
_WORDS = b"""
    dispatch dispatchif dispatchunless dispatchsync dispatch_sync dispatchnow dispatch_now dispatchafterresponse
    afterresponse batch chain withchain onqueue onconnection allonqueue allonconnection config env getenv
"""
# What else we may know: a constant, a property, the environment, the job itself, or an assigned or tested literal.
_KNOWN = lazy_pattern(
    rb"::[A-Z$]|\$this->\w++(?![(-])|app\(|app->|App::|new s(?:elf|tatic)"
    rb"""|\$\w++ *= *(?:true|false|null|['"\d[])|\((?:true|false)\)"""
)
_LONG = 5000  # bytes; such a statement is kept unread, or its text would be searched again for each block inside it
_VARIABLE = lazy_pattern(rb"\$\w+")
_ASSIGNED = lazy_pattern(rb"(\$\w++)(?:\[.{0,200}?\])? *(?:\?\?|[-+*/.|&])?=(?![=>])")
# No method of the app is followed, so such a statement gives nothing that is known, whatever it uses.
_CALLS_METHOD = lazy_pattern(rb"(?:return |\$\w++ = )?\$?\w++(?:->|::)\w++\(")
_ROUTED_LATER = lazy_pattern(rb"\$\w++\s*\??->(?:allO|o)n(?:Queue|Connection)")


class Excerpts:
    def __init__(self, code: Codebase, jobs: Iterable[php.Class]) -> None:
        self._code = code
        self._jobs = [php.short_name(job.name).lower() for job in jobs]

    def of(self, file: php.File, part: php.Part) -> php.Part:
        if not _names_its_routes(part.source):
            return part
        own = {name.lower().encode() for name in (*file.functions, *file.aliases)}
        return php.settled(part, _Filter(self._words | own if own else self._words))

    @cached_property
    def _words(self) -> set[bytes]:
        return {*_WORDS.split(), *map(str.encode, (*self._jobs, *self._code.helpers))}


def _names_its_routes(source: bytes) -> bool:
    is_indirect = _ROUTES_BY_VARIABLE.search(source) or _ROUTED_LATER.search(source) or SETS_A_PROPERTY.search(source)
    return not (is_indirect or any(map(source.__contains__, _ROUTES_OTHERWISE)))


class _Filter:
    """It is asked in the order of the code, since what a kept statement assigns matters from then on."""

    def __init__(self, words: Set[bytes]) -> None:
        self._words = words
        self._variables: set[bytes] = set()

    def __call__(self, statement: bytes) -> bool:
        assigned = _ASSIGNED.findall(statement[:_LONG].partition(b"\n")[0])
        is_short = len(statement) < _LONG
        if is_short and self._words.isdisjoint(words_in(statement.lower())) and not _KNOWN.search(statement):
            used = assigned if _CALLS_METHOD.match(statement) else _VARIABLE.findall(statement)
            if self._variables.isdisjoint(used):
                return False
        self._variables.update(assigned)
        return True
