"""From `fly.toml` files to environments: each is a service, with a process for each process group."""

import posixpath

from nebula_review.engine.base.facts import read_at
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.deployment import Build, Environment, Service
from nebula_review.engine.model.findings import Setting
from nebula_review.engine.parsers.tree import pairs_of
from nebula_review.engine.platforms.base import parts
from nebula_review.engine.platforms.base.checking import Checker
from nebula_review.engine.platforms.base.environments import files_by_environment, production_among
from nebula_review.engine.platforms.base.per_container import ContainerKeys, PerContainerPlatform
from nebula_review.engine.platforms.base.scopes import Target
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.fly import COMMAND, DECLARATION, RELEASE
from nebula_review.engine.platforms.fly.group import Group
from nebula_review.engine.platforms.fly.stopping import misplaced_keys, stop_sequence

# fmt: off
_TOP_LEVEL = frozenset({
    "app", "build", "checks", "console_command", "container", "deploy", "env", "experimental", "files",
    "host_dedication_id", "http_service", "kill_signal", "kill_timeout", "machine_checks", "machine_config", "metrics",
    "mount", "mounts", "primary_region", "processes", "restart", "services", "statics", "swap_size_mb", "vm", "compute",
})
# fmt: on


class Fly(PerContainerPlatform):
    declaration = DECLARATION


def read(workspace: Workspace) -> Fly:
    checker, container_keys = Checker(workspace, DECLARATION), ContainerKeys()
    files = files_by_environment(workspace.inputs.configs)
    environments = []
    for name, paths in files.items():
        services: dict[str, Service] = {}
        for file in paths:
            service = _service(Section.of_file(checker, file), name, container_keys)
            if services.setdefault(service.name, service) is not service:
                message = f"`{name}` already has the app `{service.name}`. Give this file its own environment."
                raise UnreadableError("invalid_value", message, service.where)
        environments.append(Environment(name, name == production_among(files), tuple(services.values()), {}))
    return Fly(environments, container_keys)


def _service(root: Section, environment: str, container_keys: ContainerKeys) -> Service:
    root.check_keys(_TOP_LEVEL)
    if several := root.at("machine_config") or root.at("experimental", "machine_config") or root.at("build", "compose"):
        message = "This runs several containers in each Machine, which we do not read. Review a Compose file of them."
        raise UnreadableError("unknown_format", message, several.where)
    app, variables = root.vault.mask(root.word("app")) or "app", root.variables("env")
    # Old files have `processes = []`.
    names = list(pairs_of(root.node.get("processes")))
    root.check_count(len(names), "process groups")
    stop, removals = stop_sequence(root), misplaced_keys(root)
    processes = []
    for name in names or ["app"]:
        group = Group(root, app, name, is_default=name == ("app" if "app" in names else min(names, default="app")))
        processes.append(group.process(stop))
        has_command = root.word("processes", name) and not root.at("experimental", "exec")
        keys = {Setting.COMMAND: COMMAND if has_command else None}
        container_keys.add(Target(environment, app, name), app=[root], keys=keys, edits=removals | group.edits())
    if command := root.argv(RELEASE):
        release = parts.job(processes[0], "release_command", command, RELEASE.source)
        processes.insert(0, release.replace(given=(("RELEASE_COMMAND", "1"),)))
    image = root.at("build", "image")
    return Service(
        name=app,
        where=(root.at("app") or root).where,
        processes=tuple(processes),
        variables=variables,
        image=image and read_at(root.vault.mask(image.word()), "`image`", image.where),
        build=None if image else _build(root),
        sees_all_variables=False,  # secrets are in no file
    )


def _build(root: Section) -> Build:
    context = posixpath.dirname(root.file)
    if root.word("build", "builder") or root.word("build", "builtin"):
        return Build(context, dockerfile=None)
    args = {name: variable.value.value or "" for name, variable in root.variables("build", "args").items()}
    target = root.word("build", "build-target") or root.word("build", "build_target")
    return Build(context, root.word("build", "dockerfile") or "Dockerfile", target or None, args)
