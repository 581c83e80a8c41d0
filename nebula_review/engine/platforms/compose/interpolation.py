"""`${NAME}` in values. A name that no file sets may still come from the shell, so it is unseen and not empty."""

import re
from collections.abc import Iterable

from nebula_review.engine.base.facts import Location, read_at
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.deployment import UNSEEN
from nebula_review.engine.parsers.dotenv import Assignment
from nebula_review.engine.platforms.base.checking import MAX_VALUE_LENGTH, too_long

MAX_TOTAL_LENGTH = 16 * 1024 * 1024
MAX_NESTING = 64
_MAX_TAKEN = 8  # keeps a long chain of lines from taking quadratic time

_TOKEN = lazy_pattern(
    r"\$(?:\$|(?P<bare>[A-Za-z_]\w*)|\{(?:(?P<name>[A-Za-z_]\w*)(?P<operator>:?[-+?]|\}))?)|[{}]", re.A
)


class Text(Record):
    """A value after interpolation."""

    raw: str
    shown: str  # with the credentials that it took from variables masked
    defaulted: bool = False  # a `:-default` stands in it for a variable that we cannot see
    where: Location | None = None  # the dotenv line that gave all of it
    taken: tuple[Assignment, ...] = ()  # the dotenv lines that it draws on
    malformed: bool = False

    @property
    def seen(self) -> bool:
        return UNSEEN not in self.raw


NOT_SEEN = Text(UNSEEN, UNSEEN)


class Scope:
    """The variables of one Compose project."""

    def __init__(self, workspace: Workspace, outer: "Scope | None" = None) -> None:
        """Variables from `outer` override those that are assigned here."""
        self.workspace = workspace
        self.outer = outer
        self.values: dict[str, Text] = {}
        self.has_dotenv: bool = bool(outer and outer.has_dotenv)
        self._spent: list[int] = workspace.cached("interpolated characters", lambda: [0])
        self._expanded: dict[str, Text] = {}

    def get(self, name: str) -> Text | None:
        return (self.outer and self.outer.get(name)) or self.values.get(name)

    def is_used_in(self, text: str) -> bool:
        return any((token["bare"] or token["name"]) in self.values for token in _TOKEN.finditer(text))

    def set(self, name: str, text: Text, where: Location) -> None:
        self.values[name] = self._with_credential_masked(name, text, where)
        self._expanded.clear()

    def assign(self, assignments: Iterable[Assignment]) -> None:
        for assignment in assignments:
            value, where = assignment.value, assignment.where
            if value is not None:
                text = Text(value, value) if assignment.literal else self.expand(value.replace("\\$", "$$"), where)
                self.set(
                    assignment.name, text.replace(where=where, taken=(assignment, *text.taken[:_MAX_TAKEN])), where
                )

    def expand(self, template: str, where: Location) -> Text:
        if template not in self._expanded:
            text = self._expanded[template] = self._until_brace(template, 0, 0, where)[0]
            self._spent[0] += len(text.raw)
            if self._spent[0] > MAX_TOTAL_LENGTH:
                raise _too_much(f"All variables together come to more than {MAX_TOTAL_LENGTH >> 20} MiB", where)
        return self._expanded[template]

    def _until_brace(self, template: str, position: int, depth: int, where: Location) -> tuple[Text, int]:
        """Expands up to the brace that closes this level, and says where to go on."""
        if depth > MAX_NESTING:
            raise _too_much(f"Variables are nested more than {MAX_NESTING} deep", where)
        parts: list[Text] = []
        length = braces = 0
        while token := _TOKEN.search(template, position):
            parts.append(_literal(template[position : token.start()]))
            position = token.end()
            braces += (token[0] == "{") - (token[0] == "}")
            if depth and braces < 0:
                return _joined(parts), position
            if token["bare"] or token["operator"] == "}":
                parts.append(self.get(token["bare"] or token["name"]) or NOT_SEEN)
            elif token["name"]:
                operand, position = self._until_brace(template, position, depth + 1, where)
                parts.append(self._chosen(token["name"], token["operator"], operand, where))
            else:
                parts.append(NOT_SEEN.replace(malformed=True) if token[0] == "${" else _literal(token[0][0]))
            if token[0][0] == "$" and (length := length + len(parts[-1].raw)) > MAX_VALUE_LENGTH:
                raise too_long(where)
        if depth:
            return NOT_SEEN.replace(malformed=True), len(template)
        return _joined([*parts, _literal(template[position:])]), len(template)

    def _chosen(self, name: str, operator: str, operand: Text, where: Location) -> Text:
        value = self.get(name)
        if operand.malformed:
            return operand
        if operator.endswith("?"):
            return value or NOT_SEEN
        is_set = value is not None and (value.raw != "" or not operator.startswith(":"))
        if operator.endswith("+"):
            return operand if is_set else Text("", "", defaulted=value is None)
        # A default is a secret even where it is not used.
        operand = self._with_credential_masked(name, operand, where)
        return value if value and is_set else operand.replace(defaulted=operand.defaulted or value is None)

    def _with_credential_masked(self, name: str, text: Text, where: Location) -> Text:
        if not text.raw or not text.seen:
            return text
        variable = self.workspace.vault.variable(name, read_at(text.raw, name, where))
        return text.replace(shown=variable.value.value or "") if variable.credential else text


def escaped(text: str) -> str:
    return text.replace("$", "$$")


def _literal(text: str) -> Text:
    return Text(text, text)


def _joined(parts: list[Text]) -> Text:
    parts = [part for part in parts if part.raw or part.defaulted]
    if len(parts) == 1:
        return parts[0]
    return Text(
        "".join(part.raw for part in parts),
        "".join(part.shown for part in parts),
        defaulted=any(part.defaulted for part in parts),
        taken=tuple(assignment for part in parts for assignment in part.taken),
        malformed=any(part.malformed for part in parts),
    )


def _too_much(clause: str, where: Location) -> UnreadableError:
    return UnreadableError("limit_exceeded", f"{clause}, which is the limit.", where)
