"""Tools that build a front end's files, once or as they change. They serve nobody and take no jobs."""

from nebula_review.engine.base.facts import Claim, assumed
from nebula_review.engine.model.programs import DRAINS, SIGNALS, Program, Role
from nebula_review.engine.runtimes import Launch, executable_of, runtime
from nebula_review.engine.runtimes._shapes import one_off

_BUILDERS = "babel encore esbuild postcss rollup sass shakapacker swc tailwindcss tsc tsup vite webpack"
# These have other commands beside `build`.
_WITH_A_BUILD = "astro ember gatsby ng nuxi nuxt parcel react-scripts rsbuild storybook strapi vinxi vue-cli-service"
_WATCH_COMMANDS = {"hanami": ("assets", "watch"), "manage.py": ("tailwind", "watch"), "parcel": ("watch",)}


@runtime(*_BUILDERS.split())
def asset_builder(launch: Launch) -> Program | None:
    name = executable_of(launch.argv)
    if launch.flag("serve", "server", "s", "dev-server", "--serve", "--servedir", "--onSuccess") or (
        name == "vite" and not launch.flag("build")
    ):
        return None
    if name == "webpack" and launch.argv[1:2] in (("watch",), ("w",)):
        return watcher(launch, name)
    return builder(launch, name)


@runtime(*_WITH_A_BUILD.split())
def build_command(launch: Launch) -> Program | None:
    return builder(launch, executable_of(launch.argv)) if launch.argv[1:2] == ("build",) else None


@runtime(*_WATCH_COMMANDS)
def watch_command(launch: Launch) -> Program | None:
    name = executable_of(launch.argv)
    command = _WATCH_COMMANDS[name]
    return watcher(launch, " ".join((name, *command))) if launch.argv[1 : len(command) + 1] == command else None


def builder(launch: Launch, name: str) -> Program:
    return watcher(launch, name) if launch.flag("--watch", "-w") else one_off(launch, "asset-builder", name)


def watcher(launch: Launch, name: str) -> Program:
    signals = assumed({"SIGTERM": DRAINS}, SIGNALS, "It shuts down in order when it is signalled.")
    overlap = Claim(f"`{name}` only rebuilds files when they change. Two may run at once.")
    return Program("asset-builder", name, Role.HELPER, launch.where, signals, overlap)
