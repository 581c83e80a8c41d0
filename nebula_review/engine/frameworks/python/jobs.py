"""What Python's job libraries share: a function as a job, and a queue as its destination."""

import ast
from collections.abc import Iterable, Iterator

from nebula_review.engine.base.facts import Claim, Fact, Location, Origin
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.options import UNKNOWN, Option, joined, literal
from nebula_review.engine.frameworks.python.sources import Sources
from nebula_review.engine.model.jobs import Destination, Job, JobLibrary, Parameter, QueueAddress
from nebula_review.engine.model.programs import LOCKED, Backend, Schedule, Task
from nebula_review.engine.parsers.python.names import Function, Namespace


class Jobs(Record):
    """What an app does with one library."""

    jobs: tuple[Job, ...] = ()
    other_destinations: tuple[Destination, ...] = ()
    schedules: tuple[Schedule, ...] = ()
    backends: tuple[Backend, ...] = ()


class QueueLimit(Record):
    """A time limit that applies on one queue."""

    queue: str | None  # None where we cannot tell which
    limit: Option


def job_of(
    library: JobLibrary, name: str, definition: Namespace, destinations: Iterable[Destination], skipped: int = 0
) -> Job:
    """`skipped` is how many of its first parameters the library fills in, as `self`."""
    node, outer = definition.node, definition.outer
    assert node is not None
    return Job(
        name,
        outer.node.name if outer and isinstance(outer.node, ast.ClassDef) else node.name,
        definition.at(node),
        library,
        tuple(dict.fromkeys(destinations)),
        tuple(_parameters(node.args))[skipped:] if isinstance(node, Function) else None,
    )


def _parameters(given: ast.arguments) -> Iterator[Parameter]:
    positional = (*given.posonlyargs, *given.args)
    required = len(positional) - len(given.defaults)
    yield from (Parameter(parameter.arg, index < required) for index, parameter in enumerate(positional))
    if given.vararg:
        yield Parameter(given.vararg.arg, required=False, variadic=True)
    for parameter, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        yield Parameter(parameter.arg, required=default is None, positional=False)
    if given.kwarg:
        yield Parameter(given.kwarg.arg, required=False, positional=False, variadic=True)


def destination(code: Sources, library: JobLibrary, queue: Option, where: Location, certain: bool) -> Destination:
    """`where` is for a queue that no line chooses."""
    address = QueueAddress(library, code.name_in(queue))
    return Destination(address, queue.fact.where or where, certain and queue.fact.certain)


def with_aliases(code: Sources, jobs: Iterable[Job]) -> tuple[Job, ...]:
    """For a library that finds a job by importing its name: any module that imports the function will do."""
    by_name = {job.name: job for job in jobs}
    labels = sorted({job.label for job in by_name.values() if job.label.isidentifier()})
    imports_one = rf"import (?:\([^)]{{0,2000}}|[^\n]{{0,200}})\b(?:{'|'.join(labels)})\b"
    for top in code.holding("import ", matching=imports_one) if labels else ():
        for statement in top.body:
            for alias in statement.names if isinstance(statement, ast.ImportFrom) else ():
                bound = alias.asname or alias.name
                if alias.name in labels and (job := by_name.get(top.member(bound).name)):
                    by_name[job.name] = job.replace(aliases=(*job.aliases, f"{top.name}.{bound}"))
    return tuple(by_name.values())


def periodic(name: str, where: Location, certain: bool = True) -> Task:
    return Task(name, where, "periodic", one_server=None, certain=certain)


def schedules(name: str, tasks: Iterable[Task], how_to_run: Claim) -> tuple[Schedule, ...]:
    """The schedule of these tasks, if there are any. Only its scheduler knows whether it is locked."""
    locked: Fact[bool | None] = Fact(None, Origin.UNKNOWN, LOCKED)
    found = tuple(tasks)
    return (Schedule(name, locked, how_to_run.citations, found, start_advice=how_to_run),) if found else ()


def redis_url(options: dict[str, Option]) -> Option | None:
    """From `url`, or from `host`, `port` and `db`, in either case."""
    named = {name.lower(): option for name, option in options.items()}
    if "url" in named or "host" not in named:
        return named.get("url")
    port, database = named.get("port", literal(6379)), named.get("db", literal(0))
    url = joined((literal("redis://"), named["host"], literal(":"), port, literal("/"), database))
    where = named["host"].fact
    return Option(url.fact.replace(label=where.label, where=where.where)) if url.known else UNKNOWN
