import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nebula_review.engine.model.deployment import MASK
from nebula_review.engine.model.edits import spliced
from nebula_review.engine.model.findings import Need, Setting
from nebula_review.engine.parsers.formats import Toml
from tests.support.toml import merged_in, written

WORKER = 'port = 80\nprocesses.worker.command = ["work"]\n'
STAGING = "[environments.staging.services.shop]\n"
GRACE = Need(Setting.GRACE, 75, "shop", "worker")


def edits(reading, need, *environments):
    found = reading.platform.edits(need, frozenset(environments or ["production"]))
    if found is None:
        return None
    return {
        ".".join(key for key in edit.keys if key not in ("environments", "services", "shop")): edit.new
        for edit in found
    }


def test_the_base_is_edited_only_if_all_that_inherit_it_have_the_need(read):
    reading = read(WORKER + STAGING)
    assert edits(reading, GRACE, "production", "staging") == {"processes.worker.stop_grace_seconds": 75}
    assert edits(reading, GRACE, "staging") == {"staging.processes.worker.stop_grace_seconds": 75}
    assert edits(reading, GRACE) == {"production.processes.worker.stop_grace_seconds": 75}


def test_an_environment_with_its_own_value_does_not_hold_the_base_back(read):
    reading = read(WORKER + STAGING + "processes.worker.stop_grace_seconds = 5")
    assert edits(reading, GRACE) == {"processes.worker.stop_grace_seconds": 75}


def test_a_singleton_in_the_base_leaves_the_replicas_of_an_environment_that_opts_out(read):
    reading = read(WORKER + "processes.worker.scale.replicas = 3\n" + STAGING + "processes.worker.singleton = false")
    assert edits(reading, Need(Setting.STOP_FIRST, True, "shop", "worker")) == {
        "processes.worker.singleton": True,
        "processes.worker.scale.replicas": 1,
        "staging.processes.worker.scale.replicas": 3,
    }


def test_siblings_are_pinned_when_the_services_own_grace_changes(read):
    reading = read(WORKER + 'processes.clock = { command = ["tick"], stop_grace_seconds = 5 }')
    own, pin = reading.platform.edits(GRACE.replace(process="web"), frozenset(["production"]))
    assert own.keys[2:] == ("stop_grace_seconds",)
    assert own.new == 75
    assert own.pins is False
    assert pin.keys[2:] == ("processes", "worker", "stop_grace_seconds")
    assert pin.new == 30
    assert pin.pins is True


@pytest.mark.parametrize(
    ("text", "need", "expected"),
    [
        ("stop_grace_seconds = 75", GRACE, {}),
        (
            "processes.worker.scale = { replicas = 2, autoscaling.enabled = true }",
            Need(Setting.STOP_FIRST, True, "shop", "worker"),
            {
                "processes.worker.singleton": True,
                "processes.worker.scale.replicas": 1,
                "processes.worker.scale.autoscaling.enabled": False,
            },
        ),
        ("", Need(Setting.STOP_SIGNAL, "SIGTERM", "shop"), {"docker.stop_signal": "SIGTERM"}),
        (
            'restart_policy = "on-failure"\nrestart_max_retries = 3',
            Need(Setting.RESTART, "always", "shop", "worker"),
            {"restart_policy": "always", "restart_max_retries": None},
        ),
        ('variables.A.value = "1"', Need(Setting.VARIABLE, "${{", "shop", name="A"), {"variables.A.value": "$${{"}),
        ("", Need(Setting.PRE_DEPLOY, ("migrate",), "shop"), {"pre_deploy.command": ["migrate"]}),
        (
            "",
            Need(Setting.HEALTH_CHECK, ("ping",), "shop", "worker"),
            {"processes.worker.health_check.type": "exec", "processes.worker.health_check.command": ["CMD", "ping"]},
        ),
        (
            'tasks.a = { schedule = "@daily", command = ["a"] }',
            Need(Setting.COMMAND, ("b",), "shop", "a"),
            {"tasks.a.command": ["b"]},
        ),
    ],
)
def test_each_setting_has_its_keys(read, text, need, expected):
    assert edits(read(WORKER + text), need) == expected


@pytest.mark.parametrize(
    ("text", "need"),
    [
        (WORKER, GRACE.replace(value=3601)),
        (WORKER + '[environments.production.services.shop]\nunset = ["processes.worker.stop_grace_seconds"]', GRACE),
        ('pre_deploy.command = ["a"]', GRACE.replace(process="pre_deploy")),
        ("port = 80", Need(Setting.STOP_FIRST, True, "shop", "web")),
        ("", Need(Setting.STOP_SIGNAL, "SIGRTMIN", "shop")),
        ("docker = 1", Need(Setting.STOP_SIGNAL, "SIGTERM", "shop")),
        ('volumes.a = "/a"', Need(Setting.PRE_DEPLOY, ("migrate",), "shop")),
        ('pre_deploy.command = ["other"]', Need(Setting.PRE_DEPLOY, ("migrate",), "shop")),
        ("one_shot = true", Need(Setting.RESTART, "always", "shop", "web")),
        ('secrets.keys = ["A"]', Need(Setting.VARIABLE, "1", "shop", name="A")),
        ("", Need(Setting.VARIABLE, "1", "shop", name="PORT")),
        ("", Need(Setting.VARIABLE, f"http://{MASK}@a", "shop", name="A")),
        ("", Need(Setting.COMMAND, ("run", MASK), "shop", "web")),
        ('command = ["run", "--password=a"]', Need(Setting.COMMAND, ("run",), "shop", "web")),
    ],
)
def test_what_would_be_refused_or_do_harm_has_no_edit(read, text, need):
    assert edits(read(text), need) is None


CHOICES = {
    ("stop_grace_seconds",): [20, 90],
    ("processes", "worker", "stop_grace_seconds"): [20, 75],
    ("processes", "worker", "scale", "replicas"): [1, 3],
    ("processes", "worker", "scale", "autoscaling", "enabled"): [True, False],
    ("processes", "worker", "health_check"): [{"type": "exec", "command": ["CMD", "old"]}],
    ("docker", "stop_signal"): ["SIGQUIT", "SIGTERM"],
    ("variables", "A"): ["1", {"value": "2"}],
    ("restart_policy",): ["on-failure"],
}
NEEDS = {
    GRACE: ("worker", "grace"),
    GRACE.replace(process="web"): ("web", "grace"),
    Need(Setting.STOP_FIRST, True, "shop", "worker"): ("worker", "strategy", "replicas"),
    Need(Setting.REPLICAS, 1, "shop", "worker"): ("worker", "replicas"),
    Need(Setting.HEALTH_CHECK, (), "shop", "worker"): ("worker", "health"),
    Need(Setting.HEALTH_CHECK, ("new",), "shop", "worker"): ("worker", "health"),
    Need(Setting.STOP_SIGNAL, "SIGTERM", "shop"): (None, "stop_signal"),
    Need(Setting.RESTART, "always", "shop"): (None, "restart"),
    Need(Setting.VARIABLE, "9", "shop", name="A"): (None, "variable"),
}


def settings_of(reading):
    found = {}
    for environment in reading.platform.environments:
        (service,) = environment.services
        for process in service.processes:
            facts = {key: getattr(process, key) for key in ("strategy", "replicas", "restart")}
            facts |= {"grace": process.main.stop.grace, "stop_signal": process.main.stop.signal}
            facts["variable"] = service.variables["A"].value if service.variables else None
            facts["health"] = process.main.health.kind.to(process.main.health.command)
            found |= {(environment.name, process.name, key): fact and fact.value for key, fact in facts.items()}
    return found


@settings(max_examples=200)
@given(st.data(), st.sampled_from(list(NEEDS)), st.sets(st.sampled_from(["production", "staging", "qa"]), min_size=1))
def test_edits_meet_the_need_where_it_is_and_alter_nothing_else(read, data, need, environments):
    shop = {"image": "a", "port": 80, "processes": {"worker": {"command": ["a"]}, "clock": {"command": ["b"]}}}
    document = {"schema": 1, "services": {"shop": shop}, "environments": {"staging": {}, "qa": {}}}
    for layer in ((), ("environments", "production"), ("environments", "staging")):
        for keys in data.draw(st.sets(st.sampled_from(list(CHOICES)))):
            value = data.draw(st.sampled_from(CHOICES[keys]))
            document = merged_in(document, (*layer, "services", "shop", *keys), value)
    before = read("", start=data.draw(written(document)))

    found = before.platform.edits(need, frozenset(environments))
    after = read("", start=spliced(before.text, Toml().editor(before.text).splices(found)))

    assert after.codes == before.codes
    assert after.platform.edits(need, frozenset(environments)) == []
    process, *keys = NEEDS[need]
    for environment, name, key in dict(settings_of(after).items() - settings_of(before).items()):
        assert environment in environments
        assert process in (None, name)
        assert key in keys
