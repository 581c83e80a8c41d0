"""Reads of a TOML tree for a format that, unlike YAML's, tells a string from a number."""

from collections import abc

import tomli

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.text import whole_number
from nebula_review.engine.model.edits import Keys
from nebula_review.engine.parsers.tree import Mapping, Node, Pair, Scalar, Sequence

_FLAGS = {"true": True, "false": False}


class Field(Pair):
    """A key and its value. The getters pass over a value of the wrong type, unless it is plainly `"75"` for 75."""

    keys: Keys  # where it is written, also after a merge
    where: Location  # of its key, or of its table's header
    children: abc.Mapping[str, "Field"]  # those of a table, which a merge may replace

    @property
    def is_table(self) -> bool:
        return isinstance(self.value, Mapping)

    @property
    def data(self) -> object:
        """Its value as written, in the types that tomli gives."""
        return _data_of(self.value)

    def at(self, *keys: str) -> "Field | None":
        field = self
        for key in keys:
            if key not in field.children:
                return None
            field = field.children[key]
        return field

    def table(self, *keys: str) -> abc.Mapping[str, "Field"]:
        field = self.at(*keys)
        return field.children if field else {}

    def tables(self, *keys: str) -> dict[str, "Field"]:
        return {name: child for name, child in self.table(*keys).items() if isinstance(child.value, Mapping)}

    def text(self, *keys: str) -> str | None:
        field = self.at(*keys)
        return field.value.value if field and isinstance(field.value, Scalar) and field.value.style else None

    def number(self, *keys: str) -> int | None:
        field = self.at(*keys)
        return whole_number(field.value.value) if field and isinstance(field.value, Scalar) else None

    def flag(self, *keys: str) -> bool | None:
        field = self.at(*keys)
        return _FLAGS.get(field.value.value) if field and isinstance(field.value, Scalar) else None

    def words(self, *keys: str) -> tuple[str, ...] | None:
        field = self.at(*keys)
        if field is None or not isinstance(field.value, Sequence):
            return None
        words = [item.value for item in field.value.items if isinstance(item, Scalar) and item.style]
        return tuple(words) if len(words) == len(field.value.items) else None

    def leaves(self) -> abc.Iterator["Field"]:
        """All below it that are not tables."""
        for child in self.children.values():
            if isinstance(child.value, Mapping):
                yield from child.leaves()
            else:
                yield child

    def place(self, *keys: str) -> Location:
        """Of the key, or of the nearest table above it."""
        field = self.at(*keys)
        return field.where if field else self.place(*keys[:-1])


def _data_of(node: Node) -> object:
    if isinstance(node, Scalar):
        return node.value if node.style else tomli.loads(f"value = {node.value}")["value"]
    if isinstance(node, Sequence):
        return [_data_of(item) for item in node.items]
    assert isinstance(node, Mapping)
    return {key: _data_of(value) for key, value in node.values.items()}
