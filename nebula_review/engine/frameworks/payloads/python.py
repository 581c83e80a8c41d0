"""The lines that enqueue a Celery task or an RQ job, and the arguments that each gives it."""

import ast
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

from nebula_review.engine.frameworks.payloads.reader import JobReader, Payload, Send
from nebula_review.engine.frameworks.python import CELERY, RQ
from nebula_review.engine.frameworks.python.celery import decorated_as_tasks
from nebula_review.engine.frameworks.python.jobs import job_of
from nebula_review.engine.frameworks.python.sources import Sources
from nebula_review.engine.frameworks.schema.snapshot import CannotTellError, whole_word
from nebula_review.engine.model.jobs import Job, Retries
from nebula_review.engine.model.release import Fate, Misfit
from nebula_review.engine.parsers.python.calls import Call, last_name, nodes_around
from nebula_review.engine.parsers.python.names import Namespace

# These take the job's arguments as their own.
_DIRECT = ("delay", "delay_on_commit", "si", "enqueue")
# These take `args` and `kwargs`.
_PACKED = ("apply_async", "apply_async_on_commit")
# A chain or a later call may add arguments to these.
_PARTIAL = ("s", "signature", "subtask", "map", "starmap", "chunks")
_RQ_OPTIONS = frozenset(
    [
        "at_front",
        "depends_on",
        "description",
        "failure_ttl",
        "job_id",
        "job_timeout",
        "meta",
        "on_failure",
        "on_stopped",
        "on_success",
        "pipeline",
        "repeat",
        "result_ttl",
        "retry",
        "ttl",
        "unique",
    ]
)
# Where each takes the function, by position.
_RQ_ENQUEUERS = {"enqueue": 0, "enqueue_at": 1, "enqueue_in": 1}

_Parents = dict[ast.AST, ast.AST]


class _PythonJobs(JobReader):
    @cached_property
    def _code(self) -> Sources:
        return Sources(self.context)

    def sends(self, job: Job) -> Iterator[Send]:
        own = job.name.rpartition(".")[2]  # a method's label is its class
        for top in self._code.holding(job.label, job.name):
            words = {job.label, job.name, own, *re.findall(rf"{whole_word(job.label)} as (\w+)", top.file.text)}
            parents: _Parents = {}
            for namespace, node, _ in nodes_around(top, words):
                parents |= dict.fromkeys(ast.iter_child_nodes(node), node)
                if isinstance(node, ast.expr) and _names(job, namespace, node, words):
                    yield from self._sends_at(namespace, node, parents)

    def _sends_at(self, namespace: Namespace, node: ast.expr, parents: _Parents) -> Iterator[Send]:
        where, parent = namespace.at(node), parents.get(node)
        match parent:
            case ast.Attribute(_, method) if method in (*_DIRECT, *_PACKED, *_PARTIAL):
                call = parents.get(parent)
                if method in _PARTIAL or not isinstance(call, ast.Call):
                    yield Send(where, _of_signature(call, parents) if method == "s" else None)
                elif call.func is parent:
                    yield Send(where, self._direct(call) if method in _DIRECT else _packed(Call(namespace, call), 0))
                else:  # `partial(export.delay, 7)`
                    is_partial = last_name(call.func) == "partial" and method in _DIRECT
                    yield Send(where, self._direct(call, skipped=1) if is_partial else None)
            case ast.Attribute() | ast.Compare():
                return
            case ast.Call(function) if function is node:
                return  # it runs here and now
            case ast.Call() if send := self._given_to(Call(namespace, parent), node):
                yield send
            case ast.Dict(keys, values) if node in values and _text(keys[values.index(node)]) == "task":
                entry = dict(zip(map(_text, keys), values, strict=True))
                yield Send(where, _payload(entry.get("args"), entry.get("kwargs")))
            case ast.Dict(keys) if node in keys:
                return  # a route or an annotation
            case ast.keyword("name"):
                return
            case _:
                yield Send(where, certain=False)

    def _direct(self, call: ast.Call, skipped: int = 0) -> Payload | None:
        return _written(call.args[skipped:], [keyword.arg for keyword in call.keywords])

    @abstractmethod
    def _given_to(self, call: Call, job: ast.expr) -> Send | None:
        """Where the job or its name is an argument of one of the library's own functions."""


class CeleryJobs(_PythonJobs):
    def unnamed(self) -> dict[str, Job]:
        tasks = decorated_as_tasks(self._code)
        hidden = (function for function, call in tasks if (name := call.argument("name")) and not name.text)
        return {function.name: job_of(CELERY, function.name, function, ()) for function in hidden}

    def handler(self, name: str) -> Job | None:
        if name in self.jobs:
            return self.jobs[name]
        quoted = rf"""\bname\s*=\s*["']{re.escape(name)}["']"""
        if top := next(self._code.holding(name, matching=quoted), None):
            raise CannotTellError(f"`{top.file.where.file}` may register that name in a way that we do not follow.")
        target = self._code.resolve(name)
        is_known = any(target.inside and job.where.file == target.inside.file.where.file for job in self._named(name))
        if target.name == name and target.function and target.function.decorator_list and not is_known:
            raise CannotTellError("Its function has a decorator that may make it a task.")
        return None

    def sends(self, job: Job) -> Iterator[Send]:
        yield from super().sends(job)
        # Before Celery 5 a task could schedule itself.
        periodic = (function for function, _ in self._code.decorated("periodic_task"))
        yield from (Send(job.where, Payload()) for function in periodic if function.name == job.name)

    def _named(self, name: str) -> Iterator[Job]:
        return (job for job in self.jobs.values() if job.label == name.rpartition(".")[2])

    def fate(self, job: Job, misfit: Misfit, worker: Retries) -> Fate:
        if misfit is Misfit.NO_JOB:
            return Fate("Celery logs `Received unregistered task` and throws the job away.", ("celery.unknown_task",))
        return Fate("The task fails with a `TypeError`, and is not tried again.", ("celery.unknown_task",))

    def _given_to(self, call: Call, job: ast.expr) -> Send | None:
        if call.name == "send_task":
            return Send(call.where, _packed(call, 1))
        return Send(call.where) if call.name in ("signature", "add_periodic_task") else None


class RqJobs(_PythonJobs):
    def handler(self, name: str) -> Job | None:
        """RQ imports a job by its name, so any function will do."""
        target = self._code.resolve(name)
        if target.inside and target.function:
            return job_of(RQ, name, target.inside, ())
        return None

    def sends(self, job: Job) -> Iterator[Send]:
        """A package's function is there whatever the app's files say."""
        return super().sends(job) if self.handler(job.name) else iter(())

    def fate(self, job: Job, misfit: Misfit, worker: Retries) -> Fate:
        return Fate("RQ moves the job to its failed jobs, unless it was enqueued with `retry=`.", ("rq.imports_job",))

    def _direct(self, call: ast.Call, skipped: int = 0) -> Payload | None:
        given = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg not in _RQ_OPTIONS}
        if given.keys() & {"args", "kwargs"}:
            return _payload(given.get("args"), given.get("kwargs"))
        return _written(call.args[skipped:], list(given))

    def _given_to(self, call: Call, job: ast.expr) -> Send | None:
        if call.name in _RQ_ENQUEUERS:
            return Send(call.where, self._direct(call.node, _RQ_ENQUEUERS[call.name] + 1))
        return Send(call.where, _packed(call, 1)) if call.name == "enqueue_call" else None


def _names(job: Job, namespace: Namespace, node: ast.expr, words: set[str]) -> bool:
    if isinstance(node, ast.Constant):
        return node.value in (job.name, *job.aliases)
    if last_name(node) not in words or not isinstance(getattr(node, "ctx", None), ast.Load):
        return False
    inside = namespace.resolve(node).inside
    if not (inside and inside.node and inside.file.where.file == job.where.file):
        return False
    return inside.node.name == job.label or inside.at(inside.node) == job.where


def _of_signature(call: ast.AST | None, parents: _Parents) -> Payload | None:
    """`export.s(7).delay()` shows all of its arguments."""
    method = parents.get(call) if call else None
    match call, parents.get(method) if method else None:
        case ast.Call(_, given, keywords), ast.Call(ast.Attribute(_, "delay" | "apply_async"), []):
            return _written(given, [keyword.arg for keyword in keywords])
    return None


def _packed(call: Call, position: int) -> Payload | None:
    if any(keyword.arg is None for keyword in call.node.keywords):
        return None
    return _payload(call.written("args", position), call.written("kwargs", position + 1))


def _payload(args: ast.expr | None, kwargs: ast.expr | None) -> Payload | None:
    if not isinstance(args, ast.List | ast.Tuple | None) or not isinstance(kwargs, ast.Dict | None):
        return None
    return _written(args.elts if args else (), [_text(key) for key in kwargs.keys] if kwargs else ())


def _written(positional: Sequence[ast.expr], keywords: Sequence[str | None]) -> Payload | None:
    if None in keywords or any(isinstance(value, ast.Starred) for value in positional):
        return None
    return Payload(len(positional), frozenset(filter(None, keywords)))


def _text(node: ast.expr | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
