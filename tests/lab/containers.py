"""Just enough of Docker: runs a Compose service as PID 1 of a PID namespace, and stops it as `docker stop` does.

It reads the config by itself, so that a fault in the engine's reader cannot hide on both sides.
"""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.support.processes import Process, wait_until
from tests.support.programs import require

SERVICE = "app"
KILLED = 128 + signal.SIGKILL
# cron's paths are fixed. These mounts, which only the container sees, keep it from the machine's own tables and files.
OWN_CRON_FILES = """
mkdir .run .spool .cron.d
touch .crontab .environment
cp crontab .cron.d/app
mount --bind .run /run
mount --bind .spool /var/spool/cron
for name in cron.d crontab environment; do mount --bind .$name /etc/$name; done
exec "$@"
"""


class Service(NamedTuple):
    argv: tuple[str, ...]
    variables: dict[str, str]
    signal: str
    grace: int
    replicas: int
    init: bool
    alpine: bool
    cron: bool = False

    @classmethod
    def of(cls, files):
        written, dockerfile = yaml.safe_load(files["compose.yaml"])["services"][SERVICE], files["Dockerfile"].decode()
        command, image_signal = written["command"], re.search(r"STOPSIGNAL (\w+)", dockerfile)
        grace = re.fullmatch(r"(?:(\d+)m)?(?:(\d+)s)?", written["stop_grace_period"])
        return cls(
            tuple(shlex.split(command) if isinstance(command, str) else command),
            {name: str(value) for name, value in written["environment"].items()},
            written.get("stop_signal") or (image_signal[1] if image_signal else "SIGTERM"),
            int(grace[1] or 0) * 60 + int(grace[2] or 0),
            written["deploy"]["replicas"],
            written["init"],
            "alpine" in dockerfile,
            "/etc/cron.d" in dockerfile,
        )


class Exit(NamedTuple):
    code: int
    seconds: float
    killed: bool


class Container:
    def __init__(self, service, files, folder: Path, argv=None):
        self.service, self.folder = service, folder
        for path, data in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
            (folder / path).chmod(0o755)
        init = [require("tini", install="tini"), "--"] if service.init else []
        unshare = [require("unshare", install="util-linux"), "--pid", "--fork", "--mount-proc", "--kill-child"]
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        mounts = ["sh", "-ec", OWN_CRON_FILES, "sh"] if service.cron else []
        # A test runner in the background hands down SIGINT and SIGQUIT as ignored.
        command = ["env", "--default-signal", *unshare, *as_root, *mounts, *init, *(argv or service.argv)]
        variables = {"PATH": self._path(), "HOME": str(folder), "LANG": "C.UTF-8", **service.variables}
        self.process = Process(command, folder / "log", cwd=folder, env=variables)

    def _path(self):
        """Debian's programs, under the names that they have in the images."""
        own = self.folder / ".bin"
        own.mkdir()
        if self.service.alpine:
            (own / "sh").symlink_to(require("busybox", install="busybox"))
        for versioned in sorted(Path("/usr/sbin").glob("php-fpm*"))[-1:]:
            (own / "php-fpm").symlink_to(versioned)
        return os.pathsep.join([str(own), str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])

    def wait_until(self, condition, what):
        found = wait_until(lambda: condition() or not self.process.running, f"{what}; see {self.process.log_path}", 150)
        assert self.process.running or condition(), f"It exited before {what}:\n{self.process.log}"
        return found

    def stop(self, release_after, release, *, every_process=False):
        """The signal, the grace, then SIGKILL. `release` lets the work end, if the container lasts that long."""
        pid_1 = self._pid_1()
        for pid in list(_family(pid_1)) if every_process else [pid_1]:
            # The end of one process may take the others with it.
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.Signals[self.service.signal])
        began = time.monotonic()
        if release_after < self.service.grace and not self._exits_by(began + release_after):
            release()
        killed = not self._exits_by(began + self.service.grace)
        if killed:
            os.kill(pid_1, signal.SIGKILL)
        status = self.process.wait()
        # `unshare` does not report a SIGKILL of its child as such.
        return Exit(KILLED if killed else status, time.monotonic() - began, killed)

    def catches(self, number, *, children=False):
        """Whether the program, which is PID 1 or tini's child, has a handler for this signal yet. Or its children."""
        pid = self._pid_1()
        if Path(f"/proc/{pid}/comm").read_text().startswith("tini"):
            pid = _only_child(pid)
        return all(_catches(process, number) for process in (_children(pid) if children else [pid]))

    def _pid_1(self):
        return _only_child(self.process.popen.pid)

    def _exits_by(self, deadline):
        try:
            self.process.popen.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            return False
        return True


def _catches(pid, number):
    caught = re.search(r"SigCgt:\s(\w+)", Path(f"/proc/{pid}/status").read_text())
    return bool(int(caught[1], 16) >> (number - 1) & 1)


def _children(pid):
    return map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())


def _family(pid):
    yield pid
    for child in _children(pid):
        yield from _family(child)


def _only_child(pid):
    (child,) = _children(pid)
    return child
