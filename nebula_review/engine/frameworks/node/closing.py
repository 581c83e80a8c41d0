"""Whether a program's signal handlers can be seen to wait for its workers. Calls are followed by name alone."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from tree_sitter import Node

from nebula_review.engine.files.filesystem import File
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.frameworks.node.handlers import EXIT_TIMER, REPORTS, Handler
from nebula_review.engine.frameworks.node.module import Use, module_of
from nebula_review.engine.parsers.javascript import arguments_of, callee_of, found_in
from nebula_review.engine.parsers.syntax_nodes import text_of

_NEST_HOOKS = ("onModuleDestroy", "beforeApplicationShutdown", "onApplicationShutdown")
_STOP = r"(?s)(?:.*\W)?(\w+)\W*\.(?:close|stop|pause)"
_DOES_NOT_WAIT = r"^true$|\bwait: *false"
_KEEP_A_PROMISE = ("await_expression", "return_statement", "variable_declarator", "arrow_function")
_ALL = "*"  # a worker that has no variable of its own may be any of them
_MAX_HANDLERS, _MAX_FUNCTIONS, _MAX_CALLS = 20, 60, 200


class Closing:
    def __init__(self, workspace: Workspace, sources: Sequence[File], workers: Sequence[Use], has_limit: bool) -> None:
        """`has_limit` is whether we know the timer that `close()` is raced against."""
        self._workspace, self._sources, self._has_limit = workspace, sources, has_limit
        self._own = [use for use in workers if not use.package.startswith("@nestjs/")]  # NestJS closes the others
        self._variables = {use.variable for use in self._own if use.package == "bullmq"} - {""}
        self._like_a_worker = "worker|consumer|processor|boss" + "|queue" * any(
            use.package == "bull" for use in workers
        )

    def is_sure(self, handlers: Sequence[Handler]) -> bool:
        """For the handlers of one signal. All of them run, so one that exits early undoes the others."""
        closed: set[str] = set()
        for handler in handlers[:_MAX_HANDLERS]:
            own, exits = self._follow(handler)
            if exits and not own:
                return False
            closed |= own
        return len(handlers) <= _MAX_HANDLERS and self._is_all(closed)

    def _is_all(self, closed: set[str]) -> bool:
        return bool(closed) and (_ALL in closed or self._variables <= closed)

    def _follow(self, handler: Handler) -> tuple[set[str], bool]:
        """The workers that it waits for, and whether it ends the process."""
        closed: set[str] = set()
        exits, followed = handler.listener is None, set[str]()
        pending = [handler.listener] if handler.listener else self._nest_hooks(closed)
        for function in islice(pending, _MAX_FUNCTIONS):
            text = text_of(function)
            exits |= bool(re.search(r"process\.(exit|kill)\b", re.sub(EXIT_TIMER, "", text)))
            calls = found_in(function)["call"][:_MAX_CALLS]
            closed.update(name for call in calls if (name := self._closed_by(call, text, exits)))
            if self._is_all(closed):
                break
            # A listener may be given by its name, as in `process.on("SIGTERM", this.stop)`.
            callees = [callee for callee in map(callee_of, calls) if not re.fullmatch(REPORTS, callee)]
            for callee in (*callees, *re.findall(r"\A[\w.]+(?=\.bind|\Z)", text)):
                if callee not in followed:
                    followed.add(callee)
                    is_nest_app = re.fullmatch(r"(?i).*(app|context)\W*\.close", callee) is not None
                    pending += self._nest_hooks(closed) if is_nest_app else self._named(callee.rpartition(".")[2])
        return closed, exits

    def _nest_hooks(self, closed: set[str]) -> list[Node]:
        closed.update([] if self._own else [_ALL])
        return [function for hook in _NEST_HOOKS if self._own for function in self._named(hook)]

    def _named(self, name: str) -> Iterator[Node]:
        declared = rf"(?:function |async |\n[ \t]*(?:\w+ )*){name} *\("
        assigned = rf"\b{name}\b[^=\n]{{0,80}}[=:] *(?:async|\(|function)"
        for file in self._sources if name.isidentifier() else ():
            if name in file.text and re.search(f"{declared}|{assigned}", file.text):
                yield from module_of(self._workspace, file).functions.get(name, ())

    def _closed_by(self, call: Node, function: str, exits: bool) -> str | None:
        stop = re.fullmatch(_STOP, callee_of(call))
        if stop is None or any(re.search(_DOES_NOT_WAIT, text_of(given)) for given in arguments_of(call)):
            return None
        if exits and not self._is_waited_for(call):
            return None
        if (name := stop[1]) in self._variables and not _is_loop_variable(name, function):
            return name
        among = "|".join((self._like_a_worker, *(rf"\b{re.escape(variable)}\b" for variable in self._variables)))
        is_worker = re.search(self._like_a_worker, callee_of(call), re.IGNORECASE) or (
            _is_loop_variable(name, function) and re.search(among, function, re.IGNORECASE)
        )
        return _ALL if is_worker else None

    def _is_waited_for(self, call: Node) -> bool:
        around = list(islice(_parents(call), _MAX_CALLS))
        callees = [callee_of(parent) for parent in around if parent.type == "call_expression"]
        if "Promise.race" in callees and not self._has_limit:
            return False
        statement = list(takewhile(lambda parent: parent.type != "expression_statement", around))
        methods = {callee_of(parent).rpartition(".")[2] for parent in statement if parent.type == "call_expression"}
        if "push" in methods:  # for a `Promise.all` further down
            return True
        is_kept = not methods.isdisjoint(("then", "finally")) or any(
            parent.type in _KEEP_A_PROMISE for parent in statement
        )
        # `forEach` drops the promises of its callback. One that installs the handler is of no concern.
        inside = takewhile(lambda callee: not callee.startswith("process."), callees)
        return is_kept and not any(callee.endswith(".forEach") for callee in inside)


def _parents(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def _is_loop_variable(name: str, function: str) -> bool:
    return bool(re.search(rf"\b{name}\b[\]}} ]* of |\.(?:map|forEach)\([^>]{{0,80}}\b{name}\b[^>]{{0,80}}=>", function))
