"""How a platform describes itself."""

import posixpath
import re
import shlex
from collections.abc import Callable, Mapping
from enum import IntEnum, StrEnum, auto
from fnmatch import fnmatchcase
from functools import cached_property

from nebula_review.engine.base.records import Record
from nebula_review.engine.model.deployment import SHELL_FORM, Argv
from nebula_review.engine.model.edits import Keys, Value
from nebula_review.engine.model.findings import Setting
from nebula_review.engine.parsers.formats import Format
from nebula_review.engine.parsers.outline import Outline, is_toml, toml_outline, yaml_outline

# These stand in a key's path for the name of the variable, and of the process or container.
VARIABLE = "<variable>"
PROCESS = "<process>"

_DOCUMENTS = 20
_LINES = 500  # of each top-level key
_LONG_SECTION = rf"(?m)^(\w+:\r?\n(?:(?:[ #].*+|\r)?\n){{{_LINES}}}+)(?:(?:[ #].*+|\r)?\n)++"

Wanted = int | bool | str | Argv  # the value of a need


class Sample:
    """A file of unknown format. It comes straight from an upload, so a detector must not parse it."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        self._is_toml = is_toml(text)

    @cached_property
    def yaml(self) -> Outline:
        """Its keys if it is YAML or JSON. A few documents, and a few services, tell as much as hundreds."""
        if self._is_toml:
            return Outline()
        text = "\n".join(self.text.split("\n---", _DOCUMENTS)[:_DOCUMENTS])
        return yaml_outline(re.sub(_LONG_SECTION, r"\1", text) if text.count("\n") > _LINES else text)

    @cached_property
    def toml(self) -> Outline:
        return toml_outline(self.text) if self._is_toml else Outline()


class Score(IntEnum):
    NO = 0
    POSSIBLE = 1  # it could be this platform's, as a fragment could
    LIKELY = 2  # it has a key or a name that is this platform's own


class Level(StrEnum):
    """What a mapping in a config describes."""

    CONTAINER = auto()  # also a process or service that has just one
    PROCESS = auto()  # all containers of a process, as a pod does
    APP = auto()


def _as_it_is(value: Wanted) -> Value | None:
    return list(value) if isinstance(value, tuple) else value


def as_command_line(value: Wanted, shell: str = SHELL_FORM[0]) -> str | None:
    """For a key whose string runs in a shell if it needs one."""
    if not isinstance(value, tuple):
        return None
    return (value[2] if value[:2] == (shell, "-c") and len(value) == 3 else shlex.join(value)) or None


def as_words(value: Wanted) -> str | None:
    """For a key whose string is split into words, and gets no shell."""
    return shlex.join(value) if isinstance(value, tuple) else None


class Key(Record):
    """Where a config holds a value, and what it may be."""

    path: Keys
    source: str = ""  # the citation for its meaning and its default
    default: int | str | None = None  # in a need's terms: 10, not "10s"
    least: int = 0
    most: int | None = None  # a need for more gets no edit
    levels: tuple[Level, ...] = (Level.CONTAINER,)  # the mappings that `path` starts in, the one that wins first
    for_all: bool = False  # processes that share the key may get a value that only one of them needs
    excludes: tuple[Keys, ...] = ()  # keys that conflict with it, and are removed when it is set
    condition: str | None = None  # for a person to confirm before the key is set
    spell: Callable[[Wanted], Value | None] = _as_it_is  # as the file writes a value; None if it cannot

    @property
    def label(self) -> str:
        return f"`{self.path[-1]}`"

    def path_for(self, process: str, variable: str = "") -> Keys:
        return tuple([process if key == PROCESS else variable if key == VARIABLE else key for key in self.path])

    def written(self, value: Wanted) -> Value | None:
        """None where the key cannot hold the value."""
        if type(value) is not int:
            return self.spell(value)
        return None if self.most is not None and value > self.most else self.spell(max(value, self.least))


class SourceKind(Record):
    """Configs that a program has to render before they can be read."""

    names: tuple[str, ...]  # of the file that stands for one
    takes_values: bool = False  # further configs are its values
    release_question: str = ""  # the id of the question about the name that it is installed under


class Declaration(Record):
    id: str  # the package's name, and `platform` in a report
    title: str
    config_noun: str  # "a Compose file"
    usual_names: tuple[str, ...]  # paths from the top of a repository, the preferred one first
    detect: Callable[[Sample], Score]
    formats: tuple[Format, ...]  # a file has the first that fits it
    keys: Mapping[Setting, Key]  # a setting that is left out has no one key
    rank: int = 50  # where a folder has configs of several platforms, the lowest is the likeliest to be production's
    kept_in: str = ""  # a pattern for its configs that lie one folder below the app's
    own_folder: str = ""  # a folder inside the app that holds only this platform's files
    marks_app: bool = False  # a folder with a config of a usual name is the top of an app
    uses_repository: bool = False  # a config in a subfolder may name files anywhere in its repository
    sources: tuple[SourceKind, ...] = ()

    def home_of(self, config: str) -> str:
        folder = posixpath.dirname(config)
        is_below = self.kept_in and fnmatchcase("/".join(config.split("/")[-2:]), self.kept_in)
        return posixpath.dirname(folder) if is_below else folder

    def is_usual(self, name: str) -> bool:
        return f"/{name}".endswith(tuple(f"/{usual}" for usual in self.usual_names))

    def format_of(self, name: str, text: str) -> Format:
        *others, last = self.formats
        return next((other for other in others if other.fits(name, text)), last)
