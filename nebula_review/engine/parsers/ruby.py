"""What a Ruby config file sets, by a call (`workers 2`) or an assignment (`config.x = 2`). Nothing is run."""

from __future__ import annotations

import operator
import re
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from tree_sitter import Node, Parser

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.records import Record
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
from nebula_review.engine.parsers.syntax_nodes import grammar, line_of, parts_of, text_of

_CONSTANTS = {"true": True, "false": False, "nil": None}
_TIME_UNITS = {"second": 1, "minute": 60, "hour": 3600}
_CASTS: dict[str, Callable[[Any], object]] = {
    "Integer": int,
    "to_i": lambda value: int(value or 0),
    "to_f": lambda value: float(value or 0),
    "to_s": lambda value: "" if value is None else str(value),
    "to_sym": str,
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
_CONDITIONALS = ("if", "elsif", "unless", "if_modifier", "unless_modifier", "conditional", "case", "rescue")
_BODIES = (
    "begin",
    "block_body",
    "body_statement",
    "class",
    "else",
    "ensure",
    "module",
    "parenthesized_statements",
    "program",
    "then",
)
_YIELD_THEIR_RECEIVER = ("tap", "then", "yield_self", "configure_server")
_RUN_AS_THEIR_RECEIVER = ("instance_eval", "instance_exec", "class_eval")
_LONGEST_NAME = 200
_SETTINGS_OBJECT = r"[A-Z_]*(CONFIG|SETTINGS)|\w*(Config|Settings)"


def read_ruby(
    workspace: Workspace,
    files: Iterable[File | None],
    environ: Environ,
    own_setting: Callable[[str], Option] = lambda _: UNKNOWN,
) -> dict[str, Option]:
    """The last value of each setting, by its name: `workers`, `config.solid_queue.shutdown_timeout`.

    A key is named like an attribute, and a variable by what it stands for. So in `Sidekiq.tap { |s| s[:timeout] = 9 }`
    the name is `Sidekiq.timeout`. `own_setting` gives the value of `Settings.name`.
    """
    settings: ChainMap[str, Option] = ChainMap()
    for file in filter(None, files):
        root = _parse(workspace, file.text)
        try:
            _Reader(file, environ, own_setting, settings, ChainMap()).run(root)
        except RecursionError:
            workspace.skip(file.where.file, "Its code is nested too deeply.")
    return dict(settings)


def fill_erb(workspace: Workspace, text: str, environ: Environ, unseen: str) -> str:
    """A YAML template with its ERB worked out. Lines keep their places.

    `unseen` stands for what we cannot work out, and for each value under a condition that we cannot decide.
    """

    def value_of(code: str) -> Option:
        return read_ruby(workspace, [File(f"value = {code}", Location(""))], environ).get("value", UNKNOWN)

    blocks: list[_ErbBlock] = []
    filled = []
    parts = re.split(r"<%(=?)(.{0,1000}?)-?%>", text, flags=re.DOTALL)
    for plain, prints, code in zip(parts[::3], [*parts[1::3], ""], [*parts[2::3], ""], strict=True):
        if prints:
            value = value_of(code)
            printed = str(value.value) if value.fact.certain and isinstance(value.value, str | int) else unseen
            plain += printed.replace("\n", " ")
        if blocks and blocks[-1].is_shown is False:
            plain = "\n" * plain.count("\n")
        elif blocks and blocks[-1].is_shown is None:
            plain = re.sub(r"(?m)^([ \t]*+(?:- )?[\w:]++ +|[ \t]*+- )\S.*", lambda line: line[1] + unseen, plain)
        filled.append(plain + "\n" * code.count("\n"))
        if not prints:
            _follow_tag(blocks, code.strip("- \t\n"), value_of)
    return "".join(filled)


class _ErbBlock(Record):
    """None is what we cannot decide."""

    is_shown: bool | None
    is_rest_shown: bool | None  # its later branches, as far as the earlier ones decide


def _follow_tag(blocks: list[_ErbBlock], code: str, value_of: Callable[[str], Option]) -> None:
    word, _, condition = code.partition(" ")
    is_reached = blocks[-1].is_shown if blocks else True
    if word in ("elsif", "else", "when", "end", "}") and blocks:
        is_reached = blocks.pop().is_rest_shown
    holds: bool | None
    if word in ("if", "unless", "elsif") and not code.endswith(" end"):
        value = value_of(f"({condition})")
        holds = _holds(value.value) != (word == "unless") if value.fact.certain else None
    elif word in ("case", "when") or re.search(r"(\bdo|\{) *(\|[^|]*\|)?$", code):
        holds = None
    elif word == "else":
        holds = True
    else:
        return
    blocks.append(_ErbBlock(_both(is_reached, holds), _both(is_reached, None if holds is None else not holds)))


def _both(first: bool | None, other: bool | None) -> bool | None:
    return False if False in (first, other) else first and other


def syntax_tree(text: str) -> Node:
    return Parser(grammar("tree_sitter_ruby")).parse(text.encode()).root_node


def _parse(workspace: Workspace, text: str) -> Node:
    return workspace.cached(("ruby", text), lambda: syntax_tree(text))


def _holds(value: object) -> bool:
    return value is not None and value is not False


class _Reader(Record):
    file: File
    environ: Environ
    own_setting: Callable[[str], Option]
    names: ChainMap[str, Option]
    aliases: ChainMap[str, str]  # the name that each local variable stands for

    def run(self, node: Node | None) -> None:
        if node is None:
            return
        field = node.child_by_field_name
        if node.type in _BODIES:
            for child in node.named_children:
                self.run(child)
        elif node.type in _CONDITIONALS:
            self._branch(node)
        elif node.type == "assignment" and (left := field("left")) and (right := field("right")):
            self._assign(left, right, node)
        elif node.type == "operator_assignment" and (left := field("left")):
            self._set(self._name_of(left), text_of(left), self._combined(node), node, "")
        elif node.type == "call":
            self._run_call(node)

    def _assign(self, left: Node, right: Node, node: Node) -> None:
        written = text_of(left)
        if right.child_by_field_name("block"):
            self.run(right)
        name = written if left.type == "identifier" else self._name_of(left)
        self._set(name, written, self.value(right), node, "{} = {{}}")
        if left.type == "identifier":
            self.aliases[written] = (
                self._name_of(right)[-_LONGEST_NAME:] if right.type in ("call", "constant") else written
            )

    def _combined(self, node: Node) -> Option:
        """The value after `||=`, `+=` or the like."""
        field = node.child_by_field_name
        before, value = self.names.get(self._name_of(field("left"))), self.value(field("right"))
        sign = text_of(field("operator")).removesuffix("=")
        if before is None and sign == "||" and value.known:
            return value.replace(fact=value.fact.assuming("It has no value before this line."))
        return UNKNOWN if before is None or before.entries or value.entries else self._binary(sign, before, value)

    def _run_call(self, node: Node) -> None:
        field = node.child_by_field_name
        receiver, method, block = field("receiver"), text_of(field("method")), field("block")
        if not receiver and (arguments := self._arguments(node)):
            self._set(method, method, arguments[0], node, "{} {{}}")
            # `plugin` is called once for each plugin.
            self._set(f"{method} {arguments[0].text}", method, literal(True), node, "")
        elif receiver and method in ("merge!", "update") and (given := field("arguments")):
            for options in (self._hash(given), *self._arguments(node)):
                self.names.update({f"{self._name_of(receiver)}.{key}": entry for key, entry in options.entries.items()})
        elif receiver and method.endswith("!") and not block:
            self._set(self._name_of(node), method, literal(True), node, "")
        if block:
            self.replace(aliases=self.aliases.new_child(self._given_to(block, node))).run(
                block.child_by_field_name("body")
            )

    def _given_to(self, block: Node, call: Node) -> dict[str, str]:
        """What its parameters and `self` stand for."""
        field, method = call.child_by_field_name, text_of(call.child_by_field_name("method"))
        parameters = list(map(text_of, parts_of(block.child_by_field_name("parameters"))))
        own, first = {name: name for name in parameters}, parameters[:1] or ["_1", "it"]
        if method == "on_load" and (arguments := self._arguments(call)):
            return own | dict.fromkeys((*first, "self"), arguments[0].text or "")
        if method in _RUN_AS_THEIR_RECEIVER:
            return own | dict.fromkeys((*first, "self"), self._name_of(field("receiver")))
        if method == "capsule":
            return own | dict.fromkeys(first, f"capsule {call.start_byte} of {self.file.where.file}")
        return own | dict.fromkeys(first if method in _YIELD_THEIR_RECEIVER else (), self._name_of(field("receiver")))

    def _name_of(self, node: Node | None) -> str:
        if node is None:
            return ""
        field = node.child_by_field_name
        if node.type == "call" and field("receiver") and not field("arguments"):
            return f"{self._name_of(field('receiver'))}.{text_of(field('method'))}"
        if node.type == "element_reference" and (key := self.value(node.named_children[-1]).text):
            return f"{self._name_of(field('object'))}.{key}"
        return self.aliases.get(text_of(node), text_of(node).removeprefix("::"))

    def value(self, node: Node | None) -> Option:
        if node is None:
            return literal(None)
        field, text = node.child_by_field_name, text_of(node)
        match node.type:
            case "unary" if text_of(field("operator")) in ("!", "not"):
                return derive(lambda value: not _holds(value), self.value(field("operand")))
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
            case "element_reference" if re.fullmatch(_SETTINGS_OBJECT, text_of(field("object"))):
                return self.own_setting(self.value(node.named_children[-1]).text or "")
            case "array":
                return literal(tuple(map(self._scalar, parts_of(node))))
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
        return UNKNOWN if isinstance(value.value, dict | tuple) else value

    def _set(self, name: str, written: str, value: Option, node: Node, form: str) -> None:
        start = node.start_point.row
        alone = start == node.end_point.row and not self._shares_its_line(node)
        template = form.format(written) if alone and "{" not in written else ""
        self.names[name] = value.assigned(written.rpartition(".")[2], self.file, start + 1, template)

    def _shares_its_line(self, node: Node) -> bool:
        """As in `x = 1 if y` and `tap { x = 1 }`. An edit replaces a whole line."""
        holder = node.parent
        if holder and holder.type in ("block_body", "body_statement", "then"):
            holder = holder.parent
        if holder is None or holder.type == "program":
            return False
        return holder.type.endswith("modifier") or holder.start_point.row == node.start_point.row

    def _possible(self, node: Node) -> list[Node | None]:
        field = node.child_by_field_name
        if node.type == "case":
            return self._possible_cases(node)
        branches = [field("consequence") or field("body"), field("alternative")]
        condition = self.value(field("condition"))
        if node.type == "rescue" or not condition.fact.certain:
            return branches
        return [branches[_holds(condition.value) == node.type.startswith("unless")]]

    def _possible_cases(self, node: Node) -> list[Node | None]:
        subject, branches = node.child_by_field_name("value"), list[Node | None]()
        value = self._scalar(subject) if subject else literal(True)
        for case in (child for child in node.named_children if child.type == "when"):
            patterns = (self._scalar(pattern.named_child(0)) for pattern in case.children_by_field_name("pattern"))
            matches = [derive(operator.eq, value, pattern) for pattern in patterns]
            if any(match.value and match.fact.certain for match in matches):
                return [*branches, case.child_by_field_name("body")]
            if not all(match.fact.certain for match in matches):
                branches.append(case.child_by_field_name("body"))
        return [*branches, next((child for child in node.named_children if child.type == "else"), None)]

    def _branch(self, node: Node) -> None:
        branches = self._possible(node)
        changes: defaultdict[str, list[Option | None]] = defaultdict(list)
        for branch in branches:
            outcome = self.names.new_child()
            self.replace(names=outcome).run(branch)
            for name, value in outcome.maps[0].items():
                changes[name].append(value)
        for name, values in changes.items():
            values += [self.names.get(name)] * (len(values) < len(branches))
            self.names[name] = reduce(either, values[1:], values[0] or UNKNOWN)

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
        if method == "freeze":
            return self.value(receiver)
        if not arguments and re.fullmatch(_SETTINGS_OBJECT, owner):
            return self.own_setting(method)
        subject = self._scalar(receiver) if receiver else next(iter(arguments), UNKNOWN)
        if unit := _TIME_UNITS.get(method.removesuffix("s")):
            return subject if unit == 1 else derive(_OPERATORS["*"], subject, literal(unit))
        if method in _CASTS:
            return subject.cast(_CASTS[method])
        return derive(bool, subject) if method == "present?" else UNKNOWN
