"""Servers of a front end's files. They run none of the app's code that could hold a job or a timer."""

from nebula_review.engine.base.facts import Claim, Fact, Origin, assumed
from nebula_review.engine.model.programs import ABORTS, DRAINS, SIGNALS, Drain, Program, Role, Signals
from nebula_review.engine.runtimes import Launch, executable_of, operands, runtime
from nebula_review.engine.runtimes._shapes import handles, unknown_length, web_server

_VITE_VALUES = ("--host", "--port", "--config", "-c", "--mode", "-m", "--base", "--outDir")
# Each with the subcommands that serve. We have not read how these stop.
_OTHERS = {
    "browser-sync": ("start",),
    "craco": ("start",),
    "docsify": ("serve",),
    "ember": ("serve", "server", "s"),
    "encore": ("dev-server",),
    "expo": ("start",),
    "gatsby": ("develop", "serve"),
    "hexo": ("server", "s"),
    "ng": ("serve",),
    "parcel": ("serve",),
    "quasar": ("dev", "serve"),
    "react-app-rewired": ("start",),
    "react-scripts": ("start",),
    "rsbuild": ("dev", "preview"),
    "rspack": ("serve",),
    "umi": ("dev", "preview"),
    "vue-cli-service": ("serve",),
    "vuepress": ("dev",),
    "webpack": ("serve", "server", "s"),
}


@runtime("serve")
def serve(launch: Launch) -> Program | None:
    """Many programs take `serve` as an argument, so the image or the options have to show that this is npm's."""
    if not (launch.flag("-s", "--single") or "node" in (launch.context.image.base.value or "")):
        return None
    return _server(launch, handles("serve.signals", SIGTERM=DRAINS, SIGINT=DRAINS))


@runtime("http-server")
def http_server(launch: Launch) -> Program:
    return _server(launch, handles("httpserver.signals", SIGTERM=ABORTS, SIGINT=ABORTS))


@runtime("vite")
def vite(launch: Launch) -> Program | None:
    if operands(launch.argv[1:], _VITE_VALUES)[:1] not in ((), ("dev",), ("serve",), ("preview",)):
        return None
    return _server(launch, handles("vite.signals", SIGTERM=ABORTS))


@runtime(*_OTHERS, "lite-server", "live-server", "sirv")
def other_server(launch: Launch) -> Program | None:
    commands = _OTHERS.get(executable_of(launch.argv))
    if commands and "".join(operands(launch.argv[1:], ())[:1]) not in commands:
        return None
    if executable_of(launch.argv) == "browser-sync" and launch.flag("--proxy", "-p"):
        signals = assumed({"SIGTERM": DRAINS}, SIGNALS, "It shuts down in order when it is signalled.")
        overlap = Claim("It stands before another server, and reloads a developer's browser. Two may run at once.")
        return Program("browser-sync", "browser-sync", Role.HELPER, launch.where, signals, overlap, listens=True)
    return _server(launch, Fact({"SIGTERM": DRAINS}, Origin.UNKNOWN, SIGNALS, launch.where))


def _server(launch: Launch, signals: Fact[Signals]) -> Program:
    name = executable_of(launch.argv)
    server = web_server(launch, name, name, signals, Drain(clean_exit_proves=False))
    return server.replace(work=server.work and server.work.replace(longest=unknown_length(launch, "request")))
