"""From a base file and its destinations to environments: the app with its roles, and a service for each accessory."""

import posixpath
import re

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.problems import Problem
from nebula_review.engine.files.workspace import Workspace, tree_path
from nebula_review.engine.model.deployment import PRODUCTION_NAMES, Build, Environment, Kind, Service
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.platforms.base.checking import Checker
from nebula_review.engine.platforms.base.declaration import Key
from nebula_review.engine.platforms.base.environments import files_by_environment, production_among
from nebula_review.engine.platforms.base.per_container import ContainerKeys, PerContainerPlatform
from nebula_review.engine.platforms.base.scopes import Target
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.kamal import DECLARATION, FILE_NAME
from nebula_review.engine.platforms.kamal.config import Config, variables_in
from nebula_review.engine.platforms.kamal.hooks import hook_processes
from nebula_review.engine.platforms.kamal.role import Role, accessory_keys, accessory_process, mounts_in


class Kamal(PerContainerPlatform):
    declaration = DECLARATION

    def may_set(self, target: Target, name: str) -> bool:
        """A role's own value beats the one that we would set."""
        return super().may_set(target, name) and name not in self.containers[target][1].variables


def read(workspace: Workspace) -> Kamal:
    checker, container_keys = Checker(workspace, DECLARATION), ContainerKeys()
    configs = {name: Config(checker, files) for name, files in _destinations(workspace).items()}
    # A base that only holds what its destinations share is not deployed by itself.
    deployed = {name: config for name, config in configs.items() if not _needs_destination(config)} or configs
    environments = []
    for name, config in deployed.items():
        accessories = [_accessory(config, entry, name, container_keys) for entry in config.root.entries("accessories")]
        hosts = _own_hosts(config, [other for other in deployed.values() if other is not config])
        services = (_app(config, name, container_keys), *accessories)
        environments.append(Environment(name, name == production_among(deployed), services, hosts))
    return Kamal(environments, container_keys)


def _destinations(workspace: Workspace) -> dict[str, list[str]]:
    """Each environment's files, the base first."""
    given = [config.name for config in workspace.inputs.configs]
    base, named = given[0], re.fullmatch(FILE_NAME, given[0])
    if named and named[2] and workspace.text(f"{named[1]}.yml") is not None:
        base = f"{named[1]}.yml"
    for path in (f"{named[1]}.{name}.yml" for name in PRODUCTION_NAMES) if named and given == [base] else ():
        if path in workspace.paths:
            message = f"`{path}` changes production's config, and was not reviewed."
            workspace.gaps.append(Gap("file_skipped", message, f"Name it after `{base}`.", Location(path)))
    files = files_by_environment(workspace.inputs.configs)
    return {name: list(dict.fromkeys((base, *paths))) for name, paths in files.items()}


def _needs_destination(config: Config) -> bool:
    has_hosts = any(Role(config, role).hosts or role.word() or role.word("hosts") for role in config.roles)
    return len(config.layers) == 1 and (config.root.word("require_destination") == "true" or not has_hosts)


def _app(config: Config, environment: str, container_keys: ContainerKeys) -> Service:
    root, variables = config.root, variables_in(config.root)
    roles = [role for section in config.roles if (role := Role(config, section)).hosts != []]
    roles.sort(key=lambda role: not role.is_primary)
    processes = [role.process() for role in roles]
    for role in roles if config.is_editable else ():
        container_keys.add(Target(environment, config.service, role.section.name), app=config.layers, keys=role.keys())
    if not roles and (root.at("builder") or not root.at("accessories")):
        message = "This names no `servers`. Add the destination's file, such as `config/deploy.production.yml`."
        config.workspace.problems.append(Problem("missing_required", "error", message, root.where, incomplete=True))
    hooks = list(hook_processes(config, roles, processes[0])) if processes else []
    before = [hook for hook in hooks if hook.kind is Kind.PRE_DEPLOY]
    return Service(
        name=config.service,
        where=(root.at("service") or root).where,
        processes=(*before, *processes, *hooks[len(before) :]),
        variables=variables,
        build=_build(config),
        mounts=mounts_in(root, "volumes"),
        code=root.vault.mask(root.word("image")),
    )


def _build(config: Config) -> Build:
    """The Dockerfile's path starts at the app's folder, whatever the context."""
    root = config.root
    context = tree_path(config.home, root.word("builder", "context")) or config.home
    if root.at("builder", "pack"):
        return Build(context, dockerfile=None)
    dockerfile = posixpath.join("/", config.home, root.word("builder", "dockerfile") or "Dockerfile")
    args = {name: arg.value.value for name, arg in root.variables("builder", "args").items() if arg.value.value}
    return Build(context, posixpath.relpath(dockerfile, f"/{context}"), root.word("builder", "target") or None, args)


def _accessory(config: Config, entry: Section, environment: str, container_keys: ContainerKeys) -> Service:
    variables, image = variables_in(entry), entry.at("image") or entry
    name = entry.name if entry.name != config.service else f"{config.service}-{entry.name}"
    if config.is_editable:
        # An accessory inherits none of the top-level keys that roles share, so it gets no `app` level.
        container_keys.add(Target(environment, name, entry.name), container=config.layers, keys=accessory_keys())
    return Service(
        name=name,
        where=entry.where,
        processes=(accessory_process(entry, max(len(_hosts_of(config, entry)), 1)),),
        variables=variables,
        image=image.fact(entry.vault.mask(image.word()), Key(("image",))),
        mounts=(
            *mounts_in(entry, "directories", owner=f"{entry.name}/"),
            *mounts_in(entry, "volumes"),
            *mounts_in(entry, "options", "volume"),
            *(mount.replace(source=tree_path(config.home, mount.name)) for mount in mounts_in(entry, "files")),
        ),
        code=entry.vault.mask(image.word().partition(":")[0]),
    )


def _own_hosts(config: Config, others: list[Config]) -> dict[str, str]:
    """The names that reach its accessories. Destinations that run one on the same host share it."""
    taken = {place for other in others for place in _accessory_places(other).values()}
    hosts = {}
    for name, (container, machines) in _accessory_places(config).items():
        if (container, machines) not in taken:
            hosts[container] = name
        # An address says nothing of the port, and only a Redis has to be told from its neighbours.
        if not others and re.search("redis|valkey", config.root.word("accessories", name, "image")):
            hosts |= dict.fromkeys(machines, name)
    return hosts


def _accessory_places(config: Config) -> dict[str, tuple[str, frozenset[str]]]:
    """The name of each one's container, and its hosts."""
    return {
        entry.name: (entry.word("service") or f"{config.service}-{entry.name}", _hosts_of(config, entry))
        for entry in config.root.entries("accessories")
    }


def _hosts_of(config: Config, accessory: Section) -> frozenset[str]:
    names = (*accessory.words("role"), *accessory.words("roles"))
    of_roles = (host for role in config.roles if role.name in names for host in Role(config, role).hosts or ())
    return frozenset((*accessory.words("host"), *accessory.words("hosts"), *of_roles))
