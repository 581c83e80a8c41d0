"""Runs the engine in a child process with caps on time and memory.

Native parsers can crash or spin on bad input, and a long review in a thread would slow every page. Children stay
alive between calls, since starting one takes longer than a small review. Nothing in this package imports Django.
"""

from nebula_review.sandbox.parent import SandboxError, run

__all__ = ["SandboxError", "run"]
