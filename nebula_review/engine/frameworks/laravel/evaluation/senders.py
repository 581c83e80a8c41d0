"""Finds the methods that send jobs, by their text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.frameworks.laravel.evaluation.excerpts import SETS_A_PROPERTY, Excerpts
from nebula_review.engine.parsers.php import nodes as php
from nebula_review.engine.parsers.php.codebase import Codebase, words_in

_MARKS = ("nQueue(", "nConnection(", "pushOn(", "laterOn(", "->job(", "::job(")
_USES_THE_FACADE = lazy_pattern(rb"Queue::(?:route|forward|push|later|bulk|connection)\(")
_STARTS = re.compile(rb"::(?:dispatch|withChain)")
_MAKES = re.compile(rb"new\s++\\?(?:\w++\\)*+(\w+)")
_LONGEST_NAME = 200


class Sender:
    """A method, a function, or what a file has outside those."""

    def __init__(self, file: php.File, within: php.Class | None, part: php.Part, excerpts: Excerpts) -> None:
        self.file = file
        self.within = within
        self._part = part
        self._excerpts = excerpts

    @cached_property
    def excerpt(self) -> php.Part:
        return self._excerpts.of(self.file, self._part)

    def may_start(self, job: str) -> bool:
        return php.short_name(job).encode() in self._started

    @cached_property
    def _started(self) -> set[bytes]:
        return set(_classes_started_in(self._part.source))


class Senders:
    """The same for every service of an app."""

    def __init__(self, code: Codebase, jobs: Sequence[php.Class]) -> None:
        self._code = code
        self._excerpts = Excerpts(code, jobs)
        self._by_jobs: dict[frozenset[str], list[Sender]] = {}

    @cached_property
    def that_route(self) -> list[Sender]:
        """Those that may choose a queue, a connection or a timeout."""
        files = (
            *self._code.containing(*_MARKS),
            *self._code.matching(_USES_THE_FACADE, "Queue::"),
            *self._code.matching(SETS_A_PROPERTY, "->queue", "->connection", "->timeout"),
        )
        by_path = {file.path: file for file in files}
        return list(self._in((by_path[path] for path in sorted(by_path)), _routes))

    def that_only_send(self, jobs: frozenset[str]) -> list[Sender]:
        """The others that may send one of these jobs."""
        names = {php.short_name(job).encode() for job in jobs}

        def sends(source: bytes) -> bool:
            return not names.isdisjoint(_classes_started_in(source))

        if jobs and jobs not in self._by_jobs:
            files = self._code.where(sends)
            self._by_jobs[jobs] = list(self._in(files, lambda source: sends(source) and not _routes(source)))
        return self._by_jobs.get(jobs, [])

    def _in(self, files: Iterable[php.File], matters: Callable[[bytes], bool]) -> Iterator[Sender]:
        for file in files:
            parts: list[tuple[php.Class | None, php.Part]] = [
                (None, part) for part in (file.code, *file.functions.values())
            ]
            parts += (
                (php_class, method)
                for php_class in file.classes
                for name, method in php_class.methods.items()
                if name != "configurejob"
            )
            for within, part in parts:
                if matters(part.source):
                    yield Sender(file, within, part, self._excerpts)


def _routes(source: bytes) -> bool:
    if any(mark.encode() in source for mark in _MARKS):
        return True
    return bool(_USES_THE_FACADE.search(source) or SETS_A_PROPERTY.search(source))


def _classes_started_in(source: bytes) -> Iterator[bytes]:
    """The short name in each `new Job`, `Job::dispatch` and `Job::withChain`."""
    yield from _MAKES.findall(source)
    for found in _STARTS.finditer(source):
        yield from words_in(source[max(found.start() - _LONGEST_NAME, 0) : found.start()])[-1:]
