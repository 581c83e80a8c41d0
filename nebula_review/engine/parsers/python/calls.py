"""The calls and decorators in a Python module."""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.options import Option
from nebula_review.engine.parsers.python.names import Definition, Namespace, Target


class Call(Record):
    namespace: Namespace
    node: ast.Call
    certain: bool = True  # False under a setting that we cannot work out

    @property
    def name(self) -> str:
        """`delay`, of `export.delay()`."""
        return last_name(self.node.func)

    @property
    def where(self) -> Location:
        return self.namespace.at(self.node)

    @property
    def receiver(self) -> ast.expr | None:
        return self.node.func.value if isinstance(self.node.func, ast.Attribute) else None

    @property
    def target(self) -> Target:
        return self.namespace.resolve(self.node.func)

    def written(self, keyword: str, position: int | None = None) -> ast.expr | None:
        by_position = self.node.args[position : position + 1] if position is not None else []
        return next(
            (given.value for given in self.node.keywords if given.arg == keyword), next(iter(by_position), None)
        )

    def argument(self, keyword: str, position: int | None = None) -> Option | None:
        """Also one that is given with `**`, where that dictionary can be worked out."""
        if node := self.written(keyword, position):
            return self.namespace.evaluate(node).assigned(keyword, self.namespace.file, node.lineno)
        spread = (self.namespace.evaluate(given.value) for given in self.node.keywords if given.arg is None)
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


def calls_around(top: Namespace, words: Iterable[str]) -> Iterator[Call]:
    """The calls whose lines hold one of these words, but for decorators and what a setting switches off."""
    found = nodes_around(top, words)
    return (Call(namespace, node, certain) for namespace, node, certain in found if isinstance(node, ast.Call))


def nodes_around(top: Namespace, words: Iterable[str]) -> Iterator[tuple[Namespace, ast.AST, bool]]:
    """The nodes on lines with these words, parents first, each with whether no setting can switch it off."""
    pattern = re.compile("|".join(map(re.escape, words)))
    lines = list(accumulate(piece.count("\n") for piece in pattern.split(f"\n{top.file.text}")[:-1]))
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
        pending += ((namespace, child, certain) for child in reversed(children))


def _spans_any(node: ast.stmt | ast.expr, lines: list[int]) -> bool:
    first = bisect_left(lines, node.lineno)
    return first < len(lines) and lines[first] <= (node.end_lineno or node.lineno)


def _tests_a_setting(test: ast.expr) -> bool:
    """Any other condition, as on a request's data, is taken to hold at some time."""
    parts = (node for node in ast.walk(test) if isinstance(node, ast.expr))
    return any((str(part.value) if isinstance(part, ast.Constant) else last_name(part)).isupper() for part in parts)
