"""The syntaxes that a config can be written in."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from nebula_review.engine import parsers
from nebula_review.engine.model.edits import Editor, Value
from nebula_review.engine.parsers import yaml
from nebula_review.engine.parsers.outline import is_toml
from nebula_review.engine.parsers.tree import Document, Node

# For a file of many documents: each by a name, with which the keys of an edit to it begin.
Parts = Callable[[Document], Mapping[str, Node]]


class Format(ABC):
    @abstractmethod
    def fits(self, name: str, text: str) -> bool:
        """Asked only where a platform has several formats. The text may be masked."""

    @abstractmethod
    def parse(self, name: str, text: str) -> Document:
        """Raises UnreadableError."""

    @abstractmethod
    def editor(self, text: str) -> Editor: ...

    @abstractmethod
    def assignment(self, key: str, value: Value) -> str:
        """On one line, for a person to read."""


class Yaml(Format):
    """JSON too, which an edit keeps JSON."""

    def __init__(self, named_lists: Mapping[str, str] | None = None, parts: Parts | None = None) -> None:
        """`named_lists` has the keys that hold a list of mappings, each with the field that names an item."""
        self._named_lists = named_lists or {}
        self._parts = parts

    def fits(self, name: str, text: str) -> bool:
        return not is_toml(text)

    def parse(self, name: str, text: str) -> Document:
        return yaml.parse(name, text)

    def editor(self, text: str) -> Editor:
        return parsers.YamlEditor(text, self._named_lists, self._parts)

    def assignment(self, key: str, value: Value) -> str:
        return f"{key}: {json.dumps(value, ensure_ascii=False)}"


class Toml(Format):
    def fits(self, name: str, text: str) -> bool:
        return is_toml(text)

    def parse(self, name: str, text: str) -> Document:
        return parsers.parse_toml(name, text)

    def editor(self, text: str) -> Editor:
        return parsers.TomlEditor(text, Yaml().editor)

    def assignment(self, key: str, value: Value) -> str:
        return f"{key} = {json.dumps(value, ensure_ascii=False)}"
