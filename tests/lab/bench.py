"""One experiment's own folder, stores and port, with its config as both the engine and the containers see it."""

import contextlib
import re
import tempfile
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import yaml

from nebula_review import engine
from tests.lab.containers import SERVICE, Container, Service
from tests.support.engine import findings, inputs, with_changes
from tests.support.processes import free_port
from tests.support.stores import PostgreSQL, Redis

FIXTURES = Path(__file__).with_name("fixtures")


class Config(NamedTuple):
    """A Compose service, built from a folder of `fixtures`."""

    fixture: str
    command: str
    grace: int = 30
    signal: str | None = None
    init: bool = False
    replicas: int = 1
    variables: dict[str, str] = {}
    files: dict[str, str] = {}


class Bench(contextlib.ExitStack):
    """Work writes `start` and `done` to the file `marks`, and lasts until there is a file `release`."""

    def __init__(self, config: Config):
        super().__init__()
        # pytest's own folders have paths too long for a Unix socket.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="stop-lab-")))
        (self.folder / "marks").touch()
        self.server = Redis(self.folder)
        self.callback(self.server.process.kill)
        self.redis = self.enter_context(self.server.client())
        self.port = free_port()
        self.inputs = inputs(self._files(config))

    @cached_property
    def database_url(self):
        return self.enter_context(contextlib.closing(PostgreSQL())).url()

    @property
    def service(self):
        return Service.of(self.inputs.tree.files)

    def workload(self):
        (workload,) = engine.read(self.inputs).workloads
        return workload

    def findings(self, rule):
        return findings(engine.check(self.inputs), rule)

    def repair(self, rule):
        """Takes what the review recommends for this rule: its changes, else its advice for the app's files."""
        report = engine.check(self.inputs)
        (finding,) = findings(report, rule)
        if changes := [change for change in report["changes"] if change["id"] in finding["changes"]]:
            self.inputs = with_changes(self.inputs, report, changes)
        else:
            self._follow(next(advice for advice in report["advice"] if advice["id"] in finding["advice"]))

    def start(self, argv=None):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        container = Container(self.service, self.inputs.tree.files, folder, argv)
        self.callback(container.process.kill)
        return container

    def run(self, *argv):
        """A command in a fresh container, to its end."""
        process = self.start(argv).process
        assert process.wait() == 0, process.log

    def marks(self, text):
        return (self.folder / "marks").read_text().splitlines().count(text)

    def minutes(self, word):
        lines = (self.folder / "marks").read_text().splitlines()
        return [line.partition(" ")[2] for line in lines if line.startswith(f"{word} ")]

    def release(self):
        (self.folder / "release").touch()

    def _files(self, config):
        service = {
            "build": ".",
            "command": config.command,
            "init": config.init,
            "restart": "always",
            "volumes": ["<lab>:<lab>"],
            "stop_grace_period": f"{config.grace}s",
            "deploy": {"replicas": config.replicas},
            "environment": {"LAB": "<lab>", "PORT": "<port>", "REDIS_URL": "<redis>", **config.variables},
        } | ({"stop_signal": config.signal} if config.signal else {})
        folder = FIXTURES / config.fixture
        texts = {"compose.yaml": yaml.safe_dump({"services": {SERVICE: service}}, width=200)}
        texts |= {path.name: path.read_text() for path in FIXTURES.glob("work.*")}
        own = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
        texts |= {str(path.relative_to(folder)): path.read_text() for path in own} | config.files
        places = {"<lab>": str(self.folder), "<port>": str(self.port), "<redis>": self.server.url}
        if "<postgresql>" in config.variables.values():
            places["<postgresql>"] = self.database_url
        return {path: re.sub("|".join(places), lambda it: places[it[0]], text).encode() for path, text in texts.items()}

    def _follow(self, advice):
        """Applies the small diff that the review shows."""
        (hunk,) = advice["diff"]
        files = dict(self.inputs.tree.files)
        lines = files[hunk["file"]].decode().split("\n")
        replaced = [line["old"] for line in hunk["lines"] if line["old"]]
        lines[replaced[0] - 1 : replaced[-1]] = [line["text"] for line in hunk["lines"] if line["new"]]
        self.inputs = inputs(files | {hunk["file"]: "\n".join(lines).encode()})
