import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nebula_review.engine.model.deployment import MASK
from nebula_review.engine.model.findings import Setting
from tests.support.yaml_configs import Config, written

SWARM = "placement: {constraints: []}"


@pytest.mark.parametrize(
    ("keys", "setting", "value", "expected"),
    [
        ("", Setting.GRACE, 135, {"stop_grace_period": "135s"}),
        ("stop_grace_period: 2m15s", Setting.GRACE, 135, {}),
        ("stop_grace_period: '${G:-30s}'", Setting.GRACE, 135, {"stop_grace_period": "${G:-135s}"}),
        ("stop_grace_period: '${G}'", Setting.GRACE, 135, None),
        ("stop_grace_period: '${IN_DOTENV:-30s}'", Setting.GRACE, 135, None),
        ("", Setting.STOP_FIRST, True, {}),
        (
            f"deploy: {{update_config: {{order: start-first}}, {SWARM}}}",
            Setting.STOP_FIRST,
            True,
            {"deploy.update_config.order": "stop-first"},
        ),
        ("scale: 3", Setting.REPLICAS, 1, {"scale": 1}),
        ("scale: 3, deploy: {replicas: 3}", Setting.REPLICAS, 1, {"scale": 1, "deploy.replicas": 1}),
        ("deploy: {mode: global}", Setting.REPLICAS, 1, None),
        ("", Setting.STOP_SIGNAL, "SIGTERM", {"stop_signal": "SIGTERM"}),
        ("restart: on-failure", Setting.RESTART, "always", {"restart": "unless-stopped"}),
        (
            "deploy: {restart_policy: {condition: on-failure}}",
            Setting.RESTART,
            "always",
            {"deploy.restart_policy.condition": "any"},
        ),
        ("environment: [NAME=90]", Setting.VARIABLE, "a$b", {"environment.NAME": "a$$b"}),
        ("environment: [NAME]", Setting.VARIABLE, "330", {"environment.NAME": "330"}),
        ("", Setting.HEALTH_CHECK, (), {"healthcheck.disable": True}),
        ("healthcheck: {test: x}", Setting.HEALTH_CHECK, (), {"healthcheck.test": ["NONE"]}),
        ("", Setting.HEALTH_CHECK, ("check", "it"), {"healthcheck.test": ["CMD", "check", "it"]}),
        ("command: [sh, -c, a]", Setting.COMMAND, ("sh", "-c", "exec $A"), {"command": ["sh", "-c", "exec $$A"]}),
        ('command: sh -c "a b"', Setting.COMMAND, ("sh", "-c", "exec a b"), {"command": 'sh -c "exec a b"'}),
        ("command: 'sh -c ${A:-a}'", Setting.COMMAND, ("sh", "-c", "exec a"), None),
        ("command: a", Setting.COMMAND, ("a", MASK), None),
        ("", Setting.PRE_DEPLOY, ("migrate",), None),
    ],
)
def test_each_setting_is_written_in_the_files_own_form_or_not_at_all(keys, setting, value, expected):
    config = Config({"c.yaml": f"services:\n  app: {{image: app, {keys}}}\n", ".env": "IN_DOTENV=20s\n"})
    edits = config.edits(setting, value, "app", "NAME")
    if expected is None:
        assert edits is None
        return
    assert written(edits) == {f"c.yaml:services.app.{path}": new for path, new in expected.items()}
    after = config.after(edits)
    assert after.edits(setting, value, "app", "NAME") == []
    assert after.problems == []


def test_a_check_that_another_service_waits_for_is_not_switched_off():
    config = Config("services:\n  a: {image: a}\n  b: {image: b, depends_on: {a: {condition: service_healthy}}}\n")
    assert config.edits(Setting.HEALTH_CHECK, (), "a") is None


@pytest.mark.parametrize("inherit", ["<<: *web", "extends: web"])
def test_services_that_inherit_from_the_edited_one_keep_what_they_have(inherit):
    config = Config(f"services:\n  web: &web\n    image: a\n    stop_grace_period: 20s\n  worker:\n    {inherit}\n")
    edits = config.edits(Setting.GRACE, 45, "web")
    assert [(edit.keys[1], edit.old, edit.new, edit.pins) for edit in edits] == [
        ("web", "20s", "45s", False),
        ("worker", None, "20s", True),
    ]
    assert config.edits(Setting.STOP_SIGNAL, "SIGQUIT", "web") is None


ENVIRONMENTS = {
    "base.yaml": "services:\n  app: {image: a, stop_grace_period: 20s}\n  other: {image: a}\n",
    "staging.yaml": "services:\n  other: {scale: 2}\n",
}


@pytest.mark.parametrize(
    ("environments", "expected"),
    [
        (["production", "staging"], {"base.yaml": "45s"}),
        (["staging"], {"staging.yaml": "45s"}),
        (["production"], {"base.yaml": "45s", "staging.yaml": "20s"}),
    ],
)
def test_a_file_that_environments_share_changes_only_for_those_that_need_it(environments, expected):
    config = Config(ENVIRONMENTS, ["base.yaml", "staging=base.yaml", "staging=staging.yaml"])
    edits = config.edits(Setting.GRACE, 45, "app", environments=environments)
    assert {edit.file: edit.new for edit in edits} == expected


def test_one_file_for_two_environments_cannot_change_for_one():
    config = Config(ENVIRONMENTS, ["base.yaml", "staging=base.yaml"])
    assert config.edits(Setting.GRACE, 45, "app") is None


def test_an_included_service_is_edited_in_its_own_file():
    config = Config({"compose.yaml": "include: [base.yaml]\n", **ENVIRONMENTS})
    assert written(config.edits(Setting.GRACE, 45, "app")) == {"base.yaml:services.app.stop_grace_period": "45s"}


@st.composite
def tangled_projects(draw):
    """Services that take values from each other in every way, with an override file for one environment."""
    lines, anchors = ["services:"], {"service": [], "grace": [], "variables": []}

    def value(kind, name, literals):
        if anchors[kind] and draw(st.booleans()):
            return "*" + draw(st.sampled_from(anchors[kind]))
        anchors[kind].append(f"{kind}-{name}")
        return f"&{kind}-{name} {draw(st.sampled_from(literals))}"

    for name in "abcd":
        lines += [f"  {name}: &{name}", "    image: app"]
        if anchors["service"] and (how := draw(st.sampled_from(["", "<<: *", "extends: "]))):
            lines.append(f"    {how}{draw(st.sampled_from(anchors['service']))}")
        anchors["service"].append(name)
        if draw(st.booleans()):
            lines.append(f"    stop_grace_period: {value('grace', name, ['20s', '1m'])}")
        if draw(st.booleans()):
            forms = ["{X: 1}", "[X=2, Y=2]", "\n      X: 3\n      Y: 3", "\n      - Y=4"]
            lines.append(f"    environment: {value('variables', name, forms)}")
    override = draw(st.sampled_from(["scale: 2", "stop_grace_period: 5s", "environment: !override [Y=5]"]))
    return {
        "base.yaml": "\n".join(lines),
        "staging.yaml": f"services:\n  {draw(st.sampled_from('abcd'))}: {{{override}}}",
    }


def settings_of(config):
    return {
        (environment.name, service.name): {
            "grace": service.processes[0].main.stop.grace.value,
            **config.variables(service.name, environment.name),
        }
        for environment in config.platform.environments
        for service in environment.services
    }


@settings(max_examples=150)
@given(
    tangled_projects(),
    st.sampled_from("abcd"),
    st.sampled_from([["production"], ["staging"], ["production", "staging"]]),
    st.sampled_from([(Setting.GRACE, 99, "grace"), (Setting.VARIABLE, "99", "X")]),
)
def test_a_need_changes_its_own_service_and_environments_and_nothing_else(files, service, environments, need):
    setting, value, name = need
    config = Config(files, ["base.yaml", "staging=base.yaml", "staging=staging.yaml"])
    edits = config.edits(setting, value, service, name, environments)
    expected = settings_of(config)
    if edits is None:
        # A variable that is not set cannot be held that way, and a grace always can.
        assert setting is Setting.VARIABLE
        assert any(name not in values for values in expected.values())
        return
    for environment in environments:
        expected[environment, service][name] = value
    after = config.after(edits)
    assert settings_of(after) == expected
    assert after.problems == []
