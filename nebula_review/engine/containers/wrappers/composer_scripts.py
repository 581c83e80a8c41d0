"""`composer run`, which runs the lines of a script in composer.json in turn and passes no signal on."""

import re
import shlex

import msgspec

from nebula_review.engine.base.facts import default
from nebula_review.engine.base.records import Record
from nebula_review.engine.containers.invocation import NOTHING, Invocation, StartResult, wrapper
from nebula_review.engine.containers.starting import start
from nebula_review.engine.model.container import Child, Link
from nebula_review.engine.model.findings import Advice
from nebula_review.engine.runtimes import past_options, recognise

_STOPS = frozenset({"SIGTERM", "SIGINT", "SIGHUP"})
_NO_TIMEOUT = "Composer\\Config::disableProcessTimeout"
# A PHP method or class, or a variable for the later lines.
_NOT_FOLLOWED = r"[\w\\]+::\w+$|\w*\\[\w\\]+$|@putenv "


class _Manifest(Record):
    scripts: dict[str, str | list[str]] = {}


@wrapper("composer")
def composer_script(call: Invocation) -> StartResult | None:
    if recognise(call.launch) or call.launch.option("-d", "--working-dir"):
        return None
    words = past_options(call.argv[1:])
    if words[:1] in (("run",), ("run-script",)):
        words = past_options(words[1:], ("--timeout",))
    lines = _lines(call, words[0]) if words else []
    if not lines or any(re.match(_NOT_FOLLOWED, line) for line in lines):
        return None
    arguments = shlex.join(words[words.index("--") + 1 :] if "--" in words else ())
    earlier: list[StartResult] = []
    started = NOTHING
    for line in lines:
        earlier.append(started.as_step())
        started = start(call.spawning(("sh", "-c", f"{_command(line)} {arguments}".strip())))
        if started.node and started.keeps_running and not started.detaches:
            break
    if started.node is None:
        return started.replace(only_chores=False).after(*earlier)
    basis = default("passes no signal on", "`composer`", "composer.signals", call.where)
    repair = Advice("Start the program without `composer`", "Run the script's command directly.", call.where)
    link = Link("composer", basis, call.where, (Child(started.node),), ignores=_STOPS, repair=repair)
    return started.replace(node=link).after(*earlier)


def _lines(call: Invocation, name: str) -> list[str]:
    file = call.files.read("composer.json")
    if file is None:
        return []
    try:
        script = msgspec.json.decode(file.text, type=_Manifest).scripts.get(name, [])
    except (msgspec.DecodeError, RecursionError):
        call.context.workspace.note_unread(file.where, "It is not valid JSON, or its `scripts` are not commands.")
        return []
    return [line for line in ([script] if isinstance(script, str) else script) if line != _NO_TIMEOUT]


def _command(line: str) -> str:
    """`@php` and `@composer` are those programs, and any other `@name` is a script."""
    return re.sub(r"^@", "composer run ", re.sub(r"^@(php|composer) ", r"\1 ", line))
