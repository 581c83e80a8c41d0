"""Test runners, which a Compose file often holds beside the app."""

from nebula_review.engine.model.programs import Program
from nebula_review.engine.runtimes import Launch, executable_of, runtime
from nebula_review.engine.runtimes._shapes import one_off

_COMMANDS = {"cypress": "run", "manage.py": "test", "playwright": "test", "rails": "test", "vitest": "run"}


@runtime(
    "behat", "behave", "jest", "mocha", "nosetests", "pest", "phpunit", "py.test", "pytest", "rspec", "tox", "unittest"
)
def tests(launch: Launch) -> Program | None:
    return None if launch.flag("--watch", "--watchAll") else one_off(launch, "tests", executable_of(launch.argv))


@runtime("cypress", "playwright")
def install_browsers(launch: Launch) -> Program | None:
    installs = launch.argv[1:2] in (("install",), ("install-deps",))
    return one_off(launch, "tests", " ".join((executable_of(launch.argv), "install"))) if installs else None


@runtime(*_COMMANDS)
def tests_by_command(launch: Launch) -> Program | None:
    name = executable_of(launch.argv)
    stays = any(word.startswith(("--ui", "--watch")) for word in launch.argv)
    return one_off(launch, "tests", name) if launch.argv[1:2] == (_COMMANDS[name],) and not stays else None
