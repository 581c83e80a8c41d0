"""Test runners, which a Compose file often holds beside the app."""

from nebula_review.engine.model.programs import Program
from nebula_review.engine.runtimes import Launch, executable_of, runtime
from nebula_review.engine.runtimes._shapes import one_off


@runtime("behat", "jest", "pest", "phpunit", "pytest", "rspec")
def tests(launch: Launch) -> Program | None:
    return None if launch.flag("--watch", "--watchAll") else one_off(launch, "tests", executable_of(launch.argv))
