"""One file for each kind of program that stands between the platform and the one that does the work."""

from functools import cache

from nebula_review.engine.base.discovery import modules_of
from nebula_review.engine.containers.invocation import WRAPPERS


def is_wrapper(executable: str) -> bool:
    load()
    return executable in WRAPPERS


@cache
def load() -> None:
    modules_of(__name__)
