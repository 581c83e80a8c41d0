"""What readers do alike: parse a file once, report faults, keep to limits, and mark secrets in the text."""

from collections.abc import Collection

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.inputs import Severity
from nebula_review.engine.base.problems import Problem, UnreadableError
from nebula_review.engine.base.text import nearest
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.parsers import yaml
from nebula_review.engine.parsers.tree import Document, Locate, Mapping, Node, Scalar, pairs_of
from nebula_review.engine.platforms.base.declaration import Declaration
from nebula_review.engine.platforms.base.editable import EditableTreeBuilder

MAX_VALUES = 500_000
MAX_VALUE_LENGTH = 64 * 1024


def too_long(where: Location) -> UnreadableError:
    message = f"Variables make this value longer than the limit of {MAX_VALUE_LENGTH >> 10} KiB."
    return UnreadableError("limit_exceeded", message, where)


class Checker:
    def __init__(self, workspace: Workspace, declaration: Declaration) -> None:
        self.workspace = workspace
        self.secrets: set[Node] = set()  # values that no edit may show
        self.editable = EditableTreeBuilder(workspace.vault, self.secrets)
        self._declaration = declaration
        self._values = 0
        self._reported: set[tuple[str, str, Node]] = set()

    def document(self, file: str, text: str, locate: Locate | None = None) -> Document:
        """A file whose top level is a mapping. Its faults are reported once, however many environments use it.

        `locate` is for YAML that is embedded in another file.
        """

        def load() -> Document:
            syntax = self._declaration.format_of(file, text)
            document = yaml.parse(file, text, locate) if locate else syntax.parse(file, text)
            for root in document.roots:
                if not isinstance(root, Mapping):
                    raise UnreadableError("wrong_type", "The top level must be keys and values.", root.where)
            self.workspace.problems += document.problems
            return document

        return load() if locate else self.workspace.cached(("config", file), load)

    def count_values(self, values: int, node: Node) -> None:
        """Caps the values that inheritance multiplies, as is done for aliases."""
        self._values += values
        if self._values > MAX_VALUES:
            message = f"With all that they inherit, the services are over the limit of {MAX_VALUES:,} values."
            raise UnreadableError("limit_exceeded", message, node.where)

    def report(self, code: str, message: str, node: Node, path: str | None, severity: Severity = "error") -> None:
        """Reports a node's problem only once, however many services inherit it."""
        key = (code, message, node.original or node)
        if key not in self._reported:
            self._reported.add(key)
            self.workspace.problems.append(Problem(code, severity, message, node.where, path))

    def keys(self, node: Node | None, known: Collection[str], path: str) -> None:
        pairs = pairs_of(node)
        for name in sorted(pairs.keys() - known):
            # A typographic character in a key is reported as that.
            if name.isascii() and not name.startswith("x-"):
                self._unknown_key(pairs[name].key, known, path)

    def _unknown_key(self, key: Scalar, known: Collection[str], path: str) -> None:
        # difflib is slow, and a file of nothing but unknown keys needs no more hints.
        hint = nearest(key.value, known, cutoff=0.75) if len(self._reported) < 200 else ""
        name = self.workspace.vault.mask(key.value[:64])
        hint = hint or " It may be a new key, or indented wrongly."
        message = f"We do not know the key `{name}` here, so we ignored it.{hint}"
        self.report("unknown_key", message, key, f"{path}.{name}".lstrip("."), "warning")

    def hide(self, node: Scalar, after: str = "") -> None:
        """Keeps a scalar's text out of the copy that people see; with `after`, only what follows that."""
        original = node.original or node
        document = node.document
        if not after:
            self.secrets.add(original)
        if document.locate:
            return  # offsets in embedded text are not the file's, so the vault finds it by its value
        start, end = original.content_start, original.end
        if node.style in ("|", ">"):
            body = document.text[start:end].partition("\n")[2]
            start = end - len(body.lstrip())
        elif node.style:
            start, end = start + len(node.style), end - len(node.style)
        if after and after in document.text[start:end]:
            start = document.text.index(after, start) + len(after)
        if start < end:
            self.workspace.vault.hide(document.file, start, end)
