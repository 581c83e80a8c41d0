"""The containers that one service runs, in the order in which a deploy reaches them."""

from collections.abc import Iterator

from nebula_review.engine.base.facts import Fact, Location, Origin, T, default, read_at
from nebula_review.engine.files.secrets import Vault
from nebula_review.engine.model.deployment import (
    SHELL_FORM,
    UNSEEN,
    Argv,
    ContainerSpec,
    HealthCheck,
    HealthKind,
    Kind,
    Process,
    Restart,
    StopSequence,
)
from nebula_review.engine.model.rollout import Rollout, Strategy
from nebula_review.engine.parsers.toml.fields import Field
from nebula_review.engine.platforms.nebulactrl import DEFAULT_GRACE, SOURCES, schema
from nebula_review.engine.platforms.nebulactrl.combinations import runs_once
from nebula_review.engine.platforms.nebulactrl.databases import engine_of
from nebula_review.engine.platforms.nebulactrl.orchestrator import ORCHESTRATOR

_GRACE_AFTER_TIMEOUT = 10
_UNCHECKED_UPTIME = 10
_GRACE = "`stop_grace_seconds`"

_HEALTH_KINDS: dict[str, HealthKind] = {
    "http": "http",
    "tcp": "tcp",
    "exec": "command",
    "docker": "image",
    "none": "none",
}
_RESTARTS: dict[str, Restart] = {"always": "always", "on-failure": "on-failure", "never": "never"}
_UNSEEN_VARIABLES = ("NEBULA_ENVIRONMENT", "NEBULA_ENVIRONMENT_NAME", "NEBULA_SERVICE_NAME", "NEBULA_REPLICA_COUNT")
_OWN_PROCESS_KEYS = ("port", "command", "process_name", "singleton", "health_check", "scale", "one_shot", "cron")


class Processes:
    def __init__(self, slug: str, service: Field, vault: Vault) -> None:
        self._slug = slug
        self._service = service
        self._vault = vault
        self._is_database = schema.kind_of(service.children) == "database"
        self._kind = Kind.CRON if service.at("cron") else Kind.ONE_SHOT if runs_once(service) else Kind.RESIDENT
        self._named = {} if self._is_database or self._kind is not Kind.RESIDENT else service.tables("processes")
        # These are the same for all of its processes.
        signal, init = service.text("docker", "stop_signal"), service.flag("docker", "init")
        self._stop_signal = self._docker(signal, "stop_signal") if signal and signal in schema.STOP_SIGNALS else None
        self._init = None if init is None else self._docker(init, "init")
        self._entrypoint = self._argv(service, "docker", "entrypoint")
        self._restart = self._restart_policy()
        self._waits_for = frozenset(map(vault.mask, service.words("depends_on") or ()))

    def in_deploy_order(self) -> tuple[Process, ...]:
        residents = [self._process(name, self._named[name], f"{name}.{self._slug}") for name in sorted(self._named)]
        # A pasted fragment that holds only named processes says nothing of the service's own.
        if any(key in self._service.children for key in (*SOURCES, *_OWN_PROCESS_KEYS)):
            residents.insert(0, self._process(self._own_name(), self._service, self._slug))
        residents.sort(key=lambda process: process.main.port is None)
        before, after = self._hook("pre_deploy", Kind.PRE_DEPLOY), self._hook("post_deploy", Kind.POST_DEPLOY)
        processes = [*before, *residents, *after]
        return (*processes, *self._tasks({process.name for process in processes}))

    def _own_name(self) -> str:
        if self._is_database:
            return self._vault.mask(self._service.text("database", "engine") or "database")
        name = self._vault.mask(self._service.text("process_name") or "web")
        return f"{name} (the service's own)" if name in self._named else name

    def _process(self, name: str, owner: Field, host: str) -> Process:
        kind, port, replicas = self._kind, self._port(owner), self._replicas(owner)
        container = ContainerSpec(
            name=name,
            where=owner.where,
            command=None if self._is_database else self._argv(owner, "command"),
            stop=StopSequence(self._grace(owner), self._stop_signal),
            health=self._health(owner, port) if kind is Kind.RESIDENT else _unchecked(owner.where),
            port=port,
            entrypoint=self._entrypoint,
            init=self._init,
            domain=self._domain(name, owner) if port else None,
        )
        return Process(
            containers=(container,),
            rollout=Rollout(ORCHESTRATOR, self._strategy(owner, kind)),
            replicas=replicas,
            restart=self._restart,
            kind=kind,
            hosts=(host,),
            waits_for=self._waits_for,
            given=tuple(self._given(name, owner, replicas.value).items()),
        )

    def _domain(self, name: str, owner: Field) -> Fact[str] | None:
        own = name if owner is self._service else None
        for host, domain in self._service.table("domains").items():
            if (domain.text("process") or own) == name and domain.text("kind") != "redirect":
                return read_at(self._vault.mask(host), "`domains`", domain.where)
        if own and self._service.flag("generate_domain"):
            return read_at("true", "`generate_domain`", self._service.place("generate_domain"))
        return None

    def _given(self, name: str, owner: Field, replicas: int) -> dict[str, str]:
        given = dict.fromkeys(_UNSEEN_VARIABLES, UNSEEN)
        # A step that only replica 0 runs cannot race, so with several replicas we follow the script as replica 1.
        given["NEBULA_REPLICA_INDEX"] = "0" if replicas == 1 else "1"
        if self._named:
            given["NEBULA_PROCESS"] = name
        if port := self._service.number("port"):
            given["PORT"] = str(port) if owner is self._service else UNSEEN
        return given

    def _docker(self, value: T, key: str) -> Fact[T]:
        return read_at(value, f"`docker.{key}`", self._service.place("docker", key), "nebula.docker_options")

    def _argv(self, owner: Field, *keys: str) -> Fact[Argv] | None:
        words = owner.words(*keys)
        return read_at(self._vault.mask_argv(words), f"`{'.'.join(keys)}`", owner.place(*keys)) if words else None

    def _port(self, owner: Field) -> Fact[int] | None:
        if self._is_database:
            engine = engine_of(owner)
            return default(engine.port, "Port", "nebula.databases", owner.place("database")) if engine else None
        port = owner.number("port")
        return read_at(port, "`port`", owner.place("port")) if port else None

    def _strategy(self, owner: Field, kind: Kind) -> Fact[Strategy]:
        service, strategy, where, source = self._service, Strategy.STOP_FIRST, owner.where, "nebula.strategy"
        if kind is Kind.CRON:
            strategy, why = Strategy.NONE, "a deploy only fetches the image of a cron service"
        elif kind is Kind.ONE_SHOT:
            strategy, why = Strategy.NONE, "it runs once in each deploy, and exits"
        elif self._is_database:
            why, source = "it is a managed database", "nebula.databases"
        elif service.table("volumes"):
            why, where = "its service has a volume", service.place("volumes")
        elif self._named and owner.flag("singleton"):
            why, where = "it is a singleton", owner.place("singleton")
        elif self._named:
            strategy, why = Strategy.ROLLING, "it is not a singleton"
        elif not owner.number("port"):
            why = "its service has no port and no named processes"
        elif owner.flag("singleton"):
            strategy, where, source = Strategy.ROLLING, owner.place("singleton"), "nebula.singleton_single_process"
            why = "`singleton` has no effect on a service with a port and no named processes"
        else:
            strategy, why, where = Strategy.ROLLING, "it has a port and no volume", owner.place("port")
        return Fact(strategy, Origin.READ, "Strategy", where, source, why)

    def _grace(self, owner: Field) -> Fact[float]:
        for field in (owner, self._service):
            if seconds := field.number("stop_grace_seconds"):
                return read_at(seconds, _GRACE, field.place("stop_grace_seconds"), "nebula.grace")
        return default(DEFAULT_GRACE, _GRACE, "nebula.grace", owner.where)

    def _replicas(self, owner: Field) -> Fact[int]:
        service = self._service
        stateful = self._is_database or service.table("volumes") or service.table("files")
        is_single = stateful or self._kind is not Kind.RESIDENT or owner.flag("singleton")
        if not is_single and (self._named or owner.number("port")):
            replicas = owner.number("scale", "replicas")
            most = owner.number("scale", "autoscaling", "max") or 3
            if owner.flag("scale", "autoscaling", "enabled") and most > (replicas or 1):
                return read_at(most, "`autoscaling.max`", owner.place("scale", "autoscaling", "max"))
            if replicas:
                return read_at(replicas, "`scale.replicas`", owner.place("scale", "replicas"))
        return default(1, "`scale.replicas`", "nebula.replicas", owner.where)

    def _restart_policy(self) -> Fact[Restart]:
        service = self._service
        if policy := _RESTARTS.get(service.text("restart_policy") or ""):
            return read_at(policy, "`restart_policy`", service.place("restart_policy"), "nebula.restart")
        return default("never" if runs_once(service) else "always", "`restart_policy`", "nebula.restart", service.where)

    def _health(self, owner: Field, port: Fact[int] | None) -> HealthCheck:
        check, where = "health_check", owner.place("health_check")
        if written := _HEALTH_KINDS.get(owner.text(check, "type") or ""):
            kind = read_at(written, "`health_check.type`", owner.place(check, "type"), "nebula.health")
        else:
            implied: HealthKind = "tcp" if self._is_database else "http" if port else "none"
            kind = default(implied, "`health_check.type`", "nebula.health", where)
        probed = owner.number(check, "port") or (port.value if port else None)
        if kind.value in ("http", "tcp") and not probed:
            kind = default("none", "A health check with no port", "nebula.health", where)
        form, *command = owner.words(check, "command") or ("CMD",)
        start = owner.number(check, "start_period_seconds") or 0
        polling = ((owner.number(check, "success_threshold") or 2) - 1) * (owner.number(check, "interval_seconds") or 2)
        return HealthCheck(
            kind=kind,
            port=probed if kind.value in ("http", "tcp") else None,
            command=self._vault.mask_argv((*SHELL_FORM, " ".join(command)) if form == "CMD-SHELL" else command),
            enforced=True,
            start_period=start,
            settles=max(_UNCHECKED_UPTIME, start) if kind.value == "none" else polling,
            deadline=owner.number(check, "deadline_seconds") or 120,
        )

    def _hook(self, key: str, kind: Kind) -> Iterator[Process]:
        hook = self._service.at(key)
        if hook and hook.words("command"):
            yield self._run(key, hook, kind, "nebula.hooks", "it runs once in each deploy")

    def _tasks(self, taken: set[str]) -> Iterator[Process]:
        for name, task in self._service.tables("tasks").items():
            if task.words("command") and task.flag("enabled") is not False and task.text("action") != "restart":
                why = "a deploy neither stops a running task nor waits for it"
                yield self._run(f"tasks.{name}" if name in taken else name, task, Kind.CRON, "nebula.tasks", why)

    def _run(self, name: str, field: Field, kind: Kind, source: str, why: str) -> Process:
        """Hooks and tasks get neither the image's entrypoint, nor volumes, nor the `docker` options."""
        container = ContainerSpec(
            name=name,
            where=field.where,
            command=self._argv(field, "command"),
            stop=StopSequence(default(_GRACE_AFTER_TIMEOUT, "Grace after its timeout", source, field.where)),
            health=_unchecked(field.where),
            entrypoint=default((), "Entrypoint", source, field.where),
        )
        return Process(
            containers=(container,),
            rollout=Rollout(ORCHESTRATOR, Fact(Strategy.NONE, Origin.READ, "Strategy", field.where, source, why)),
            replicas=default(1, "Containers a run", source, field.where),
            restart=default("never", "Restart", source, field.where),
            kind=kind,
            has_volumes=False,
        )


def _unchecked(where: Location) -> HealthCheck:
    return HealthCheck(default("none", "Health check", "nebula.health", where))
