"""`honcho start` sends SIGTERM to the process group of each line of a Procfile, and soon SIGKILL."""

from nebula_review.engine.base.facts import default, read_at
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.containers.invocation import Invocation, StartResult, wrapper
from nebula_review.engine.containers.procfiles import (
    NO_PROCESSES,
    children_of,
    counts_in,
    own_process_advice,
    read_procfile,
    variables_set,
)
from nebula_review.engine.containers.starting import opaque_program
from nebula_review.engine.containers.stop_sequence import signalled_together
from nebula_review.engine.model.container import Link
from nebula_review.engine.model.deployment import UNSEEN
from nebula_review.engine.model.programs import Limit
from nebula_review.engine.runtimes import operands

_STOP, _GROUP = "honcho.stop", "honcho.group"
_WITH_VALUE = {"-e", "--env", "-d", "--app-root", "-f", "--procfile", "-p", "--port"}
_WITH_VALUE |= {"-c", "--concurrency", "-q", "--quiet"}
# Honcho waits until a process's output is closed. With these redirections, the program does not hold it open.
_WRITES_ELSEWHERE = lazy_pattern(r">\s*[^&\s]\S*\s+2>&1|2>&1\s*\|(?!\|)")


@wrapper("honcho")
def honcho(call: Invocation) -> StartResult | None:
    words = operands(call.argv[1:], _WITH_VALUE)
    if words[:1] != ("start",):
        return None

    def text(short: str, long: str, otherwise: str) -> str:
        return option.value or UNSEEN if (option := call.launch.option(short, long)) else otherwise

    root, named = call.inside(text("-d", "--app-root", ".")), call.variable("PROCFILE")
    commands = read_procfile(root, text("-f", "--procfile", named if named and named != UNSEEN else "Procfile"))
    counts, chosen = counts_in(text("-c", "--concurrency", "")), words[1:] or commands
    if counts is None or any(name not in commands for name in chosen):
        return opaque_program(call, NO_PROCESSES)
    copies = {name: read_at(counts.get(name, 1), "`--concurrency`", call.where) for name in chosen}
    inner = call.with_variables(variables_set(root, text("-e", "--env", ".env")))
    signal = default("SIGTERM", "The signal that `honcho` sends", _STOP, call.where)
    group = default("", "`honcho`", _GROUP, call.where)
    children, results = children_of(inner, commands, copies, signal, lambda line: line.replace(group_signal=group))
    if not children:
        return opaque_program(call, NO_PROCESSES)
    # Its clock starts when the first process exits, which an idle one does at once.
    wait = default(5.0, "`honcho`'s fixed wait", _STOP, call.where)
    deadline = (
        Limit(wait, instead=own_process_advice(call)) if sum(count.value for count in copies.values()) > 1 else None
    )
    plain = {name for name, line in commands.items() if not _WRITES_ELSEWHERE.search(line.text)}
    link = Link(
        "honcho",
        default("stops its processes on SIGTERM and SIGINT only", "`honcho`", _STOP, call.where),
        call.where,
        tuple(
            child.replace(
                node=signalled_together(child.node, "SIGTERM", group) if child.name in plain else child.node,
                deadline=deadline,
            )
            for child in children
        ),
        passes=frozenset({"SIGTERM", "SIGINT"}),
        exit_code=143,
        supervises=True,
    )
    return StartResult(link).after(*results)
