"""Laravel's migrations as schema steps."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from inflection import tableize
from tree_sitter import Node as Syntax

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.records import Record
from nebula_review.engine.frameworks.schema.laravel_blueprint import Link, blueprint_steps
from nebula_review.engine.frameworks.schema.reader import DYNAMIC_NAME, Allowance, MigrationReader
from nebula_review.engine.frameworks.schema.snapshot import CannotTellError, emptied, unread
from nebula_review.engine.model.release import Action, Step
from nebula_review.engine.parsers.php import nodes as php
from nebula_review.engine.parsers.php.parser import syntax_tree
from nebula_review.engine.parsers.php.syntax import Converter, TooDeepError
from nebula_review.engine.parsers.syntax_nodes import parts_of, text_of

Variables = dict[str, object]  # a missing one, like None, is unknown

_RAW_SQL = ("statement", "unprepared", "affectingstatement", "exec")
_ROW_CHANGES = r"(insert|update|upsert|delete|forcedelete|truncate|save|create|firstorcreate|increment|sync|attach)\w*"
_SCHEMA_QUERIES = r"has\w+|get\w+|connection|\w+foreignkeyconstraints|defaultstringlength"
_DEFINES_OR_EMPTIES = re.compile(r"(?i)\s*((alter|create|drop|rename|truncate)\s|delete\s+from\s+\S+\s*$)")
_WHOLE_TABLE = ("connection", "on", "query", "table", "withtrashed")
_MAX_DEPTH = 20


class _Blueprint(Record):
    table: str


class _Builder(Record):
    """What the `Schema` facade stands for."""


class LaravelMigrations(MigrationReader):
    def steps(self, path: str) -> list[Step]:
        root = syntax_tree(self.files.text(path))
        if root.has_error:
            raise CannotTellError("It is not PHP that we can parse.")
        try:
            return _File(self, path, root).steps()
        except (TooDeepError, RecursionError):
            raise CannotTellError("Its code is nested too deeply.") from None

    @cached_property
    def change_restates(self) -> bool:
        """Since Laravel 11, `change()` drops every modifier that is not repeated."""
        for path in self.files.named("composer.lock", "composer.json"):
            found = re.search(rb'"laravel/framework"(?:,\s*"version")?:\s*"\D*(\d{1,3})', self.files.data(path))
            if found:
                return int(found[1]) >= 11
        return True


class _File:
    def __init__(self, reader: LaravelMigrations, path: str, root: Syntax) -> None:
        self.reader, self.path = reader, path
        self.methods: dict[str, Syntax] = {}
        self.members: dict[str, Syntax] = {}
        self.allowance, self.depth = Allowance(), 0
        self._collect(root)

    def steps(self) -> list[Step]:
        if "up" not in self.methods:
            raise CannotTellError("It has no `up` method of its own.")
        atomic = "withinTransaction" not in self.members or self._member("withinTransaction") is not False
        return [step.replace(atomic=atomic) for step in self._method("up", [])]

    def _collect(self, node: Syntax) -> None:
        """The class is often anonymous, so its members are looked for at any depth."""
        for child in parts_of(node):
            if child.type == "method_declaration":
                self.methods.setdefault(text_of(child.child_by_field_name("name")).lower(), child)
            elif child.type in ("property_element", "const_element"):
                name, *value = parts_of(child)
                self.members |= {text_of(name).lstrip("$"): value[-1]} if value else {}
            else:
                self._collect(child)

    def _member(self, name: str) -> object:
        self.allowance.spend()
        return self._value(Converter().convert(self.members[name]), {}) if name in self.members else None

    def _method(self, name: str, arguments: list[object]) -> Iterator[Step]:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise TooDeepError
        yield from self._function(Converter().convert(self.methods[name]), arguments, {})
        self.depth -= 1

    def _function(self, function: object, arguments: list[object], outer: Variables) -> Iterator[Step]:
        if isinstance(function, php.Function):
            given = [*arguments, *[None] * len(function.parameters)]
            own = {parameter.name: value for parameter, value in zip(function.parameters, given, strict=False)}
            yield from self._run(function.body, outer | own)

    def _value(self, node: php.Node | None, variables: Variables) -> object:
        match node:
            case php.Literal(value):
                return value
            case php.Variable(name):
                return variables.get(name)
            case php.Member(php.Name(name), "class"):
                return php.short_name(name)
            case php.Member(php.Variable("this") | php.Name("self" | "static"), name):
                return self._member(name)
            case php.Array(items):
                return {
                    self._key(item, index, variables): self._value(item.value, variables)
                    for index, item in enumerate(items)
                }
            case php.Operation(".", operands):
                parts = [self._value(operand, variables) for operand in operands]
                return (
                    "".join(map(str, parts))[:100_000] if all(isinstance(part, str | int) for part in parts) else None
                )
            case php.Call(php.Name(), "raw", (item,)) | php.Call(php.Name(), "new", (item,)):
                return self._value(item.value, variables)
            case php.Call(php.Name(name), "connection") if php.short_name(name) == "Schema":
                return _Builder()
            case php.Call(_, "getschemabuilder"):
                return _Builder()
            case php.Function():
                return node
        return None

    def _key(self, item: php.Item, index: int, variables: Variables) -> object:
        key = self._value(item.key, variables)
        return key if isinstance(key, str) else index

    def _run(self, node: php.Node | None, variables: Variables) -> Iterator[Step]:
        """Every branch is taken, since any of them may run."""
        self.allowance.spend()
        match node:
            case php.Call():
                yield from self._chain(node, variables)
            case php.Operation("=", (php.Variable(name), value)):
                yield from self._run(value, variables)
                variables[name] = self._value(value, variables)
            case php.Block(parts) | php.Operation(_, parts):
                yield from self._all(parts, variables)
            case php.Branch(condition, then, otherwise):
                first, second = dict(variables), dict(variables)
                yield from self._all((condition, then), first)
                yield from self._run(otherwise, second)
                variables |= {
                    name: first.get(name) if first.get(name) == second.get(name) else None for name in first | second
                }
            case php.Loop(over, key, element, body):
                items = self._value(over, variables)
                for pair in items.items() if isinstance(items, dict) else [(None, None)]:
                    targets = zip((key, element), pair, strict=True)
                    variables |= {target.name: value for target, value in targets if isinstance(target, php.Variable)}
                    yield from self._run(body, variables)

    def _all(self, nodes: Iterable[php.Node], variables: Variables) -> Iterator[Step]:
        for node in nodes:
            yield from self._run(node, variables)

    def _chain(self, call: php.Call, variables: Variables) -> Iterator[Step]:
        links: list[Link] = []
        root: php.Node | None = call
        while isinstance(root, php.Call):
            values = [self._value(item.value, variables) for item in root.arguments]
            links.insert(0, Link(root.name if isinstance(root.name, str) else "", values, root.line))
            root = root.owner
        where, last = Location(self.path, links[0].line), links[-1]
        owner = php.short_name(root.name) if isinstance(root, php.Name | php.Variable) else ""
        held = variables.get(owner) if isinstance(root, php.Variable) else None
        if isinstance(held, _Blueprint):
            if links[0].name == "after":
                yield from self._function(links[0].arguments[-1], [held], variables)
            else:
                base = Step(Action.OTHER, where, held.table)
                yield from blueprint_steps(base, links, restates=self.reader.change_restates)
        elif owner in ("this", "self", "static") and len(links) == 1:
            if last.name in self.methods:
                yield from self._method(last.name, last.arguments)
            elif not re.match("get|is|has|should|driver", last.name):
                yield unread(where, "It calls a method that is defined in another file.")
        elif _is_schema(owner, root, links) or isinstance(held, _Builder):
            yield from self._schema(last, where, variables)
        elif last.name in _RAW_SQL or (
            owner == "DB" and _DEFINES_OR_EMPTIES.match(str(next(iter(last.arguments), "")))
        ):
            yield from self.reader.sql(next(iter(last.arguments), None), where)
        elif re.fullmatch(r"Artisan|\w*Helpers?", owner) or any(
            isinstance(value, _Blueprint) for link in links for value in link.arguments
        ):
            yield unread(where, "It hands its work to code in another file.")
        elif step := _emptying(root, links, where):
            yield step
        else:
            if any(re.fullmatch(_ROW_CHANGES, link.name) for link in links):
                yield Step(Action.CHANGE_ROWS, where)
            for function in (value for link in links for value in link.arguments):
                yield from self._function(function, [], variables)

    def _schema(self, link: Link, where: Location, variables: Variables) -> Iterator[Step]:
        table, second, *_ = (*link.arguments, None, None)
        if re.fullmatch(_SCHEMA_QUERIES, link.name) or link.name.startswith("whentable"):
            for function in link.arguments:
                yield from self._function(function, [_Blueprint(str(table))], variables)
        elif not isinstance(table, str):
            yield unread(where, DYNAMIC_NAME)
        elif link.name in ("create", "table") and isinstance(second, php.Function):
            yield from [Step(Action.CREATE_TABLE, where, table)] if link.name == "create" else []
            yield from self._function(second, [_Blueprint(table)], variables)
        elif link.name in ("drop", "dropifexists"):
            yield Step(Action.DROP_TABLE, where, table)
        elif link.name == "rename" and isinstance(second, str):
            yield Step(Action.RENAME_TABLE, where, table, new_name=second)
        elif link.name == "dropcolumns":
            yield from blueprint_steps(Step(Action.OTHER, where, table), [Link("dropcolumn", [second], link.line)])
        else:
            yield unread(where, "We do not know what this call on `Schema` does.")


def _emptying(root: php.Node | None, links: list[Link], where: Location) -> Step | None:
    """`truncate()`, or a `delete()` that nothing narrows, on `DB::table()` or a model."""
    *before, last = links
    is_whole = isinstance(root, php.Name) and all(link.name in _WHOLE_TABLE for link in before)
    deletes_all = last.name in ("delete", "forcedelete") and is_whole and before and not last.arguments
    if last.name != "truncate" and not deletes_all:
        return None
    table = next((link.arguments[0] for link in before if link.name == "table" and link.arguments), None)
    if isinstance(root, php.Name) and (model := php.short_name(root.name)) != "DB":
        table = table or tableize(model)
    return emptied(where, table) if isinstance(table, str) else unread(where, DYNAMIC_NAME)


def _is_schema(owner: str, root: php.Node | None, links: list[Link]) -> bool:
    """The facade, or a builder that is kept in a variable or a property."""
    name = root.name if isinstance(root, php.Member) else owner
    takes_closure = links[-1].name in ("create", "table") and any(
        isinstance(value, php.Function) for value in links[-1].arguments
    )
    return (
        name.lower() in ("schema", "builder") or takes_closure or any(link.name == "getschemabuilder" for link in links)
    )
