import pytest

from tests.support.engine import review

APP = {
    "Dockerfile": "FROM python:3.13\nWORKDIR /app\nCOPY . .\n",
    "shop.py": (
        "from celery import Celery\n"
        "app = Celery('shop', broker='redis://cache')\n"
        "app.conf.beat_schedule = {'remind': {'task': 'shop.remind', 'schedule': 60}}\n"
    ),
}


@pytest.mark.parametrize(("option", "locked"), [("", False), ("-S redbeat.RedBeatScheduler", True)])
def test_the_tasks_of_celery_beat_are_listed_with_its_lock(option, locked):
    config = f"services:\n  beat: {{build: ., command: celery -A shop beat {option}}}\n"
    [schedule] = review({"compose.yaml": config} | APP)["schedules"]
    assert schedule["service"] == "beat"
    assert [(task["name"], task["line"], task["locked"]) for task in schedule["tasks"]] == [("shop.remind", 3, locked)]
