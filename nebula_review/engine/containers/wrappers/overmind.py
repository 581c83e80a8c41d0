"""Overmind and Hivemind send SIGINT to the process group of each line of a Procfile, and SIGKILL after a timeout."""

import posixpath
import re

from nebula_review.engine.base.facts import default, read_at
from nebula_review.engine.containers.invocation import Invocation, StartResult, wrapper
from nebula_review.engine.containers.procfiles import NO_PROCESSES, children_of, counts_in, read_procfile
from nebula_review.engine.containers.starting import opaque_program
from nebula_review.engine.containers.stop_sequence import signalled_together
from nebula_review.engine.files.options import Option
from nebula_review.engine.model.container import Link
from nebula_review.engine.model.deployment import UNSEEN
from nebula_review.engine.model.programs import Limit
from nebula_review.engine.runtimes import operands
from nebula_review.engine.runtimes._options import environ_of, given
from nebula_review.engine.runtimes.unknown import Unread

_SHORT = {"procfile": "-f", "processes": "-l", "root": "-d", "timeout": "-t", "formation": "-m", "port": "-p"}
_SHORT |= {"ignored-processes": "-x", "stop-signals": "-i", "title": "-w", "port-step": "-P", "can-die": "-c"}
_SHORT |= {"auto-restart": "-r", "socket": "-s", "shell": "-H"}
_WITH_VALUE = {*_SHORT.values(), *(f"--{name}" for name in _SHORT)}
_IN_A_FILE = r"MIND_(PROCFILE|(IGNORED_)?PROCESSES|ROOT|TIMEOUT|FORMATION|STOP_SIGNALS)"


@wrapper("hivemind", "overmind")
def overmind(call: Invocation) -> StartResult | None:
    name, words = call.name, operands(call.argv[1:], _WITH_VALUE)
    if (name == "overmind" and words not in (("start",), ("s",))) or call.launch.flag("-D", "--daemonize"):
        return None

    def setting(key: str) -> Option | None:
        variable = f"{name}_{key}".upper().replace("-", "_")
        return given(call.launch, f"--{key}", _SHORT[key]) or environ_of(call.context).get(variable)

    def text(key: str, otherwise: str = "") -> str:
        return option.text or UNSEEN if (option := setting(key)) else otherwise

    files = call.files.read_matching(".overmind.env")
    if setting("stop-signals") or any(re.search(_IN_A_FILE, file.text) for file in files):
        message = f"We do not follow the stop signals or the `.overmind.env` of `{name}`."
        return opaque_program(call, Unread(message, "Give each process a service of its own."))
    procfile = words[0] if name == "hivemind" and words else text("procfile", "Procfile")
    commands = read_procfile(call, procfile)
    chosen, ignored = (text(key).replace(",", " ").split() for key in ("processes", "ignored-processes"))
    counts = counts_in(text("formation"))
    if counts is None or UNSEEN in "".join((*chosen, *ignored)):
        return opaque_program(call, NO_PROCESSES)
    copies = {
        process: read_at(counts.get(process, counts.get("all", 1)), "`--formation`", call.where)
        for process in chosen or commands
        if process not in ignored
    }
    source = "overmind.stop" if name == "overmind" else "hivemind.stop"
    signal = default("SIGINT", f"The signal that `{name}` sends", source, call.where)
    inner = call.with_assignments((f"PORT={UNSEEN}",), call.where).inside(text("root", posixpath.dirname(procfile)))
    children, results = children_of(inner, commands, copies, signal, lambda line: line)
    if not children:
        return opaque_program(call, NO_PROCESSES)
    timeout, group = setting("timeout"), default("", f"`{name}`", source, call.where)
    deadline = timeout.limit(source) if timeout else Limit(default(5.0, f"`{name} --timeout`", source, call.where))
    link = Link(
        name,
        default("stops its processes on SIGTERM, SIGINT and SIGHUP only", f"`{name}`", source, call.where),
        call.where,
        tuple(
            child.replace(node=signalled_together(child.node, signal.value, group), deadline=deadline)
            for child in children
        ),
        passes=frozenset({"SIGTERM", "SIGINT", "SIGHUP"}),
        exit_code=0,
        supervises=True,
    )
    return StartResult(link).after(*results)
