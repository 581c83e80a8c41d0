import pickle

import pytest
import yaml
from msgspec.structs import astuple

from nebula_review.engine.base.facts import Origin
from nebula_review.engine.model.deployment import UNSEEN
from tests.support.engine import alarms, review
from tests.support.yaml_configs import Config


def with_value(template, dotenv="SET=set\nEMPTY=\n"):
    return Config(
        {"compose.yaml": f"services:\n  app: {{image: app, environment: {{A: '{template}'}}}}", ".env": dotenv}
    )


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("$SET-${SET}", "set-set"),
        ("$$SET $ 5$", "$SET $ 5$"),
        ("${EMPTY:-d}|${EMPTY-d}|${SET:-d}|${UNSET-d}", "d||set|d"),
        ("${EMPTY:+r}|${EMPTY+r}|${UNSET:+r}", "|r|"),
        ("${UNSET:-${OTHER:-${SET}}}!", "set!"),
        ('${UNSET:-{"a": {}}}', '{"a": {}}'),
        ("${SET:?needed}", "set"),
        ("${UNSET:?needed}", None),
        ("${UNSET}", None),
        ("redis://${UNSET}/1", f"redis://{UNSEEN}/1"),
    ],
)
def test_interpolation(template, value):
    config = with_value(template)
    assert config.variables("app")["A"] == value
    assert config.problems == []


def test_a_dotenv_refers_to_its_earlier_lines_unless_the_value_is_in_single_quotes():
    assert with_value("$B $C $D", "A=1\nB=${A}2\nC='${A}'\nD=\"\\$A\"\n").variables("app")["A"] == "12 ${A} $A"


def test_nothing_comes_from_this_machines_environment(monkeypatch):
    monkeypatch.setenv("SERVER_VALUE", "ours")
    assert with_value("${SERVER_VALUE}").variables("app")["A"] is None


@pytest.mark.parametrize(
    ("template", "dotenv"),
    [("${A:-" * 70 + "}" * 70, ""), ("$A", "A=xx\n" + "A=$A$A\n" * 30), ("$A", "A=" + "x" * 60_000 + "\nB=$A" * 400)],
    ids=["depth", "one value", "all values"],
)
def test_expansion_past_a_limit_is_refused(template, dotenv):
    assert with_value(template, dotenv).problems == ["limit_exceeded"]


def test_a_missing_env_file_is_a_gap_and_an_absent_name_then_proves_nothing():
    config = Config(
        "services:\n  a: {image: app, env_file: [.env]}\n  b: {image: app, env_file: .env}\n  c: {image: c}\n"
    )
    assert [service.sees_all_variables for service in config.environment().services] == [False, False, True]
    assert [gap.code for gap in config.model.gaps] == ["file_missing"]


WORKER = """
services:
  worker:
    image: app
    restart: always
    command: celery -A app worker --time-limit=60
    stop_grace_period: %s
"""


def test_a_grace_that_we_cannot_see_is_a_question_and_no_alarm():
    report = review({"compose.yaml": WORKER % "${GRACE}"})
    assert alarms(report) == []
    assert "stop-grace-period:worker" in [question["id"] for question in report["questions"]]
    assert alarms(review({"compose.yaml": WORKER % "${GRACE}"}, answers={"stop-grace-period:worker": 20})) == [
        "grace-too-short"
    ]


def test_a_default_is_believed():
    assert astuple(Config(WORKER % "${GRACE:-20s}").process("worker").main.stop.grace)[:2] == (20, Origin.READ)


def two_environments(variables, **files):
    text = f"services:\n  app: {{image: app, command: celery -A a beat, environment: {variables}}}\n  db: {{image: db}}"
    return review({"a.yaml": text, "b.yaml": text, **files}, ["a.yaml", "staging=b.yaml"])


@pytest.mark.parametrize(
    ("variables", "shared"),
    [
        ("{DATABASE_URL: 'postgres://pg.example.com/shop'}", ["environments-share-backend"]),
        ("{DATABASE_URL: 'postgres://db/shop'}", []),
        ("{DATABASE_URL: '${DATABASE_URL}'}", []),
        ("{DATABASE_URL: 'postgres://pg.example.com/${NAME}'}", []),
        ("{API_TOKEN: example-not-a-real-token}", ["environments-share-credential"]),
        ("{API_TOKEN: '${API_TOKEN:-example-not-a-real-token}'}", []),
    ],
)
def test_what_two_environments_share(variables, shared):
    assert [rule for rule in alarms(two_environments(variables)) if rule.startswith("environments")] == shared


def test_an_environment_takes_its_own_dotenv_and_only_probably_that_of_production():
    variables, url = "[DATABASE_URL]", "DATABASE_URL=postgres://pg.example.com/"
    borrowed = two_environments(variables, **{".env": url + "shop"})
    assert "error" not in [finding["severity"] for finding in borrowed["findings"]]
    assert "environments-share-backend" not in alarms(
        two_environments(variables, **{".env": url + "shop", ".env.staging": url + "staging"})
    )


def test_no_secret_reaches_the_model_and_the_masked_copy_still_parses():
    text = """
        services:
          app:
            image: app
            command: serve --auth ${API_TOKEN} --other marked-literal-7
            build: {context: ., args: {NPM_TOKEN: marked-argument}}
            env_file: app.env
            healthcheck: {test: "check ${API_TOKEN}"}
            environment:
              A_PASSWORD: marked-literal-7
              B_PASSWORD: "marked-\\x65scaped"
              C_PASSWORD: marked$$dollar
              D_PASSWORD: ${UNSET:-marked-default}
              E_PASSWORD: marked-part${UNSET}
              PRIVATE_KEY: |
                marked-line-one
                marked-line-two
              H_PASSWORD: ${PLAIN}
              HARMLESS_NAME: x${API_TOKEN}
              URL: postgres://user:marked-userinfo@${HOST}/db
          list:
            image: app
            command: [redis-server, --requirepass, marked-word]
            environment: ["F_PASSWORD=marked-item", G_PASSWORD=marked-plain]
        """
    config = Config(
        {"compose.yaml": text, ".env": "API_TOKEN=marked-dotenv\nPLAIN=marked\n", "app.env": "APP_KEY='marked-file'\n"}
    )
    assert b"marked" not in pickle.dumps(config.model)
    masked, original = config.model.sources["compose.yaml"], config.files["compose.yaml"]
    assert masked.count("\n") == original.count("\n")
    keys = [list(yaml.safe_load(copy)["services"]["app"]["environment"]) for copy in (masked, original)]
    assert keys[0] == keys[1]
