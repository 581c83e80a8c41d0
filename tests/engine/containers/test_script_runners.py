"""env-cmd and Composer's scripts."""

import json

import pytest

from tests.support.containers import container, reviewed, tree
from tests.support.engine import alarms

PHP = "FROM php:8.4\nRUN docker-php-ext-install pcntl\nWORKDIR /app\nCOPY . ."
SCRIPTS = {
    "jobs": ["Composer\\Config::disableProcessTimeout", "@php artisan migrate --force", "@php artisan queue:work"],
    "alias": "@jobs",
    "artisan": "@php artisan",
    "callback": ["Shop\\Daemon::run", "@php artisan queue:work"],
    "loop": "@loop",
}
FILES = {"composer.json": json.dumps({"scripts": SCRIPTS})}


@pytest.mark.parametrize(
    ("command", "role"),
    [
        ("composer run jobs", "worker"),
        ("composer run-script --timeout 0 jobs", "worker"),
        ("composer alias", "worker"),
        ("composer artisan -- queue:work", "worker"),
        ("composer callback", "unknown"),
        ("composer loop", "unknown"),
        ("composer missing", "unknown"),
    ],
)
def test_composer_runs_a_script(command, role):
    assert reviewed(PHP, FILES, command=command)["verdicts"][0]["role"] == role


@pytest.mark.parametrize("text", ["{", "[]", '{"scripts": {"jobs": 1}}'])
def test_a_broken_manifest_leaves_the_script_unknown(text):
    assert tree(container(PHP, {"composer.json": text}, command="composer jobs").root) == "unknown"
    gaps = reviewed(PHP, {"composer.json": text}, command="composer jobs")["gaps"]
    assert any(gap["code"] == "file_skipped" and gap["file"].endswith("composer.json") for gap in gaps)


def test_composer_keeps_the_signal_from_its_script():
    link = container(PHP, FILES, command="composer jobs").root
    assert (link.name, link.passes) == ("composer", frozenset())
    assert "signal-not-forwarded" in alarms(reviewed(PHP, FILES, command="composer jobs"))


@pytest.mark.parametrize("init", [False, True])
def test_env_cmd_outlives_the_signal_only_as_pid_1(init):
    report = reviewed("FROM node:22", command="env-cmd -f .env.production gunicorn shop.wsgi", init=init)
    assert report["verdicts"][0]["role"] == "web"
    assert ("signal-not-forwarded" in alarms(report)) is init
