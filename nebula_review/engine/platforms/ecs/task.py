"""A task definition: its containers, which start and stop together."""

import re
from functools import cached_property

from nebula_review.engine.base.facts import Fact, default
from nebula_review.engine.base.records import Record
from nebula_review.engine.model.deployment import (
    SHELL_FORM,
    UNSEEN,
    ContainerSpec,
    HealthCheck,
    Kind,
    Mount,
    Process,
    Restart,
    Service,
    StopSequence,
    Variable,
)
from nebula_review.engine.platforms.base import parts
from nebula_review.engine.platforms.base.declaration import Key
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.ecs import COMMAND, GRACE
from nebula_review.engine.platforms.ecs.service import ORCHESTRATOR, replicas_of, rollout_of

_FARGATE_GRACE = GRACE.replace(least=2, most=120)
_SIDECAR = r"nginx|envoy|proxy|datadog|fluent|log.?router|otel|xray|agent|collector"


class Task(Record, dict=True):
    section: Section
    family: str
    deployed_by: Section | None  # its service definition

    @property
    def grace_key(self) -> Key:
        launch_type = self.deployed_by.word("launchType") if self.deployed_by else ""
        on_fargate = launch_type == "FARGATE" or (
            not launch_type and "FARGATE" in self.section.words("requiresCompatibilities")
        )
        return _FARGATE_GRACE if on_fargate else GRACE

    @property
    def containers(self) -> list[Section]:
        """Those that stay, the app's own first."""
        staying = [container for container in self._definitions if container.name not in self._finishing]
        return sorted(
            staying,
            key=lambda container: (container.word("essential") == "false", bool(re.search(_SIDECAR, container.name))),
        )

    def service(self) -> Service:
        workspace, where = self.section.checker.workspace, (self.section.at("family") or self.section).where
        main = self.containers[0]
        image = _image(main)
        specs = [self._container(container, main) for container in self.containers]
        replicas = replicas_of(self.deployed_by)
        is_job = self.deployed_by is None and "migrat" in f"{self.family} {main.name}".lower()
        if is_job:
            replicas = default(1, "Tasks", "ecs.service", where)
        replicas = replicas or parts.asked_replicas(workspace, self.family, main.name, 1, "tasks", where)
        restart: Restart = "never" if is_job else "always"
        process = Process(
            containers=tuple(specs),
            rollout=rollout_of(self.deployed_by, replicas, ORCHESTRATOR.replace(max_grace=self.grace_key.most)),
            replicas=replicas,
            restart=default(restart, "Restart", "ecs.service", where),
            kind=Kind.ONE_SHOT if is_job else Kind.RESIDENT,
            init_containers=tuple(
                self._container(container, main) for container in self._definitions if container.name in self._finishing
            ),
        )
        code = re.sub(r"[:@][^/]*$", "", image.value) if image else "the app"
        return Service(self.family, where, (process,), {}, image, code=code)

    @cached_property
    def _definitions(self) -> list[Section]:
        return list(self.section.items("containerDefinitions", named_by="name"))

    @cached_property
    def _dependencies(self) -> list[Section]:
        return [item for container in self._definitions for item in container.elements("dependsOn")]

    @cached_property
    def _finishing(self) -> set[str]:
        """The containers that run to their end before another starts."""
        waits = (item for item in self._dependencies if item.word("condition") in ("COMPLETE", "SUCCESS"))
        return {item.word("containerName") for item in waits}

    def _container(self, own: Section, main: Section) -> ContainerSpec:
        variables = _variables(own)
        ports, init = own.elements("portMappings"), own.at("linuxParameters", "initProcessEnabled")
        port = ports[0].number(Key(("containerPort",), "ecs.command", 80, most=65535)) if ports else None
        balanced = self.deployed_by.elements("loadBalancers") if self.deployed_by else []
        is_needed = any(item.word("containerName") == own.name for item in self._dependencies)
        command, entrypoint = own.argv(COMMAND), own.argv(Key(("entryPoint",), "ecs.command"))
        return ContainerSpec(
            name=own.name,
            where=own.where,
            command=command if command and command.value else None,
            entrypoint=entrypoint if entrypoint and entrypoint.value else None,
            stop=StopSequence(
                own.number(self.grace_key), after_others=is_needed or bool(own.at("firelensConfiguration"))
            ),
            health=_health(own),
            port=port,
            domain=port.to("public", "`loadBalancers`")
            if port and any(item.word("containerName") == own.name for item in balanced)
            else None,
            init=init and init.fact(init.word() == "true", Key(init.keys, "docker.init")),
            image=_image(own) if own.word("image") != main.word("image") else None,
            variables=variables,
            sees_all_variables=not own.elements("environmentFiles"),
            mounts=tuple(self._mount(item) for item in own.elements("mountPoints")),
            workdir=own.word("workingDirectory") or None,
        )

    def _mount(self, point: Section) -> Mount:
        """Only EFS gives every task the same files."""
        name = point.word("sourceVolume")
        volumes = (volume for volume in self.section.elements("volumes") if volume.word("name") == name)
        shared = next((volume.word("efsVolumeConfiguration", "fileSystemId") for volume in volumes), "")
        return Mount(
            f"{shared or self.family}/{name}", point.word("containerPath"), point.where, per_replica=not shared
        )


def _image(container: Section) -> Fact[str] | None:
    """None where the pipeline fills it in."""
    written = container.at("image")
    if written is None or not written.word().replace(UNSEEN, "").strip(":/"):
        return None
    return written.fact(container.vault.mask(written.word()), Key(("image",)))


def _variables(container: Section) -> dict[str, Variable]:
    variables = {
        item.name: (item.at("value") or item).variable(item.name) for item in container.items("environment", "name")
    }
    for item in container.items("secrets", "name"):
        # Two tasks that name one parameter get one value.
        source = item.word("valueFrom")
        identity = container.vault.identity(source) if source and UNSEEN not in source else None
        variables[item.name] = parts.unseen_variable(item.name, item.where).replace(identity=identity)
    return variables


def _health(container: Section) -> HealthCheck:
    """ECS ignores the image's own check."""
    check = container.argv(Key(("healthCheck", "command"), "ecs.health"))
    if check is None or not check.value:
        return parts.unchecked("ecs.health", container.where)
    form, *rest = check.value
    command = (*SHELL_FORM, " ".join(rest)) if form == "CMD-SHELL" else tuple(rest) if form == "CMD" else check.value
    return HealthCheck(
        check.to("command", "Health check"), command=command, enforced=container.word("essential") != "false"
    )
