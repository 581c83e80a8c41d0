"""Commands of Node.js tools that run to their end."""

from fnmatch import fnmatchcase

from nebula_review.engine.model.programs import Program
from nebula_review.engine.runtimes import Launch, executable_of, runtime
from nebula_review.engine.runtimes._shapes import one_off

_INSTALLING, _SEQUELIZE, _MIGRATIONS = ("install", "i", "ci"), ("db:*",), ("migration:*",)
_COMMANDS = {
    "corepack": ("enable", "prepare", "install"),
    "drizzle-kit": ("migrate", "push*", "generate*"),
    "knex": ("migrate:*", "seed:*"),
    "migrate-mongo": ("up",),
    "mikro-orm": _MIGRATIONS,
    "nest": ("build",),
    "next": ("build",),
    "node-pg-migrate": ("up",),
    "npm": _INSTALLING,
    "pnpm": _INSTALLING,
    "sequelize": _SEQUELIZE,
    "sequelize-cli": _SEQUELIZE,
    "typeorm": _MIGRATIONS,
    "typeorm-ts-node-commonjs": _MIGRATIONS,
    "typeorm-ts-node-esm": _MIGRATIONS,
    "yarn": _INSTALLING,
}


@runtime(*_COMMANDS)
def tool(launch: Launch) -> Program | None:
    name = executable_of(launch.argv)
    own = (word for word in launch.argv[1:] if any(fnmatchcase(word, pattern) for pattern in _COMMANDS[name]))
    command = next(own, None)
    return one_off(launch, "node-tool", f"{name} {command}") if command and "run" not in launch.argv else None
