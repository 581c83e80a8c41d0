"""The stop contract, shared by every process: drain, close the database, and only then report success."""

import logging
import signal
import threading

from django.conf import settings
from django.db import connections

logger = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
SUCCESS_LINE = "Nebula Review stopped after draining requests and reviews"
# How long accepted requests get. Supervisors must allow longer.
REQUEST_DRAIN_SECONDS = 25


def pulse() -> None:
    """A process with no port shows that it is well by the age of this file."""
    (settings.DATA_DIR / "pulse").touch()


class Drain:
    """One process's stop: whether it was asked for, and what went wrong with it."""

    def __init__(self) -> None:
        self.begun = threading.Event()
        self.faults: list[str] = []

    def begin_on_signal(self) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: self.begun.set())

    def wait(self) -> None:
        # In steps, because Windows delivers Ctrl+C only between waits.
        while not self.begun.wait(1):
            pass

    def fail(self, fault: str) -> None:
        self.faults.append(fault)
        self.begun.set()

    def finish(self) -> int:
        """Close the database and say how the stop went. Returns the exit status."""
        connections.close_all()
        if self.faults:
            logger.error("Nebula Review did not stop cleanly: %s", "; ".join(self.faults))
            return 1
        logger.info(SUCCESS_LINE)
        return 0


drain = Drain()
