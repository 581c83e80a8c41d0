import pytest

from tests.support.containers import CELERY, container, reviewed, tree
from tests.support.engine import alarms, verdict

DOCKERFILE = "FROM python:3.13\nWORKDIR /app\nCOPY . .\n"
FILES = {"Procfile": f"web: exec gunicorn shop.wsgi\njobs: exec {CELERY}\n", "other": "web: exec gunicorn shop.wsgi\n"}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("overmind start", "overmind(gunicorn, celery-worker)"),
        ("overmind s -l jobs", "overmind(celery-worker)"),
        ("overmind start -x jobs", "overmind(gunicorn)"),
        ("overmind start -f other", "overmind(gunicorn)"),
        ("overmind start --stop-signals jobs=TERM", "unknown"),
        ("overmind connect web", "unknown"),
        ("hivemind", "hivemind(gunicorn, celery-worker)"),
        ("hivemind -t 9 other", "hivemind(gunicorn)"),
        ("foreman s", "foreman(gunicorn, celery-worker)"),
    ],
)
def test_which_processes_run(command, expected):
    assert tree(container(DOCKERFILE, FILES, command=command).root) == expected


@pytest.mark.parametrize(("environment", "is_cut"), [({}, True), ({"OVERMIND_TIMEOUT": "90"}, False)])
def test_its_timeout_must_cover_a_task(environment, is_cut):
    service = {"command": "overmind start -l jobs", "environment": environment, "stop_grace_period": "120s"}
    assert ("inner-deadline-too-short" in alarms(reviewed(DOCKERFILE, FILES, **service))) is is_cut


@pytest.mark.parametrize("command", ["cron -f", "supercronic /etc/made-at-start"])
def test_cron_is_a_scheduler_whose_missing_table_is_a_gap(command):
    report = reviewed(DOCKERFILE, command=command)
    assert (verdict(report, "app")["role"], report["summary"]["status"]) == ("scheduler", "unverified")


def test_watchfiles_hands_on_arguments_that_hold_a_variable():
    command = ["sh", "-c", 'exec watchfiles celery.__main__.main --args "-A shop -b $(broker) flower"']
    assert tree(container(DOCKERFILE, command=command).root) == "watchfiles(flower)"
