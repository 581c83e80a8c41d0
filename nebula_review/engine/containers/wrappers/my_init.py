"""The init of Phusion's images, which runs start-up scripts and then runit's services."""

import posixpath

from nebula_review.engine.base.facts import Fact, default
from nebula_review.engine.base.text import whole_number
from nebula_review.engine.containers.invocation import Invocation, StartResult, wrapper
from nebula_review.engine.containers.starting import opaque_program, start, start_main
from nebula_review.engine.model.container import Child, Link
from nebula_review.engine.model.deployment import Restart
from nebula_review.engine.model.programs import Limit
from nebula_review.engine.runtimes import past_options
from nebula_review.engine.runtimes.unknown import Unread

_STOP, _TIMEOUT = "myinit.stop", "KILL_PROCESS_TIMEOUT"
_ALWAYS: Fact[Restart] = default("always", "runit", _STOP)
_UNSEEN_SERVICES = Unread(
    "The base image may have runit services that the files do not show, or switch some off.",
    "Check which services in `/etc/service` have no `down` file.",
)


@wrapper("my_init")
def my_init(call: Invocation) -> StartResult | None:
    if call.argv[0] not in ("/sbin/my_init", "my_init"):
        return None
    scripts = () if call.launch.flag("--skip-startup-files") else call.files.glob("/etc/my_init.d/*")
    results = [start(call.spawning((path,))).as_step() for path in scripts]
    children, deadline = [], _deadline(call)
    if command := past_options(call.argv[1:]):
        node, started = start_main(call.spawning(command))
        children.append(Child(node, signal=_signal("SIGTERM", _STOP, call), deadline=deadline))
        results.append(started)
    for name, argv, signal in () if call.launch.flag("--skip-runit") else _services(call):
        started = start(call.supervising(argv, call.where, name))
        if started.node and started.keeps_running is not False:
            children.append(Child(started.node, name, signal=signal, deadline=deadline, turn=1, restart=_ALWAYS))
            results.append(started)
        else:
            results.append(started.as_step())
    if not children:
        return opaque_program(call, _UNSEEN_SERVICES).after(*results)
    basis = default("stops its services on SIGTERM or SIGINT", "`my_init`", _STOP, call.where)
    link = Link("my_init", basis, call.where, tuple(children), frozenset({"SIGTERM", "SIGINT"}), supervises=True)
    return StartResult(link).after(*results).missing(_UNSEEN_SERVICES, call.where)


def _services(call: Invocation) -> list[tuple[str, tuple[str, ...], Fact[str]]]:
    """The name, command and stop signal of each."""
    files, mask = call.files, call.context.workspace.vault.mask
    folders = [posixpath.dirname(path) for path in files.glob("/etc/service/*/run")]
    found: list[tuple[str, tuple[str, ...], Fact[str]]] = []
    for folder in (folder for folder in folders if not files.is_file(f"{folder}/down")):
        signal = _signal("SIGTERM", _STOP, call)
        if files.is_file(f"{folder}/control/t"):
            signal = signal.assuming("Its `control/t` script sends SIGTERM, as runit would.")
        found.append((mask(posixpath.basename(folder)), (f"{folder}/run",), signal))
    has_site = "phusion/passenger-" in (call.context.image.base.value or "") and files.glob("/etc/nginx/sites-*/*")
    if has_site and "/etc/service/nginx" not in folders:
        found.append(("nginx", ("nginx", "-g", "daemon off;"), _signal("SIGQUIT", "passenger.nginx", call)))
    return found


def _signal(name: str, source: str, call: Invocation) -> Fact[str]:
    return default(name, "The signal that runit sends", source, call.where)


def _deadline(call: Invocation) -> Limit:
    label, seconds = f"`{_TIMEOUT}`", whole_number(call.variable(_TIMEOUT) or "")
    if seconds is None:
        return Limit(default(30.0, label, _STOP, call.where), _TIMEOUT)
    return Limit(call.context.variables[_TIMEOUT].value.to(float(seconds), label), _TIMEOUT)
