"""Prisma's commands that a container runs as it starts."""

from nebula_review.engine.base.facts import Claim
from nebula_review.engine.model.programs import Migration, Program
from nebula_review.engine.runtimes import Launch, operands, runtime
from nebula_review.engine.runtimes._shapes import one_off

_SOURCE = ("prisma.migrate",)


@runtime("prisma")
def prisma(launch: Launch) -> Program | None:
    command = operands(launch.argv[1:], ("--schema", "--config"))
    if command in (("generate",), ("db", "push"), ("db", "seed")):
        return one_off(launch, "prisma", " ".join(("prisma", *command)))
    if command != ("migrate", "deploy"):
        return None
    overlap = Claim("It takes an advisory lock, for which a second one waits 10 s.", _SOURCE)
    migration = Migration(("npx", *launch.argv), _SOURCE, "waits")
    return one_off(launch, "prisma", "prisma migrate deploy").replace(overlap=overlap, migration=migration)
