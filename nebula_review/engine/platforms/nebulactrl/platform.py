"""The file as it was read, and the edits that meet a need in it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from nebula_review.engine.base.facts import Fact, Origin
from nebula_review.engine.model.deployment import Environment, Kind, Process, Service, is_hidden
from nebula_review.engine.model.edits import Edit, Keys, Value
from nebula_review.engine.model.findings import Need, Setting
from nebula_review.engine.model.rollout import Strategy
from nebula_review.engine.platforms.base import Platform
from nebula_review.engine.platforms.nebulactrl import (
    COMMAND,
    DECLARATION,
    GRACE,
    PRE_DEPLOY,
    REPLICAS,
    RESTART,
    SINGLETON,
    STOP_SIGNAL,
    schema,
)
from nebula_review.engine.platforms.nebulactrl.overrides import BASE, EditableFile, Overrides, RefusedError
from nebula_review.engine.platforms.nebulactrl.stacks import Stack, stack_edits
from nebula_review.engine.platforms.nebulactrl.validation import REFUSED_LITERAL

# By environment.
Services = dict[str, Service]
Processes = dict[str, Process]

_HOOKS = {Kind.PRE_DEPLOY: "pre_deploy", Kind.POST_DEPLOY: "post_deploy"}


class NebulaCtrl(Platform):
    declaration = DECLARATION

    def __init__(
        self,
        file: EditableFile,
        environments: tuple[Environment, ...],
        production: Fact[str],
        stacks: Mapping[str, Mapping[str, Stack]],
    ) -> None:
        """`stacks` is by slug, then by environment."""
        self.environments = environments
        self.facts = (production,)
        self._file = file
        self._stacks = stacks
        self._overrides: dict[str, Overrides] = {}

    def edits(self, need: Need, environments: frozenset[str]) -> list[Edit] | None:
        everywhere = self._services.get(need.service, {})
        services = {name: service for name, service in everywhere.items() if name in environments}
        if len(services) != len(environments):
            return None
        if "." in need.service:
            stacks = self._stacks.get(need.service.partition(".")[0])
            return stack_edits(stacks, need, environments) if stacks else None
        if need.service not in self._overrides:
            self._overrides[need.service] = Overrides(self._file, need.service, everywhere)
        try:
            return _ServiceEdits(self._overrides[need.service], services).meeting(need)
        except RefusedError:
            return None

    @cached_property
    def _services(self) -> dict[str, Services]:
        services: dict[str, Services] = {}
        for environment in self.environments:
            for service in environment.services:
                services.setdefault(service.name, {})[environment.name] = service
        return services


class _ServiceEdits:
    def __init__(self, overrides: Overrides, services: Services) -> None:
        self._overrides = overrides
        self._services = services

    def meeting(self, need: Need) -> list[Edit]:
        _require(not any(service.not_reviewed for service in self._services.values()))
        if need.setting not in (Setting.GRACE, Setting.STOP_SIGNAL, Setting.VARIABLE, Setting.STOP_FIRST):
            _require(not any(service.managed for service in self._services.values()))
        match need.setting, need.value:
            case Setting.STOP_SIGNAL, str(signal) if signal in schema.STOP_SIGNALS:
                _require(need.process is None or all(process.has_volumes for process in self._processes(need).values()))
                return self._overrides.assign(STOP_SIGNAL.path, signal, self._services)
            case Setting.RESTART, "always":
                return self._always_restart()
            case Setting.VARIABLE, str(value):
                return self._variable(need.name, value)
            case Setting.PRE_DEPLOY, tuple(argv):
                return self._pre_deploy(argv)
        owners: defaultdict[Keys, Processes] = defaultdict(dict)
        for environment, process in self._processes(need).items():
            owners[self._owner(self._services[environment], process)][environment] = process
        return [edit for owner, processes in owners.items() for edit in self._for_process(need, owner, processes)]

    def _processes(self, need: Need) -> Processes:
        found = {
            name: process
            for name, service in self._services.items()
            for process in service.processes
            if process.name == need.process
        }
        _require(len(found) == len(self._services))
        return found

    @staticmethod
    def _owner(service: Service, process: Process) -> Keys:
        """The table, within the service, that holds a process's keys."""
        if process.hosts:
            return () if process.hosts == (service.name,) else ("processes", process.name)
        return (_HOOKS[process.kind],) if process.kind in _HOOKS else ("tasks", process.name.removeprefix("tasks."))

    def _for_process(self, need: Need, owner: Keys, processes: Processes) -> list[Edit]:
        resident = all(process.kind is Kind.RESIDENT for process in processes.values())
        match need.setting, need.value:
            case Setting.COMMAND, tuple(argv) if argv:
                return self._overrides.assign(owner + COMMAND.path, _words(argv), processes)
            case Setting.GRACE, int(seconds) if GRACE.written(seconds) == seconds and owner[:1] in ((), ("processes",)):
                return self._grace(owner, seconds, processes)
            case Setting.STOP_FIRST, True if resident:
                return self._stop_first(owner, processes)
            case Setting.REPLICAS, int(replicas) if resident and replicas >= 1:
                _require(all(process.replicas.value >= replicas for process in processes.values()))
                return self._scale(
                    owner,
                    replicas,
                    [environment for environment, process in processes.items() if process.replicas.value > replicas],
                )
            case Setting.HEALTH_CHECK, tuple(argv) if resident:
                return self._health_check((*owner, "health_check"), argv, processes)
        raise RefusedError

    def _grace(self, owner: Keys, seconds: int, processes: Processes) -> list[Edit]:
        unmet = [
            environment
            for environment, process in processes.items()
            if process.main.stop.grace.value != seconds or process.main.stop.grace.origin is not Origin.READ
        ]
        edits = self._overrides.assign(owner + GRACE.path, seconds, unmet)
        # Named processes inherit the service's grace, so they are pinned to the one that they have now.
        heirs: defaultdict[tuple[Keys, int], list[str]] = defaultdict(list)
        for environment in unmet if not owner else ():
            service = self._services[environment]
            for sibling in service.processes:
                keys = self._owner(service, sibling) + GRACE.path
                inherits = keys[0] == "processes" and self._overrides.value(keys, environment) is None
                if inherits and sibling.main.stop.grace.value != seconds:
                    heirs[keys, int(sibling.main.stop.grace.value)].append(environment)
        for (keys, present), environments in heirs.items():
            edits += [edit.replace(pins=True) for edit in self._overrides.assign(keys, present, environments)]
        return edits

    def _stop_first(self, owner: Keys, processes: Processes) -> list[Edit]:
        rolling = [name for name, process in processes.items() if process.strategy.value is not Strategy.STOP_FIRST]
        # Without named processes NebulaCtrl accepts the key, and rolls all the same.
        kinds = ([process.kind for process in self._services[environment].processes] for environment in rolling)
        _require(bool(owner) or all(service_kinds.count(Kind.RESIDENT) > 1 for service_kinds in kinds))
        edits = self._overrides.assign(owner + SINGLETON.path, True, rolling)
        in_base = any(edit.keys[0] == "services" for edit in edits)
        return edits + self._scale(owner, 1, rolling, base_too=in_base)

    def _scale(self, owner: Keys, replicas: int, environments: Iterable[str], *, base_too: bool = False) -> list[Edit]:
        """`base_too` keeps the base valid alone, even where every environment overrides its scale."""
        overrides, layers = self._overrides, [*environments, *([BASE] if base_too else [])]
        count, automatic = owner + REPLICAS.path, (*owner, "scale", "autoscaling", "enabled")
        counted = [layer for layer in layers if (overrides.value(count, layer) or 1) != replicas]
        scaling = [layer for layer in layers if overrides.value(automatic, layer)]
        return overrides.assign(count, replicas, counted) + overrides.assign(automatic, False, scaling)

    def _health_check(self, table: Keys, argv: tuple[str, ...], processes: Processes) -> list[Edit]:
        if argv:
            edits = self._overrides.assign((*table, "type"), "exec", processes)
            return edits + self._overrides.assign((*table, "command"), _words(("CMD", *argv)), processes)
        checked = [
            environment for environment, process in processes.items() if process.main.health.kind.value != "none"
        ]
        return self._overrides.assign((*table, "type"), "none", checked) + self._overrides.remove(
            (*table, "command"), checked
        )

    def _always_restart(self) -> list[Edit]:
        self._require_resident()
        unmet = [
            environment
            for environment in self._services
            if self._overrides.value(RESTART.path, environment) not in (None, "always")
        ]
        edits = self._overrides.assign(RESTART.path, "always", unmet)
        return edits + self._overrides.remove(("restart_max_retries",), unmet)

    def _variable(self, name: str, value: str) -> list[Edit]:
        _require(bool(re.fullmatch(schema.VARIABLE_NAME.pattern, name)) and not schema.is_reserved(name))
        _require(not re.search(REFUSED_LITERAL, name) and not is_hidden(value))
        present = {environment: service.variables.get(name) for environment, service in self._services.items()}
        _require(not any(variable and variable.credential for variable in present.values()))
        unmet = [
            environment
            for environment, variable in present.items()
            if variable is None or variable.value.value != value
        ]
        _require(all(self._overrides.scope(name, environment) != "build" for environment in unmet))
        return self._overrides.assign_variable(name, value.replace("${{", "$${{"), unmet)

    def _pre_deploy(self, argv: tuple[str, ...]) -> list[Edit]:
        self._require_resident()
        words = _words(argv)
        for environment, service in self._services.items():
            # The hook gets no volume, where the data may be, and a service has only one hook.
            _require(not service.mounts and self._overrides.value(PRE_DEPLOY.path, environment) in (None, words))
        _require(bool(argv))
        return self._overrides.assign(PRE_DEPLOY.path, words, self._services)

    def _require_resident(self) -> None:
        services = self._services.values()
        _require(all(any(process.kind is Kind.RESIDENT for process in service.processes) for service in services))


def _words(argv: tuple[str, ...]) -> Value:
    _require(len(argv) <= schema.MAX_WORDS)
    _require(not any(is_hidden(word) or len(word.encode()) > schema.MAX_WORD_BYTES for word in argv))
    return list(argv)


def _require(condition: bool) -> None:
    if not condition:
        raise RefusedError
