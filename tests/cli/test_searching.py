import io
import json
import shlex

from tests.support.cli import SHORT_GRACE
from tests.support.manifests import deployment, text_of

WORKER = "services:\n  worker:\n    build: ..\n"
APP = {"Dockerfile": 'FROM serversideup/php:8.4-cli\nCMD ["php", "artisan", "queue:work"]\n'}


def test_with_no_argument_it_finds_the_deployment_and_names_what_it_left_out(cli):
    files = {
        "deploy/compose.yaml": f"include: [db.yaml]\n{WORKER}",
        "deploy/db.yaml": "services:\n  db: {image: redis}\n",
    }
    run = cli("check", "--format=json", files=APP | files | {"deploy/compose.dev.yaml": WORKER})
    assert run.status == 1
    assert "Dockerfile" in json.loads(run.out)["app_files"]
    assert run.err.splitlines() == [
        "nebula-review: Found . deploy/compose.yaml",
        "nebula-review: Left out deploy/compose.dev.yaml. A path that says `dev` is probably not for production.",
    ]
    assert cli("check", "--format=json", ".", "deploy/compose.yaml").out == run.out


def test_where_it_cannot_tell_it_gives_a_command_for_each_and_they_work(cli):
    files = {"my app/eu/compose.yaml": WORKER, "my app/eu/staging.yaml": WORKER, "my app/us/compose.yaml": WORKER}
    run = cli("check", "my app", files=files | {"my app/Dockerfile": APP["Dockerfile"]})
    assert run.status == 2
    commands = [shlex.split(line)[1:] for line in run.err.splitlines()[1:3]]
    reports = [json.loads(cli(*command, "--format=json").out) for command in commands]
    assert [report["environments"] for report in reports] == [["production", "staging"], ["production"]]
    assert {report["summary"]["status"] for report in reports} == {"unsafe"}


def test_fix_takes_a_folder(cli):
    assert cli("fix", "shop", files={"shop/services.toml": SHORT_GRACE}).status == 0
    assert cli("check", "shop/services.toml").status == 0


def test_a_dash_reads_standard_input_which_fix_cannot_write(cli, monkeypatch):
    def piped(*arguments):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SHORT_GRACE.encode())))
        return cli(*arguments)

    assert json.loads(piped("check", "-", "--format=json").out)["findings"][0]["file"] == "<stdin>"
    assert "+stop_grace_seconds = 75" in piped("fix", "-", "--diff").out
    assert "<stdin> is not a file that can be written" in piped("fix", "-").err


def test_an_app_that_was_named_is_not_said_to_be_found_elsewhere(cli):
    files = {"k8s/app.yaml": text_of(deployment("app", "celery worker")), "Dockerfile": "", "shop/Dockerfile": ""}
    assert "Found . k8s/app.yaml\n" in cli("check", "--app=shop", files=files).err


def test_a_compose_file_that_only_lends_its_build_is_still_named_as_left_out(cli):
    files = {
        "compose.prod.yaml": "services:\n  worker: {image: acme/shop}\n",
        "compose.yaml": "services:\n  worker: {image: acme/shop, build: {dockerfile: ops/Dockerfile}}\n",
        "ops/Dockerfile": APP["Dockerfile"],
    }
    run = cli("check", "--format=json", files=APP | files)
    assert "compose.yaml" in json.loads(run.out)["app_files"]
    assert "Left out compose.yaml." in run.err


def test_it_says_so_where_all_that_it_finds_is_for_development(cli):
    run = cli("check", files=APP | {"compose.yaml": "services:\n  worker: {build: ., volumes: ['.:/app']}\n"})
    assert run.err.splitlines()[1] == (
        "nebula-review: It seems to be for development, since it mounts the source. "
        "If production has another config, name that."
    )


def test_it_says_so_where_all_that_it_finds_runs_no_app(cli):
    run = cli("check", files={"metrics/compose.yaml": "services:\n  charts: {image: grafana/grafana}\n"})
    assert run.err.splitlines()[1].startswith("nebula-review: It does not seem to run the app. If production")


def test_configs_that_are_left_out_for_one_reason_share_a_line(cli):
    others = {f"examples/{name}/compose.yaml": WORKER for name in "abc"}
    assert cli("check", files=APP | others | {"compose.yaml": WORKER}).err.splitlines()[1:] == [
        "nebula-review: Left out examples/a/compose.yaml, examples/b/compose.yaml and examples/c/compose.yaml. "
        "A path that says `examples` is probably not for production."
    ]
