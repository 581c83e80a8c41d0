"""NebulaCtrl's JSON. Only the fields named here are read; it may have others, and new values in these."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from pydantic import AliasPath, BaseModel, ConfigDict, Field, StringConstraints, model_validator
from pydantic.alias_generators import to_camel

from nebula_review.deploys.intake.records import (
    Argv,
    Details,
    Name,
    Passage,
    ProcessSettings,
    Record,
    Reporter,
    Settings,
    Time,
    Word,
    health_check,
)
from nebula_review.engine import (
    SHELL_FORM,
    ObservedStop,
    default_grace,
    image_reference,
    parse_container_name,
    parse_stop_line,
)

DEBUG_LINES_KEPT = 500
_PROCESS = re.compile(r"\[([a-z0-9-]{1,31})\] ")
_REPLICAS = re.compile(r"\bAll (\d{1,4}) replicas healthy")
_TITLE = re.compile(r"(.*) (?:deployed|was rolled back|failed to deploy( and could not be restored)?)")
_ENVIRONMENT_LINK = re.compile(r"/p/[\w-]{1,64}/([a-z0-9-]{1,63})\?service=")
_ENDINGS = {"deploy.succeeded": "succeeded", "deploy.failed": "failed", "deploy.rolled_back": "rolled_back"}

Id = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._:-]*$", max_length=64)]
Seconds = Annotated[float, Field(ge=0, le=10**6)]
Port = Annotated[int, Field(ge=0, le=65535)]


class Payload(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, sent: object) -> object:
        """Go writes null for an empty list, and for anything optional that is not set."""
        return {key: value for key, value in sent.items() if value is not None} if isinstance(sent, dict) else sent


class Healthcheck(Payload):
    type: Word = ""
    port: Port | None = None
    command: Argv = ()

    def words(self, own_port: int | None) -> list[str]:
        form, *command = self.command or [""]
        argv = (*SHELL_FORM, " ".join(command)) if form == "CMD-SHELL" else command
        return health_check(self.type, self.port or own_port, argv)


class ProcessConfig(Payload):
    name: Name = ""
    start_command: Argv = ()
    port: Port | None = None
    stop_grace_seconds: Seconds | None = None
    singleton: bool = False
    healthcheck: Healthcheck | None = None


class Docker(Payload):
    stop_signal: Word = ""
    entrypoint: Argv = ()
    init: bool = False


class Database(Payload):
    engine: Word


class Config(ProcessConfig):
    image: Name = ""
    restart_policy: Word = ""
    process_name: Name = ""
    processes: tuple[ProcessConfig, ...] = ()
    pre_deploy_command: Argv = ()
    post_deploy_command: Argv = ()
    docker: Docker | None = None
    database: Database | None = None
    stack: Payload | None = None
    route: Payload | None = None

    @property
    def own_name(self) -> str:
        return self.database.engine if self.database else self.process_name or "web"

    @property
    def by_name(self) -> dict[str, ProcessConfig]:
        return {self.own_name: self, **{process.name: process for process in self.processes}}

    def settings(self, strategy: str) -> Settings | None:
        """A release hides a stack's Compose file, and a route has no container."""
        if self.stack or self.route:
            return None
        settings = {
            name: ProcessSettings(
                command=None if self.database else list(process.start_command) or None,
                grace=float(process.stop_grace_seconds or self.stop_grace_seconds or default_grace("nebulactrl")),
                port=process.port or None,
                stop_signal=(self.docker.stop_signal if self.docker else "") or None,
                stops_first=process.singleton or strategy == "recreate" if self.processes else None,
            )
            for name, process in self.by_name.items()
        }
        for name, command in (("pre_deploy", self.pre_deploy_command), ("post_deploy", self.post_deploy_command)):
            if command:
                settings[name] = hook(list(command))
        return settings

    def details(self) -> Details:
        details = Details(image=image_reference(self.image).repository) if self.image else Details()
        # NebulaCtrl omits what has its default, but never the health check. A config with none has been cut down.
        if self.healthcheck:
            details["entrypoint"] = list(self.docker.entrypoint) if self.docker else []
            details["init"] = bool(self.docker and self.docker.init)
            details["restart"] = self.restart_policy or "always"
            details["health"] = {
                name: check.words(process.port)
                for name, process in self.by_name.items()
                if (check := process.healthcheck) and check.type
            }
        return details


def hook(command: list[str] | None) -> ProcessSettings:
    return ProcessSettings(command=command, grace=None, port=None, stop_signal=None, stops_first=None)


class Snapshot(Payload):
    config: Config


class Source(Payload):
    commit_sha: Word = ""
    branch: Name = ""


class Variable(Payload):
    """A release shows no values."""

    key: Name


class Release(Payload):
    """As a deployment holds it, or with `config` and `variables` from `/deployments/{id}/release`."""

    image_ref: Name = ""
    source: Source = Source()
    config: Snapshot | None = None
    variables: tuple[Variable, ...] = ()  # empty once NebulaCtrl has pruned them


class Commit(Payload):
    sha: Word = ""
    message: Passage = ""
    branch: Name = ""


class Event(Payload):
    step: Word
    status: Word
    message: Name = ""
    created_at: Time


class LogLine(Payload):
    line: str


class Deployment(Payload):
    """`deploys sync` adds `environment`, `events`, `logs` and `logIsCut`, which other endpoints give."""

    id: Id
    service_id: Id | None = None
    service_slug: Name = ""
    status: Word
    strategy: Word = ""
    trigger: Word = ""
    actor_label: Name = ""
    message: Name = ""
    status_message: Passage = ""
    created_at: Time
    started_at: Time | None = None
    finished_at: Time | None = None
    commit: Commit = Commit()
    release: Release = Release()
    environment: Name = ""
    events: tuple[Event, ...] = ()
    logs: tuple[LogLine, ...] = ()
    log_is_cut: bool = False

    def record(self) -> Record:
        release, commit, source = self.release, self.commit, self.release.source
        config = release.config.config if release.config else None
        own_name = config.own_name if config else ""
        stops = dict(filter(None, (parse_stop_line(entry.line) for entry in self.logs)))
        settings = config.settings(self.strategy) if config else None
        built_as = re.fullmatch(r"nc-build/([\w-]+):\w+", release.image_ref)
        return Record(
            key=self.id.lower(),
            at=self.started_at or self.created_at,
            status=self.status,
            environment=self.environment,
            service=self.service_slug or (built_as[1] if built_as else ""),
            service_id=self.service_id or "",
            title=(self.message or commit.message).partition("\n")[0][:255],
            commit=commit.sha or source.commit_sha,
            branch=commit.branch or source.branch,
            image=config.image if config else "",
            actor=self.actor_label,
            trigger=self.trigger,
            message=self.status_message,
            finished_at=self.finished_at,
            rollout_seconds=self._rollout_seconds(),
            until_healthy=self._until_healthy(own_name),
            log_is_cut=self.log_is_cut,
            settings=settings,
            details=self._details(release, config) if config and settings else {},
            stops=[
                ObservedStop(name, parse_container_name(name).process or own_name, evidence, None)
                for name, evidence in stops.items()
            ],
        )

    def _details(self, release: Release, config: Config) -> Details:
        details = config.details()
        if release.variables:
            details["variables"] = sorted(variable.key for variable in release.variables)
        counts = ((process, _REPLICAS.search(event.message)) for process, event in self._in_order(config.own_name))
        if replicas := {process: int(count[1]) for process, count in counts if count}:
            details["replicas"] = replicas
        return details

    def _in_order(self, own_name: str) -> Iterator[tuple[str, Event]]:
        """With the process of each. An event with no message belongs to the one that was named last."""
        process = own_name
        for event in sorted(self.events, key=lambda event: event.created_at):
            process = named[1] if (named := _PROCESS.match(event.message + " ")) else process
            yield process, event

    def _times(self, *steps: str) -> list[datetime]:
        return [event.created_at for event in self.events if event.step in steps and event.status == "succeeded"]

    def _rollout_seconds(self) -> float | None:
        """On the timeline's clock. Stopping first has no event, so it starts where the preparation ends."""
        creating = [event.created_at for event in self.events if event.step == "create"]
        begun = max(self._times("pull", "build", "predeploy"), default=min(creating, default=None))
        ended = max(self._times("health", "verify", "retire"), default=None)
        return (ended - begun).total_seconds() if begun and ended and ended >= begun else None

    def _until_healthy(self, own_name: str) -> dict[str, float]:
        started, found = {}, {}
        for process, event in self._in_order(own_name):
            if (event.step, event.status) in (("start", "succeeded"), ("health", "started")):
                started[process] = event.created_at
            elif (event.step, event.status) == ("health", "succeeded") and process and process in started:
                found[process] = (event.created_at - started[process]).total_seconds()
        return found


class Notification(Payload):
    """A webhook's body. It has no timings, and only 8 characters of the deployment's id."""

    type: Word
    title: Name = ""
    body: Passage = ""
    url: str = ""
    service_id: Word = ""
    timestamp: Time
    test: bool = False
    deployment: Id | None = Field(None, validation_alias=AliasPath("fields", "Deployment"))
    environment: Name = Field("", validation_alias=AliasPath("fields", "Environment"))
    trigger: Word = Field("", validation_alias=AliasPath("fields", "Trigger"))
    commit: Word = Field("", validation_alias=AliasPath("fields", "Commit"))
    branch: Name = Field("", validation_alias=AliasPath("fields", "Branch"))

    def record(self) -> Record | None:
        """None for a test, and for what is not the end of a deploy."""
        if self.test or self.type not in _ENDINGS or not self.deployment:
            return None
        title = _TITLE.fullmatch(self.title)
        return Record(
            key=self.deployment.lower()[:8],
            at=self.timestamp,
            status="rollback_failed" if title and title[2] else _ENDINGS[self.type],
            reporter=Reporter.WEBHOOK,
            environment=self._environment_slug(),
            service=_slug(title[1]) if title else "",
            service_id=self.service_id,
            commit=self.commit,
            branch=self.branch,
            trigger=self.trigger,
            message=self.body,
            finished_at=self.timestamp,
        )

    def _environment_slug(self) -> str:
        """The link has it. A control plane with no public address sends no link, and only the display name."""
        if self.trigger == "preview":
            return ""  # as a sync leaves previews out, since they come and go
        linked = _ENVIRONMENT_LINK.search(self.url)
        return linked[1] if linked else _slug(self.environment)


def _slug(display_name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", display_name.lower()).strip("-")
