"""Rails' migrations, and its `schema.rb`, as schema steps."""

import re
from collections.abc import Iterator
from functools import cached_property

from inflection import tableize
from tree_sitter import Node

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.records import Record
from nebula_review.engine.frameworks.schema.rails_statements import (
    Call,
    Expression,
    is_statement,
    statement_steps,
    table_call,
)
from nebula_review.engine.frameworks.schema.reader import DYNAMIC_NAME, Allowance, MigrationReader
from nebula_review.engine.frameworks.schema.snapshot import CannotTellError, emptied, unread
from nebula_review.engine.model.release import Action, Step
from nebula_review.engine.parsers.ruby import syntax_tree
from nebula_review.engine.parsers.syntax_nodes import line_of, parts_of, text_of

Variables = dict[str, object]

_RAW_SQL = ("execute", "exec_query", "exec_update", "exec_delete")
_ROW_CHANGES = r"(update|delete|destroy|insert|upsert|create|save|find_or_create|touch|increment)\w*!?"
_INERT = (
    r"\w+\?|puts|p|print|say|say_with_time|raise|sleep|require\w*|safety_assured|reversible|up_only|transaction|loop"
    r"|suppress_messages|with_lock_retries|select_\w+|quote\w*|columns|indexes|foreign_keys|lambda|proc|rand|format|adapter_name|[A-Z]\w*"
)
_MAX_DEPTH = 20


class _Table(Record):
    name: str


class RailsMigrations(MigrationReader):
    def steps(self, path: str) -> list[Step]:
        root = syntax_tree(self.files.text(path))
        if root.has_error:
            raise CannotTellError("It is not Ruby that we can parse.")
        try:
            return _File(self, path, root).steps()
        except RecursionError:
            raise CannotTellError("Its code is nested too deeply.") from None


class _File:
    def __init__(self, reader: MigrationReader, path: str, root: Node) -> None:
        self.reader, self.path, self.root = reader, path, root
        self.methods: dict[str, Node] = {}
        self.constants: Variables = {}
        self.allowance, self.depth = Allowance(), 0
        self._heredocs: dict[int, Node] = {}
        self._pair_heredocs()

    def steps(self) -> list[Step]:
        if self.path.endswith("schema.rb"):
            return list(self._run(self.root, {}))
        classes = (node for node in parts_of(self.root) if node.type == "class")
        migration = next(
            (node for node in classes if "Migration" in text_of(node.child_by_field_name("superclass"))), None
        )
        for node in parts_of(migration.child_by_field_name("body")) if migration else ():
            if node.type in ("method", "singleton_method"):
                self.methods[text_of(node.child_by_field_name("name"))] = node
            elif node.type == "assignment":
                self.constants[text_of(node.child_by_field_name("left"))] = self._value(
                    node.child_by_field_name("right"), {}
                )
        entry = next((name for name in ("change", "up") if name in self.methods), None)
        if entry is None:
            raise CannotTellError("It has no `change` or `up` method of its own.")
        atomic = "disable_ddl_transaction!" not in text_of(migration)
        return [step.replace(atomic=atomic) for step in self._method(entry, [])]

    def _pair_heredocs(self) -> None:
        """The text of a heredoc is no child of its opening. Both come in the same order."""
        found: dict[str, list[Node]] = {"heredoc_beginning": [], "heredoc_body": []}
        pending = [self.root] if "<<" in text_of(self.root) else []
        while pending:
            node = pending.pop()
            found.get(node.type, []).append(node)
            pending += reversed(node.named_children)
        self._heredocs = {opening.id: body for opening, body in zip(*found.values(), strict=False)}

    def _method(self, name: str, arguments: list[object]) -> Iterator[Step]:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise RecursionError
        yield from self._block(self.methods[name], arguments, {})
        self.depth -= 1

    def _block(self, block: Node | None, arguments: list[object], outer: Variables) -> Iterator[Step]:
        if block:
            names = map(text_of, parts_of(block.child_by_field_name("parameters")))
            implicit = dict.fromkeys(("it", "_1"), arguments[0]) if arguments and block.type.endswith("block") else {}
            own = implicit | {
                name: arguments[index] if index < len(arguments) else Expression("") for index, name in enumerate(names)
            }
            yield from self._run(block.child_by_field_name("body"), outer | own)

    def _value(self, node: Node | None, variables: Variables) -> object:
        text, parts = text_of(node), parts_of(node)
        match node and node.type:
            case "simple_symbol" | "hash_key_symbol":
                return text.lstrip(":")
            case "string_content" | "heredoc_content":
                return text
            case "escape_sequence":
                return " " if text[1:] in "nt\n" else text[1:]
            case "heredoc_end":
                return ""
            case "true" | "false" | "nil":
                return {"true": True, "false": False}.get(text)
            case "integer" | "float":
                return text
            case "heredoc_beginning" if node:
                return self._value(self._heredocs.get(node.id), variables)
            case (
                "string"
                | "heredoc_body"
                | "delimited_symbol"
                | "bare_string"
                | "bare_symbol"
                | "interpolation"
                | "chained_string"
            ):
                values = [self._value(part, variables) for part in parts]
                if all(isinstance(value, str) for value in values):
                    return "".join(map(str, values))[:100_000]
            case "array" | "symbol_array" | "string_array":
                return [self._value(part, variables) for part in parts]
            case "hash":
                return self._options(parts, variables)
            case "identifier" | "constant":
                return variables.get(text, self.constants.get(text, Expression(text)))
            case "call" if node and re.fullmatch(
                "freeze|squish|strip|to_s|to_sym|strip_heredoc", text_of(node.child_by_field_name("method"))
            ):
                return self._value(node.child_by_field_name("receiver"), variables)
        return Expression(text)

    def _options(self, nodes: list[Node], variables: Variables) -> dict[str, object]:
        pairs = (
            (node.child_by_field_name("key"), node.child_by_field_name("value"))
            for node in nodes
            if node.type == "pair"
        )
        return {str(self._value(key, variables)): self._value(value, variables) for key, value in pairs}

    def _run(self, node: Node | None, variables: Variables) -> Iterator[Step]:
        """Every branch is taken, since any of them may run."""
        self.allowance.spend()
        if node is None or node.type in ("heredoc_body", "string", "method", "class"):
            return
        if node.type == "call":
            yield from self._call(node, variables)
        elif node.type == "identifier" and text_of(node) in self.methods and text_of(node) not in variables:
            yield from self._method(text_of(node), [])
        elif node.type in ("assignment", "operator_assignment"):
            name, value = text_of(node.child_by_field_name("left")), node.child_by_field_name("right")
            yield from self._run(value, variables)
            # A second value may come from another branch, so neither is known.
            variables[name] = Expression(name) if name in variables else self._value(value, variables)
        else:
            for child in parts_of(node):
                yield from self._run(child, variables)

    def _call(self, node: Node, variables: Variables) -> Iterator[Step]:
        field = node.child_by_field_name
        receiver, block, parts = field("receiver"), field("block"), parts_of(field("arguments"))
        arguments = [self._value(part, variables) for part in parts if part.type not in ("pair", "heredoc_body")]
        for splat in (part for part in parts if part.type == "splat_argument"):
            if isinstance(items := self._value(next(iter(parts_of(splat)), None), variables), list):
                at = arguments.index(Expression(text_of(splat)))
                arguments[at : at + 1] = items
        call = Call(text_of(field("method")), arguments, self._options(parts, variables))
        where, owner = Location(self.path, line_of(node)), self._value(receiver, variables)
        is_own = receiver is None or bool(re.search(r"(^self|connection|^conn)$", text_of(receiver)))
        if isinstance(owner, _Table):
            yield from statement_steps(table_call(owner.name, call), where)
        elif call.name in _RAW_SQL or (is_own and call.name in ("update", "delete", "insert")):
            yield from self.reader.sql(next(iter(arguments), None), where)
        elif is_own and call.name in self.methods:
            yield from self._method(call.name, arguments)
        elif is_own and is_statement(call.name):
            steps = statement_steps([call], where)
            yield from steps
            if call.name in ("create_table", "change_table", "create_join_table") and steps[-1].table:
                yield from self._block(block, [_Table(steps[-1].table)], variables)
        elif is_own and not re.fullmatch(_INERT, call.name):
            yield unread(where, f"We do not know what `{call.name}` does.")
        elif not is_own and _hands_over(text_of(receiver), call):
            yield unread(where, "It hands its work to code in another file.")
        elif isinstance(owner, list | dict) and call.name in ("each", "each_pair"):
            for item in owner.items() if isinstance(owner, dict) else owner:
                yield from self._block(block, list(item) if isinstance(item, list | tuple) else [item], variables)
        elif call.name in ("delete_all", "destroy_all") and not parts and (table := self._whole_table(receiver)):
            yield emptied(where, table)
        elif call.name != "down":
            if re.fullmatch(_ROW_CHANGES, call.name):
                yield Step(Action.CHANGE_ROWS, where)
            elif is_statement(call.name):
                yield unread(where, DYNAMIC_NAME)
            yield from self._run(receiver, variables)
            yield from self._block(block, [], variables)

    def _whole_table(self, receiver: Node | None) -> str | None:
        """The table of `Boat` or `Boat.all`. A migration often has a copy of the model, which names its table."""
        model = re.fullmatch(r"(?:\w*::)*([A-Z]\w*)(?:\.(?:all|unscoped|in_batches))*", text_of(receiver))
        return model and (self._own_tables.get(model[1]) or tableize(model[1]))

    @cached_property
    def _own_tables(self) -> dict[str, str]:
        return dict(re.findall(r"""class (\w++).{0,200}+\s++self\.table_name *= *[:"'](\w+)""", text_of(self.root)))


def _hands_over(receiver: str, call: Call) -> bool:
    """Any other call on a class is taken to go through a model."""
    gets_the_migration = any(argument in (Expression("self"), Expression("connection")) for argument in call.arguments)
    return gets_the_migration or bool(re.fullmatch(r"Rake::Task\[.*|[\w:]*Helpers?", receiver))
