"""From Blueprints to environments. A file is one, unless its projects name several."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from nebula_review.engine.base.facts import Claim, default
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.files.workspace import Workspace, tree_path
from nebula_review.engine.model.deployment import UNSEEN, Build, Environment, Mount, Service
from nebula_review.engine.model.findings import Setting
from nebula_review.engine.platforms.base import parts
from nebula_review.engine.platforms.base.checking import Checker
from nebula_review.engine.platforms.base.declaration import Key
from nebula_review.engine.platforms.base.environments import file_by_environment, production_among
from nebula_review.engine.platforms.base.per_container import ContainerKeys, PerContainerPlatform
from nebula_review.engine.platforms.base.scopes import Target
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.render import DECLARATION
from nebula_review.engine.platforms.render.process import command_key, grace_key, processes_of, runtime_of
from nebula_review.engine.platforms.render.variables import KEY_VALUE, VariableReader

# fmt: off
_SERVICE_KEYS = frozenset({
    "afterFirstDeployCommand", "autoDeploy", "autoDeployTrigger", "branch", "buildCommand", "buildFilter", "disk",
    "dockerCommand", "dockerContext", "dockerfilePath", "domain", "domains", "env", "envVars", "headers",
    "healthCheckPath", "image", "initialDeployHook", "ipAllowList", "maintenanceMode", "maxShutdownDelaySeconds",
    "maxmemoryPolicy", "name", "numInstances", "persistenceMode", "plan", "preDeployCommand", "previewPlan", "previews",
    "pullRequestPreviewsEnabled", "region", "registryCredential", "renderSubdomainPolicy", "repo", "rootDir", "routes",
    "runtime", "scaling", "schedule", "startCommand", "staticPublishPath", "type",
})
# fmt: on
_EVICTION = Key(("maxmemoryPolicy",), "render.keyvalue")


class Render(PerContainerPlatform):
    declaration = DECLARATION


def read(workspace: Workspace) -> Render:
    checker, container_keys = Checker(workspace, DECLARATION), ContainerKeys()
    holders: defaultdict[str, list[Section]] = defaultdict(list)
    readers = {}
    for name, file in file_by_environment(workspace.inputs.configs).items():
        own = list(_holders(Section.of_file(checker, file), name))
        readers[file] = VariableReader([holder for _, holder in own])
        for environment, holder in own:
            if holder.at("services") or holder.at("databases"):
                holders[environment].append(holder)
    if not holders:
        raise UnreadableError("missing_required", "This Blueprint has no service.", own[0][1].where)
    environments = []
    for name, sections in holders.items():
        services: dict[str, Service] = {}
        for holder in sections:
            for database in holder.items("databases", named_by="name"):
                services[database.name] = parts.managed_store(database.name, "postgres", database.where, "Render")
            for entry in holder.items("services", named_by="name"):
                if entry.name in services and services[entry.name].processes:
                    entry.report("invalid_value", "Another service of this environment has the same name.", "name")
                    continue
                services[entry.name] = _service(entry, readers[entry.file])
                keys = {Setting.COMMAND: command_key(entry), Setting.GRACE: grace_key(entry)}
                container_keys.add(Target(name, entry.name, entry.name), container=[entry], keys=keys)
        hosts = {readers[sections[0].file].host_of(service): service for service in services}
        environments.append(
            Environment(name, name == production_among(holders), tuple(services.values()), hosts, hosts)
        )
    return Render(environments, container_keys)


def _holders(root: Section, environment: str) -> Iterator[tuple[str, Section]]:
    """The mappings that list services, each with its environment."""
    yield from ((environment, holder) for holder in (root, root.at("ungrouped")) if holder)
    for project in root.items("projects", named_by="name"):
        yield from ((block.name.lower(), block) for block in project.items("environments", named_by="name"))


def _service(entry: Section, reader: VariableReader) -> Service:
    entry.check_keys(_SERVICE_KEYS)
    variables, sees_all = reader.of(entry)
    if entry.word("type") in KEY_VALUE:
        return _key_value(entry)
    if "static" in (runtime_of(entry), entry.word("type")):
        reason = Claim("It is a static site, which runs no process.")
        return Service(entry.name, entry.where, (), {}, not_reviewed=reason, runs_nothing=True)
    image, disk = entry.at("image", "url"), entry.at("disk")
    build = None if image else _build(entry)
    source = image.word().partition(":")[0] if image else f"{entry.word('repo')}/{entry.word('rootDir').strip('./')}"
    return Service(
        name=entry.name,
        where=entry.where,
        processes=processes_of(entry),
        variables=variables,
        image=image and image.fact(entry.vault.mask(image.word()), Key(("image",))),
        build=build,
        mounts=(Mount(f"{entry.name}/disk", disk.word("mountPath"), disk.where),) if disk else (),
        code=entry.vault.mask(source),
        sees_all_variables=sees_all,
    )


def _build(entry: Section) -> Build:
    root = tree_path(posixpath.dirname(entry.file), entry.word("rootDir").lstrip("/"))
    if root is None or runtime_of(entry) != "docker":
        return Build(UNSEEN if root is None else root, dockerfile=None)
    context = tree_path(root, entry.word("dockerContext").lstrip("/")) or ""
    dockerfile = posixpath.join("/", root, entry.word("dockerfilePath").lstrip("/") or "Dockerfile")
    return Build(context, posixpath.relpath(dockerfile, f"/{context}"))


def _key_value(entry: Section) -> Service:
    written = entry.at(*_EVICTION.path)
    policy = default("allkeys-lru", _EVICTION.label, "render.eviction", entry.where)
    policy = written.fact(written.word()[:32], _EVICTION) if written else policy
    store = parts.managed_store(entry.name, "redis", entry.where, "Render")
    return store.replace(evicts_any_key=policy if policy.value.startswith("allkeys-") else None)
