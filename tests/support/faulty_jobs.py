"""Stand-ins for sandbox jobs that go wrong. They run in the child, so this module imports no Django."""

import os
from unittest import mock

from nebula_review import engine
from nebula_review.sandbox import jobs


def crash(*_):
    os.abort()


def analyse_all_but_the_worker(key, pickled, indexes):
    analyse = engine.analyse

    def faulty(model, index):
        if model.workloads[index].process.name == "worker":
            raise KeyError("a secret that the fault quotes")
        return analyse(model, index)

    with mock.patch.object(engine, "analyse", faulty):
        return jobs.analyse(key, pickled, indexes)
