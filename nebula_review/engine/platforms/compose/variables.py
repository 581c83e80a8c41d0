"""A service's variables: its `env_file`s in order, under its `environment`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nebula_review.engine.deployment import UNSEEN, Variable, Variables
from nebula_review.engine.evidence.dotenv import read_dotenv
from nebula_review.engine.facts import Fact, Location, Origin, read_at, unknown
from nebula_review.engine.platforms.compose.definition import Definition, Written
from nebula_review.engine.platforms.compose.interpolation import NOT_SEEN, Scope, Text
from nebula_review.engine.platforms.compose.loading import report_missing
from nebula_review.engine.platforms.yamltree.nodes import Mapping, Scalar
from nebula_review.engine.secrets import MASK, is_credential_name
from nebula_review.engine.text import misleading_character
from nebula_review.engine.workspace import Workspace


class Assigned(NamedTuple):
    name: str
    text: Text | None  # None where `!reset` takes it away
    where: Location


class VariableReader:
    """Reads for one environment. Services that share a file or an anchor share the work."""

    def __init__(self, workspace: Workspace, borrowed_dotenv: str = "") -> None:
        """`borrowed_dotenv` is the assumption under which this environment gets the values of another's `.env`."""
        self.workspace = workspace
        self.borrowed_dotenv = borrowed_dotenv
        self._tables: dict[tuple[object, ...], dict[str, Variable | None] | None] = {}
        self._merged: dict[tuple[int, ...], Variables] = {}

    def of(self, definition: Definition) -> tuple[Variables, bool]:
        """Also whether these are all of them."""
        files = [self._env_file(item) for item in definition.items("env_file")]
        written: dict[str, Variable | None] = {}
        tables = [table for table in files if table is not None]
        environments = [self._environment(environment) for environment in definition.all("environment")]
        key = (*map(id, tables), 0, *map(id, environments))
        if key not in self._merged:
            for table in environments:
                written |= table
            merged = {name: variable for table in (*tables, written) for name, variable in table.items() if variable}
            self._merged[key] = merged
        return self._merged[key], definition.complete and len(tables) == len(files)

    def _env_file(self, item: Written) -> dict[str, Variable | None] | None:
        written = item.get("path") or item
        path, raw = written.file(written.word()), item.word("format") == "raw"
        key = (path or written.word(), raw, item.context.scope)
        if key not in self._tables:
            assignments = read_dotenv(self.workspace, path)
            if assignments is None:
                report_missing(written, "any variable that it sets")
                self._tables[key] = None
                return None
            scope = Scope(self.workspace, item.context.scope)
            scope.assign(assignment._replace(literal=True) if raw else assignment for assignment in assignments)
            self._tables[key] = {
                name: self._variable(name, scope.values.get(name) or scope.get(name) or NOT_SEEN, where)
                for name, _, where, _ in assignments
            }
        return self._tables[key]

    def _environment(self, written: Written) -> dict[str, Variable | None]:
        key = (written.node.original or written.node, written.context.scope)
        if (table := self._tables.get(key)) is None:
            table = self._tables[key] = {}
            for name, text, where in assigned(written):
                variable = text and self._variable(name, text, text.where or where)
                if variable and text and text.from_dotenv and self.borrowed_dotenv:
                    value = variable.value._replace(origin=Origin.ASSUMED, note=self.borrowed_dotenv)
                    variable = variable._replace(value=value) if variable.value.certain else variable
                table[name] = variable
        return table

    def _variable(self, name: str, text: Text, where: Location) -> Variable:
        vault, label = self.workspace.vault, f"`{name}`"
        if not text.seen:
            credential = is_credential_name(name)
            if not text.raw.replace(UNSEEN, ""):
                return Variable(unknown(label, where), credential=credential)
            return Variable(read_at(MASK if credential else vault.mask(text.shown), label, where), None, credential)
        variable = vault.variable(name, Fact(text.raw, Origin.READ, label, where))
        if text.shown != text.raw and not variable.credential:
            variable = Variable(variable.value.to(vault.mask(text.shown)), variable.identity, credential=True)
        # A credential's default is for development; each environment is given its own.
        return variable._replace(identity=None) if text.defaulted and variable.credential else variable


def assigned(written: Written) -> Iterator[Assigned]:
    """The entries of a mapping, or of a list of `NAME=value`. A bare name takes the project's value."""
    node, path, context = written
    if isinstance(node, Mapping):
        for name, (key, value) in node.pairs.items():
            text = None
            if value.tag != "!reset":
                text = Written(value, f"{path}.{name}", context).text() or context.scope.get(name) or NOT_SEEN
                _hide_credential(written, name, value)
            yield Assigned(name, text, key.where)
        return
    if isinstance(node, Scalar):
        written.report("wrong_type", "This must be a mapping, or a list of `NAME=value`.")
        return
    for item in written.items():
        if isinstance(item.node, Mapping):
            item.report("wrong_type", "An item here is `NAME=value`, and needs quotes if it holds `: `.")
        elif text := item.text():
            name, equals, raw = text.raw.partition("=")
            if not name.isascii() and (character := misleading_character(name.replace(UNSEEN, ""))):
                item.report("typographic_character", f"This variable's name holds {character}.")
            _hide_credential(item, name, item.node, after="=")
            text = text._replace(raw=raw, shown=text.shown.partition("=")[2], where=None)
            name = name if name.isidentifier() else context.checker.workspace.vault.mask(name)
            yield Assigned(name, text if equals else context.scope.get(name) or NOT_SEEN, item.where)


def _hide_credential(written: Written, name: str, node: object, after: str = "") -> None:
    """The vault finds a secret by its value, which escapes, folding and `$` make differ from its text."""
    if not isinstance(node, Scalar) or not is_credential_name(name):
        return
    value = node.value.partition(after)[2] if after else node.value
    plain_reference = re.fullmatch(r"\$\w+|\$\{\w+(:?\?[^}]*|:?-)?\}", value)
    if value and not node.is_null and not plain_reference and "://" not in value:
        vault = written.context.checker.workspace.vault
        if "$" in value or vault.variable(name, read_at(value, name, node.where)).credential:
            written.context.checker.hide(node, after)
