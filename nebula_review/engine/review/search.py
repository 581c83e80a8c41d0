"""Finds the deployment in a folder, for the upload page and the command line alike."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from nebula_review.engine import platforms
from nebula_review.engine.base.inputs import MAX_CONFIG_BYTES, ConfigFile, Tree
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.base.text import decode
from nebula_review.engine.base.wording import named
from nebula_review.engine.platforms import all_platforms, detect, home_of
from nebula_review.engine.platforms.base.declaration import Declaration
from nebula_review.engine.platforms.base.layout import (
    Candidate,
    ConfigPath,
    Layout,
    Likelihood,
    environment_of,
    side_word,
)

__all__ = [
    "Candidate",
    "ConfigPath",
    "Likelihood",
    "Search",
    "environment_of",
    "has_usual_name",
    "is_overlay",
    "platform_of",
    "search",
]

MAX_SEARCHED = 2000
_START = 64 * 1024
# These hold many YAML files and no deployment.
_UNSEARCHED = frozenset(
    {
        ".github",
        ".mypy_cache",
        ".tox",
        "cassettes",
        "fixtures",
        "i18n",
        "lang",
        "locale",
        "locales",
        "testdata",
        "vcr_cassettes",
    }
)


class OtherConfig(NamedTuple):
    path: str
    reason: str
    candidate: Candidate  # the way to review it


class Search(NamedTuple):
    candidates: list[Candidate]  # likeliest first

    @property
    def chosen(self) -> Candidate | None:
        """Production's deployment, or None if a person has to choose."""
        likeliest = [candidate for candidate in self.candidates if _rank(candidate) == _rank(self.candidates[0])]
        if len(likeliest) != 1 or not likeliest[0].likelihood:
            return None
        has_rival = likeliest[0].is_presumed and any(other.looks_deployed for other in self.candidates)
        return None if has_rival else likeliest[0]

    def apps_of(self, config: str) -> dict[str | None, str]:
        """For `Inputs.apps`."""
        return next(
            ({None: found.app} for found in self.candidates if found.app is not None and config in found.paths), {}
        )

    def left_out(self, reviewed: Sequence[str], used: Collection[str]) -> list[OtherConfig]:
        """`reviewed` holds production's configs. `used` holds all that was read: a config can include another."""
        seen = set(used)
        seen.update(part for candidate in self.candidates if reviewed[0] in candidate.paths for part in candidate.parts)
        # A file of another environment is reviewed alone, not with the first deployment that lists it.
        others = []
        for candidate in self.candidates:
            for path, environment in candidate.configs:
                if environment is None and path not in seen:
                    seen.add(path)
                    others.append(OtherConfig(path, _why_left_out(path, candidate, reviewed), candidate))
        return others


def search(tree: Tree) -> Search:
    texts: dict[str, dict[str, str]] = defaultdict(dict)
    broken = []
    for path in _searched(tree):
        text = _text(ConfigFile(path, tree.read(path) or b""))
        if platform := detect(path, text):
            texts[platform.id][path] = text
        elif has_usual_name(path):
            broken.append(Candidate((ConfigPath(path),), Likelihood.MAYBE))
    found = [
        candidate for platform, layout in _layouts().items() for candidate in layout.candidates(texts[platform], tree)
    ]
    installed = {image.encode() for candidate in found for image in candidate.installs}
    found = [
        candidate._replace(likelihood=Likelihood.MAYBE)
        if _is_another_installer(candidate, installed, tree)
        else candidate
        for candidate in found
    ]
    # Where a config's usual name is all there is, the review will say what is wrong with that file.
    return Search(sorted(found or broken, key=_rank))


def platform_of(config: ConfigFile) -> Declaration | None:
    return detect(config.name, _text(config))


def has_usual_name(path: str) -> bool:
    return any(platform.is_usual(path) for platform in all_platforms())


def is_overlay(config: ConfigFile, base: ConfigFile) -> bool:
    """Whether `config` is merged over `base`, rather than deployed in its place."""
    platform = platform_of(base)
    if platform is None or platform_of(config) not in (platform, None):
        return False
    return _layouts()[platform.id].is_overlay(config.name, _text(config), _text(base))


@cache
def _layouts() -> dict[str, Layout]:
    layouts = {}
    for platform in all_platforms():
        module = f"{platforms.__name__}.{platform.id}.layout"
        layouts[platform.id] = (import_module(module).Layout if find_spec(module) else Layout)(platform)
    return layouts


def _searched(tree: Tree) -> Iterator[str]:
    """Shallow files first. Dotfiles are the settings of tools."""
    layouts = _layouts().values()
    endings = tuple({ending for layout in layouts for ending in (*layout.suffixes, *layout.platform.usual_names)})
    paths = [
        path
        for path in tree.paths()
        if path.endswith(endings)
        and _UNSEARCHED.isdisjoint(path.split("/"))
        and not posixpath.basename(path).startswith(".")
        and any(layout.may_be_config(path) for layout in layouts)
    ]
    yield from sorted(paths, key=lambda path: (path.count("/"), path))[:MAX_SEARCHED]


def _is_another_installer(candidate: Candidate, images: Collection[bytes], tree: Tree) -> bool:
    """A published app often comes with a chart too. Its Compose file runs as it is, while a chart needs values."""
    files = (tree.read(path) or b"" for path in candidate.parts if candidate.is_presumed and images)
    return any(image in data for data in files for image in images)


def _text(config: ConfigFile) -> str:
    """Of a file that is too large to review, only the start, which is enough to say so."""
    data = config.data if len(config.data) <= MAX_CONFIG_BYTES else config.data[:_START]
    try:
        return decode(config.name, data, "replace")
    except UnreadableError:
        return ""


def _why_left_out(path: str, candidate: Candidate, reviewed: Sequence[str]) -> str:
    if word := side_word(path):
        return f"Its path says `{word}`, so it is probably not for production."
    if candidate.lacks_app:
        return "It does not seem to run the app."
    return f"We reviewed {named(reviewed)} instead."


def _rank(candidate: Candidate) -> tuple[bool, bool, int, int]:
    """Of those that may be production's, one that runs the app comes first. Among equals, the one nearest the top."""
    home = home_of(candidate.configs[0].path) if candidate.app is None else candidate.app
    return not candidate.likelihood, candidate.lacks_app, -candidate.likelihood, len(home.split("/")) if home else 0
