"""Everything that a review is made from."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple, Protocol

from nebula_review.engine.base.facts import Location

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

MAX_CONFIG_BYTES = 1024 * 1024
MAX_CONFIGS = 1000
MAX_ALL_CONFIG_BYTES = 8 * 1024 * 1024
MAX_ENVIRONMENTS = 32
MAX_APP_FILE_BYTES = 1024 * 1024
MAX_APP_FILES = 5000
MAX_APP_BYTES = 32 * 1024 * 1024
MAX_DECLARATIONS = 200

DECLARED_ROLES = ("worker", "scheduler", "web", "store", "helper", "one-off")

# No reader looks inside these, so uploads leave them out and folder listings do not enter them.
SKIPPED_FOLDERS = frozenset({".git", ".venv", "__pycache__", "node_modules", "site-packages", "vendor", "venv"})
# Each marks the top folder of an app.
APP_FILES = (
    "Gemfile",
    "artisan",
    "composer.json",
    "composer.lock",
    "go.mod",
    "pom.xml",
    "manage.py",
    "package.json",
    "pyproject.toml",
    "requirements.txt",
)


def worst(severities: Iterable[Severity]) -> Severity | None:
    return min(severities, key=SEVERITIES.index, default=None)


class ConfigFile(NamedTuple):
    name: str  # its path in the tree; files that it refers to are looked for beside it
    data: bytes
    environment: str | None = None  # for formats that hold one environment a file; None is production


class Tree(Protocol):
    """The files around the configs. Paths are relative, use `/`, and never hold `..`."""

    def paths(self) -> Collection[str]:
        """Every file outside `SKIPPED_FOLDERS`."""

    def read(self, path: str) -> bytes | None:
        """At most `MAX_APP_FILE_BYTES` + 1 bytes of the file, or None if there is none."""


class MemoryTree(NamedTuple):
    files: Mapping[str, bytes] = MappingProxyType({})

    def paths(self) -> Collection[str]:
        return self.files.keys()

    def read(self, path: str) -> bytes | None:
        return self.files.get(path)


class Previous(NamedTuple):
    """The release that is running."""

    name: str  # for the report: a commit or a folder
    tree: Tree  # each file has the path that it has in the new release
    unchanged: frozenset[str] = frozenset()  # paths known to be the same in both, which are then read only once
    folders: tuple[str, str] = ("", "")  # a folder of `tree`, and where the reader finds this release's copy of it

    def shown(self, path: str) -> str:
        inside, real = self.folders
        return real + path.removeprefix(inside)


class Answer(NamedTuple):
    question: str
    value: int | str
    by: str
    service: str | None = None  # None answers for every service


class Declaration(NamedTuple):
    """What a team says about a program that we do not recognise. It applies where all of its patterns match."""

    role: str  # one of DECLARED_ROLES
    image: str | None = None
    command: str | None = None  # the first words
    stop_signals: tuple[str, ...] = ()  # signals on which it finishes its work, the usual one first
    longest_work: int | None = None  # seconds
    clean_stop_line: str | None = None  # logged after a clean stop, and only then
    by: str = "the team"
    where: Location | None = None  # in the team file


class Policy(NamedTuple):
    severities: Mapping[str, Severity] = {}  # by rule id
    grace_margin: int = 15
    redelivery_margin: int = 30


RENDERED_PREFIX = ".rendered-"  # what a source renders to is a file beside it, one for each environment


def is_rendering(path: str) -> bool:
    return path.rpartition("/")[2].startswith(RENDERED_PREFIX)


class Rendering(NamedTuple):
    """The manifests that Helm or Kustomize made of one environment's sources."""

    tool: Literal["helm", "kustomize"]
    config: str  # the `Chart.yaml` or the kustomization
    name: str  # of the manifests, as a file of the review
    text: str = ""
    sources: tuple[str, ...] = ()  # every file that went into it; an overlay's come before its base's
    failure: tuple[str, str, Location] | None = None  # why rendering failed: code, message and place


class Inputs(NamedTuple):
    configs: Sequence[ConfigFile]
    tree: Tree = MemoryTree()
    # The folder of the tree that holds each service's app, None standing for all other services. A service with no
    # entry takes its build context, else the first config's folder.
    apps: Mapping[str | None, str] = MappingProxyType({})
    # False where single files were picked, so that the absence of a file proves nothing.
    whole_apps: bool = True
    answers: Sequence[Answer] = ()
    policy: Policy = Policy()
    previous: Previous | None = None
    programs: Sequence[Declaration] = ()  # the first match counts, after those in the team file beside the config
    renderings: Mapping[str, Rendering] = {}  # by environment
