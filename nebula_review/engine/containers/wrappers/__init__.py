"""One file for each kind of program that stands between the platform and the one that does the work."""

from nebula_review.engine.containers.invocation import wrapper


def is_wrapper(executable: str) -> bool:
    return executable in wrapper
