"""make, which runs a target's lines in turn and passes SIGTERM on to the one that is running."""

import re
from collections.abc import Iterator

from nebula_review.engine.base.facts import default
from nebula_review.engine.containers.invocation import NOTHING, Invocation, StartResult, wrapper
from nebula_review.engine.containers.starting import start
from nebula_review.engine.files.filesystem import File
from nebula_review.engine.model.container import Child, Link
from nebula_review.engine.parsers.makefile import Makefile, Rule, read_makefile
from nebula_review.engine.runtimes import operands

_NEEDS_A_SHELL = r"""[#;"*?\[\]&|<>(){}$`^~!]|^\w+="""


@wrapper("make")
def make(call: Invocation) -> StartResult | None:
    folder, named = call.launch.option("-C", "--directory"), call.launch.option("-f", "--file")
    call = call.inside(folder.value or ".") if folder else call
    file = call.files.read_first(*([named.value or ""] if named else ["GNUmakefile", "makefile", "Makefile"]))
    if file is None or ".ONESHELL" in file.text or any(word.startswith(("-j", "--jobs")) for word in call.argv):
        return None
    makefile, words = read_makefile(file), operands(call.argv[1:], ("-C", "-f", "--directory", "--file"))
    makefile.variables.update(word.partition("=")[::2] for word in words if "=" in word)
    first = makefile.variables.get(".DEFAULT_GOAL") or next((name for name in makefile.rules if name[0] != "."), "")
    goals = [word for word in words if "=" not in word] or [first]
    rules = list(_in_order(makefile, goals))
    if not makefile.rules.keys() >= set(goals) or any(rule.is_conditional for rule in rules):
        return None
    return _run(call, makefile, [line for rule in rules for line in rule.recipe])


def _in_order(makefile: Makefile, goals: list[str]) -> Iterator[Rule]:
    """Each rule once, after its prerequisites."""
    seen: set[str] = set()
    pending: list[str | Rule] = [*reversed(goals)]
    while pending:
        target = pending.pop()
        if isinstance(target, Rule):
            yield target
        elif target not in seen and (rule := makefile.rules.get(target)):
            seen.add(target)
            pending += (rule, *reversed(rule.prerequisites))


def _run(call: Invocation, makefile: Makefile, lines: list[File]) -> StartResult:
    earlier: list[StartResult] = []
    started = NOTHING
    for line in lines:
        earlier.append(started.as_step())
        started = start(call.spawning(_command(makefile, makefile.expand(line.text, call.variable)), line.where))
        if started.node and started.keeps_running and not started.detaches:
            break
    if started.node is None:
        return started.replace(only_chores=False).after(*earlier)
    basis = default("passes on SIGTERM only", "`make`", "make.signals", call.where)
    passes, ignores = frozenset({"SIGTERM"}), frozenset({"SIGINT", "SIGQUIT", "SIGHUP"})
    link = Link("make", basis, call.where, (Child(started.node),), passes=passes, ignores=ignores)
    return started.replace(node=link).after(*earlier)


def _command(makefile: Makefile, line: str) -> tuple[str, ...]:
    """With the default shell, make runs a simple line itself."""
    shell = makefile.variables.get("SHELL", "/bin/sh")
    if shell == "/bin/sh" and not re.search(_NEEDS_A_SHELL, line):
        return ("sh", "-c", f"exec {line.removeprefix('exec ')}")
    return ("bash" if "bash" in shell else "sh", "-c", line)
