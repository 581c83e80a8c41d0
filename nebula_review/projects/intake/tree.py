"""Lays out what was dropped (zips, folders, single files) as the repository that it came from."""

import posixpath
import re
from collections.abc import Collection, Mapping

from nebula_review.projects.intake.archives import Opener

# A folder that holds one of these is the top of an app, whatever it is called.
_TOP_FILES = frozenset(
    {"Dockerfile", "Gemfile", "artisan", "composer.json", "composer.lock", "manage.py", "package.json", "services.toml"}
)
_INNER_FOLDERS = frozenset({".do", "app", "bin", "bootstrap", "config", "docker", "routes"})
_USUAL_FOLDERS = {
    "Kernel.php": "app/Console",
    "console.php": "routes",
    "puma.rb": "config",
    "schedule.rb": "config",
    "sidekiq.yml": "config",
}


class UploadTree:
    """The engine's view of an upload. A file that came with no folder is taken for the first of its name asked for."""

    def __init__(self) -> None:
        self.files: dict[str, Opener] = {}
        self.unplaced: set[str] = set()

    def paths(self) -> Collection[str]:
        return list(self.files)

    def read(self, path: str) -> bytes | None:
        name = posixpath.basename(path)
        if path not in self.files and name in self.unplaced:
            self.files[path] = self.files.pop(name)
        if path not in self.files:
            return None
        self.unplaced.discard(name)
        return self.files[path]()

    def add(self, path: str, data: bytes) -> None:
        self.files[path] = lambda: data

    def add_single(self, name: str, data: bytes, beside: str) -> None:
        """Where the tree already has a file of that name, else where such a file usually is."""
        namesakes = [path for path in self.files if posixpath.basename(path) == name]
        if len(namesakes) == 1:
            self.add(namesakes[0], data)
        elif folder := _usual_folder(name, data):
            self.add(posixpath.join(beside, folder, name), data)
        else:
            self.add(name, data)
            self.unplaced.add(name)


def without_wrapper(files: Mapping[str, Opener], mentions: str) -> dict[str, Opener]:
    """Drops the one folder around everything, as in a zip from GitHub, unless `mentions` refers to it as a path."""
    tops = {path.partition("/")[0] for path in files}
    if len(tops) != 1 or tops <= files.keys() or is_partial(files):
        return dict(files)
    [top] = tops
    if re.search(
        rf"(?<![\w.])(\./|(build|context|root|source_dir)\s*[:=]\s*['\"]?/?){re.escape(top)}(?![\w.-])", mentions
    ):
        return dict(files)
    return {path.partition("/")[2]: opener for path, opener in files.items()}


def is_partial(paths: Collection[str]) -> bool:
    """Whether these are some folders from inside an app, so that a file's absence proves nothing."""
    splits = [path.partition("/") for path in paths]
    return all(top in _INNER_FOLDERS and rest not in _TOP_FILES for top, _, rest in splits)


def _usual_folder(name: str, data: bytes) -> str | None:
    if name in _USUAL_FOLDERS or not name.endswith(".php"):
        return _USUAL_FOLDERS.get(name)
    if namespace := re.search(rb"^namespace\s+([\w\\]{1,200})\s*;", data, re.MULTILINE):
        folder = namespace[1].decode().strip("\\").replace("\\", "/")
        return folder[:1].lower() + folder[1:]
    return "bootstrap" if b"Application::configure" in data else "config"
