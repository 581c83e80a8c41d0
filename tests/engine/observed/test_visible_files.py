import pytest

from nebula_review.engine.base.inputs import MemoryTree
from nebula_review.engine.observed.judge import Outcome, judge
from nebula_review.engine.observed.stops import stops_in
from tests.support import docker

APP = MemoryTree({"Gemfile": b"gem 'delayed_job'\n"})


@pytest.mark.parametrize(("files", "outcome"), [(APP, Outcome.CLEAN), (None, Outcome.IN_TIME)])
def test_delayed_job_may_have_cut_its_job_unless_we_see_its_initializers(files, outcome):
    facts = {"took": 0.1, "signal": "SIGTERM"}
    documents = [docker.inspect(("rake", "jobs:work"), 0, **facts), *docker.events(0, killed=False, **facts)]
    (seen,) = stops_in("inspect.json", documents, {}, files)

    assert judge(seen.evidence, seen.expected).outcome is outcome
