"""Experiments mostly wait, so all that were selected run side by side, and each test picks up its result."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.lab.duplicates import Trial, count
from tests.lab.scenarios import SCENARIOS
from tests.lab.stops import Scenario, stop

AT_ONCE = 14


class Lab:
    def __init__(self, pool, idle_pool):
        self.pool, self.idle_pool, self.results = pool, idle_pool, {}

    def begin(self, experiment):
        if experiment.name not in self.results:
            run = stop if isinstance(experiment, Scenario) else count
            # One that idles for up to a minute would keep a busy one from its turn.
            pool = self.idle_pool if run is count and experiment.waits_for_the_minute else self.pool
            self.results[experiment.name] = pool.submit(run, experiment)
        return self.results[experiment.name]

    def result(self, experiment):
        return self.begin(experiment).result()


@pytest.fixture(scope="session")
def lab(request):
    """`lab.result(scenario)` is a `RealStop`. Tests that use it need the mark `xdist_group("lab")`."""
    with ThreadPoolExecutor(AT_ONCE) as pool, ThreadPoolExecutor(AT_ONCE) as idle_pool:
        lab = Lab(pool, idle_pool)
        for item in request.session.items:
            for value in item.callspec.params.values() if hasattr(item, "callspec") else ():
                if isinstance(value, Scenario | Trial):
                    lab.begin(value)
        yield lab
        pool.shutdown(cancel_futures=True)


@pytest.fixture(params=SCENARIOS, ids=lambda scenario: scenario.name)
def real_stop(request, lab):
    """Each scenario's `RealStop` in turn."""
    return lab.result(request.param)
