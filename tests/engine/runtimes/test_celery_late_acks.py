"""Late acks where the broker's address is in no file."""

import pytest

from tests.support.containers import reviewed

DOCKERFILE = "FROM python:3.13\nWORKDIR /app\nCOPY . .\n"
APP = """
import os
from celery import Celery
app = Celery("shop", broker=os.environ["BROKER"])

@app.task(acks_late={})
def export(): ...
"""


@pytest.mark.parametrize(("is_late", "limit", "is_gap"), [(True, 7200, True), (True, 60, False), (False, 7200, False)])
def test_a_long_task_that_an_unseen_broker_may_hand_out_again_is_a_gap(is_late, limit, is_gap):
    command = f"celery -A shop worker --time-limit={limit}"
    report = reviewed(DOCKERFILE, {"shop.py": APP.format(is_late)}, command=command, environment=["BROKER"])
    assert ("broker_unknown" in [gap["code"] for gap in report["gaps"]]) is is_gap
    assert ("as some do" in report["findings"][0]["message"]) is is_late
