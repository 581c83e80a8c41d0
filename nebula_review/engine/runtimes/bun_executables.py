"""A program that `bun build --compile` makes from the app's code."""

from nebula_review.engine.base.registry import ANY_NAME
from nebula_review.engine.model.programs import Program
from nebula_review.engine.runtimes import Launch, runtime


@runtime(ANY_NAME, last=True)
def compiled(launch: Launch) -> Program | None:
    dockerfile = launch.context.workspace.text(launch.context.dockerfile) or ""
    if not any(command in dockerfile for command in ("bun build", "bun run")):
        return None
    from nebula_review.engine.runtimes.node import bun_executable  # loads the JavaScript parser

    return bun_executable(launch)
