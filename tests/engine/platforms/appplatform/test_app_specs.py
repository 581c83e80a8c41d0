import pickle

import pytest
from msgspec.structs import astuple

from nebula_review.engine.base.facts import Origin
from nebula_review.engine.model.deployment import Build, Kind
from nebula_review.engine.model.findings import Setting
from nebula_review.engine.model.rollout import Strategy
from tests.support.engine import alarms, findings, review
from tests.support.yaml_configs import Config, written

SPEC = """\
name: shop
envs:
  - {key: RETRY, value: "90"}
  - {key: ASSETS, value: x, scope: BUILD_TIME}
services:
  - name: api
    github: {repo: team/shop, branch: main}
    source_dir: /backend
    dockerfile_path: docker/Dockerfile
    http_port: 3000
    health_check: {http_path: /up, initial_delay_seconds: 20}
workers:
  - name: queue
    github: {repo: team/shop, branch: main}
    source_dir: backend
    run_command: celery -A shop worker
    autoscaling:
      min_instance_count: 1
      max_instance_count: 4
    envs:
      - {key: API, value: "${api.PRIVATE_URL}/v1"}
      - {key: DATABASE_URL, value: "${db.DATABASE_URL}"}
databases:
  - {name: db, engine: PG, version: "17"}
"""


def worker(keys):
    return Config(f"name: shop\nworkers:\n  - {{name: w, {keys}}}\n")


def test_a_service_has_a_port_a_drain_and_an_enforced_check():
    process = Config(SPEC).process("api")
    assert process.main.port.value == 3000
    assert process.rollout.traffic_lead == 15
    assert process.main.stop.grace.value == 120
    assert process.main.health.kind.value == "http"
    assert process.main.health.port == 3000
    assert process.main.health.deadline == 110


def test_a_worker_is_assumed_to_overlap_and_counts_the_most_that_autoscaling_allows():
    process = Config(SPEC).process("queue")
    assert astuple(process.strategy)[:2] == (Strategy.ROLLING, Origin.ASSUMED)
    assert process.replicas.value == 4
    assert process.main.health.kind.value == "none"


def test_paths_start_at_the_root_of_the_repository():
    config = Config({"shop/.do/app.yaml": SPEC})
    assert astuple(config.service("api").build)[:2] == ("shop/backend", "../docker/Dockerfile")
    assert config.service("queue").build == Build("shop/backend", dockerfile=None)
    assert config.service("api").code == config.service("queue").code


def test_variables_are_inherited_scoped_and_bound():
    variables = Config(SPEC).variables("queue")
    assert variables.pop("DATABASE_URL").endswith("@db/defaultdb")
    assert variables == {"RETRY": "90", "API": "http://api:3000/v1"}


@pytest.mark.parametrize(
    ("keys", "kind"),
    [("", Kind.POST_DEPLOY), ("kind: PRE_DEPLOY", Kind.PRE_DEPLOY), ("kind: SCHEDULED", Kind.CRON)],
)
def test_kinds_of_job(keys, kind):
    assert Config(f"name: shop\njobs:\n  - {{name: j, {keys}}}\n").process("j").kind is kind


@pytest.mark.parametrize(
    ("text", "argv", "origin"),
    [
        ("work --queue='a b'", ("work", "--queue=a b"), Origin.READ),
        ("serve --port $PORT", ("/bin/sh", "-c", "exec serve --port $PORT"), Origin.READ),
        ("migrate && serve", ("/bin/sh", "-c", "migrate && serve"), Origin.ASSUMED),
    ],
)
def test_a_run_command_replaces_the_entrypoint_and_gets_a_shell_only_if_it_needs_one(text, argv, origin):
    process = worker(f'run_command: "{text}"').process("w")
    assert astuple(process.main.command)[:2] == (argv, origin)
    assert process.main.entrypoint.value == ()


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ("termination: {grace_period_seconds: 900}", "invalid_value"),
        ("termination: {grace_period_seconds: 2m}", "invalid_value"),
        ("termination: {grace_period: 60}", "unknown_key"),
        ("instance_count: 2, autoscaling: {max_instance_count: 3}", "invalid_value"),
        ("envs: {A: b}", "wrong_type"),
        ("run_command: [a, b]", "wrong_type"),
    ],
)
def test_a_fault_is_reported_and_the_component_is_still_read(keys, code):
    config = worker(keys)
    assert config.problems == [code]
    assert config.process("w").name == "w"


def test_that_a_job_with_two_instances_runs_twice_is_only_assumed():
    assert astuple(Config("name: shop\njobs: [{name: j, instance_count: 2}]\n").process("j").replicas)[:2] == (
        2,
        Origin.ASSUMED,
    )


def test_bindings_that_expand_past_the_limit_are_refused():
    envs = f"[{{key: A, value: {'x' * 40_000}}}, {{key: B, value: '${{A}}${{A}}'}}]"
    assert Config(f"name: shop\nenvs: {envs}\nworkers: [{{name: w}}]\n").problems == ["limit_exceeded"]


def sharing(production, staging):
    def spec(rest):
        return f"name: shop\nworkers:\n  - {{name: w, run_command: serve}}\n{rest}\n"

    report = review({"a.yaml": spec(production), "b.yaml": spec(staging)}, ["a.yaml", "staging=b.yaml"])
    return sorted(set(alarms(report)))


def attached(name, keys):
    return f"envs: [{{key: DATABASE_URL, value: '${{{name}.DATABASE_URL}}'}}]\ndatabases: [{{name: {name}, {keys}}}]"


def test_entries_that_name_one_cluster_are_one_database_whatever_they_are_called():
    assert "environments-share-backend" in sharing(attached("a", "cluster_name: pg"), attached("b", "cluster_name: pg"))


@pytest.mark.parametrize(
    ("production", "staging"),
    [
        ("engine: PG", "engine: PG"),
        ("cluster_name: pg", "cluster_name: pg-staging"),
        ("cluster_name: pg", "cluster_name: pg, db_name: staging, db_user: staging"),
    ],
)
def test_other_databases_are_not_shared(production, staging):
    assert sharing(attached("db", production), attached("db", staging)) == []


def test_encrypted_values_are_the_same_only_where_their_text_is():
    first, second = (f"envs: [{{key: K, type: SECRET, value: 'EV[1:{text}:x]'}}]" for text in "ab")
    assert sharing(first, first) == ["environments-share-credential"]
    assert sharing(first, second) == []


def test_no_secret_reaches_the_model():
    config = Config(
        """
        name: shop
        workers:
          - name: w
            image: {repository: shop, registry_credentials: "user:marked-registry"}
            run_command: work --with marked-declared-7
            envs:
              - {key: PLAIN_NAME, type: SECRET, value: marked-declared-7}
              - {key: OTHER, type: SECRET, value: "EV[1:marked-cipher:text]"}
              - {key: API_TOKEN, value: "marked-${APP_ID}"}
        """
    )
    assert b"marked" not in pickle.dumps(config.model)


@pytest.mark.parametrize(
    ("setting", "value", "expected"),
    [
        (Setting.GRACE, 315, {"workers.queue.termination.grace_period_seconds": 315}),
        (Setting.REPLICAS, 1, {"workers.queue.autoscaling": None, "workers.queue.instance_count": 1}),
        (Setting.VARIABLE, "330", {"workers.queue.envs.RETRY.value": "330"}),
        (Setting.COMMAND, ("work", "a b"), {"workers.queue.run_command": "work 'a b'"}),
        (Setting.RESTART, "always", {}),
    ],
)
def test_an_edit_meets_its_need_and_leaves_other_components_alone(setting, value, expected):
    config = Config(SPEC)
    edits = config.edits(setting, value, "queue", "RETRY")
    assert written(edits) == {f"config.yaml:{path}": new for path, new in expected.items()}
    after = config.after(edits)
    assert after.edits(setting, value, "queue", "RETRY") == []
    assert after.problems == []
    assert after.service("api") == config.service("api")


@pytest.mark.parametrize(
    ("setting", "value"),
    [(Setting.GRACE, 601), (Setting.STOP_FIRST, True), (Setting.STOP_SIGNAL, "SIGQUIT"), (Setting.VARIABLE, "x")],
)
def test_what_the_platform_cannot_do_or_would_unbind_gets_no_edit(setting, value):
    assert Config(SPEC).edits(setting, value, "queue", "DATABASE_URL") is None


def test_an_app_wide_variable_that_nothing_else_inherits_is_edited_where_it_is():
    config = Config("spec:\n  name: shop\n  envs: [{key: RETRY, value: '90'}]\n  workers: [{name: w}]\n")
    assert written(config.edits(Setting.VARIABLE, "330", "w", "RETRY")) == {"config.yaml:spec.envs.RETRY.value": "330"}


def test_a_pre_deploy_job_runs_the_components_code_with_its_variables():
    config = Config(SPEC)
    after = config.after(config.edits(Setting.PRE_DEPLOY, ("./manage.py", "migrate"), "queue"))
    assert after.process("migrate").kind is Kind.PRE_DEPLOY
    assert after.variables("migrate") == config.variables("queue")
    assert after.service("migrate").code == config.service("queue").code
    assert after.edits(Setting.PRE_DEPLOY, ("./manage.py", "migrate"), "queue") == []


def test_a_worker_among_the_services_is_told_to_move():
    spec = "name: shop\nservices: [{name: jobs, run_command: celery worker}]\n"
    (finding,) = findings(review({"app.yaml": spec}), "health-check-mismatch")
    assert finding["message"].endswith("Declare it as a worker, with no port and no such check.")


def test_harm_from_the_image_s_stop_signal_is_a_warning_since_app_platform_may_not_send_it():
    spec = "name: shop\nworkers: [{name: w, dockerfile_path: Dockerfile, run_command: celery -A shop worker}]\n"
    report = review({".do/app.yaml": spec, "Dockerfile": "FROM python:3.13\nSTOPSIGNAL SIGQUIT\n"})
    [finding] = (finding for finding in report["findings"] if finding["rule"] == "stop-signal-mismatch")
    assert finding["severity"] == "warning"
    assert "That holds if App Platform sends the image's `STOPSIGNAL`, and not SIGTERM." in finding["message"]


def test_a_command_in_a_block_stays_a_block():
    spec = "name: shop\nworkers:\n  - name: w\n    run_command: |\n      ./wait\n      celery worker\n"
    config = Config(spec)
    need = (Setting.COMMAND, ("/bin/sh", "-c", "./wait\nexec celery worker"), "w")
    assert config.after(config.edits(*need)).files["config.yaml"] == spec.replace("celery", "exec celery")
