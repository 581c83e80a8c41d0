"""Judge how old containers stopped, and send NebulaCtrl's deploy history to the team's service."""

from importlib import import_module

from nebula_review.cli import UsageError

_USAGE = "usage: nebula-review deploys {judge,sync} [options]"


def main(argv: list[str]) -> int:
    match argv:
        case ["judge" | "sync" as command, *arguments]:
            return int(import_module(f"{__package__}.{command}").main(arguments))
        case ["-h" | "--help"]:
            print(f"{_USAGE}\n\n{__doc__} Each command has --help.")
            return 0
    raise UsageError(_USAGE)
