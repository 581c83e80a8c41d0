"""From units to environments. Each `.service` is a service with one process."""

import posixpath
import re
from collections.abc import Sequence

from nebula_review.engine.base.facts import Claim, Fact, Location, default
from nebula_review.engine.base.problems import Problem
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.deployment import (
    Build,
    ContainerSpec,
    Environment,
    Kind,
    Mount,
    Process,
    Restart,
    Service,
)
from nebula_review.engine.model.findings import Setting
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.model.rollout import Orchestrator, Rollout, Strategy
from nebula_review.engine.platforms.base import parts
from nebula_review.engine.platforms.base.checking import Checker
from nebula_review.engine.platforms.base.declaration import VARIABLE, Key, Wanted, as_words
from nebula_review.engine.platforms.base.environments import files_by_environment, production_among
from nebula_review.engine.platforms.base.layout import app_above
from nebula_review.engine.platforms.base.per_container import ContainerKeys, PerContainerPlatform
from nebula_review.engine.platforms.base.scopes import Target
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.systemd import DECLARATION, GRACE, RESTART, SIGNAL
from nebula_review.engine.platforms.systemd.stopping import grace_line, known_word, signal_line, stop_sequence
from nebula_review.engine.platforms.systemd.unit import Unit

_ORCHESTRATOR = Orchestrator(
    title=DECLARATION.title,
    grace_source="systemd.grace",
    overlap_source="systemd.order",
    variables_source="systemd.variables",
    strategies=frozenset({Strategy.STOP_FIRST}),
    new_grace_applies_under=frozenset({Strategy.STOP_FIRST}),
    can_signal_main_only=True,
    migrate_once="Run it from the deploy script, before the units restart.",
    cron=Claim("A timer does not start a service that is still running.", ("systemd.timer",)),
)
_POLICIES: dict[str, Restart] = {
    "no": "never",
    **dict.fromkeys(("always", "on-success"), "always"),  # both restart it after exit 0
    **dict.fromkeys(("on-failure", "on-abnormal", "on-abort", "on-watchdog"), "on-failure"),
}


class Systemd(PerContainerPlatform):
    declaration = DECLARATION


def read(workspace: Workspace) -> Systemd:
    checker, container_keys = Checker(workspace, DECLARATION), ContainerKeys()
    files = files_by_environment(workspace.inputs.configs)
    environments = []
    for name, given in files.items():
        timed = _timed(checker, given)
        services: dict[str, Service] = {}
        for path in _unit_files(workspace, given, timed):
            app = workspace.inputs.apps.get(None, app_above(path, workspace.paths))
            unit = Unit(checker, path, given, app)
            if unit.name in services:
                unit.files[0].report("invalid_value", "Another unit of this environment has the same name.")
            elif service := _service(unit, is_timed=posixpath.basename(path) in timed):
                services[unit.name] = service
                layers = [root for root in reversed(unit.files) if root.at("Service")]
                container_keys.add(Target(name, unit.name, unit.name), container=layers, keys=_keys(unit))
        environments.append(Environment(name, name == production_among(files), tuple(services.values()), {}))
    return Systemd(environments, container_keys)


def _timed(checker: Checker, given: Sequence[str]) -> dict[str, str]:
    """The timer of each service that has one. It may lie beside the service without being named."""
    beside = (f"{path.removesuffix('.service')}.timer" for path in given)
    timers = [path for path in (*given, *beside) if path.endswith(".timer") and checker.workspace.text(path)]
    timed = {}
    for path in timers:
        named = Section.of_file(checker, path).word("Timer", "Unit")
        timed[re.sub(r"@.*\.", "@.", named) or f"{posixpath.basename(path).removesuffix('.timer')}.service"] = path
    return timed


def _unit_files(workspace: Workspace, given: Sequence[str], timed: dict[str, str]) -> list[str]:
    """A timer or a drop-in that is named alone leads to its service."""
    units = [path for path in given if not path.endswith(".timer") and ".service.d/" not in path]
    wanted = {posixpath.join(posixpath.dirname(timer), name): timer for name, timer in timed.items()}
    wanted |= {posixpath.dirname(path).removesuffix(".d"): path for path in given if ".service.d/" in path}
    for path, referrer in wanted.items():
        if posixpath.basename(path) in map(posixpath.basename, units):
            continue
        if workspace.text(path) is None:
            message = f"This is for `{posixpath.basename(path)}`, which is not among the files. Add it."
            workspace.problems.append(
                Problem("missing_required", "error", message, Location(referrer), incomplete=True)
            )
        else:
            units.append(path)
    return units


def _service(unit: Unit, *, is_timed: bool) -> Service | None:
    starts, where = unit.commands("ExecStart"), unit.where
    if not starts:
        message = "This unit has no `ExecStart` under `[Service]`. If it is a drop-in, add the unit that it changes."
        unit.workspace.problems.append(Problem("missing_required", "error", message, where, incomplete=True))
        return None
    # A restart runs all of these between the old process and the new one.
    before = (command for key in ("ExecStopPost", "ExecCondition", "ExecStartPre") for command in unit.commands(key))
    *steps, command = (*before, *starts)
    for hook in unit.commands("ExecStartPost"):
        if parts.may_run_the_app(hook.value):
            message = f"`ExecStartPost` runs a command after each start of `{unit.name}`, and we do not read it."
            remedy = "Move a migration to the deploy script, and anything that keeps running to a unit of its own."
            unit.workspace.gaps.append(Gap("unread_hook", message, remedy, hook.where or where, unit.name))
    container = ContainerSpec(
        name=unit.name,
        where=where,
        command=command,
        entrypoint=command.to(()),
        stop=stop_sequence(unit),
        health=parts.unchecked("systemd.order", where),
    )
    replicas = default(1, "Instances", "systemd.order", where)
    why = "`systemctl restart` always does"
    strategy = parts.strategy(Strategy.STOP_FIRST, replicas, why, "systemd.order")
    if unit.name.endswith("@"):
        replicas = parts.asked_replicas(unit.workspace, unit.name, unit.name, 1, "instances", where)
    # With `RemainAfterExit`, what it starts in the background stays until the unit is stopped.
    runs_once = _word(unit, "Type") == "oneshot" and _word(unit, "RemainAfterExit") not in ("yes", "true", "on", "1")
    process = Process(
        containers=(container,),
        rollout=Rollout(_ORCHESTRATOR, strategy),
        replicas=replicas,
        restart=_restart(unit),
        kind=Kind.CRON if is_timed else Kind.ONE_SHOT if runs_once else Kind.RESIDENT,
        waits_for=frozenset(name.removesuffix(".service") for name in unit.files[0].word("Unit", "After").split()),
        init_containers=tuple(container.replace(command=step, where=step.where or where) for step in steps),
    )
    return Service(
        name=unit.name,
        where=where,
        processes=(process,),
        variables=unit.variables,
        build=Build(unit.app, dockerfile=None),
        mounts=(Mount("the host's disk", "/", where),),
        workdir=unit.workdir,
        code=unit.app or "the app",
        sees_all_variables=unit.sees_all_variables,
    )


def _word(unit: Unit, key: str) -> str:
    return line.word() if (line := unit.last(key)) else ""


def _restart(unit: Unit) -> Fact[Restart]:
    line = known_word(unit.last("Restart"), tuple(_POLICIES))
    return (
        line.fact(_POLICIES[line.word()], RESTART)
        if line
        else default("never", RESTART.label, RESTART.source, unit.where)
    )


def _keys(unit: Unit) -> dict[Setting, Key | None]:
    """Where two keys set one thing, the one that wins is edited."""
    grace, signal, start = grace_line(unit), signal_line(unit), _word(unit, "ExecStart")
    has_both = unit.last("TimeoutStopSec") is not None
    is_plain = start.startswith("/") and not re.search(r"[$%\\]", start)
    return {
        Setting.GRACE: GRACE.replace(path=grace.keys) if grace and has_both else GRACE,
        Setting.STOP_SIGNAL: SIGNAL.replace(path=signal.keys) if signal else SIGNAL,
        Setting.COMMAND: Key(("Service", "ExecStart"), spell=_as_command) if is_plain else None,
        # A file of variables beats `Environment`.
        Setting.VARIABLE: None if unit.last("EnvironmentFile") else Key(("Service", "Environment", VARIABLE)),
    }


def _as_command(value: Wanted) -> str | None:
    line = as_words(value)
    return None if line is None or re.search(r"[$%\\\n]", line) else line
