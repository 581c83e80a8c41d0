"""Say from `docker inspect` or `kubectl get pod -o json` whether each container stopped cleanly."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from nebula_review.cli import UsageError
from nebula_review.cli.folders import DirectoryTree
from nebula_review.engine import (
    MAX_EVIDENCE_BYTES,
    TEAM_FILE_NAME,
    Declaration,
    Outcome,
    UnreadableError,
    documents_in,
    evidence_lines,
    harmless,
    judge,
    read_team_file,
    stops_in,
    unknown_program,
)

_BYTE_ORDER_MARK_ROOM = 4
_EXIT_STATUS = "Exit status: 0 only if every stop is proved clean, 1 otherwise, 2 for unreadable input."


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="nebula-review deploys judge", description=__doc__, epilog=_EXIT_STATUS)
    parser.add_argument("inspect", metavar="FILE.json", help="the output of either, or - for standard input")
    parser.add_argument(
        "--log", action="append", default=[], metavar="[CONTAINER=]FILE", help="from `docker logs` or `kubectl logs`"
    )
    parser.add_argument("--events", metavar="FILE", help="the output of `docker events --format json`")
    parser.add_argument("--app", type=Path, metavar="DIR", help="the app's files, for the settings that they hold")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    return parser


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    if options.app and not options.app.is_dir():
        raise UsageError(f"--app {options.app} is not a folder.")
    if [options.inspect, options.events, *(log.rpartition("=")[2] for log in options.log)].count("-") > 1:
        raise UsageError("Only one of the files can be `-`, standard input.")
    app = DirectoryTree(options.app.resolve(), [options.app.resolve()]) if options.app else None
    try:
        names = filter(None, (options.inspect, options.events))
        documents = [document for name in names for document in documents_in(name, _read(name))]
        logs = dict(map(_log, options.log))
        found = stops_in(options.inspect, documents, logs, app, _declared(options.app or Path()))
    except UnreadableError as error:
        raise UsageError(harmless(error.with_place)) from None
    # Events of a whole host may be given, and the question is about the containers that were inspected.
    found = [stop for stop in found if stop.expected] or found
    if not found:
        raise UsageError(f"{options.inspect} lists no container, so there is nothing to judge.")
    judged = [
        (stop.container, judge(stop.evidence, stop.expected or unknown_program(stop.container))) for stop in found
    ]
    if options.format == "json":
        print(json.dumps({"stops": [{"container": name, **result._asdict()} for name, result in judged]}, indent=2))
    else:
        print("\n".join(harmless(f"{name}: {outcome}. {why}") for name, (outcome, why) in judged))
    return 0 if all(result.outcome is Outcome.CLEAN for _, result in judged) else 1


def _declared(folder: Path) -> Sequence[Declaration]:
    path = folder / TEAM_FILE_NAME
    return read_team_file(str(path), _read(str(path))).programs if path.is_file() else ()


def _log(argument: str) -> tuple[str, list[str]]:
    container, _, name = (
        ("", "", argument) if "=" not in argument or Path(argument).exists() else argument.partition("=")
    )
    return container, evidence_lines(name, _read(name, last=True))


def _read(name: str, *, last: bool = False) -> bytes:
    """With `last`, only the end of a long log is kept, along with the file's byte-order mark."""
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            head = file.read(_BYTE_ORDER_MARK_ROOM)
            rest = MAX_EVIDENCE_BYTES - len(head)
            if last and file.seekable():
                file.seek(max(file.seek(0, 2) - rest, len(head)))
            return head + file.read(rest + 1)
    except OSError as error:
        raise UsageError(f"{harmless(name)}: {error.strerror}.") from None
