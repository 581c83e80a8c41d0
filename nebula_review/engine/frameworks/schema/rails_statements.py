"""What each of Active Record's schema statements does: `add_column :users, :name, :string, null: false`."""

import re
from collections.abc import Iterable, Iterator

from inflection import singularize

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.records import Record
from nebula_review.engine.frameworks.schema.column_types import normal_type
from nebula_review.engine.frameworks.schema.reader import DYNAMIC_NAME
from nebula_review.engine.frameworks.schema.snapshot import CannotTellError, emptied, unread
from nebula_review.engine.model.release import Action, Column, Step

_HARMLESS = (
    r"(remove|rename)_index|(remove|validate)_(foreign_key|\w*constraint)|change_\w+_comment|enable_extension"
    r"|create_enum|drop_enum|add_enum_value|create_schema"
)
_CONSTRAINTS = {
    "add_foreign_key": "foreign key",
    "add_check_constraint": "check",
    "add_unique_constraint": "unique",
    "add_exclusion_constraint": "exclusion",
}
_STATEMENTS = (
    r"(create|drop)_(join_)?table|(rename|change)_table|(add|remove)_(columns?|reference|belongs_to|timestamps)"
    rf"|truncate(_tables)?|rename_column|change_column(_null|_default)?|add_index|{'|'.join(_CONSTRAINTS)}|{_HARMLESS}"
)
# The methods of `t` in `change_table`, where the statement has another name. Any other is a column's type.
_TABLE_METHODS = {
    "column": "add_column",
    "remove": "remove_columns",
    "rename": "rename_column",
    "change": "change_column",
    "change_null": "change_column_null",
    "change_default": "change_column_default",
    "references": "add_reference",
    "belongs_to": "add_reference",
    "remove_references": "remove_reference",
}
_VOLATILE = r"(?i)uuid|random|nextval|clock_timestamp"
_INTEGERS = {"1": "tinyint", "2": "smallint", "3": "mediumint", "8": "bigint"}


class Expression(Record):
    """A value that is only known when the migration runs."""

    text: str


class Call(Record):
    name: str
    arguments: list[object]  # symbols and numbers are text
    options: dict[str, object]


def is_statement(name: str) -> bool:
    return bool(re.fullmatch(_STATEMENTS, name))


def table_call(table: str, call: Call) -> list[Call]:
    """`t.string :a, :b` as the statements that it stands for."""
    if call.name.endswith("?"):
        return []
    names = (_TABLE_METHODS.get(call.name, ""), call.name, f"add_{call.name}")
    name = next(filter(is_statement, names), None)
    if name is None:
        return [Call("add_column", [table, column, call.name], call.options) for column in call.arguments]
    if name.endswith(("reference", "belongs_to")):
        return [Call(name, [table, target], call.options) for target in call.arguments]
    return [Call(name, [table, *call.arguments], call.options)]


def statement_steps(calls: Iterable[Call], where: Location) -> list[Step]:
    try:
        return [step for call in calls for step in _steps(call, where)]
    except CannotTellError as error:
        return [unread(where, str(error))]


def _name(call: Call, index: int) -> str:
    if index >= len(call.arguments) or not isinstance(name := call.arguments[index], str):
        raise CannotTellError(DYNAMIC_NAME)
    return name


def _steps(call: Call, where: Location) -> Iterator[Step]:
    if re.fullmatch(_HARMLESS, call.name):
        yield Step(Action.OTHER, where)
        return
    step, options = Step(Action.OTHER, where, _name(call, 0).rpartition(".")[2]), call.options
    match call.name:
        case "create_table":
            yield step.replace(action=Action.CREATE_TABLE, replaces=bool(options.get("force")))
            if isinstance(key := options.get("id", "bigint"), str):
                yield step.replace(
                    action=Action.ADD_COLUMN, column="id", definition=Column(normal_type(key), True, True)
                )
        case "drop_table":
            yield from (
                step.replace(action=Action.DROP_TABLE, table=_name(call, at)) for at in range(len(call.arguments))
            )
        case "create_join_table" | "drop_join_table":
            table = str(options.get("table_name") or "_".join(sorted((step.table, _name(call, 1)))))
            creates = call.name.startswith("create")
            action = Action.CREATE_TABLE if creates else Action.DROP_TABLE
            yield Step(action, where, table, replaces=creates and bool(options.get("force")))
        case "truncate":
            yield emptied(where, step.table)
        case "truncate_tables":
            yield from (emptied(where, _name(call, at)) for at in range(len(call.arguments)))
        case "rename_table":
            yield step.replace(action=Action.RENAME_TABLE, new_name=_name(call, 1))
        case "change_table":
            yield step
        case "add_index":
            yield _index(step, call.arguments[1:2], options)
        case name if name in _CONSTRAINTS:
            yield _constraint(step, call)
        case _:
            yield from _column_steps(step, call)


def _column_steps(step: Step, call: Call) -> Iterator[Step]:
    options, adds = call.options, call.name.startswith("add")
    action = Action.ADD_COLUMN if adds else Action.DROP_COLUMN
    if call.name.endswith("timestamps"):
        definition = _definition("datetime", {"null": False} | options)
        yield from (
            step.replace(action=action, column=name, definition=definition) for name in ("created_at", "updated_at")
        )
        return
    step = step.replace(column=_name(call, 1))
    match call.name:
        case "add_column":
            yield step.replace(action=action, definition=_definition(_name(call, 2), options))
            yield from _inline_index(step, options.get("index"))
        case "remove_column":
            yield step.replace(action=action)
        case "remove_columns":
            yield from (step.replace(action=action, column=_name(call, at)) for at in range(1, len(call.arguments)))
        case "rename_column":
            yield step.replace(action=Action.RENAME_COLUMN, new_name=_name(call, 2))
        case "change_column":
            said = _definition(_name(call, 2), options)
            required, has_default = (
                said.required if "null" in options else None,
                said.has_default if "default" in options else None,
            )
            yield step.replace(action=Action.CHANGE_COLUMN, definition=Column(said.type, required, has_default))
        case "change_column_null":
            yield step.replace(action=Action.CHANGE_COLUMN, definition=Column(required=call.arguments[2:3] != [True]))
        case "change_column_default":
            default = options["to"] if "to" in options else next(iter(call.arguments[2:]), None)
            yield step.replace(action=Action.CHANGE_COLUMN, definition=Column(has_default=default is not None))
        case _:
            key = step.replace(column=f"{step.column}_id")
            yield key.replace(action=action, definition=_definition(str(options.get("type", "bigint")), options))
            if options.get("polymorphic"):
                yield step.replace(
                    action=action, column=f"{step.column}_type", definition=_definition("string", options)
                )
            if adds:
                yield from _inline_index(key, options.get("index", True))
                if foreign_key := options.get("foreign_key"):
                    online = isinstance(foreign_key, dict) and foreign_key.get("validate") is False
                    yield key.replace(action=Action.ADD_CONSTRAINT, kind="foreign key", online=online)


def _definition(name: str, options: dict[str, object]) -> Column:
    default, limit = options.get("default"), options.get("limit")
    column_type = _INTEGERS.get(str(limit), name) if name == "integer" else name
    is_volatile = isinstance(default, Expression) and re.search(_VOLATILE, default.text)
    is_generated = name == "uuid" and isinstance(default, str) and "(" in default
    return Column(
        normal_type(column_type, limit, options.get("precision"), options.get("scale")),
        required=options.get("null") is False,
        has_default=default is not None or "as" in options,
        computed=bool(is_volatile or is_generated or options.get("stored")) or name.endswith(("serial", "primary_key")),
    )


def _inline_index(step: Step, index: object) -> list[Step]:
    return [_index(step, [step.column], index if isinstance(index, dict) else {})] if index else []


def _index(step: Step, columns: list[object], options: dict[str, object]) -> Step:
    names = columns[0] if columns and isinstance(columns[0], list) else columns
    only = names[0] if len(names) == 1 and str(names[0]).isidentifier() else ""
    kind = "full-text" if options.get("type") in ("fulltext", "spatial") else ""
    return step.replace(
        action=Action.ADD_INDEX, column=str(only), kind=kind, online=options.get("algorithm") == "concurrently"
    )


def _constraint(step: Step, call: Call) -> Step:
    kind, options = _CONSTRAINTS[call.name], call.options
    step = step.replace(
        action=Action.ADD_CONSTRAINT, kind=kind, online=options.get("validate") is False or "using_index" in options
    )
    if kind == "foreign key":
        column = options.get("column")
        return step.replace(column=column if isinstance(column, str) else f"{singularize(_name(call, 1))}_id")
    proves = re.fullmatch(r'(?i)\(?"?(\w+)"? IS NOT NULL\)?', str(next(iter(call.arguments[1:]), "")))
    return step.replace(column=proves[1], definition=Column(checked=True)) if proves else step
