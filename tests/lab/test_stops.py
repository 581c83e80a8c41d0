import pytest

from nebula_review.engine.model.programs import Fate
from tests.lab.scenarios import HARMFUL

pytestmark = pytest.mark.xdist_group("lab")

# The model leaves out what a program takes to wake up and exit: 2.5 s for Celery, and more on a busy machine.
EARLIER, LATER = 0.5, 7


def test_the_model_predicts_the_real_stop(real_stop):
    real, predicted = real_stop, real_stop.predicted
    log = "\n".join(real.log)

    assert (real.killed, real.exit_code) == (predicted.killed, predicted.exit_code), log
    assert predicted.seconds - EARLIER <= real.seconds <= predicted.seconds + LATER, log
    assert real.fate is real.scenario.fate, log
    if real.fate:
        assert {outcome.fate for outcome in predicted.outcomes} == {real.fate}


@pytest.mark.parametrize(
    ("before", "after"),
    [pytest.param(scenario, scenario.after_repair(), id=scenario.name) for scenario in HARMFUL],
)
def test_following_the_review_ends_the_harm_that_it_warned_of(lab, before, after):
    harmed, repaired = lab.result(before), lab.result(after)

    assert harmed.warned
    assert harmed.fate in (Fate.LOST, Fate.FAILED, Fate.RERUN)
    assert not repaired.warned
    assert repaired.fate == Fate.FINISHED
    assert repaired.killed is False
