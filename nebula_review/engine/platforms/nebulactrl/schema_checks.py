"""Checks each key against the schema: is it known, of the right type, and within bounds?"""

import re
from collections.abc import Iterable, Iterator

from nebula_review.engine.base.inputs import Severity
from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import nearest
from nebula_review.engine.base.wording import listed
from nebula_review.engine.parsers.toml.fields import Field
from nebula_review.engine.parsers.tree import Mapping, Node, Scalar, items_of
from nebula_review.engine.platforms.nebulactrl.schema import (
    ARGV,
    CREDENTIAL_KEYS,
    MAX_STRING_BYTES,
    MAX_WORD_BYTES,
    Naming,
    Spec,
    Type,
)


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
    name, node, found = field.key.value, field.value, type_of(field.value)
    if spec.shorthand and found == "a string":
        spec = Spec("a string", naming=spec.naming)
    if not _fits(found, spec.type):
        wanted = "a string or a table" if spec.shorthand else spec.type
        yield Fault("wrong_type", field, f"`{name}` must be {wanted}, not {found}.")
    elif isinstance(node, Mapping):
        yield from _table_faults(field, spec, checked)
    elif not isinstance(node, Scalar):
        yield from _array_faults(field, spec)
    elif node.style:
        yield from _text_faults(field, node.value, spec)
    elif found != "true or false" and not _within(float(node.value), spec):
        yield Fault("invalid_value", field, f"`{name}` must be {_bounds(spec)}.")


def _table_faults(field: Field, spec: Spec, checked: set[int]) -> Iterator[Fault]:
    children = field.children
    for key in spec.required:
        if key not in children:
            yield Fault("missing_required", field, f"`{field.keys[-1]}` needs `{key}`.")
    if spec.high is not None and len(children) > spec.high:
        message = f"`{field.keys[-1]}` has {len(children)} entries; NebulaCtrl's limit is {spec.high}."
        yield Fault("limit_exceeded", field, message)
    for key, child in children.items():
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


def _array_faults(field: Field, spec: Spec) -> Iterator[Fault]:
    name, items = field.keys[-1], field.words() or ()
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


def _fits(found: str, wanted: Type) -> bool:
    if wanted == "an array":
        return found.startswith(wanted)
    if wanted == "a number":
        return found.endswith("number")
    return found == ("an array" if wanted == "an array of strings" else wanted)


def type_of(node: Node) -> str:
    """As a message names it."""
    if isinstance(node, Mapping):
        return "a table"
    if not isinstance(node, Scalar):
        others = [found for found in map(type_of, items_of(node)) if found != "a string"]
        return f"an array that holds {listed(others)}" if others else "an array"
    if node.style:
        return "a string"
    if node.value in ("true", "false"):
        return "true or false"
    if node.value.removeprefix("-").isdigit():
        return "a whole number"
    return "a date or time" if re.match(r"\d+[-:]", node.value) else "a decimal number"


def _within(number: float, spec: Spec) -> bool:
    return (spec.low is None or number >= spec.low) and (spec.high is None or number <= spec.high)


def _bounds(spec: Spec) -> str:
    if spec.high is None:
        return f"at least {spec.low}"
    return f"at most {spec.high}" if spec.low is None else f"from {spec.low} to {spec.high}"
