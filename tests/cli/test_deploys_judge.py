import json
import subprocess
import sys

import pytest

from nebula_review.engine.runtimes import own_service, qilbeedb
from tests.support.docker import event, events, inspect

QILBEE = "/usr/local/bin/qilbeedb /data"
CLEAN_LOG = f"INFO Closing HTTP admission\nINFO {qilbeedb.SUCCESS_LINE}\nINFO Goodbye!\n"
WORKER = "php artisan queue:work --timeout=60"
CELERY = "celery -A shop worker"
GUNICORN = "gunicorn shop.wsgi --graceful-timeout=20"


@pytest.fixture
def judge(cli):
    def judge(*containers, log=None, events=None, options=(), **files):
        files |= {"i.json": json.dumps(containers)}
        if log is not None:
            files["log"], options = log, (*options, "--log", "log")
        if events is not None:
            files["events"], options = "\n".join(map(json.dumps, events)), (*options, "--events", "events")
        status, out, err = cli("deploys", "judge", "i.json", "--format", "json", *options, files=files)
        outcomes = [stop["outcome"] for stop in json.loads(out or "{}")["stops"]] if out else err
        assert (status == 0) == (set(outcomes) == {"clean"})
        return " ".join(outcomes) if out else err

    return judge


@pytest.mark.parametrize(
    ("container", "outcome"),
    [
        (inspect(WORKER), "clean"),
        (inspect(WORKER, 137), "interrupted"),
        (inspect(WORKER, 143, init=True), "interrupted"),
        (inspect(WORKER, 1), "failed"),
        (inspect(WORKER, 137, OOMKilled=True), "out-of-memory"),
        (inspect(WORKER, 0, OOMKilled=True), "out-of-memory"),
        (inspect(WORKER, 0, Running=True, Status="running"), "unknown"),
        (inspect(WORKER, 0, Status="created"), "unknown"),
        (inspect(WORKER, 1, Running=True, Status="restarting"), "unknown"),
        (inspect(f"docker-php-serversideup-entrypoint {WORKER}", image="serversideup/php:8.4-cli"), "clean"),
        (inspect(["/bin/sh", "-c", WORKER]), "clean"),
        (inspect(["/bin/sh", "-c", WORKER], 137), "interrupted"),
        (inspect("php artisan schedule:work", 137), "killed-as-expected"),
        (inspect("bun bootstrap/ssr/ssr.js", 137), "killed-as-expected"),
        (inspect("bun bootstrap/ssr/ssr.js", 143, init=True), "killed-as-expected"),
        (inspect(CELERY), "clean"),
        (inspect(CELERY, signal="SIGQUIT"), "interrupted"),
        (inspect(CELERY, signal="3"), "interrupted"),
        (inspect(CELERY, variables={"REMAP_SIGTERM": "SIGQUIT"}), "interrupted"),
        (inspect("bundle exec puma", 1), "clean"),
        (inspect("bundle exec puma", 143, init=True), "clean"),
        (inspect("bundle exec puma", 1, init=True), "failed"),
        (inspect("docker-entrypoint.sh postgres", image="postgres:17", signal="SIGINT"), "clean"),
        (inspect("docker-entrypoint.sh postgres", 137, image="postgres:17", signal="SIGINT"), "interrupted"),
        (inspect(GUNICORN), "unknown"),
        (inspect("./mystery"), "unknown"),
        (inspect("./mystery", 143), "unknown"),
        (inspect("./mystery", 137), "interrupted"),
        (inspect("./mystery", 2), "failed"),
        ({"State": {"Status": "exited", "ExitCode": 0}}, "unknown"),
    ],
)
def test_inspect_alone(judge, container, outcome):
    assert judge(container) == outcome


@pytest.mark.parametrize(
    ("code", "log", "outcome"),
    [
        (0, CLEAN_LOG, "clean"),
        (0, "\ufeff" + CLEAN_LOG.replace("\n", "\r\n"), "clean"),
        (0, None, "unknown"),
        (0, "", "unknown"),
        (0, "INFO QilbeeDB server stopped\nINFO Goodbye!\n", "unknown"),
        (0, CLEAN_LOG + "INFO Starting QilbeeDB\nINFO QilbeeDB server stopped\n", "unknown"),
        (0, f"2026-12-01T08:00:00Z INFO {qilbeedb.SUCCESS_LINE}\n", "unknown"),
        (0, f"2026-12-08T10:03:01Z INFO {qilbeedb.SUCCESS_LINE}\n", "clean"),
        (1, CLEAN_LOG, "failed"),
        (137, CLEAN_LOG, "interrupted"),
    ],
)
def test_qilbeedb_is_clean_only_with_exit_0_and_the_whole_line_of_this_run(judge, code, log, outcome):
    assert judge(inspect(QILBEE, code, init=True), log=log) == outcome


@pytest.mark.parametrize(
    "command",
    [
        "nebula-review serve",
        "nebula-review admin sweep",
        "gunicorn --config=python:nebula_review.gunicorn nebula_review.wsgi",
        "celery --app=nebula_review.celery worker",
    ],
)
def test_our_own_service_is_held_to_its_success_line(judge, command):
    line = json.dumps({"level": "INFO", "message": own_service.SUCCESS_LINE})
    assert judge(inspect(command), log=line) == "clean"
    assert judge(inspect(command), log="Nebula Review did not stop cleanly") == "unknown"
    assert judge(inspect(command, 1), log="Nebula Review did not stop cleanly") == "failed"


def test_one_log_proves_one_container(judge):
    first, second = inspect(QILBEE, name="a"), inspect(QILBEE, name="b")
    assert judge(first, second, log=CLEAN_LOG) == "unknown unknown"
    assert judge(first, inspect(WORKER), log=CLEAN_LOG) == "clean clean"
    assert judge(first, second, options=["--log", "b=own"], own=CLEAN_LOG) == "unknown clean"
    assert "not among the containers" in judge(first, options=["--log", "b=own"], own=CLEAN_LOG)


def test_events_tell_whether_a_deadline_inside_was_reached(judge):
    assert judge(inspect(GUNICORN, took=3), events=events(took=3)) == "clean"
    assert judge(inspect(GUNICORN, took=20.2), events=events(took=20.2)) == "interrupted"


def test_a_default_deadline_counts_only_once_the_files_that_could_change_it_are_seen(judge):
    stop = {"events": events(took=4), "app/gunicorn.conf.py": "graceful_timeout = 4\n", "other/README": ""}
    container = inspect("gunicorn shop.wsgi", took=4)
    assert judge(container, **stop) == "in-time"
    assert judge(container, options=["--app", "app"], **stop) == "interrupted"
    assert judge(container, options=["--app", "other"], **stop) == "clean"


def test_it_says_what_became_of_the_work(cli):
    def why(code, took):
        files = {"i": json.dumps([inspect("sidekiq -t 8", code, took=took), *events(code, took)])}
        return cli("deploys", "judge", "i", files=files).out

    assert "A job that it held is handed back" in why(0, 8.1)
    assert "A job that it held is lost" in why(137, 5)


def test_the_signal_that_was_sent_counts_and_not_the_one_that_was_set(judge):
    assert judge(inspect(CELERY), events=events(signal="SIGQUIT")) == "interrupted"
    assert judge(inspect(CELERY), events=[event("kill", -60, signal="1"), *events()]) == "clean"


def test_a_crash_is_no_clean_stop_though_its_exit_code_is_that_of_one(judge):
    assert judge(inspect("puma", 1), events=[event("start", -60), event("die", 2, exitCode="1")]) == "failed"


def test_events_of_an_earlier_run_or_another_container_are_left_out(judge):
    earlier = events(137, 30, killed=True)
    assert judge(inspect(WORKER, took=900), events=[*earlier, *events(137, name="other")]) == "clean"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "holds no container"),
        ("", "i.json:1: The file is empty."),
        ('[\n{"State": \u201cx\u201d}]', "i.json:2: This is not JSON: it has a smart quote"),
        ('[{"RepoTags": []}]', "not the output of `docker inspect` for a container"),
        ("```json\n[]\n```", "it has a Markdown code fence"),
        ('[{"State": {}},\n]', "i.json:2: This is not JSON: it has a comma before this bracket"),
        ("exited 0 false", "This is not JSON"),
        ("[" * 5000, "past the limits of 900 levels"),
        (json.dumps([inspect(WORKER)] * 201), "The limit is 200 containers"),
    ],
    ids=range(9),
)
def test_bad_input_proves_nothing(cli, text, message):
    status, out, err = cli("deploys", "judge", "i.json", files={"i.json": text})
    assert (status, out) == (2, "")
    assert message in err


def test_it_reads_standard_input_without_django_and_shows_no_secret():
    container = inspect(["./run-Pl4ntedToken12", "--password=Pl4nted"], 137, variables={"API_TOKEN": "Pl4ntedToken12"})
    code = (
        "import sys; from nebula_review.cli import main; "
        "main(['deploys', 'judge', '-']); print('django' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], input=json.dumps([container]), capture_output=True, text=True)
    assert done.stdout.startswith("app: interrupted. It was killed with SIGKILL")
    assert done.stdout.endswith("False\n")
    assert "Pl4nted" not in done.stdout
