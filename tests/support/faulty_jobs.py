"""Stand-ins for sandbox jobs that go wrong. They run in the child, so this module imports no Django."""

import os
from unittest import mock

from nebula_review import engine, rendering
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
    analyse = engine.analyse

    def faulty(model, index):
        if model.workloads[index].process.name == "worker":
            raise KeyError("a secret that the fault quotes")
        return analyse(model, index)

    return mock.patch.object(engine, "analyse", faulty)
