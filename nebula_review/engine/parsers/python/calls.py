"""The calls and decorators in a Python module."""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.options import Option
from nebula_review.engine.parsers.python.modules import Imported
from nebula_review.engine.parsers.python.names import Definition, Function, Namespace, Target

_SETTINGS = frozenset({"settings", "config", "environ", "getenv"})


class Call(Record):
    namespace: Namespace
    node: ast.Call
    certain: bool = True  # False under a setting that we cannot work out

    @property
    def name(self) -> str:
        """`delay`, of `export.delay()`."""
        return last_name(self.node.func)

    @property
    def imported_name(self) -> str:
        """`job`, of `rq_job()` after `from rq.decorators import job as rq_job`."""
        names = self.namespace.code.top_of(self.namespace.module).bindings
        origin = names.get(self.name, [None])[-1] if self.receiver is None else None
        return origin.name.rpartition(".")[2] if isinstance(origin, Imported) else self.name

    @property
    def spreads(self) -> list[ast.expr]:
        """What it passes with `**`."""
        return [given.value for given in self.node.keywords if given.arg is None]

    @property
    def where(self) -> Location:
        return self.namespace.at(self.node)

    @property
    def receiver(self) -> ast.expr | None:
        return self.node.func.value if isinstance(self.node.func, ast.Attribute) else None

    @property
    def target(self) -> Target:
        return self.namespace.resolve(self.node.func)

    def hands_on(self, spread: ast.expr) -> bool:
        """Whether that is the `**kwargs` of the function that makes the call."""
        function = self.namespace.node
        rest = function.args.kwarg if isinstance(function, Function) else None
        return isinstance(spread, ast.Name) and rest is not None and spread.id == rest.arg

    def written(self, keyword: str, position: int | None = None) -> ast.expr | None:
        by_position = self.node.args[position : position + 1] if position is not None else []
        return next(
            (given.value for given in self.node.keywords if given.arg == keyword), next(iter(by_position), None)
        )

    def argument(self, keyword: str, position: int | None = None) -> Option | None:
        """Also one that is given with `**`, where that dictionary can be worked out."""
        if node := self.written(keyword, position):
            return self.namespace.evaluate(node).assigned(keyword, self.namespace.file, node.lineno)
        spread = map(self.namespace.evaluate, self.spreads)
        return next(filter(None, (options.entries.get(keyword) for options in spread)), None)

    def options(self, *keywords: str) -> dict[str, Option]:
        return {keyword: option for keyword in keywords if (option := self.argument(keyword))}


def last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def maker_of(target: Target) -> Call | None:
    return Call(*target.made_by) if target.made_by else None


def decorators_of(definition: Namespace) -> Iterator[Call]:
    """One that is written without brackets is a call with no arguments."""
    if definition.node and definition.outer:
        for node in definition.node.decorator_list:
            call = node if isinstance(node, ast.Call) else ast.copy_location(ast.Call(node, [], []), node)
            yield Call(definition.outer, call)


def decorated_in(top: Namespace, names: Iterable[str]) -> Iterator[Namespace]:
    """A module's own definitions, and those inside them that may have one of these decorators."""
    lines = _lines_with(top, rf"[ \t]@(?:\w++\.)*+(?:{'|'.join(names)})\b")
    pending = list(top.definitions())[::-1]
    while pending:
        yield (definition := pending.pop())
        if definition.node and _spans_any(definition.node, lines):
            pending += list(definition.definitions())[::-1]


def calls_around(top: Namespace, words: Iterable[str]) -> Iterator[Call]:
    """The calls whose lines hold one of these words, but for decorators and what a setting switches off."""
    found = nodes_around(top, words)
    for namespace, node, certain in found:
        if isinstance(node, ast.Call):
            yield Call(namespace, _without_partial(node), certain)


def _without_partial(call: ast.Call) -> ast.Call:
    """The call that `partial(f, ...)` makes later, as when a transaction commits."""
    if last_name(call.func) != "partial" or not call.args:
        return call
    return ast.copy_location(ast.Call(call.args[0], call.args[1:], call.keywords), call)


def nodes_around(top: Namespace, words: Iterable[str]) -> Iterator[tuple[Namespace, ast.AST, bool]]:
    """The nodes on lines with these words, parents first, each with whether no setting can switch it off."""
    lines = _lines_with(top, "|".join(map(re.escape, words)))
    pending: list[tuple[Namespace, ast.AST, bool]] = [(top, node, True) for node in reversed(top.body)]
    while pending:
        namespace, node, certain = pending.pop()
        if isinstance(node, ast.stmt | ast.expr) and not _spans_any(node, lines):
            continue
        yield namespace, node, certain
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, Definition):
            namespace, children = namespace.inside(node), [*node.body]
        elif isinstance(node, ast.If) and _tests_a_setting(node.test):
            condition = namespace.evaluate(node.test)
            if condition.fact.certain:
                children = [*(node.body if condition.value else node.orelse)]
            certain &= condition.fact.certain
        pending += reversed(list(_past_early_returns(namespace, children, certain)))


def _past_early_returns(
    namespace: Namespace, nodes: Iterable[ast.AST], certain: bool
) -> Iterator[tuple[Namespace, ast.AST, bool]]:
    """What follows `if not settings.SENDS_MAIL: return` is under that setting too."""
    for node in nodes:
        yield namespace, node, certain
        match node:
            case ast.If(test, [*_, ast.Return() | ast.Raise()], []) if certain and _reads_settings(test):
                condition = namespace.evaluate(test)
                certain = condition.fact.certain and not condition.value


def _reads_settings(test: ast.expr) -> bool:
    """Stricter than `_tests_a_setting`, since most early returns compare data with a constant."""
    parts = (node for node in ast.walk(test) if isinstance(node, ast.expr))
    return not _SETTINGS.isdisjoint(map(last_name, parts)) and _tests_a_setting(test)


def _lines_with(top: Namespace, pattern: str) -> list[int]:
    return list(accumulate(piece.count("\n") for piece in re.split(pattern, f"\n{top.file.text}")[:-1]))


def _spans_any(node: ast.stmt | ast.expr, lines: list[int]) -> bool:
    first = bisect_left(lines, node.lineno)
    return first < len(lines) and lines[first] <= (node.end_lineno or node.lineno)


def _tests_a_setting(test: ast.expr) -> bool:
    """Any other condition, as on a request's data, is taken to hold at some time."""
    compared = {id(part) for node in ast.walk(test) if isinstance(node, ast.Compare) for part in _literals_of(node)}
    parts = (node for node in ast.walk(test) if isinstance(node, ast.expr) and id(node) not in compared)
    return any((str(part.value) if isinstance(part, ast.Constant) else last_name(part)).isupper() for part in parts)


def _literals_of(comparison: ast.Compare) -> Iterator[ast.expr]:
    """`"POST"`, of `request.method == "POST"`. It is a value, where `os.environ["MAIL"]` has a name."""
    for side in comparison.comparators:
        items = side.elts if isinstance(side, ast.Tuple | ast.List | ast.Set) else [side]
        yield from (item for item in items if isinstance(item, ast.Constant))
