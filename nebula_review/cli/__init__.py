"""The `nebula-review` command. Each subcommand is a module with `main(argv) -> int`, imported only when it is run."""

import gc
import io
import os
import sys
from importlib import import_module

COMMANDS = {
    "check": "Say what the next deploy does to each process, and what to change",
    "fix": "Apply the proposed changes to the config",
    "explain": "Describe a rule, or list them all",
    "comment": "In CI, keep one comment on the pull request, with no server",
    "serve": "Run the dashboard and its worker on this machine",
    "push": "Send a config to the team's service for review",
    "pull": "Apply the changes that the team has approved",
    "gate": "Exit 0 only if the team has approved a commit",
    "deploys": "Send deploy history, and judge how old containers stopped",
    "admin": "Operate the service: accounts, tokens, backups and keys",
}
BAD_INPUT = 2
# These make many small records and little garbage, and leave no file open. Collecting would take a fifth of their time,
# and Python's own shutdown a tenth of a small `check`.
_SHORT_LIVED = (["check"], ["fix"], ["explain"], ["push"])


class UsageError(Exception):
    """Its message is printed as it is, and the command exits with `BAD_INPUT`."""


def say(text: str) -> None:
    """A remark for the person, kept out of the output that a program may read."""
    print(f"nebula-review: {text}", file=sys.stderr)


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if argv is None and sys.argv[1:2] in _SHORT_LIVED:
        gc.disable()
        os._exit(_status_of(sys.argv[1:]))
    return _status_of(sys.argv[1:] if argv is None else argv)


def _status_of(argv: list[str]) -> int:
    try:
        status = _dispatch(*argv)
        sys.stdout.flush()
    except UsageError as error:
        say(str(error))
        return BAD_INPUT
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return status


def _dispatch(command: str = "", *arguments: str) -> int:
    if command in COMMANDS or command == "--version":
        return int(import_module(f"{__name__}.{command.removeprefix('--')}").main(list(arguments)))
    if command in ("", "-h", "--help", "help"):
        print(_help(), file=sys.stdout if command else sys.stderr)
        return 0 if command else BAD_INPUT
    raise UsageError(f"{command!r} is not a command. The commands are {', '.join(COMMANDS)}.")


def _help() -> str:
    return "\n".join(
        (
            "usage: nebula-review COMMAND [options]",
            "",
            "Reviews a deploy config, with the files of its app, before a deploy.",
            "",
            "commands:",
            *(f"  {name:9} {summary}" for name, summary in COMMANDS.items()),
            "",
            "Start with `nebula-review check` in your app's repository. Each command has --help.",
            "--version prints the version.",
        )
    )
