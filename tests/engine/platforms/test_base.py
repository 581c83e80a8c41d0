"""The shared base, through a small platform that has one service of several processes, in any format."""

import json
import pickle

import pytest

from nebula_review.engine.base.facts import Location, Origin, default
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.deployment import (
    ContainerSpec,
    Environment,
    HealthCheck,
    Process,
    Service,
    StopSequence,
)
from nebula_review.engine.model.edits import spliced
from nebula_review.engine.model.findings import Need, Setting
from nebula_review.engine.model.rollout import Orchestrator, Rollout, Strategy
from nebula_review.engine.parsers.formats import Toml, Yaml
from nebula_review.engine.platforms.base.checking import Checker
from nebula_review.engine.platforms.base.declaration import PROCESS, VARIABLE, Declaration, Key, Level, Score
from nebula_review.engine.platforms.base.environments import file_by_environment
from nebula_review.engine.platforms.base.layers import layers_of
from nebula_review.engine.platforms.base.scopes import Target
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.base.table import TablePlatform
from tests.support.engine import inputs, masked_by

APP = (Level.APP,)
GRACE = Key(("timeout",), "docs", default=5, most=300, levels=APP, for_all=True)
SIGNAL = Key(("signal",), "docs", default="SIGINT", levels=APP)
KEYS = {
    Setting.GRACE: GRACE,
    Setting.STOP_SIGNAL: SIGNAL,
    Setting.COMMAND: Key(("processes", PROCESS), "docs", levels=APP),
    Setting.VARIABLE: Key(("env", VARIABLE), levels=APP, for_all=True),
}
DECLARATION = Declaration("toy", "Toy", "a toy", (), lambda _: Score.NO, (Toml(), Yaml()), KEYS)

DATA = {
    "env": {"API_TOKEN": "marked-7"},
    "processes": {"web": "serve 'a b'", "jobs": ["work", "marked-7"]},
}
TEXTS = {
    "toml": '[env]\nAPI_TOKEN = """marked-7"""\n[processes]\nweb = "serve \'a b\'"\njobs = ["work", "marked-7"]\n',
    "yaml": "env:\n  API_TOKEN: marked-7\nprocesses:\n  web: serve 'a b'\n  jobs: [work, marked-7]\n",
    "json": json.dumps(DATA, indent=2),
}


class Toy(TablePlatform):
    declaration = DECLARATION


def read(text, configs=None):
    workspace = Workspace(inputs({"config": text}, configs))
    workspace.texts["config"] = text
    checker, environments, sections = Checker(workspace, DECLARATION), [], {}
    for name, file in file_by_environment(workspace.inputs.configs).items():
        root = Section.of_file(checker, file)
        variables = {value.name: value.variable(value.name) for value in root.entries("env")}
        processes = [process_of(root, entry) for entry in root.entries("processes")]
        environments.append(Environment(name, True, (Service("app", root.where, tuple(processes), variables),), {}))
        sections |= {Target(name, "app", process.name): {Level.APP: [root]} for process in processes}
    return Toy(tuple(environments), layers_of(sections, KEYS.values())), workspace


def process_of(root, entry):
    command = root.argv(Key(("processes", entry.name), "docs"))
    stop = StopSequence(root.number(GRACE), root.choice(SIGNAL, ("SIGINT", "SIGTERM")))
    container = ContainerSpec(entry.name, entry.where, command, stop, HealthCheck(default("none", "", "docs")))
    rollout = Rollout(Orchestrator("Toy", "docs", "docs", "docs"), default(Strategy.ROLLING, "", "docs"))
    return Process((container,), rollout, default(1, "", "docs"), default("always", "", "docs"))


def container(platform, name):
    return platform.containers["production", "app", name][1]


def edits(platform, setting, value, process="web", name=""):
    return platform.edits(Need(setting, value, "app", process, name), frozenset(["production"]))


@pytest.fixture(params=TEXTS)
def text(request):
    return TEXTS[request.param]


def test_a_value_has_its_place_and_a_default_its_citation(text):
    web = container(read(text)[0], "web")
    assert web.command.value == ("serve", "a b")
    assert "serve" in text.split("\n")[web.command.where.line - 1]
    assert (web.stop.grace.value, web.stop.grace.origin, web.stop.grace.source) == (5, Origin.DEFAULT, "docs")


def test_no_secret_reaches_the_model_or_the_file_that_people_see(text):
    platform, workspace = read(text)
    masked = masked_by(workspace.vault, "config", text)
    assert b"marked" not in pickle.dumps(platform)
    assert "marked" not in masked
    assert DECLARATION.format_of("config", masked).editor(masked).splices(edits(platform, Setting.GRACE, 60))


@pytest.mark.parametrize(
    ("setting", "value", "for_all"),
    [(Setting.GRACE, 300, True), (Setting.VARIABLE, "90", True), (Setting.COMMAND, ("serve", "-v"), False)],
)
def test_an_edit_meets_its_need_and_says_if_it_reaches_other_processes(text, setting, value, for_all):
    (edit,) = edits(read(text)[0], setting, value, name="RETRY")
    assert edit.for_all is for_all
    after, workspace = read(spliced(text, DECLARATION.format_of("config", text).editor(text).splices([edit])))
    assert edits(after, setting, value, name="RETRY") == []
    assert workspace.problems == []


@pytest.mark.parametrize(
    "need",
    [
        (Setting.GRACE, 301),  # over the cap
        (Setting.REPLICAS, 2),  # there is no key
        (Setting.STOP_SIGNAL, "SIGTERM"),  # the other process would get it too
        (Setting.VARIABLE, "x", "web", "API_TOKEN"),
        (Setting.GRACE, 60, "absent"),
    ],
)
def test_what_cannot_be_done_without_harm_gets_no_edit(text, need):
    assert edits(read(text)[0], *need) is None


def test_a_shared_key_is_set_where_every_process_needs_it(text):
    (edit,) = edits(read(text)[0], Setting.STOP_SIGNAL, "SIGTERM", process=None)
    assert edit.keys == ("signal",)
    assert edit.for_all is False


@pytest.mark.parametrize(
    ("line", "code"),
    [("timeout = 301", "invalid_value"), ('signal = "TERM"', "invalid_value"), ("env = 1", "wrong_type")],
)
def test_a_faulty_value_is_reported_at_its_line(line, code):
    platform, workspace = read(f'# why\n{line}\n[processes]\nweb = "serve"\n')
    assert [(problem.code, problem.where.line) for problem in workspace.problems] == [(code, 2)]
    assert container(platform, "web").stop.grace.value == 5


def test_two_files_for_one_environment_are_refused():
    with pytest.raises(UnreadableError) as caught:
        read(TEXTS["toml"], ["config", "config"])
    assert caught.value.problem.where == Location("config")
