"""A program that `bun build --compile` makes from the app's code."""

from nebula_review.engine.base.registry import ANY_NAME
from nebula_review.engine.model.programs import Program
from nebula_review.engine.runtimes import Launch, runtime


@runtime(ANY_NAME, last=True)
def compiled(launch: Launch) -> Program | None:
    workspace, where = launch.context.workspace, launch.context.image.base.where
    dockerfile = workspace.text(where.file) if where and "erfile" in where.file else None
    if not any(command in (dockerfile or "") for command in ("bun build", "bun run")):
        return None
    from nebula_review.engine.runtimes.node import bun_executable  # loads the JavaScript parser

    return bun_executable(launch)
