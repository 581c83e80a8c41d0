"""One destination's files, merged, and the version of Kamal that reads them."""

from collections.abc import Sequence
from functools import reduce

from nebula_review.engine.base.facts import Fact, Location, assumed, read_at
from nebula_review.engine.base.text import line_at
from nebula_review.engine.files.workspace import tree_path
from nebula_review.engine.model.deployment import Variable
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.parsers.lock_files import in_gemfile_lock
from nebula_review.engine.parsers.templates import ErbYaml
from nebula_review.engine.parsers.tree import Mapping, merged
from nebula_review.engine.platforms.base import parts
from nebula_review.engine.platforms.base.checking import Checker
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.kamal import DECLARATION, TOP_LEVEL

Version = tuple[int, int]
_LABEL = "Kamal's version"


class Config:
    def __init__(self, checker: Checker, files: Sequence[str]) -> None:
        self.workspace = checker.workspace
        self.layers = [Section.of_file(checker, file) for file in reversed(files)]  # the one that wins first
        self.root = Section(reduce(merged, (layer.node for layer in reversed(self.layers))), (), checker)
        self.root.check_keys(TOP_LEVEL)
        self.root.check_count(len(self.roles) + len(self.root.entries("accessories")), "roles and accessories")
        self.home = DECLARATION.home_of(files[0])
        self.service = self.root.vault.mask(self.root.word("service")) or "app"
        self.version = self._version()
        gaps = [gap for file in files for gap in _unread_erb(file, self.workspace.texts[file])]
        self.workspace.gaps += gaps
        self.is_editable = not gaps

    @property
    def roles(self) -> list[Section]:
        """A list of hosts is the role `web`."""
        servers = self.root.at("servers")
        if servers is None or isinstance(servers.node, Mapping):
            return self.root.entries("servers")
        return [servers.replace(keys=("servers", "web"))]

    def _version(self) -> Fact[Version]:
        path = tree_path(self.home, "Gemfile.lock")
        lock = self.workspace.text_holding(path, b" kamal (")
        if path and (pin := in_gemfile_lock(lock, "kamal")):
            return read_at(pin.release, _LABEL, Location(path, pin.line))
        root = self.root
        # Kamal refuses a key that it does not know, so a key can tell the version.
        signs = (
            ((2, 12), [holder.at("stop_timeout") for holder in (root, *self.roles)]),
            ((2, 0), [root.at("proxy"), root.at("builder", "arch"), root.at("drain_timeout")]),
            ((1, 0), [root.at(key) for key in ("traefik", "healthcheck", "stop_wait_time")]),
        )
        for version, keys in signs:
            if key := next(filter(None, keys), None):
                return read_at(version, _LABEL, key.where)
        return assumed((2, 0), _LABEL, "The app is deployed with Kamal 2.")


def variables_in(holder: Section) -> dict[str, Variable]:
    """Of an `env`, which is a flat mapping unless it has `clear`, `secret` or `tags`."""
    if is_flat(holder):
        return holder.variables("env")
    secrets = {item.word().partition(":")[0]: item.where for item in holder.elements("env", "secret")}
    # `--env` beats the file that holds the secrets.
    return {name: parts.unseen_variable(name, at) for name, at in secrets.items()} | holder.variables("env", "clear")


def is_flat(holder: Section) -> bool:
    env = holder.at("env")
    return env is not None and not any(env.node.get(key) for key in ("clear", "secret", "tags"))


def _unread_erb(file: str, text: str) -> list[Gap]:
    message = f"ERB decides which keys `{file}` has, and we never run it. We read the first branch of a condition."
    remedy = "Review the file with its ERB filled in, or keep ERB to single values."
    first = next(ErbYaml().unread(text), None)
    return [] if first is None else [Gap("unread_template", message, remedy, Location(file, line_at(text, first)))]
