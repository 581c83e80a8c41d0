"""Stand-ins for sandbox jobs that go wrong. They run in the child, so this module imports no Django."""

import os
from unittest import mock

from nebula_review import rendering
from nebula_review.engine.review import analysis
from nebula_review.sandbox import jobs


def crash(*_):
    os.abort()


def read_no_files(*arguments):
    with mock.patch.object(rendering, "read", crash):
        return jobs.read(*arguments)


def read_with_a_faulty_worker(*arguments):
    with _fault_in_the_worker():
        return jobs.read(*arguments)


def analyse_all_but_the_worker(*arguments):
    with _fault_in_the_worker():
        return jobs.analyse(*arguments)


def _fault_in_the_worker():
    worst_stop = analysis.worst_stop

    def faulty(workload):
        if workload.process.name == "worker":
            raise KeyError("a secret that the fault quotes")
        return worst_stop(workload)

    return mock.patch.object(analysis, "worst_stop", faulty)
