import pytest
from msgspec.structs import astuple

from nebula_review.engine.base.facts import Location, Origin
from nebula_review.engine.base.inputs import Inputs
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.deployment import UNSEEN, Build, Kind
from nebula_review.engine.model.rollout import Strategy
from nebula_review.engine.platforms.compose.reader import Reader
from tests.support.engine import review
from tests.support.yaml_configs import Config


def read_service(keys, **options):
    return Config(f"services:\n  app: {{image: app, {keys}}}\n", **options)


@pytest.mark.parametrize(("text", "seconds"), [("75s", 75), ("1m30s", 90), ("1.5m", 90), ("500ms", 0.5), ("1h", 3600)])
def test_durations(text, seconds):
    assert read_service(f"stop_grace_period: {text}").process("app").main.stop.grace.value == seconds


@pytest.mark.parametrize(
    ("text", "argv"),
    [
        ("a  b\tc", ("a", "b", "c")),
        ("""sh -c "a && b 'c d'" """, ("sh", "-c", "a && b 'c d'")),
        (r"""sh -c 'a \x' b\ c "d\"e" --f='g h' '' """, ("sh", "-c", r"a \x", "b c", 'd"e', "--f=g h", "")),
        ("echo $$HOME $$(a; b)", ("echo", "$HOME", "$(a; b)")),
        ("work ${OPTIONS}", ("work", UNSEEN)),
    ],
)
def test_a_command_string_is_split_without_a_shell(text, argv):
    config = Config(f"services:\n  app:\n    image: app\n    command: |\n      {text}\n")
    assert config.process("app").main.command.value == argv
    assert config.problems == []


def test_compose_drops_what_follows_a_shell_operator_and_we_say_so():
    config = read_service("command: migrate && serve")
    assert config.process("app").main.command.value == ("migrate",)
    assert config.problems == ["command_needs_shell"]
    (problem,) = review({"compose.yaml": "services: {app: {image: app, command: a && b}}"})["problems"]
    assert "from `&&` on" in problem["message"]


def test_a_null_command_keeps_the_images_and_an_empty_one_clears_it():
    process = read_service("command: null, entrypoint: []").process("app")
    assert process.main.command is None
    assert process.main.entrypoint.value == ()


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ("stop_grace_period: 30", "invalid_value"),
        ("stop_grace_period: [30s]", "wrong_type"),
        ("stop_grace_peroid: 30s", "unknown_key"),
        ("scale: 2, deploy: {replicas: 3}", "invalid_value"),
        ("scale: 2, container_name: app", "invalid_value"),
        ("restart: sometimes", "invalid_value"),
        ("depends_on: [db]", "unresolved_reference"),
        ("depends_on: [app]", "reference_cycle"),
        ("extends: app", "reference_cycle"),
        ("extends: other", "invalid_reference"),
        ("command: work \u2013timeout=5", "typographic_character"),
        ("command: 'echo ${1}'", "invalid_template"),
        ("environment: [{A: b}]", "wrong_type"),
    ],
)
def test_a_fault_is_reported_and_the_service_is_still_read(keys, code):
    config = read_service(keys)
    assert config.problems == [code]
    assert config.process("app").name == "app"


def test_override_files_merge_in_order_with_reset_and_override():
    config = Config(
        {
            "a.yaml": """
                services:
                  app:
                    image: app
                    command: [old, words]
                    stop_grace_period: 1m
                    environment: {A: a, B: a, C: a}
                    volumes: ["one:/data", "./x:/x"]
                    ports: ["80:81"]
                  gone: {image: app}
                """,
            "b.yaml": """
                services:
                  app:
                    command: [new]
                    stop_grace_period: !reset null
                    environment: {B: b, C: !reset null}
                    volumes: ["two:/data"]
                    ports: !override ["127.0.0.1:90:91"]
                  gone: !reset null
                """,
        },
        ["a.yaml", "b.yaml"],
    )
    (service,) = config.environment().services
    process = config.process("app")
    assert process.main.command.value == ("new",)
    assert process.main.stop.grace.value == 10
    assert process.main.port.value == 91
    assert config.variables("app") == {"A": "a", "B": "b"}
    assert [(mount.name, mount.source) for mount in service.mounts] == [("two", None), ("./x", "x")]


def test_extends_keeps_the_paths_of_the_file_that_wrote_them():
    config = Config(
        {
            "compose.yaml": "services:\n  app: {extends: {file: base/common.yaml, service: b}, environment: [B=2]}",
            "base/common.yaml": """
                services:
                  a: {build: ., env_file: a.env, stop_grace_period: 1m}
                  b: {extends: a, environment: {B: 1, C: 1}}
                """,
            "base/a.env": "A=1\nC=0\n",
        }
    )
    assert config.service("app").build == Build("base")
    assert config.variables("app") == {"A": "1", "B": "2", "C": "1"}
    assert astuple(config.process("app").main.stop.grace.where)[:2] == ("base/common.yaml", 3)


def test_what_a_missing_base_would_set_is_unknown_and_not_a_default():
    config = read_service("extends: {file: common.yaml, service: app}")
    assert config.process("app").main.stop.grace.origin is Origin.UNKNOWN
    assert not config.service("app").sees_all_variables
    assert [(problem.code, problem.incomplete) for problem in config.model.problems] == [("file_missing", True)]


def test_an_included_file_has_its_own_folder_and_dotenv_under_the_including_one():
    config = Config(
        {
            "compose.yaml": "include: [jobs/compose.yaml, absent.yaml]\n",
            ".env": "A=outer\n",
            "jobs/compose.yaml": "services:\n  app: {build: ., environment: [A, B]}\n",
            "jobs/.env": "A=inner\nB=inner\n",
        }
    )
    assert config.service("app").build.context == "jobs"
    assert config.variables("app") == {"A": "outer", "B": "inner"}
    assert config.service("absent.yaml").not_reviewed


def test_includes_that_loop_are_named_and_ones_that_multiply_are_refused():
    looping = Config({"a.yaml": "include: [b.yaml]\nservices: {a: {image: a}}\n", "b.yaml": "include: [a.yaml]\n"})
    assert "`a.yaml` -> `b.yaml` -> `a.yaml`" in looping.model.problems[0].message
    doubling = Config({f"{n}.yaml": f"include: [{n + 1}.yaml, {n + 1}.yaml]\n" for n in range(12)})
    assert doubling.problems == ["limit_exceeded"]


def test_a_service_that_only_names_an_image_gets_the_build_that_makes_it():
    config = Config(
        """
        services:
          web:
            image: shop:${TAG}
            build: {context: app, dockerfile: prod.Dockerfile, target: final, args: [PHP=8.4, UNSET]}
          worker: {image: "shop:${TAG}"}
          other: {image: "other:${TAG}"}
        """
    )
    assert config.service("worker").build == Build("app", "prod.Dockerfile", "final", {"PHP": "8.4"})
    assert config.service("worker").code == config.service("web").code != config.service("other").code


def test_mounts_and_configs():
    config = Config(
        """
        services:
          app:
            image: app
            volumes:
              - /anonymous
              - data:/data:ro
              - ${PWD}/a.conf:/etc/a.conf
              - {type: bind, source: ./b.conf, target: /etc/b.conf}
              - 'C:\\logs:/logs'
              - {type: tmpfs, target: /tmp}
            configs: [plain, {source: inline, target: /etc/c.conf}]
        volumes: {data: {name: shared}}
        configs: {plain: {file: ./d.conf}, inline: {content: "x=$$y"}}
        """
    )
    assert [(mount.target, mount.source, mount.content) for mount in config.service("app").mounts] == [
        ("/data", None, None),
        ("/etc/a.conf", "a.conf", None),
        ("/etc/b.conf", "b.conf", None),
        ("/logs", None, None),
        ("/plain", "d.conf", None),
        ("/etc/c.conf", None, "x=$y"),
    ]
    assert config.service("app").mounts[0].name == "shared"


def test_every_name_of_a_service_is_its_environments_own():
    config = read_service("container_name: box, links: ['app:linked'], networks: {back: {aliases: [alias]}}")
    assert {"app", "box", "alias", "linked"} <= config.environment().hosts.keys()


@pytest.mark.parametrize(
    ("service", "kind"),
    [
        ("db-init: {image: app}", Kind.ONE_SHOT),
        ("job: {image: app, command: php artisan migrate}", Kind.ONE_SHOT),
        ("job: {image: app, command: php artisan migrate, restart: always}", Kind.RESIDENT),
        ("web: {image: app, command: [sh, -c, migrate && serve]}", Kind.RESIDENT),
        ("setup: {image: app, ports: [80]}", Kind.RESIDENT),
        ("worker: {image: app, restart: 'no'}", Kind.RESIDENT),
    ],
)
def test_a_chore_that_nothing_restarts_or_reaches_is_a_one_shot(service, kind):
    assert Config(f"services:\n  {service}\n").process(service.partition(":")[0]).kind is kind


def test_waiting_carries_through_services_that_only_wait_for_a_start():
    config = Config(
        """
        services:
          prepare: {image: app}
          db: {image: postgres, healthcheck: {test: pg_isready}}
          web:
            image: app
            depends_on:
              prepare: {condition: service_completed_successfully}
              db: {condition: service_healthy}
          worker: {image: app, depends_on: [web]}
        """
    )
    assert config.process("worker").waits_for == {"prepare", "db"}
    assert config.process("prepare").kind == Kind.ONE_SHOT
    assert config.process("web").kind == Kind.RESIDENT
    assert config.process("db").main.health.enforced
    assert config.process("db").main.health.command == ("/bin/sh", "-c", "pg_isready")


@pytest.mark.parametrize(
    ("keys", "restart"),
    [
        ("init: true", "never"),
        ("restart: no", "never"),
        ("restart: 'on-failure:3'", "on-failure"),
        ("restart: unless-stopped", "always"),
        ("restart: always, deploy: {restart_policy: {condition: none}}", "never"),
        ("deploy: {placement: {constraints: []}}", "always"),
    ],
)
def test_restart_policies(keys, restart):
    assert read_service(keys).process("app").restart.value == restart


@pytest.mark.parametrize(
    ("keys", "more", "strategy", "asks"),
    [
        ("init: true", ", placement: {constraints: []}", Strategy.ROLLING, False),
        ("init: true", "", Strategy.ROLLING, True),
        ("restart: always", "", Strategy.STOP_FIRST, True),
        ("depends_on: {}", ", placement: {constraints: []}", Strategy.STOP_FIRST, False),
    ],
)
def test_only_swarm_reads_the_update_order_and_we_ask_where_it_is_unclear(keys, more, strategy, asks):
    fact = read_service(f"{keys}, deploy: {{update_config: {{order: start-first}}{more}}}").process("app").strategy
    assert fact.value == strategy
    assert (fact.question is not None) == (asks)


def test_the_answer_settles_the_orchestrator():
    config = read_service("deploy: {update_config: {order: start-first}}", answers={"orchestrator": "compose"})
    assert astuple(config.process("app").strategy)[:2] == (Strategy.STOP_FIRST, Origin.ANSWERED)


PROFILED = "services:\n  web: {image: app}\n  extra: {image: app, profiles: [jobs]}\n"


def test_a_profile_is_off_until_the_dotenv_or_an_answer_says_otherwise():
    assert Config(PROFILED).service("extra").not_reviewed.facts[0].question.id == "profile:jobs"
    assert Config(PROFILED, answers={"profile:jobs": "yes"}).service("extra").processes
    assert Config({"compose.yaml": PROFILED, ".env": "COMPOSE_PROFILES=a,jobs"}).service("extra").processes


def test_where_most_services_have_a_profile_all_but_those_for_development_are_taken_to_run():
    services = [f"  {name}: {{image: app, profiles: [{name}]}}" for name in ("web", "worker", "dev", "debug-tools")]
    config = Config("\n".join(["services:", "  db: {image: db}", *services]))
    assert [service.name for service in config.environment().services if service.processes] == ["db", "web", "worker"]
    assert [fact.question.id for fact in config.platform.facts] == ["profiles"]


def test_inheritance_that_multiplies_past_the_limit_is_refused():
    base = "  base: {image: a, volumes: [" + "a," * 5000 + "]}\n"
    config = Config("services:\n" + base + "".join(f"  s{n}: {{extends: base}}\n" for n in range(200)))
    assert "500,000 values" in config.model.problems[0].message


def test_an_override_file_alone_is_one_warning_and_a_full_review():
    config = Config("services:\n  a: {command: a, depends_on: [db]}\n  b: {command: b}\n")
    assert config.problems == ["missing_source"]
    assert len(config.model.workloads) == 2


def test_a_lone_override_file_as_an_environment_is_laid_over_the_first_file():
    files = {"a.yaml": "services:\n  app: {image: app, scale: 3}\n", "b.yaml": "services:\n  app: {scale: 1}\n"}
    config = Config(files, ["a.yaml", "staging=b.yaml"])
    assert config.service("app", "staging").image.value == "app"
    assert config.process("app", "staging").replicas.value == 1
    assert config.process("app").replicas.value == 3


def test_a_stack_is_located_in_the_file_that_holds_it_and_takes_its_variables():
    platform = Reader(Workspace(Inputs([]))).stack(
        "services.toml",
        "services:\n  app:\n    image: app\n    stop_grace_period: ${GRACE}\n    command: ${HIDDEN:-x}\n",
        variables={"GRACE": "45s", "HIDDEN": None},
        environment="staging",
        locate=lambda line, column: Location("services.toml", line + 10, column),
        host="NebulaCtrl",
    )
    (process,) = platform.environments[0].services[0].processes
    assert process.main.stop.grace.value == 45
    assert process.main.stop.grace.where == Location("services.toml", 14, 24)
    assert process.main.command.value == (UNSEEN,)
