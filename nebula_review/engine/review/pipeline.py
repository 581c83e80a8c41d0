"""A whole review in one call."""

from nebula_review.engine.base.inputs import Inputs
from nebula_review.engine.review.reading import read
from nebula_review.engine.review.report.conclusion import report_on
from nebula_review.engine.review.schema import Report


def check(inputs: Inputs) -> Report:
    return report_on(read(inputs))
