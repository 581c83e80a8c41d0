"""What the reader of each job library answers, and how a payload meets a job's parameters."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.records import Record
from nebula_review.engine.base.wording import counted, named
from nebula_review.engine.files.context import ServiceContext
from nebula_review.engine.frameworks.schema.snapshot import Snapshot
from nebula_review.engine.model.jobs import Job, Parameter, Retries
from nebula_review.engine.model.release import Fate, Misfit

_BY_HAND = re.compile(r"\.rake$|(^|/)(management/commands|scripts?|bin)/")


class Payload(Record):
    positional: int = 0
    keywords: frozenset[str] = frozenset()


class Send(Record):
    """A line that enqueues a job."""

    where: Location
    payload: Payload | None = None  # None where the line does not show it
    certain: bool = True  # False where the line only hands the job or its name to other code

    @property
    def doubt(self) -> str:
        place = f"`{self.where}`"
        if not self.certain:
            return f"The code at {place} enqueues the job."
        return f"The command at {place} runs around the time of the deploy." * bool(_BY_HAND.search(self.where.file))


class Fault(Record):
    reason: str  # a clause about the receiving job: "needs `rate`, which that payload lacks"
    names: tuple[str, ...] = ()
    raises: bool = True  # False where the job runs, on the wrong values


class JobReader(ABC):
    """One library's jobs in one release."""

    takes_positional_by_name = True

    def __init__(self, context: ServiceContext, files: Snapshot, jobs: Iterable[Job]) -> None:
        self.context, self.files = context, files
        self.jobs = {job.name: job for job in jobs}

    def unnamed(self) -> dict[str, Job]:
        """The jobs whose name in the queue is only known at run time, by the name of their code."""
        return {}

    @abstractmethod
    def handler(self, name: str) -> Job | None:
        """What a worker runs for this name, with its parameters. It may be code that nothing enqueues."""

    @abstractmethod
    def sends(self, job: Job) -> Iterator[Send]: ...

    @abstractmethod
    def fate(self, job: Job, misfit: Misfit, worker: Retries) -> Fate:
        """What becomes of a job of this release when a worker of the other release cannot run it."""

    def fault(self, payload: Payload, sent: Sequence[Parameter], taken: Sequence[Parameter]) -> Fault | None:
        """What goes wrong when a payload that was made for the parameters `sent` meets `taken`."""
        places = _places(taken)
        by_name = {
            parameter.name
            for parameter in taken
            if not parameter.variadic and (self.takes_positional_by_name or not parameter.positional)
        }
        rest = {parameter.positional for parameter in taken if parameter.variadic}
        filled = places[: payload.positional]
        if payload.positional > len(places) and True not in rest:
            extra = tuple(_places(sent)[len(places) : payload.positional])
            return Fault(f"takes {counted(len(places), 'argument')}, and that payload has {payload.positional}", extra)
        if False not in rest and (unknown := tuple(sorted(payload.keywords - by_name))):
            return Fault(f"does not take {named(unknown)}, which that payload has", unknown)
        given = {*filled, *(payload.keywords & by_name)}
        if missing := tuple(needed.name for needed in taken if needed.required and needed.name not in given):
            return Fault(f"needs {named(missing)}, which that payload lacks", missing)
        if twice := tuple(name for name in filled if name in payload.keywords & by_name):
            return Fault(f"gets {named(twice)} twice from that payload, by position and by name", twice)
        for meant, gets in zip(_places(sent), filled, strict=False):
            if meant != gets and (meant in places or gets in _places(sent)):
                return Fault(f"takes that payload's `{meant}` for `{gets}`", (gets,), raises=False)
        return None


def possible_payloads(parameters: Sequence[Parameter]) -> tuple[Payload, Payload]:
    """The least and the most that a line can send, where it does not show its arguments."""

    def payload(given: list[Parameter]) -> Payload:
        return Payload(len(_places(given)), frozenset(value.name for value in given if not value.positional))

    plain = [parameter for parameter in parameters if not parameter.variadic]
    return payload([parameter for parameter in plain if parameter.required]), payload(plain)


def _places(parameters: Sequence[Parameter]) -> list[str]:
    return [parameter.name for parameter in parameters if parameter.positional and not parameter.variadic]
