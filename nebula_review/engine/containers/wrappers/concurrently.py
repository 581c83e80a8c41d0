"""concurrently, which runs several commands and signals every process of each."""

import re
from fnmatch import fnmatchcase

from nebula_review.engine.base.facts import default
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.containers.invocation import Invocation, StartResult, wrapper
from nebula_review.engine.containers.packages import package_of
from nebula_review.engine.containers.starting import start_main
from nebula_review.engine.containers.stop_sequence import signalled_together
from nebula_review.engine.model.container import Child, Link, programs_in
from nebula_review.engine.runtimes import operands

_STOP = "concurrently.stop"
_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP")
_WITH_VALUE = """
    -c -l -m -n -p -s -t --default-input-target --hide --kill-signal --kill-timeout --ks --max-processes
    --name-separator --names --prefix --prefix-colors --prefix-length --restart-after --restart-tries --success
    --teardown --timestamp-format
"""
_FAILURES = tuple((code, 1) for code in range(2, 256))
_SHORTHAND = lazy_pattern(r"^(npm|pnpm|yarn|bun):")


@wrapper("concurrently")
def concurrently(call: Invocation) -> StartResult | None:
    expanded = [_expanded(call, command) for command in operands(call.argv[1:], _WITH_VALUE.split())]
    commands = [command for matches in expanded for command in matches]
    if not (expanded and all(expanded)) or call.launch.flag("-P", "--passthrough-arguments"):
        return None
    option = call.launch.option("-n", "--names")
    names = (option.value or "").split(",") if option else []
    if len(set(names)) != len(commands):
        names = [str(number) for number in range(len(commands))]
    sender = default("", "`concurrently`", _STOP, call.where)
    children, results, shell_dies = [], [], False
    for name, command in zip(names, commands, strict=False):
        line = call.supervising(("sh", "-c", _SHORTHAND.sub(r"\1 run ", command)), call.where, name)
        node, started = start_main(line.replace(group_signal=sender))
        links = (link for path in programs_in(node) for link, _ in path.links)
        shell_dies |= any(not link.replaced and "SIGTERM" not in link.passes | link.ignores for link in links)
        for signal in _SIGNALS:
            node = signalled_together(node, signal, sender, in_any_group=True)
        children.append(Child(node, name))
        results.append(started)
    basis = sender.to("passes on SIGTERM, SIGINT and SIGHUP only")
    link = Link("concurrently", basis, call.where, tuple(children), passes=frozenset(_SIGNALS), supervises=True)
    # A shell that dies of the signal counts as a failed command, though concurrently waits for its program.
    by_signal = (("SIGINT", 0), ("SIGTERM", 1), ("SIGHUP", 1)) if shell_dies else (("SIGINT", 0),)
    link = link.replace(exit_code_on=by_signal, exit_code_after=_FAILURES)
    return StartResult(link).after(*results)


def _expanded(call: Invocation, command: str) -> list[str]:
    """`npm:watch:*` stands for each script that it matches. Empty if we cannot tell which those are."""
    if "*" not in command or not (shorthand := _SHORTHAND.match(command)):
        return [command]
    pattern = re.fullmatch(r"([\w:.-]*)\*([\w:.-]*)", command[shorthand.end() :])
    file = call.files.read("package.json")
    package = file and package_of(call.files, file)
    if not (pattern and package):
        return []
    return [f"{shorthand[0]}{name}" for name in package.scripts if fnmatchcase(name, pattern[0])]
