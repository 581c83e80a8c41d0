"""Reads of the tree for TOML, which tells a string from a number where YAML does not."""

from collections import abc

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.text import whole_number
from nebula_review.engine.model.edits import Keys
from nebula_review.engine.parsers.tree import Mapping, Pair, Scalar, Sequence, node_at, pairs_of

_FLAGS = {"true": True, "false": False}


class Field(Pair):
    """Each pair of a TOML tree. The getters pass over a value of the wrong type, unless it is plainly `"75"` for 75."""

    keys: Keys  # where it is written, also after a merge

    @property
    def where(self) -> Location:
        """Of its key, or of its table's header."""
        return self.key.document.location(self.key.start)

    @property
    def children(self) -> abc.Mapping[str, "Field"]:
        return pairs_of(self.value)  # type: ignore[return-value]

    def at(self, *keys: str) -> "Field | None":
        field = self
        for key in keys:
            if type(table := field.value) is not Mapping or key not in table.pairs:
                return None
            field = table.pairs[key]  # type: ignore[assignment]
        return field

    def table(self, *keys: str) -> abc.Mapping[str, "Field"]:
        return pairs_of(node_at(self.value, keys))  # type: ignore[return-value]

    def tables(self, *keys: str) -> dict[str, "Field"]:
        return {name: child for name, child in self.table(*keys).items() if type(child.value) is Mapping}

    def text(self, *keys: str) -> str | None:
        node = node_at(self.value, keys)
        return node.value if type(node) is Scalar and node.style else None

    def number(self, *keys: str) -> int | None:
        node = node_at(self.value, keys)
        return whole_number(node.value) if type(node) is Scalar else None

    def flag(self, *keys: str) -> bool | None:
        node = node_at(self.value, keys)
        return _FLAGS.get(node.value) if type(node) is Scalar else None

    def words(self, *keys: str) -> tuple[str, ...] | None:
        node = node_at(self.value, keys)
        if type(node) is not Sequence:
            return None
        words = [item.value for item in node.items if type(item) is Scalar and item.style]
        return tuple(words) if len(words) == len(node.items) else None

    def leaves(self) -> abc.Iterator["Field"]:
        """All below it that are not tables."""
        for child in self.children.values():
            if type(child.value) is Mapping:
                yield from child.leaves()
            else:
                yield child

    def place(self, *keys: str) -> Location:
        """Of the key, or of the nearest table above it."""
        field = self.at(*keys)
        return field.where if field else self.place(*keys[:-1])
