"""One process group, and the services, volumes and restart policy that name it."""

from nebula_review.engine.base.facts import Claim, Fact, default
from nebula_review.engine.base.records import Record
from nebula_review.engine.model.deployment import (
    Argv,
    ContainerSpec,
    HealthCheck,
    Mount,
    Process,
    Restart,
    StopSequence,
)
from nebula_review.engine.model.edits import Edit
from nebula_review.engine.model.findings import Setting
from nebula_review.engine.model.rollout import Orchestrator, Rollout, Strategy
from nebula_review.engine.parsers.tree import Sequence
from nebula_review.engine.platforms.base import parts
from nebula_review.engine.platforms.base.declaration import Key
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.fly import COMMAND, DECLARATION, GRACE

_ORCHESTRATOR = Orchestrator(
    title=DECLARATION.title,
    grace_scope="service",
    grace_source="fly.grace",
    overlap_source="fly.order",
    variables_source="fly.variables",
    max_grace=GRACE.most,
    signal_scope="service",
    stop_first=Claim(
        'A single Machine stops first with `strategy = "rolling"`. That setting applies to the whole app.',
        ("fly.order",),
    ),
    migrate_once="Run it as the `release_command` under `[deploy]`.",
)
_STRATEGY = Key(("deploy", "strategy"), "fly.order", default="rolling")
_POLICY = Key(("policy",), "fly.restart", default="on-failure")
_POLICIES: dict[str, Restart] = {"always": "always", "on-failure": "on-failure", "never": "never"}
_PORT = Key(("internal_port",), "fly.autostop", default=8080, most=65535)
_AUTO_STOP = Key(("auto_stop_machines",), "fly.autostop")
_PAID_FOR = "We accept paying for Machines that run all the time."


class Group(Record):
    root: Section
    app: str
    name: str
    is_default: bool  # a table that names no group is for this one

    def process(self, stop: StopSequence) -> Process:
        where = (self.root.at("processes", self.name) or self.root).where
        services, mounts = self._services(), self._mounts()
        port = services[0].number(_PORT) if services else None
        whole = self._experimental("exec")
        command = self.root.argv(COMMAND.replace(path=("processes", self.name))) if self._has_command() else None
        container = ContainerSpec(
            name=self.name,
            where=where,
            command=whole or command or self._experimental("cmd"),
            entrypoint=whole.to(()) if whole else self._experimental("entrypoint"),
            stop=stop,
            health=self._health(port) if port else parts.unchecked("fly.order", where),
            port=port,
            domain=port.to("public", "`[http_service]`") if port and services[0].name == "http_service" else None,
            mounts=mounts,
        )
        guess = 2 if services and not mounts else 1
        replicas = parts.asked_replicas(self.root.checker.workspace, self.app, self.name, guess, "Machines", where)
        replicas = replicas.replace(source="fly.replicas")
        sleepy = [written for service in services if (written := _stops_when_idle(service))]
        return Process(
            containers=(container,),
            rollout=self._rollout(replicas),
            replicas=replicas,
            restart=self._restart(),
            given=(("FLY_PROCESS_GROUP", self.name), ("RELEASE_COMMAND", "")),
            stops_when_idle=sleepy[0].fact(sleepy[0].word(), _AUTO_STOP) if sleepy else None,
        )

    def edits(self) -> dict[Setting, list[Edit]]:
        awake = [
            written.edit("off" if written.word() != "true" else False).replace(condition=_PAID_FOR)
            for written in map(_stops_when_idle, self._services())
            if written
        ]
        return {Setting.ALWAYS_ON: awake, Setting.RESTART: self._restart_edits()}

    def _has_command(self) -> bool:
        return bool(self.root.word("processes", self.name))

    def _experimental(self, key: str) -> Fact[Argv] | None:
        command = self.root.argv(Key(("experimental", key), "fly.experimental"))
        return command if command and command.value else None

    def _tables(self, key: str) -> list[Section]:
        tables = ((table, table.words("processes")) for table in self.root.elements(key))
        return [table for table, groups in tables if self.name in groups or (self.is_default and not groups)]

    def _services(self) -> list[Section]:
        return [*self._tables("http_service"), *self._tables("services")]

    def _mounts(self) -> tuple[Mount, ...]:
        tables = (*self._tables("mounts"), *self._tables("mount"))
        return tuple(
            Mount(table.word("source"), table.word("destination"), table.where, per_replica=True) for table in tables
        )

    def _health(self, port: Fact[int]) -> HealthCheck:
        for service in self._services():
            if checks := service.elements("checks") or service.elements("http_checks"):
                return HealthCheck(checks[0].fact("http", Key(("checks",), "fly.order")), port.value, enforced=True)
        return parts.unchecked("fly.order", port.where or self.root.where)

    def _rollout(self, replicas: Fact[int]) -> Rollout:
        chosen = self.root.choice(_STRATEGY, ("rolling", "immediate", "canary", "bluegreen"))
        if chosen.value in ("canary", "bluegreen"):
            why = f"`{chosen.value}` boots a new Machine beside the old"
            strategy = parts.strategy(Strategy.ROLLING, chosen, why, "fly.order")
            return Rollout(_ORCHESTRATOR, strategy, surge=1 if chosen.value == "canary" else None)
        if replicas.value == 1:
            strategy = parts.strategy(Strategy.STOP_FIRST, replicas, "one Machine is replaced in place", "fly.order")
        else:
            why = "its Machines are replaced in turn, so two releases run for a while"
            strategy = parts.strategy(Strategy.ROLLING, replicas, why, "fly.order")
        return Rollout(_ORCHESTRATOR, strategy, surge=0, unavailable=1 if chosen.value == "rolling" else replicas.value)

    def _restart(self) -> Fact[Restart]:
        tables = self._tables("restart")
        if not tables:
            return default("on-failure", "`[[restart]]`", _POLICY.source, self.root.where)
        policy = tables[-1].choice(_POLICY, _POLICIES)
        return policy.to(_POLICIES[policy.value])

    def _restart_edits(self) -> list[Edit]:
        """The last table that names the group wins, so one that other groups share can stay as it is."""
        tables, existing = self._tables("restart"), self.root.at("restart")
        if existing and not (isinstance(existing.node, Sequence) and not existing.node.flow):
            return []
        if tables and len(tables[-1].words("processes")) <= 1:
            return [tables[-1].edit("always", "policy")]
        # Each group has an index of its own, so that two new tables are two changes.
        groups = [group.name for group in self.root.entries("processes")] if self._has_command() else [self.name]
        index = len(self.root.elements("restart")) + groups.index(self.name)
        return [Edit(self.root.file, ("restart", str(index)), None, {"policy": "always", "processes": [self.name]})]


def _stops_when_idle(service: Section) -> Section | None:
    written = service.at(*_AUTO_STOP.path)
    keeps_one = service.word("min_machines_running") not in ("", "0")
    return written if written and written.word() not in ("off", "false") and not keeps_one else None
