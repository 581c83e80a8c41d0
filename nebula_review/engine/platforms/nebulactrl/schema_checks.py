"""Checks each key against the schema: is it known, of the right type, and within bounds?"""

import re
from collections.abc import Iterable, Iterator

from nebula_review.engine.base.inputs import Severity
from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import nearest
from nebula_review.engine.base.wording import listed
from nebula_review.engine.parsers.toml.fields import Field
from nebula_review.engine.platforms.nebulactrl.schema import (
    ARGV,
    CREDENTIAL_KEYS,
    MAX_STRING_BYTES,
    MAX_WORD_BYTES,
    Naming,
    Spec,
    Type,
)

_TYPE_NAMES = {str: "a string", int: "a whole number", float: "a decimal number", bool: "true or false"}


class Fault(Record):
    code: str
    field: Field
    message: str
    severity: Severity = "error"


def schema_faults(field: Field, spec: Spec, checked: set[int]) -> Iterator[Fault]:
    """`checked` has the fields that an earlier environment shared with this one."""
    if id(field) in checked:
        return
    checked.add(id(field))
    name = field.keys[-1] if field.keys else ""
    value = {} if field.is_table else field.data
    if spec.shorthand and isinstance(value, str):
        spec = Spec("a string", naming=spec.naming)
    if not _is(value, spec.type):
        wanted = "a string or a table" if spec.shorthand else spec.type
        yield Fault("wrong_type", field, f"`{name}` must be {wanted}, not {_described(value)}.")
    elif isinstance(value, dict):
        yield from _table_faults(field, spec, checked)
    elif isinstance(value, str):
        yield from _text_faults(field, value, spec)
    elif isinstance(value, list):
        yield from _array_faults(field, value, spec)
    elif isinstance(value, int | float) and not _within(value, spec):
        yield Fault("invalid_value", field, f"`{name}` must be {_bounds(spec)}.")


def _table_faults(field: Field, spec: Spec, checked: set[int]) -> Iterator[Fault]:
    for key in spec.required:
        if key not in field.children:
            yield Fault("missing_required", field, f"`{field.keys[-1]}` needs `{key}`.")
    if spec.high is not None and len(field.children) > spec.high:
        message = f"`{field.keys[-1]}` has {len(field.children)} entries; NebulaCtrl's limit is {spec.high}."
        yield Fault("limit_exceeded", field, message)
    for key, child in field.children.items():
        if spec.entries:
            if id(child) not in checked:
                yield from _naming_faults(child, key, spec.naming, f"The name `{key[:80]}`")
            yield from schema_faults(child, spec.entries, checked)
        elif spec.keys and key in spec.keys:
            yield from schema_faults(child, spec.keys[key], checked)
        elif spec.keys and id(child) not in checked:
            checked.add(id(child))
            yield _unknown(child, key, spec.keys)


def _unknown(field: Field, key: str, known: Iterable[str]) -> Fault:
    if key.lower().replace("-", "_") in CREDENTIAL_KEYS:
        message = f"`{key[:80]}` is not a NebulaCtrl key, and credentials do not belong in the file. Use `secrets`."
        return Fault("credential_key", field, message)
    message = (
        f"We do not know the key `{key[:80]}` here, so we ignored it.{nearest(key, known)} NebulaCtrl refuses the "
        "file, unless the key is newer than our rules."
    )
    return Fault("unknown_key", field, message)


def _text_faults(field: Field, text: str, spec: Spec) -> Iterator[Fault]:
    name = field.keys[-1]
    if len(text.encode()) > MAX_STRING_BYTES:
        message = f"`{name}` is over the limit of {MAX_STRING_BYTES >> 10} KiB for a string."
        yield Fault("limit_exceeded", field, message)
    elif spec.choices and text not in spec.choices:
        choices = ", ".join(f"`{choice}`" for choice in spec.choices)
        yield Fault("invalid_value", field, f"`{name}` must be one of {choices}.")
    elif not _within(len(text), spec):
        yield Fault("invalid_value", field, f"`{name}` must be {_bounds(spec)} characters long.")
    else:
        yield from _naming_faults(field, text, spec.naming, f"`{name}`")


def _array_faults(field: Field, items: list[str], spec: Spec) -> Iterator[Fault]:
    name = field.keys[-1]
    if not _within(len(items), spec):
        code = "limit_exceeded" if items else "invalid_value"
        yield Fault(code, field, f"`{name}` has {len(items)} items; NebulaCtrl takes {_bounds(spec)}.")
    elif spec == ARGV and any(len(word.encode()) > MAX_WORD_BYTES for word in items):
        yield Fault("limit_exceeded", field, f"A word of `{name}` is over the limit of {MAX_WORD_BYTES} bytes.")
    elif spec.naming:
        for item in items:
            yield from _naming_faults(field, item, spec.naming, f"Each item of `{name}`")


def _naming_faults(field: Field, text: str, naming: Naming | None, subject: str) -> Iterator[Fault]:
    if naming and not re.fullmatch(naming.pattern, text):
        yield Fault(naming.code, field, f"{subject} must be {naming.described}.")


def _is(value: object, wanted: Type) -> bool:
    if wanted == "an array of strings":
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    if wanted == "an array":
        return isinstance(value, list)
    return _described(value) == wanted or (wanted == "a number" and type(value) in (int, float))


def _described(value: object) -> str:
    if isinstance(value, list):
        kinds = [_described(item) for item in value if not isinstance(item, str)]
        return f"an array that holds {listed(kinds)}" if kinds else "an array"
    if isinstance(value, dict):
        return "a table"
    return _TYPE_NAMES.get(type(value), "a date or time")


def _within(number: float, spec: Spec) -> bool:
    return (spec.low is None or number >= spec.low) and (spec.high is None or number <= spec.high)


def _bounds(spec: Spec) -> str:
    if spec.high is None:
        return f"at least {spec.low}"
    return f"at most {spec.high}" if spec.low is None else f"from {spec.low} to {spec.high}"
