"""From a Procfile or `heroku.yml` to an environment. `app.json` only says how the app was created."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from nebula_review.engine.base.facts import Fact, Location, default
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import whole_number
from nebula_review.engine.files.workspace import Workspace, tree_path
from nebula_review.engine.model.deployment import (
    SHELL_FORM,
    Argv,
    Build,
    ContainerSpec,
    Environment,
    Process,
    Service,
    StopSequence,
    Variable,
)
from nebula_review.engine.model.edits import Value
from nebula_review.engine.model.findings import Setting
from nebula_review.engine.model.rollout import Orchestrator, Rollout, Strategy
from nebula_review.engine.parsers import yaml
from nebula_review.engine.parsers.tree import Mapping
from nebula_review.engine.platforms.base import parts
from nebula_review.engine.platforms.base.checking import Checker
from nebula_review.engine.platforms.base.declaration import Key
from nebula_review.engine.platforms.base.environments import file_by_environment, production_among
from nebula_review.engine.platforms.base.per_container import ContainerKeys, PerContainerPlatform
from nebula_review.engine.platforms.base.scopes import Target
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.heroku import COMMAND, DECLARATION, MANIFEST_KEYS, Procfile

APP = "app"
GRACE = 30
_ORCHESTRATOR = Orchestrator(
    title=DECLARATION.title,
    grace_source="heroku.stop",
    overlap_source="heroku.order",
    variables_source="heroku.app_json",
    max_grace=GRACE,
    signal_scope="fixed",
    strategies=frozenset({Strategy.STOP_FIRST}),
    migrate_once="Run it as the `release` process.",
)
_SHELL = "Heroku hands the command to a shell."
_ADDON_VARIABLES = {"heroku-postgresql": "DATABASE_URL", "heroku-redis": "REDIS_URL"}
_PROCFILE_KEYS = {Setting.DRAIN_OPTION: Key(COMMAND.path)}
_PROMPTS = ("console", "shell", "rake")  # for `heroku run`, and never scaled up


class Heroku(PerContainerPlatform):
    declaration = DECLARATION

    def in_place_of(self, present: Value | None, value: Value) -> Value | None:
        """An option and its new value, of which only the number in the line changes."""
        if not isinstance(value, list) or not isinstance(present, str):
            return super().in_place_of(present, value)
        option, number = map(str, value)
        line, count = re.subn(rf"(?<!\S)({re.escape(option)}(?:=|\s*))[0-9.]+(?!\S)", rf"\g<1>{number}", present)
        return super().in_place_of(present, line) if count == 1 else None


class _Dyno(Record):
    name: str
    where: Location
    command: Fact[Argv] | None
    image: str = ""  # its key under `build.docker`


def read(workspace: Workspace) -> Heroku:
    checker, container_keys = Checker(workspace, DECLARATION), ContainerKeys()
    files = file_by_environment(workspace.inputs.configs)
    environments = []
    for name, file in files.items():
        root = Section.of_file(checker, file)
        # Each app has variables of its own, whatever it was created with.
        app_json = _app_json(root) if name == next(iter(files)) else None
        services = tuple(_services(root, app_json))
        for service in services:
            for process in service.processes:
                keys = _PROCFILE_KEYS if _is_procfile(root) else {Setting.COMMAND: None}
                container_keys.add(Target(name, service.name, process.name), container=[root], keys=keys)
        environments.append(Environment(name, name == production_among(files), services, {}))
    return Heroku(environments, container_keys)


def _is_procfile(root: Section) -> bool:
    return Procfile().fits(root.file, root.node.document.text)


def _app_json(root: Section) -> Section | None:
    workspace, path = root.checker.workspace, posixpath.join(posixpath.dirname(root.file), "app.json")
    try:
        node = yaml.parse(path, workspace.text(path) or "").root
    except UnreadableError as error:
        workspace.note_unread(error.problem.where, error.problem.message)
        return None
    return Section(node, (), root.checker) if isinstance(node, Mapping) else None


def _services(root: Section, app_json: Section | None) -> Iterator[Service]:
    """One, unless the processes have several Dockerfiles."""
    variables = _variables(app_json) if app_json else {}
    by_image: defaultdict[str, list[_Dyno]] = defaultdict(list)
    for dyno in _in_procfile(root) if _is_procfile(root) else _in_manifest(root):
        by_image[root.word("build", "docker", dyno.image) or dyno.image].append(dyno)
    if not by_image:
        raise UnreadableError("missing_required", "This file defines no process, such as `web`.", root.where)
    for index, dynos in enumerate(by_image.values()):
        name = dynos[0].image if index else APP
        dynos.sort(key=lambda dyno: dyno.name != "release")
        processes = tuple(_process(root, app_json, name, dyno) for dyno in dynos)
        build = _build(root, dynos[0].image)
        yield Service(name, dynos[0].where, processes, variables, build=build, code=APP, sees_all_variables=False)


def _in_procfile(root: Section) -> Iterator[_Dyno]:
    for line in root.entries():
        if line.name not in _PROMPTS:
            yield _Dyno(line.name, line.where, root.command_line(COMMAND.replace(path=(line.name,)), _SHELL))


def _in_manifest(root: Section) -> Iterator[_Dyno]:
    root.check_keys(MANIFEST_KEYS)
    images = {image.name: image for image in root.entries("build", "docker")}
    entries = [*root.entries("run"), *filter(None, [root.at("release")])]
    for entry in entries:
        image = entry.word("image") or (entry.name if entry.name in images else next(iter(images), ""))
        key = Key(entry.keys[-1:], "heroku.manifest")
        if line := " ".join(entry.words("command") or [entry.word("command") or entry.word()]):
            command = entry.fact((*SHELL_FORM, root.vault.mask(line)), key).assuming(_SHELL)
        yield _Dyno(entry.name, entry.where, command if line else None, image)
    taken = {name for entry in entries for name in (entry.name, entry.word("image"))} - {"web"}
    taken.update(entry.name for entry in entries)
    yield from (_Dyno(name, image.where, None, name) for name, image in images.items() if name not in taken)


def _build(root: Section, image: str) -> Build:
    """A Dockerfile is built in its own folder."""
    folder, written = posixpath.dirname(root.file), root.at("build", "docker", image)
    if written is None:
        return Build(folder, dockerfile=None)
    context, name = posixpath.split(tree_path(folder, written.word("dockerfile") or written.word()) or "")
    return Build(context, name, written.word("target") or None)


def _variables(app_json: Section) -> dict[str, Variable]:
    variables = {}
    for addon in app_json.elements("addons"):
        if name := _ADDON_VARIABLES.get((addon.word("plan") or addon.word()).partition(":")[0]):
            variables[name] = parts.unseen_variable(name, addon.where)
    for entry in app_json.entries("env"):
        written = entry.at("value") or entry
        if written.word():
            variable = written.variable(entry.name)
            note = f"`{entry.name}` still has the value that `app.json` gave it when the app was created."
            variables[entry.name] = variable.replace(value=variable.value.assuming(note))
        elif entry.word("required") != "false":
            variables[entry.name] = parts.unseen_variable(entry.name, entry.where)
    return variables


def _process(root: Section, app_json: Section | None, service: str, dyno: _Dyno) -> Process:
    where, serves = dyno.where, dyno.name == "web"
    stop = StopSequence(
        default(GRACE, "Heroku's fixed grace", "heroku.stop", where),
        default("SIGTERM", "Stop signal", "heroku.stop", where),
        default(True, "Heroku", "heroku.stop", where),
        sender=default("signals every process in the dyno", "dyno manager", "heroku.stop"),
    )
    container = ContainerSpec(
        name=dyno.name,
        where=where,
        command=dyno.command,
        entrypoint=dyno.command.to(()) if dyno.command and not dyno.image else None,
        stop=stop,
        health=parts.unchecked("heroku.order", where),
        domain=default("public", "The `web` process", "heroku.procfile", where) if serves else None,
    )
    hint = app_json and app_json.at("formation", dyno.name, "quantity")
    guess = (whole_number(hint.word()) if hint else None) or 1
    replicas = parts.asked_replicas(root.checker.workspace, service, dyno.name, guess, "dynos", (hint or dyno).where)
    why = "new dynos start once the old ones have been signalled" + (", unless Preboot is on" if serves else "")
    process = Process(
        containers=(container,),
        rollout=Rollout(_ORCHESTRATOR, parts.strategy(Strategy.STOP_FIRST, stop.grace, why, "heroku.order")),
        replicas=replicas,
        restart=default("always", "Restart", "heroku.restart", where),
        has_volumes=False,
        given=(("DYNO", f"{dyno.name}.1"),),
    )
    if dyno.name == "release" and dyno.command:
        return parts.job(process, dyno.name, dyno.command, "heroku.release")
    return process
