"""Charts and overlays: which files go into a rendering, and which edits to them may meet a need."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.inputs import MAX_APP_BYTES, MAX_APP_FILE_BYTES, MAX_APP_FILES, ConfigFile, Tree
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.base.text import decode
from nebula_review.engine.model.edits import Edit
from nebula_review.engine.parsers import yaml
from nebula_review.engine.parsers.tree import Document
from nebula_review.engine.platforms.base.rendering import Renderer, RenderError, Tool


class Source(ABC):
    """One environment's chart or overlay. Making one raises UnreadableError if its files cannot be rendered."""

    tool: ClassVar[Tool]

    def __init__(self, config: ConfigFile, tree: Tree) -> None:
        self.config, self.folder, self.tree = config.name, posixpath.dirname(config.name), tree
        self.files = {config.name: config.data}
        self._size = len(config.data)

    @abstractmethod
    def render(self, renderer: Renderer, changed: Mapping[str, bytes]) -> str:
        """`changed` takes the place of some of its files."""

    @abstractmethod
    def explain(self, error: RenderError) -> UnreadableError: ...

    @abstractmethod
    def candidates(self, edits: Sequence[Edit], rendered: Document) -> Iterator[list[Edit]]:
        """Edits to its files that may do what these edits to the manifests do, the likeliest first."""

    @property
    def may_vary(self) -> bool:
        """Whether two renderings can differ."""
        return False

    def add(self, path: str) -> bytes | None:
        """Makes a file of the tree one of its own."""
        if path in self.files or (data := self.tree.read(path)) is None:
            return self.files.get(path)
        self._size += len(data)
        if len(data) > MAX_APP_FILE_BYTES:
            message = f"The file is over the limit of {MAX_APP_FILE_BYTES >> 20} MiB. {self.pipe_hint}"
        elif len(self.files) >= MAX_APP_FILES or self._size > MAX_APP_BYTES:
            message = f"The sources are over the limit of {MAX_APP_FILES:,} files or {MAX_APP_BYTES >> 20} MiB."
        else:
            self.files[path] = data
            return data
        raise UnreadableError("file_too_large", message, Location(path))

    def text(self, path: str) -> str:
        return decode(path, self.files.get(path, b""), "replace")

    def parsed(self, path: str) -> Document:
        return yaml.parse(path, self.text(path))

    @property
    def pipe_hint(self) -> str:
        command = "helm template" if self.tool == "helm" else "kubectl kustomize"
        return f"You can render it yourself and pipe that in: `{command} {self.folder or '.'} | nebula-review check -`."
