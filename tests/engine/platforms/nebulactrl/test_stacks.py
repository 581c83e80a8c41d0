import pickle

import pytest

from nebula_review import engine
from tests.support.engine import alarms, findings, inputs, read, review, verdict, with_changes

COMPOSE = """\
services:
  worker:
    image: serversideup/php:8.4-cli
    command: php artisan queue:work --timeout=60 --max-time=3600
    environment:
      DB_URL: ${DATABASE}
      MAIL_PASSWORD: opensesame
"""
START = """\
schema = 1
services.db.database.engine = "postgres"
[services.shop]
variables.DATABASE = "${{db.DATABASE_URL}}"
"""
INLINE = f"{START}stack.compose = '''\n{COMPOSE}'''\n"
ATTACHED = f'{START}stack.compose_file = "stack.yaml"\n'


def test_a_component_stops_first_is_restarted_and_is_reported_at_its_line():
    report = review(INLINE)
    assert verdict(report, "worker")["service"] == "shop.worker"
    assert verdict(report, "worker")["current"] == "stop-first"
    assert alarms(report) == ["grace-too-short"]
    assert INLINE.split("\n")[findings(report, "grace-too-short")[0]["line"] - 1] == "  worker:"


@pytest.mark.parametrize(
    "files",
    [
        {"services.toml": INLINE},
        {"services.toml": INLINE.replace("'''", '"""').replace("\n", "\r\n").encode()},
        {"deploy/services.toml": ATTACHED, "deploy/stack.yaml": COMPOSE},
    ],
)
def test_a_change_edits_the_compose_text(files):
    given = inputs(files)
    after = engine.check(with_changes(given, engine.check(given)))
    assert alarms(after) == []
    assert after["problems"] == []


def test_each_environment_has_its_own_database():
    assert "environments-share-backend" not in alarms(review(INLINE + "[environments.staging]"))


@pytest.mark.parametrize("text", [INLINE, f"{START}stack.compose = {COMPOSE!r}".replace("'", '"')])
def test_a_secret_in_the_compose_text_is_masked(text):
    assert b"opensesame" not in pickle.dumps(read(text))


@pytest.mark.parametrize(
    ("text", "code"), [(ATTACHED, "attachment_missing"), (f"{START}stack.compose = 'services: ['", "invalid_yaml")]
)
def test_a_stack_that_cannot_be_read_leaves_the_rest_reviewed(text, code):
    report = review(text)
    assert [problem["code"] for problem in report["problems"]] == [code]
    assert [row["service"] for row in (*report["not_reviewed"], *report["verdicts"])] == ["shop", "db"]


@pytest.mark.parametrize(
    ("line", "is_refused"),
    [("scale: 2", True), ("deploy: {replicas: 3}", True), ("build: .", True), ("deploy: {replicas: 1}", False)],
)
def test_what_a_stack_cannot_run_is_an_error(line, is_refused):
    text = INLINE.replace("    environment:", f"    {line}\n    environment:") + "[environments.staging]"
    found = [(problem["code"], problem["severity"]) for problem in review(text)["problems"]]
    assert found == [("invalid_compose", "error")] * is_refused
