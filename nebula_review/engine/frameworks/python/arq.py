"""Whether the jobs of an arq worker let themselves be cancelled."""

import ast
from collections.abc import Iterator

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.records import Record
from nebula_review.engine.parsers.python.calls import last_name
from nebula_review.engine.parsers.python.modules import Imported
from nebula_review.engine.parsers.python.names import Definition, Namespace

_MAX_STEPS = 1000
_BLOCKS = lazy_pattern(r"time\.sleep|requests\.(get|post|put|patch|request)|subprocess\.(run|call|check_\w+)")
_CATCH_A_CANCEL = frozenset({"BaseException", "CancelledError"})


class Cancelling(Record):
    blocks: Location | None  # a job that holds the event loop, so that the signal waits for it
    swallows: Location | None  # a handler that takes the cancellation for the job's end


def read_cancelling(settings: Namespace) -> Cancelling:
    jobs = list(dict.fromkeys(_jobs(settings)))
    return Cancelling(next(filter(None, map(_blocking, jobs)), None), next(filter(None, map(_swallowing, jobs)), None))


def _jobs(settings: Namespace) -> Iterator[Namespace]:
    pending: list[tuple[Namespace, object]] = [(settings, ast.Name(name)) for name in ("cron_jobs", "functions")]
    for _ in range(_MAX_STEPS):
        if not pending:
            return
        namespace, node = pending.pop()
        match node:
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
                pending += ((namespace, part) for part in reversed(parts))
            case ast.BinOp(left, _, right):
                pending += ((namespace, right), (namespace, left))
            case ast.Starred(inner) | ast.Call(_, [inner, *_]):  # `func(export, timeout=60)`, `cron(export)`
                pending.append((namespace, inner))
            case ast.Constant(str(name)) | Imported(name) if owner := namespace.code.owner_of(name):
                pending.append((namespace.code.top_of(owner[0]), ast.Name(owner[1])))
            case ast.Attribute(module, name) if inside := namespace.resolve(module).inside:
                pending.append((inside, ast.Name(name)))
            case ast.Name(name) if name in namespace.bindings:
                bound = namespace.bindings[name][-1]
                # A class may repeat a name of its module: `functions = functions`.
                is_repeated = isinstance(bound, ast.Name) and bound.id == name
                pending.append(((is_repeated and namespace.outer) or namespace, bound))
            case ast.Name() if namespace.outer:
                pending.append((namespace.outer, node))
            case ast.AsyncFunctionDef():
                yield namespace.inside(node)


def _blocking(job: Namespace) -> Location | None:
    calls = [node for node in _nodes(job.body) if isinstance(node, ast.Call)]
    if calls and not _awaits(job.body):
        return job.at(job.node or calls[0])
    return next((job.at(call) for call in calls if _BLOCKS.fullmatch(job.resolve(call.func).name)), None)


def _swallowing(job: Namespace) -> Location | None:
    """Only the first handler that fits gets the exception."""
    for attempt in (node for node in _nodes(job.body) if isinstance(node, ast.Try) and _awaits(node.body)):
        handler = next(filter(_catches_a_cancel, attempt.handlers), None)
        if handler and not any(isinstance(node, ast.Raise) for node in _nodes(handler.body)):
            # One that waits for a task which it has cancelled itself expects that.
            is_own = any(isinstance(node, ast.Call) and last_name(node.func) == "cancel" for node in _nodes(job.body))
            return None if is_own else job.file.at(handler.lineno)
    return None


def _catches_a_cancel(handler: ast.ExceptHandler) -> bool:
    kinds = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return any(kind is None or last_name(kind) in _CATCH_A_CANCEL for kind in kinds)


def _awaits(body: list[ast.stmt]) -> bool:
    return any(isinstance(node, ast.Await | ast.AsyncFor | ast.AsyncWith) for node in _nodes(body))


def _nodes(body: list[ast.stmt]) -> Iterator[ast.AST]:
    """Leaves out inner functions, which may be handed to a thread."""
    pending: list[ast.AST] = [*reversed(body)]
    while pending:
        if not isinstance(node := pending.pop(), Definition | ast.Lambda):
            yield node
            pending += reversed(list(ast.iter_child_nodes(node)))
