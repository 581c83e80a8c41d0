"""One unit with its drop-ins: its assignments in order, its variables and its commands."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from nebula_review.engine.base.facts import Fact, Location, read_at
from nebula_review.engine.base.inputs import APP_FILES
from nebula_review.engine.files.workspace import Workspace, tree_path
from nebula_review.engine.model.deployment import UNSEEN, Argv, Variable
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.parsers.dotenv import read_dotenv
from nebula_review.engine.parsers.tree import Mapping
from nebula_review.engine.parsers.unit import words
from nebula_review.engine.platforms.base.checking import MAX_VALUE_LENGTH, Checker, too_long
from nebula_review.engine.platforms.base.declaration import Key
from nebula_review.engine.platforms.base.section import Section

_STOP_KEYS = ("KillMode", "KillSignal", "Restart", "TimeoutSec", "TimeoutStopSec")
_SPELLINGS = {key.lower(): key for key in _STOP_KEYS} | {
    "stoptimeoutsec": "TimeoutStopSec",
    "timeoutstop": "TimeoutStopSec",
}


class Unit:
    def __init__(self, checker: Checker, file: str, given: Sequence[str], app: str) -> None:
        """`given` are the configs, among which drop-ins may be. `app` is the folder of the app that it runs."""
        self.workspace = workspace = checker.workspace
        self.name = posixpath.basename(file).removesuffix(".service") or "app"
        drop_ins = _drop_ins(workspace, file, given)
        self.files = [Section.of_file(checker, path) for path in (file, *drop_ins) if workspace.text(path) is not None]
        self.where = (self.last("ExecStart") or self.files[0]).where
        self.workdir = self._workdir()
        self.app = self._app_below(app)
        self.variables = dict(self._assigned())
        self.sees_all_variables = True
        for line in self.all("EnvironmentFile"):
            self._load(line)
        for root in self.files:
            _check_spelling(root)

    def all(self, *keys: str) -> list[Section]:
        """The assignments of these keys that count, in order. An empty one drops those before it."""
        found: list[Section] = []
        for service in filter(None, (root.at("Service") for root in self.files)):
            for pair in service.node.written if isinstance(service.node, Mapping) else ():
                if pair.key.value in keys:
                    line = service.replace(node=pair.value, keys=("Service", pair.key.value))
                    found.append(line)
                    if not line.word():
                        found.clear()
        return found

    def last(self, *keys: str) -> Section | None:
        return next(reversed(self.all(*keys)), None)

    def commands(self, key: str) -> list[Fact[Argv]]:
        """Its commands, which get no shell. A bare `$NAME` expands to any number of words, and `${NAME}` to part of
        one.
        """
        commands = []
        for line in self.all(key):
            written = line.word().lstrip("-@:+!")
            argv = [part for word in words(_without_specifiers(written)) for part in self._expanded(word, line)]
            if "@" in line.word().removesuffix(written):  # the second word is only the name that it runs under
                del argv[1:2]
            line.check_words(argv)
            commands.append(line.fact(line.vault.mask_argv(argv), Key(line.keys, "systemd.command")))
        return commands

    def _expanded(self, word: str, line: Section) -> list[str]:
        def value(name: str) -> str:
            variable = self.variables.get(name)
            if variable is None:
                return "" if self.sees_all_variables and name != "MAINPID" else UNSEEN
            return UNSEEN if variable.value.value is None else variable.value.value

        line.checker.count_values(1, line.node)
        if re.fullmatch(r"\$\w+", word):
            parts = words(value(word[1:]))
            line.checker.count_values(len(value(word[1:])), line.node)
            return parts
        if sum(len(value(name)) for name in re.findall(r"\$\{(\w+)\}", word)) > MAX_VALUE_LENGTH:
            raise too_long(line.where)
        return [re.sub(r"\$\$|\$\{(\w+)\}", lambda found: value(found[1]) if found[1] else "$", word)]

    def _workdir(self) -> str | None:
        """With no `WorkingDirectory`, the folder of the script that it runs."""
        if written := self.last("WorkingDirectory"):
            return posixpath.join("/", _without_specifiers(written.word().lstrip("-")))
        start = self.last("ExecStart")
        script = re.search(
            r"(?<!\S)(/\S+)/(?:artisan|manage\.py|bin/console|bin/rails)\b", start.word() if start else ""
        )
        return script[1] if script else None

    def _app_below(self, app: str) -> str:
        """`/opt/shop/src` is the repository's `src`, if that is an app's top."""
        folder = posixpath.join(app, posixpath.basename((self.workdir or "").rstrip("/")))
        return folder if any(posixpath.join(folder, name) in self.workspace.paths for name in APP_FILES) else app

    def _assigned(self) -> Iterator[tuple[str, Variable]]:
        for line in self.all("Environment"):
            for name, assigns, text in (word.partition("=") for word in words(_without_specifiers(line.word()))):
                if assigns:
                    yield name, line.vault.variable(name, read_at(text, f"`{name}`", line.where))

    def _load(self, line: Section) -> None:
        """The file is in the app's folder, or is one of its name beside the unit."""
        path = _without_specifiers(line.word().lstrip("-"))
        inside = f"{(self.workdir or UNSEEN).rstrip('/')}/"
        in_app = tree_path(self.app, path.removeprefix(inside)) if path.startswith(inside) else None
        beside = tree_path(posixpath.dirname(line.file), posixpath.basename(path))
        found = next((candidate for candidate in (in_app, beside) if candidate in self.workspace.paths), None)
        assignments = read_dotenv(self.workspace, found)
        if assignments is None:
            self.sees_all_variables = False
            message = f"`{self.name}` takes variables from `{path}`, which is not among the files."
            remedy = f"Put a copy named `{posixpath.basename(path)}` beside the unit. It needs no secrets."
            self.workspace.gaps.append(Gap("missing_env_file", message, remedy, line.where, self.name))
        for assignment in assignments or ():
            if assignment.value is not None:
                self.variables[assignment.name] = line.vault.variable(
                    assignment.name, read_at(assignment.value, f"`{assignment.name}`", assignment.where)
                )


def _drop_ins(workspace: Workspace, file: str, given: Sequence[str]) -> list[str]:
    """In the order of their names. Of two with one name, the one in the more specific folder counts."""
    home, name = posixpath.split(file)
    stem = name.removesuffix(".service")
    prefixes = [stem[: sign.end()] for sign in re.finditer("[-@]", stem)]
    by_name = {}
    for folder in ("service.d", *(f"{prefix}.service.d" for prefix in (*prefixes, stem))):
        named = (path for path in given if f"/{folder}/" in f"/{path}")
        for path in (*workspace.under(posixpath.join(home, folder)), *named):
            by_name[posixpath.basename(path)] = path
    if stem.endswith("@"):
        of_instance = re.compile(rf"{re.escape(posixpath.join(home, stem))}[^/]+\.service\.d/[^/]+\.conf")
        for path in filter(of_instance.fullmatch, workspace.under(home)):
            message = f"`{path}` changes one instance of `{stem}`, and we review all of them as one."
            remedy = f"Move its settings to `{name}.d`, or give that instance a unit of its own."
            workspace.gaps.append(Gap("file_skipped", message, remedy, Location(path), stem))
    return [path for base, path in sorted(by_name.items()) if base.endswith(".conf")]


def _without_specifiers(text: str) -> str:
    """`%i` and its like are filled in on the host."""
    return re.sub(r"%([%A-Za-z])", lambda found: "%" if found[1] == "%" else UNSEEN, text)


def _check_spelling(root: Section) -> None:
    for section in root.entries():
        for line in section.entries():
            meant = _SPELLINGS.get(line.name.lower())
            if meant and line.keys != ("Service", meant) and section.name in ("Install", "Service", "Unit"):
                message = f"systemd ignores `{line.name}` in `[{section.name}]`. Write `{meant}` in `[Service]`."
                line.report("misplaced_key", message, severity="warning")
