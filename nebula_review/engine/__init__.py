"""The review engine: files in, a report out. It is plain Python, and runs nothing that it is given.

A review is `read`, then `analyse` for each workload, then `conclude`. The service spreads those steps over tasks, and
`review` does them in a row.
"""

from nebula_review.engine.analysis import analyse, preview
from nebula_review.engine.changes.applying import apply_changes
from nebula_review.engine.concluding import RULES_VERSION, conclude
from nebula_review.engine.inputs import Inputs
from nebula_review.engine.model import Model
from nebula_review.engine.reading import precheck, read
from nebula_review.engine.report import Report

__all__ = [
    "RULES_VERSION",
    "analyse",
    "apply_changes",
    "conclude",
    "precheck",
    "preview",
    "read",
    "report_on",
    "review",
]


def review(inputs: Inputs) -> Report:
    return report_on(read(inputs))


def report_on(model: Model) -> Report:
    return conclude(model, [analyse(model, index) for index in range(len(model.workloads))])
