"""What a Ruby config file sets, by a call (`workers 2`) or an assignment (`config.x = 2`). Nothing is run."""

from __future__ import annotations

import operator
import re
from collections import ChainMap
from collections.abc import Callable, Iterable
from typing import Any

from tree_sitter import Node, Parser

from nebula_review.engine.base.facts import Location
from nebula_review.engine.files.filesystem import File
from nebula_review.engine.files.options import (
    UNKNOWN,
    Environ,
    Option,
    derive,
    either,
    joined,
    literal,
    rails_environment,
)
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.parsers.syntax_nodes import grammar, line_of, text_of

_CONSTANTS = {"true": True, "false": False, "nil": None}
_TIME_UNITS = {"second": 1, "minute": 60, "hour": 3600}
_CASTS: dict[str, Callable[[Any], object]] = {
    "Integer": int,
    "to_i": lambda value: int(value or 0),
    "to_f": lambda value: float(value or 0),
    "to_s": lambda value: "" if value is None else str(value),
    "presence": lambda value: value or None,
}
_OPERATORS: dict[str, Callable[[Any, Any], object]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": lambda left, right: +left * +right,  # the unary plus refuses text
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_CONDITIONALS = ("if", "elsif", "unless", "if_modifier", "unless_modifier", "conditional")
_BODIES = ("program", "then", "else", "begin", "body_statement", "block_body", "module", "class", "do_block", "block")


def read_ruby(workspace: Workspace, files: Iterable[File | None], environ: Environ) -> dict[str, Option]:
    """The last value of each setting, by its name as written: `workers`, `config.solid_queue.shutdown_timeout`."""
    settings: ChainMap[str, Option] = ChainMap()
    for file in filter(None, files):
        root = _parse(workspace, file.text)
        try:
            _Reader(file, environ, settings).run(root)
        except RecursionError:
            workspace.skip(file.where.file, "Its code is nested too deeply.")
    return dict(settings)


def fill_erb(workspace: Workspace, text: str, environ: Environ, unseen: str) -> str:
    """A template with each `<%= %>` worked out, or replaced by `unseen`, and other tags dropped. Lines keep places."""

    def fill(tag: re.Match[str]) -> str:
        filled = ""
        if tag[1]:
            code = f"value = {tag[2]}"
            value = read_ruby(workspace, [File(code, Location(""))], environ).get("value", UNKNOWN)
            filled = str(value.value) if value.fact.certain and isinstance(value.value, str | int) else unseen
        return filled.replace("\n", " ") + "\n" * tag[0].count("\n")

    return re.sub(r"<%(=?)(.{0,1000}?)-?%>", fill, text, flags=re.DOTALL)


def syntax_tree(text: str) -> Node:
    return Parser(grammar("tree_sitter_ruby")).parse(text.encode()).root_node


def _parse(workspace: Workspace, text: str) -> Node:
    return workspace.cached(("ruby", text), lambda: syntax_tree(text))


def _holds(value: object) -> bool:
    return value is not None and value is not False


class _Reader:
    def __init__(self, file: File, environ: Environ, names: ChainMap[str, Option]) -> None:
        self.file = file
        self.environ = environ
        self.names = names

    def run(self, node: Node | None) -> None:
        if node is None:
            return
        field = node.child_by_field_name
        if node.type in _BODIES:
            for child in node.named_children:
                self.run(child)
        elif node.type in _CONDITIONALS:
            self._branch(node)
        elif node.type == "assignment":
            self._set(text_of(field("left")), self.value(field("right")), node, "{} = {{}}")
        elif node.type == "call":
            if not field("receiver") and (arguments := self._arguments(node)):
                self._set(text_of(field("method")), arguments[0], node, "{} {{}}")
                # `plugin` is called once for each plugin.
                self._set(f"{text_of(field('method'))} {arguments[0].text}", literal(True), node, "")
            self.run(field("block"))

    def value(self, node: Node | None) -> Option:
        if node is None:
            return literal(None)
        field, text = node.child_by_field_name, text_of(node)
        match node.type:
            case "integer" | "unary":
                return literal(text).cast(int)
            case "float":
                return literal(text).cast(float)
            case "true" | "false" | "nil":
                return literal(_CONSTANTS[node.type])
            case "simple_symbol" | "hash_key_symbol" | "string_content":
                return literal(text.removeprefix(":") if node.type == "simple_symbol" else text)
            case "string":
                return joined(map(self._scalar, node.named_children))
            case "identifier" | "constant":
                return self.names.get(text, UNKNOWN)
            case "interpolation" | "parenthesized_statements" | "block" | "block_body" if node.named_child_count == 1:
                return self.value(node.named_children[0])
            case "element_reference" if text_of(field("object")) == "ENV":
                return self.environ.lookup(self.value(node.named_children[-1]).text, literal(None))
            case "string_array" | "symbol_array" if "#{" not in text:
                return literal(tuple(literal(text_of(word)) for word in node.named_children))
            case "hash":
                return self._hash(node)
            case "binary":
                return self._binary(
                    text_of(field("operator")), self._scalar(field("left")), self._scalar(field("right"))
                )
            case "conditional":
                values = [self.value(branch) for branch in self._possible(node)]
                return either(values[0], values[-1])
            case "call":
                return self._call(node)
        return UNKNOWN

    def _scalar(self, node: Node | None) -> Option:
        value = self.value(node)
        return UNKNOWN if isinstance(value.value, dict) else value

    def _set(self, name: str, value: Option, node: Node, form: str) -> None:
        start = node.start_point.row
        alone = start == node.end_point.row and not (node.parent and node.parent.type.endswith("modifier"))
        template = form.format(name) if alone and "{" not in name else ""
        self.names[name] = value.assigned(name.rpartition(".")[2], self.file, start + 1, template)

    def _possible(self, node: Node) -> list[Node | None]:
        field = node.child_by_field_name
        branches = [field("consequence") or field("body"), field("alternative")]
        condition = self.value(field("condition"))
        if not condition.fact.certain:
            return branches
        return [branches[_holds(condition.value) == node.type.startswith("unless")]]

    def _branch(self, node: Node) -> None:
        outcomes = []
        for branch in self._possible(node):
            outcomes.append(self.names.new_child())
            _Reader(self.file, self.environ, outcomes[-1]).run(branch)
        first, last = outcomes[0], outcomes[-1]
        changed = (*first.maps[0], *last.maps[0])
        self.names.update({name: either(first.get(name), last.get(name)) for name in changed})

    def _hash(self, node: Node) -> Option:
        entries = {}
        for pair in node.named_children:
            if key := self.value(pair.child_by_field_name("key")).text:
                value = self.value(pair.child_by_field_name("value"))
                entries[key] = value.assigned(key, self.file, line_of(pair))
        return literal(entries)

    def _binary(self, sign: str, left: Option, right: Option) -> Option:
        if sign in ("||", "&&") and left.known:
            if _holds(left.value) == (sign == "||"):
                return left
            return self.environ.lookup(left.variable, right) if left.variable and left.value is None else right
        return derive(_OPERATORS[sign], left, right) if sign in _OPERATORS else UNKNOWN

    def _arguments(self, call: Node) -> list[Option]:
        arguments = call.child_by_field_name("arguments")
        return [self.value(argument) for argument in (arguments.named_children if arguments else ())]

    def _call(self, node: Node) -> Option:
        receiver, block = node.child_by_field_name("receiver"), node.child_by_field_name("block")
        owner, method, arguments = text_of(receiver), text_of(node.child_by_field_name("method")), self._arguments(node)
        if (owner, method) == ("ENV", "fetch") and arguments:
            return self.environ.lookup(arguments[0].text, [*arguments[1:], self.value(block) if block else UNKNOWN][0])
        if (owner, method) == ("Rails", "env"):
            return rails_environment(self.environ)
        if owner == "Rails.env" and method.endswith("?"):
            return derive(operator.eq, rails_environment(self.environ), literal(method[:-1]))
        subject = self._scalar(receiver) if receiver else next(iter(arguments), UNKNOWN)
        if unit := _TIME_UNITS.get(method.removesuffix("s")):
            return subject if unit == 1 else derive(_OPERATORS["*"], subject, literal(unit))
        if method in _CASTS:
            return subject.cast(_CASTS[method])
        return derive(bool, subject) if method == "present?" else UNKNOWN
