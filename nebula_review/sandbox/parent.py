import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

from nebula_review.sandbox.child import MAX_MEMORY_GIB

P = ParamSpec("P")
T = TypeVar("T")

MAX_SECONDS = 30.0
MAX_CHILDREN = 4


class SandboxError(Exception):
    """The call did not finish. The message names the cause, and holds nothing from the user's files."""


class Child:
    def __init__(self) -> None:
        # It gets none of our keys or addresses. Windows cannot start Python without SYSTEMROOT, and PATH finds Helm.
        kept = ("SYSTEMROOT", "LD_LIBRARY_PATH", "PATH")
        environment = {name: os.environ[name] for name in kept if name in os.environ}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from nebula_review.sandbox.child import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment | {"PYTHONPATH": str(Path(__file__).parents[2])},
            # Out of reach of Ctrl+C and of a signal to our group, so that a stop can wait for its work.
            start_new_session=True,
        )

    def call(self, job: Callable[[], T]) -> T:
        assert self.process.stdin
        assert self.process.stdout
        started = time.monotonic()
        try:
            pickle.dump((MAX_SECONDS, job), self.process.stdin)
            self.process.stdin.flush()
            failure, result = pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            if time.monotonic() - started >= MAX_SECONDS:
                raise SandboxError(f"The engine ran past its limit of {MAX_SECONDS:g} s.") from None
            raise SandboxError(
                f"The engine crashed, or ran past its limit of {MAX_MEMORY_GIB} GiB of memory."
            ) from None
        if failure:
            raise SandboxError(failure)
        return cast(T, result)

    def close(self) -> None:
        with contextlib.suppress(BrokenPipeError), self.process:
            self.process.kill()


_idle: list[Child] = []
_places = threading.BoundedSemaphore(MAX_CHILDREN)


def run(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """`function(*args, **kwargs)` in a child. The function must be importable without Django."""
    with _places:
        child = _take_child()
        try:
            result = child.call(partial(function, *args, **kwargs))
        except BaseException:
            child.close()
            raise
        _idle.append(child)
        return result


def _take_child() -> Child:
    """The one used last, which is the likeliest to hold the model that the caller needs."""
    with contextlib.suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.close()
        return child
    return Child()


@atexit.register
def _close_idle_children() -> None:
    while _idle:
        _idle.pop().close()
