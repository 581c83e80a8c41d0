"""Development tools that keep a Node.js program as their child: nodemon, ts-node-dev and `nest start`."""

import re
import shlex

from nebula_review.engine.base.facts import default
from nebula_review.engine.containers.invocation import Invocation, StartResult, wrapper
from nebula_review.engine.containers.starting import start
from nebula_review.engine.model.container import Child, Link
from nebula_review.engine.model.findings import Advice
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.model.programs import Limit
from nebula_review.engine.parsers.package_json import required_release
from nebula_review.engine.runtimes import operands, past_options

_STOPS = frozenset({"SIGTERM", "SIGINT"})
_NODEMON_VALUES = ("-w", "--watch", "-e", "--ext", "-i", "--ignore", "-x", "--exec", "-d", "--delay", "-r", "--require")
_TS_NODE_VALUES = ("-r", "--require", "-P", "--project", "--watch", "--ignore-watch")
_NEST_VALUES = ("-p", "--path", "-b", "--builder", "--entryFile", "--env-file", "--debug")


@wrapper("nodemon")
def nodemon(call: Invocation) -> StartResult | None:
    option, named = call.launch.option("--exec", "-x"), call.launch.option("--config")
    config = call.files.read((named.value or "") if named else "nodemon.json")
    configured = re.search(r'"exec"\s*:\s*"([^"]+)"', config.text) if config else None
    command = (option and option.value) or (configured and configured[1])
    script = operands(call.argv[1:], (*_NODEMON_VALUES, "--config"))
    if (named and not config) or not (command or script):
        return None
    argv = (*(command or "node").split(), *script)
    started = start(call.spawning(("sh", "-c", " ".join(argv)) if "&&" in argv else argv))
    if started.node is None:
        return started
    source, advice = "nodemon.stop", _run_directly(call)
    child = Child(
        started.node,
        signal=default("SIGINT", "The signal that nodemon sends first", source, call.where),
        signal_advice=advice,
        deadline=Limit(default(10.0, "nodemon's wait", source, call.where), instead=advice.text),
    )
    basis = default("stops its program on SIGTERM and SIGINT only", "`nodemon`", source, call.where)
    return started.replace(node=Link("nodemon", basis, call.where, (child,), passes=_STOPS, repair=advice))


@wrapper("ts-node-dev", "tsnd")
def ts_node_dev(call: Invocation) -> StartResult | None:
    script = past_options(call.argv[1:], _TS_NODE_VALUES)
    started = start(call.spawning(("node", *script))) if script else None
    if started is None or started.node is None:
        return started
    basis = default("exits on SIGTERM without waiting for its program", "ts-node-dev", "tsnodedev.stop", call.where)
    link = Link(call.name, basis, call.where, (Child(started.node),), exit_code=0, repair=_run_directly(call))
    return started.replace(node=link.replace(abandons=frozenset({"SIGTERM"})))


@wrapper("nest")
def nest_start(call: Invocation) -> StartResult | None:
    command, *apps = operands(call.argv[1:], _NEST_VALUES) or ("",)
    package = call.files.read("package.json") if command == "start" else None
    release = required_release(package.text, "@nestjs/cli") if package else None
    if release is None or call.launch.flag("-c", "--config", "-e", "--exec"):
        return None
    config = call.files.read("nest-cli.json")
    settings = dict(reversed(re.findall(r'"(entryFile|sourceRoot)"\s*:\s*"([^"]+)"', config.text if config else "")))
    folder = f"apps/{apps[0]}/src" if apps else settings.get("sourceRoot", "src")
    chosen = call.launch.option("--entryFile")
    entry = (chosen and chosen.value) or settings.get("entryFile", "main")
    started = start(call.spawning(("sh", "-c", shlex.join(("node", f"{folder}/{entry}")))))
    if started.node is None:
        return started
    advice = _run_directly(call)
    basis = default("passes no signal on", "`nest start`", "nest.start", call.where)
    link = Link("nest start", basis, call.where, (Child(started.node),), repair=advice)
    if release < (11, 0):
        return started.replace(node=link)
    message = "We assumed that `nest start` passes the stop signal on. From version 11 only some releases do."
    link = link.replace(basis=basis.to("is taken to pass the signal on").assuming(message), passes=_STOPS)
    return started.replace(node=link, gaps=(*started.gaps, Gap("assumed_signal", message, advice.text, call.where)))


def _run_directly(call: Invocation) -> Advice:
    text = f"`{call.name}` is for development. Build the app in the image, and start it with `node`."
    return Advice(f"Start the program without `{call.name}`", text, call.where)
