"""The release that is running, read as a review reads the new one: its workers, their queues and its jobs."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache

from nebula_review.engine.base.inputs import ConfigFile, Previous
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.workload import Workload

Reader = Callable[[Workspace], list[Workload]]

_SOURCES = (".py", ".php", ".rb", ".rake", ".js", ".ts")


class RunningRelease:
    """It is a `Tree`. Settings that it lacks, such as a `.env` that git ignores, are taken from the new release."""

    def __init__(
        self, new: Workspace, previous: Previous, read_file: Callable[[str], bytes | None], read: Reader
    ) -> None:
        self.unchanged = previous.unchanged
        self._new, self._read_file, self._read = new, read_file, read
        self._under = cache(self._read_under)
        self._own = frozenset(previous.tree.paths())
        self._borrowed = {path for path in new.texts if path not in self._own and not path.endswith(_SOURCES)}

    def paths(self) -> Collection[str]:
        return self._own | self._borrowed

    def read(self, path: str) -> bytes | None:
        return self._new.inputs.tree.read(path) if path in self._borrowed else self._read_file(path)

    def app(self, folder: str) -> tuple[Workspace, list[Workload]] | None:
        """The running app, read with its own config, or with the new one if its own is unreadable or lacks the app."""
        given = tuple(self._new.inputs.configs)
        own = tuple(config._replace(data=self.read(config.name) or config.data) for config in given)
        for configs in (own, given):
            with suppress(UnreadableError):
                workspace, workloads = self._under(configs)
                if found := [workload for workload in workloads if workload.container.image.app == folder]:
                    return workspace, found
        return None

    def _read_under(self, configs: tuple[ConfigFile, ...]) -> tuple[Workspace, list[Workload]]:
        workspace = Workspace(self._new.inputs._replace(configs=configs, tree=self, previous=None))
        workspace.parsed = self._new.parsed
        return workspace, self._read(workspace)
