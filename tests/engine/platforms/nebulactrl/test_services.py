import pytest
from msgspec.structs import astuple

from nebula_review.engine.base.facts import Location, Origin
from nebula_review.engine.model.deployment import Kind
from nebula_review.engine.model.rollout import Strategy

WORKER = 'processes.worker.command = ["work"]\n'


@pytest.mark.parametrize(
    ("text", "process", "strategy", "replicas"),
    [
        ("port = 80\nscale.replicas = 3", "web", Strategy.ROLLING, 3),
        ("port = 80\nsingleton = true", "web", Strategy.ROLLING, 1),
        ('port = "80"\nscale.replicas = "3"', "web", Strategy.ROLLING, 3),
        ("scale.replicas = 3", "web", Strategy.STOP_FIRST, 1),
        ('port = 80\nfiles."/a".content = "x"\nscale.autoscaling.enabled = true', "web", Strategy.ROLLING, 1),
        (WORKER, "web", Strategy.ROLLING, 1),
        (WORKER + "singleton = true", "web", Strategy.STOP_FIRST, 1),
        (WORKER + "singleton = true\nscale.replicas = 1", "worker", Strategy.ROLLING, 1),
        (WORKER + "port = 80\nscale.replicas = 4", "worker", Strategy.ROLLING, 1),
        (WORKER + "processes.worker.scale.autoscaling.enabled = true", "worker", Strategy.ROLLING, 3),
        (WORKER + 'volumes.data = "/data"', "worker", Strategy.STOP_FIRST, 1),
        ("one_shot = true", "web", Strategy.NONE, 1),
        ('cron.schedule = "@daily"', "web", Strategy.NONE, 1),
    ],
)
def test_strategy_and_replicas(read, text, process, strategy, replicas):
    found = read(text).process(process)
    assert found.strategy.value == strategy
    assert found.replicas.value == replicas


def test_processes_come_in_deploy_order(read):
    reading = read("""
        processes = { z = { command = ["z"], port = 81 }, b.command = ["b"], a.command = ["a"] }
        post_deploy.command = ["warm"]
        pre_deploy.command = ["migrate"]
        tasks.a = { schedule = "@daily", command = ["report"] }
        tasks.off = { schedule = "@daily", command = ["report"], enabled = false }
        tasks.bounce = { schedule = "@daily", action = "restart" }
    """)
    names = [process.name for process in reading.service().processes]
    assert names == ["pre_deploy", "z", "web", "a", "b", "post_deploy", "tasks.a"]
    assert reading.problems == []


def test_hooks_and_tasks_get_no_entrypoint_volumes_or_docker_options(read):
    reading = read("""
        docker = { entrypoint = ["/start"], stop_signal = "SIGQUIT", init = true }
        tasks.tick = { schedule = "* * * * *", command = ["run"] }
    """)
    task, web = reading.process("tick"), reading.process()
    assert task.kind == Kind.CRON
    assert task.has_volumes is False
    assert task.main.entrypoint.value == ()
    assert task.main.stop.signal is None
    assert task.main.init is None
    assert web.main.entrypoint.value == ("/start",)
    assert web.main.stop.signal.value == "SIGQUIT"
    assert web.main.init.value


def test_grace_is_inherited_and_knows_its_line(read):
    assert astuple(read(WORKER).process("worker").main.stop.grace)[:2] == (30, Origin.DEFAULT)
    grace = read(WORKER + "  stop_grace_seconds = 90").process("worker").main.stop.grace
    assert grace.value == 90
    assert grace.where == Location("services.toml", 5, 3)


@pytest.mark.parametrize(
    ("text", "kind", "port", "settles", "command"),
    [
        ("port = 80", "http", 80, 2, ()),
        ("", "none", None, 10, ()),
        ('health_check.type = "http"', "none", None, 10, ()),
        ('health_check = { type = "tcp", port = 9, success_threshold = 3, interval_seconds = 5 }', "tcp", 9, 10, ()),
        (
            'health_check = { type = "exec", command = ["CMD-SHELL", "a b"] }',
            "command",
            None,
            2,
            ("/bin/sh", "-c", "a b"),
        ),
    ],
)
def test_health_checks(read, text, kind, port, settles, command):
    health = read(text).process().main.health
    assert health.kind.value == kind
    assert health.port == port
    assert health.settles == settles
    assert health.command == command


def test_databases_and_routes(read):
    reading = read("""
        [services.cache.database]
        engine = "valkey"
        version = "8"
        [services.printer.route]
        protocol = "http"
        upstreams = [{ address = "printer.example.com:631" }]
    """)
    cache = reading.service("cache")
    assert cache.managed is True
    assert cache.image.value == "valkey/valkey:8"
    assert cache.processes[0].strategy.value is Strategy.STOP_FIRST
    assert reading.service("printer").not_reviewed


def test_a_fragment_gets_no_invented_web_process(read):
    reading = read('[services.shop.processes.worker]\ncommand = ["work"]', start="")
    assert [process.name for process in reading.service().processes] == ["worker"]
    assert {(problem.code, problem.severity) for problem in reading.problems} == {
        ("missing_required", "warning"),
        ("missing_source", "warning"),
    }


def test_an_override_merges_tables_swaps_arrays_and_then_unsets(read):
    reading = read("""
        processes.worker = { command = ["work", "--fast"], stop_grace_seconds = 90 }
        processes.clock.command = ["tick"]
        variables.A = { value = "1", scope = "runtime" }
        [environments.staging.services.shop]
        unset = ["processes.clock", 'variables."A"']
        processes.worker.command = ["work"]
    """)
    worker = reading.process("worker", "staging")
    assert worker.main.command.value == ("work",)
    assert worker.main.stop.grace.value == 90
    assert [process.name for process in reading.service(environment="staging").processes] == ["web", "worker"]
    assert reading.service(environment="staging").variables == {}
    assert len(reading.service().processes) == 3


def test_only_in_keeps_a_service_out_and_names_an_environment_that_has_no_block(read):
    reading = read('[services.canary]\nimage = "shop:2"\nonly_in = ["staging"]')
    assert [service.name for service in reading.environment().services] == ["shop"]
    assert [service.name for service in reading.environment("staging").services] == ["shop", "canary"]


@pytest.mark.parametrize(
    ("blocks", "answer", "names", "asks"),
    [
        (["staging"], None, ["production", "staging"], False),
        (["staging", "live"], None, ["live", "staging"], False),
        (["prod", "live"], None, ["prod", "live"], True),
        (["staging", "main"], None, ["production", "staging", "main"], True),
        (["staging", "main"], "main", ["main", "staging"], True),
        (["live"], "production", ["production", "live"], True),
    ],
)
def test_which_environment_is_production(read, blocks, answer, names, asks):
    text = "".join(f"[environments.{name}]\n" for name in blocks)
    platform = read(text, answers={"production-environment": answer} if answer else {}).platform
    assert [(environment.name, environment.is_production) for environment in platform.environments] == [
        (n, n == names[0]) for n in names
    ]
    assert bool(platform.facts[0].question) == asks


def test_hosts_include_aliases_and_the_name_that_other_environments_use(read):
    reading = read(f'schema = 1\nproject = "mill"\n[services.shop]\nimage = "a"\n{WORKER}', start="")
    assert reading.environment().hosts == dict.fromkeys(["shop", "worker.shop", "shop.production.mill"], "shop")
