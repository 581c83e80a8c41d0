"""Lays out what was dropped (archives, folders, single files) as the repository that it came from."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping

from nebula_review.engine import ConfigFile, all_platforms
from nebula_review.projects.intake.archives import Opener

# A folder that holds one of these is the top of an app, whatever it is called.
TOP_FILES = frozenset(
    {"Dockerfile", "Gemfile", "artisan", "composer.json", "composer.lock", "manage.py", "package.json"}
    | {name for platform in all_platforms() if platform.marks_app for name in platform.usual_names}
)
_INNER_FOLDERS = frozenset(
    {"app", "bin", "bootstrap", "config", "docker", "routes"}
    | {platform.own_folder for platform in all_platforms() if platform.own_folder}
)
_USUAL_FOLDERS = {
    "Kernel.php": "app/Console",
    "console.php": "routes",
    "puma.rb": "config",
    "schedule.rb": "config",
    "sidekiq.yml": "config",
}


class UploadTree:
    """The engine's view of an upload."""

    def __init__(self, files: Mapping[str, Opener]) -> None:
        self.files = dict(files)

    def paths(self) -> Collection[str]:
        return self.files.keys()

    def read(self, path: str) -> bytes | None:
        return self.files[path]() if path in self.files else None

    def add(self, path: str, data: bytes) -> None:
        self.files[path] = lambda: data

    def top_level(self) -> str:
        """A sentence for whoever named a path that is not here."""
        tops = sorted({"".join(path.partition("/")[:2]) for path in self.files})
        return f"Its top level has: {', '.join(tops[:12])}{', …' * (len(tops) > 12)}" if tops else ""

    def add_singles(self, singles: Mapping[str, bytes], config: ConfigFile) -> dict[str, str]:
        """Places files that came with no folder, and returns the path of each.

        Each goes where the tree has one of its name, or where the config or a Dockerfile says that it is, or where
        such a file usually is.
        """
        if not singles:
            return {}
        namesakes = defaultdict(list)
        for path in self.files:
            namesakes[posixpath.basename(path)].append(path)
        earlier = [self.files[path]() for path in namesakes["Dockerfile"][:1]]
        texts = [config.data, *(data for name, data in singles.items() if "Dockerfile" in name), *earlier]
        mentioned = {posixpath.basename(path): path for path in reversed(_relative_paths(b" ".join(texts)))}
        places = {}
        for name, data in singles.items():
            place = mentioned.get(name) or posixpath.join(_usual_folder(name, data), name)
            place = posixpath.join(posixpath.dirname(config.name), place)
            places[name] = namesakes[name][0] if len(namesakes[name]) == 1 else place
            self.add(places[name], data)
        return places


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
    return all(top in _INNER_FOLDERS and rest not in TOP_FILES for top, _, rest in splits)


def _relative_paths(text: bytes) -> list[str]:
    words = (word.decode().removeprefix("./") for word in re.findall(rb"[\w./$:-]+", text) if b"/" in word)
    return [word for word in words if re.fullmatch(r"(\w[\w.-]*/|\.\w+/)*[\w.-]+", word)]


def _usual_folder(name: str, data: bytes) -> str:
    if name in _USUAL_FOLDERS or not name.endswith(".php"):
        return _USUAL_FOLDERS.get(name, "")
    if namespace := re.search(rb"^namespace\s+([\w\\]{1,200})\s*;", data, re.MULTILINE):
        folder = namespace[1].decode().strip("\\").replace("\\", "/")
        return folder[:1].lower() + folder[1:]
    return "bootstrap" if b"Application::configure" in data else "config"
