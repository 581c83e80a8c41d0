"""A second Celery beat that is easy to overlook."""

import json

import pytest

from tests.support.engine import findings, review

BEAT = "celery -A shop beat"


def service(command, image="team/shop", broker="redis://redis/0"):
    return {"image": image, "command": command, "environment": {"CELERY_BROKER_URL": broker}}


@pytest.mark.parametrize(
    ("other", "is_second"),
    [
        (service("celery -A shop worker -Bl info"), True),
        (service("celery -A shop worker -l info"), False),
        (service("celery -A shop worker -B", image="team/shop-worker"), True),
        (service(BEAT, image="team/shop-worker", broker="redis://redis/1"), False),
        (service("celery -A billing beat", image="team/billing"), False),
    ],
)
def test_beside_a_beat(other, is_second):
    report = review({"compose.yaml": json.dumps({"services": {"beat": service(BEAT), "other": other}})})
    assert [finding["severity"] for finding in findings(report, "scheduler-duplicated")] == ["warning"] * is_second
