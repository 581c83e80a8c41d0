"""Real processes for tests: each has a log, and is only ever signalled by its own id."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

PORTS_A_RUN = 1000


def _own_ports():
    """Below the range from which the kernel picks, or it could give one away before its server has started."""
    for first in range(12_000, 32_000, PORTS_A_RUN):
        with contextlib.suppress(OSError):
            # Holding the first port keeps other test processes out of the block.
            return socket.create_server(("127.0.0.1", first)), itertools.cycle(range(first + 1, first + PORTS_A_RUN))
    raise OSError("Every block of test ports is taken.")


_claim, _ports = _own_ports()


def free_port() -> int:
    """The probe never listens: a child that another thread is starting holds a copy of it, and would keep the port."""
    while True:
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(("127.0.0.1", next(_ports)))
            return probe.getsockname()[1]


def wait_until(condition, what: str, seconds: float = 60, pause: float = 0.05):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(pause)
    return result


class Process:
    def __init__(self, command, log_path: Path, **options):
        self.command, self.log_path, self.options = [str(part) for part in command], log_path, options
        self.start()

    def start(self) -> None:
        """Start, or start again, with a fresh log."""
        with self.log_path.open("w") as log:
            self.popen = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **self.options
            )

    @property
    def log(self) -> str:
        return self.log_path.read_text()

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    def wait_for(self, text: str) -> None:
        wait_until(lambda: text in self.log or not self.running, f"{text!r} in {self.log_path}")
        assert text in self.log, self.log

    def send(self, number: int) -> None:
        self.popen.send_signal(number)

    def send_to_group(self, number: int) -> None:
        """As Ctrl+C does, or the end of a container."""
        if self.running:
            os.killpg(self.popen.pid, number)

    def children(self) -> list[int]:
        listings = Path(f"/proc/{self.popen.pid}/task").glob("*/children")
        return [int(child) for listing in listings for child in listing.read_text().split()]

    def signal_child(self, child: int, number: int) -> None:
        if child in self.children():
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, number)

    def wait(self) -> int:
        return self.popen.wait(timeout=60)

    def stop(self, number: int = signal.SIGTERM) -> int:
        self.send(number)
        return self.wait()

    def kill(self) -> None:
        if self.running:
            self.send_to_group(signal.SIGKILL)
            self.wait()
