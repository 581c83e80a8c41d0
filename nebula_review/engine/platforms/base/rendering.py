"""For a platform whose configs can be sources that a program has to render, as charts and overlays are.

Such a platform declares its `sources`, and has a module `rendering` with the functions of `RenderingModule`. The engine
runs no program: its caller gives it a `Renderer`.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Literal, Protocol

from nebula_review.engine.base.inputs import ConfigFile, Inputs, Rendering
from nebula_review.engine.base.records import Record
from nebula_review.engine.model.findings import Remedy
from nebula_review.engine.platforms.base import Platform

Tool = Literal["helm", "kustomize"]


class RenderJob(Record):
    tool: Tool
    files: Mapping[str, bytes]  # all that the program may read, by relative path
    folder: str  # of the chart or the overlay
    values: tuple[str, ...] = ()  # files, in order
    release: str = ""
    is_upgrade: bool = False


class RenderError(Exception):
    """What the program said, or why it could not be run. It may quote a secret."""


Renderer = Callable[[RenderJob], str]  # raises RenderError


class RenderedEnvironment(Protocol):
    @property
    def files(self) -> Mapping[str, bytes]:
        """Its sources."""

    def prove(self, platform: Platform, remedies: Iterable[Remedy], shared: Collection[str]) -> None:
        """Gives the platform the edits that meet each need. `shared` has the files that other environments use."""


class RenderingModule(Protocol):
    def render_all(
        self, inputs: Inputs, renderer: Renderer
    ) -> tuple[Mapping[str, Rendering], Mapping[str, RenderedEnvironment]]:
        """By environment. If one fails, its rendering says why, and there is nothing to prove."""

    def folders_named_by(self, config: ConfigFile) -> list[str]:
        """The folders that a source builds on, relative to its own."""
