import pytest

from tests.lab.duplicates import TRIALS

pytestmark = pytest.mark.xdist_group("lab")


@pytest.mark.parametrize("trial", TRIALS, ids=lambda trial: trial.name)
def test_the_review_warns_exactly_where_work_is_really_repeated(lab, trial):
    counted = lab.result(trial)

    assert (counted.runs, counted.failed) == (trial.runs, trial.failed)
    assert counted.fires is trial.fires
