"""Defaults and profiles raise few gaps and questions, and only where they matter."""

import pytest

from tests.support.engine import review
from tests.support.runtimes import report

GRACE, RESTART = {"stop_grace_period": "${GRACE:-90s}"}, {"restart": "${RESTART:-always}"}
REPLICAS = {"deploy": {"replicas": "${COUNT:-1}"}}


def believed(found):
    return [gap["message"] for gap in found["gaps"] if gap["code"] == "default_believed"]


@pytest.mark.parametrize(
    ("command", "keys", "count"),
    [
        ("sidekiq", GRACE, 1),
        ("sidekiq", {**GRACE, "files": {".env": "A=1"}}, 0),
        ("redis-server", GRACE, 0),
        ("sidekiq", RESTART, 0),
        ("rq worker --max-jobs 5", RESTART, 1),
        ("sidekiq", REPLICAS, 0),
        ("celery beat", REPLICAS, 1),
        ("sh -c 'python manage.py migrate && exec gunicorn a'", REPLICAS, 1),
    ],
)
def test_a_default_is_a_gap_only_where_another_value_could_raise_an_alarm(command, keys, count):
    assert len(believed(report(command, **keys))) == count


def test_one_gap_names_every_service_with_a_default():
    (message,) = believed(
        report("sidekiq", others={"b": {"build": ".", "command": "celery beat", **REPLICAS}}, **GRACE)
    )
    assert "`stop_grace_period` and `deploy.replicas` of `app` and `b`" in message


def test_that_gap_is_on_the_rows_that_took_a_default_and_on_no_other():
    worker = "{image: mill, command: sidekiq, stop_grace_period: '${GRACE:-90s}'}"
    text = f"services:\n  a: {worker}\n  b: {worker}\n  c: {{build: ., command: sidekiq, stop_grace_period: 90s}}\n"
    found = review({"compose.yaml": text, "Dockerfile": "FROM ruby:3.4", "Gemfile": "gem 'sidekiq'"})
    (gap,) = (gap for gap in found["gaps"] if gap["code"] == "default_believed")
    assert [row["service"] for row in found["verdicts"] if gap["id"] in row["gaps"]] == ["a", "b"]


@pytest.mark.parametrize(
    ("answers", "running", "asked"),
    [
        ({}, "cache jobs", ["profiles"]),
        ({"profiles": "cache, jobs"}, "cache jobs", []),
        ({"profiles": "every profile"}, "cache debug jobs", []),
        ({"profiles": "no profile"}, "", []),
        ({"profiles": "another set", "profile:cache": "no"}, "jobs", ["profile:debug", "profile:jobs"]),
        ({"profile:debug": "yes"}, "cache debug jobs", ["profiles"]),
    ],
)
def test_one_question_covers_every_profile(answers, running, asked):
    services = "".join(f"  {name}: {{image: traefik, profiles: [{name}]}}\n" for name in ("cache", "debug", "jobs"))
    found = review({"compose.yaml": f"services:\n  main: {{image: traefik}}\n{services}"}, answers=answers)
    assert sorted(row["service"] for row in found["verdicts"]) == [*running.split(), "main"]
    assert sorted(question["id"] for question in found["questions"] if not question["answered"]) == asked
