import json

import pytest

from nebula_review.engine.model.container import programs_in
from nebula_review.engine.parsers.procfile import MAX_PROCESSES
from tests.support.containers import CELERY, container, reviewed, tree
from tests.support.engine import alarms, findings

DOCKERFILE = "FROM python:3.13\nWORKDIR /app\nCOPY . .\n"
WEB = "gunicorn shop.wsgi --graceful-timeout=3 -b 0.0.0.0:$PORT"
RQ = "rq worker"
PROCFILE = f"web: {WEB}\n# worker: old\nworker: {CELERY}\n"


def started(command, procfile=PROCFILE, files=None, **service):
    return container(DOCKERFILE, {"Procfile": procfile, **(files or {})}, command=command, **service)


def report_on(command, procfile=PROCFILE, files=None):
    return reviewed(DOCKERFILE, {"Procfile": procfile, **(files or {})}, command=command, stop_grace_period="300s")


@pytest.mark.parametrize(
    ("command", "copies"),
    [
        ("foreman start", {"web": 1, "worker": 1}),
        ("bundle exec foreman start -p 3000 worker", {"worker": 1}),
        ("foreman start -m worker=2", {"worker": 2}),
        ("foreman start --formation=all=3,web=0", {"worker": 3}),
        ("honcho start", {"web": 1, "worker": 1}),
        ("python -m honcho -e prod.env start worker", {"worker": 1}),
        ("honcho start -c worker=2", {"web": 1, "worker": 2}),
    ],
)
def test_which_processes_start(command, copies):
    assert {path.name: path.copies for path in programs_in(started(command).root)} == copies


@pytest.mark.parametrize(
    ("command", "files", "variables"),
    [
        ("foreman start -f ops/Procfile", {}, {}),
        ("foreman start -d ops", {}, {}),
        ("foreman start", {".foreman": "procfile: 'ops/Procfile' # ours\n"}, {}),
        ("honcho -f ops/Procfile start", {}, {}),
        ("honcho start --app-root ops", {}, {}),
        ("honcho start", {}, {"PROCFILE": "ops/Procfile"}),
    ],
)
def test_another_procfile_can_be_named(command, files, variables):
    found = started(command, files={"ops/Procfile": f"jobs: {RQ}", **files}, environment=variables)
    assert [child.name for child in found.root.children] == ["jobs"]


@pytest.mark.parametrize(
    "command", ["foreman start -f missing", "foreman start nobody", "foreman start -m web=x", "honcho start nobody"]
)
def test_what_starts_nothing_that_we_can_see_is_unknown(command):
    found = started(command)
    assert tree(found.root) == "unknown"
    assert found.opaque


@pytest.mark.parametrize("text", [PROCFILE.replace("\n", "\r\n"), "\ufeff" + PROCFILE, PROCFILE.replace(": ", ":\t")])
def test_a_procfile_reads_the_same_however_it_was_saved(text):
    assert tree(started("foreman start", text.encode()).root) == "foreman(gunicorn, celery-worker)"


def test_a_procfile_past_the_limit_is_a_gap():
    report = report_on("foreman start", "".join(f"w{number}: {RQ}\n" for number in range(MAX_PROCESSES + 1)))
    assert ("Procfile", "file_skipped") in [(row["file"], row["code"]) for row in report["gaps"]]


@pytest.mark.parametrize(
    ("command", "files", "seconds"),
    [
        ("foreman start", {}, 5),
        ("foreman start -t 75", {".foreman": "timeout: 20"}, 75),
        ("foreman start", {".foreman": "timeout: 20"}, 20),
        ("foreman start --timeout=soon", {}, None),
    ],
)
def test_foreman_s_timeout(command, files, seconds):
    assert {child.deadline.seconds.value for child in started(command, files=files).root.children} == {seconds}


def test_foreman_cuts_a_long_task_until_its_timeout_is_raised():
    (finding,) = findings(report_on("foreman start"), "inner-deadline-too-short")
    assert finding["severity"] == "error"
    assert finding["message"].endswith("Raise `foreman --timeout` to 75 s.")
    assert alarms(report_on("foreman start -t 75")) == []


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        (f"{CELERY} -n $PS", False),
        (f"{CELERY} -Q $FROM_FILE", False),
        (f"exec {CELERY} -c $COUNT", False),
        (f"{CELERY} -c $COUNT", True),
        (f"{CELERY} -n ${{PS}}", True),
        (f"C_FORCE_ROOT=1 {CELERY}", True),
    ],
)
def test_foreman_starts_a_shell_only_for_a_line_that_needs_one(line, kept):
    report = report_on("foreman start -t 75", f"worker: {line}", {".env": "FROM_FILE=mail"})
    assert bool(findings(report, "signal-not-forwarded")) is kept


def test_honcho_has_a_deadline_only_among_several_processes():
    assert "inner-deadline-too-short" not in alarms(report_on("honcho start", f"worker: {RQ}"))
    (finding,) = findings(report_on("honcho start", f"web: {WEB}\nworker: {RQ}"), "inner-deadline-too-short")
    assert finding["message"].endswith(
        "`honcho` has no setting for this, so give it a process of its own in the config."
    )


@pytest.mark.parametrize(
    ("line", "kept"),
    [(f"cd . && {RQ}", False), (f"{RQ} 2>&1", False), (f"{RQ} >log", False), (f"{RQ} >> log 2>&1", True)],
)
def test_honcho_s_signal_passes_a_shell_while_it_has_the_program_s_output(line, kept):
    assert bool(findings(report_on("honcho start", f"worker: {line}"), "signal-not-forwarded")) is kept


@pytest.mark.parametrize(
    ("command", "line"), [("honcho start", CELERY), ("foreman start -t 75", "huey_consumer shop.huey")]
)
def test_a_signal_that_no_setting_changes_is_cured_by_running_apart(command, line):
    report = report_on(command, f"worker: {line}")
    (finding,) = findings(report, "stop-signal-mismatch")
    (advice,) = (row for row in report["advice"] if row["id"] in finding["advice"])
    assert advice["title"] == "Run `worker` as its own process"
    assert advice["diff"] == []
    assert finding["changes"] == []


def test_a_variable_of_the_env_file_is_unknown_and_its_secret_stays_hidden():
    files = {".env": "GUNICORN_CMD_ARGS=--graceful-timeout=1\nDB_PASSWORD=horse-battery-staple\n"}
    variables = {"GUNICORN_CMD_ARGS": "--graceful-timeout=50"}
    (path,) = programs_in(started("honcho start", "web: gunicorn shop.wsgi", files, environment=variables).root)
    assert path.program.drain.limit.seconds.value not in (1, 50)
    report = report_on("honcho start", f"worker: API_TOKEN=correct-horse-staple {CELERY}", files)
    assert "horse" not in json.dumps(report)


def test_a_worker_that_waits_exactly_as_long_as_foreman_is_killed_first():
    assert alarms(report_on("foreman start", "jobs: bin/jobs")) == ["inner-deadline-too-short"]
    assert alarms(report_on("foreman start -t 10", "jobs: bin/jobs")) == []
