"""How systemd stops a unit: `ExecStop`, then a signal to whomever `KillMode` names, then the grace."""

import math

from nebula_review.engine.base.facts import Claim, Fact, default, read_at
from nebula_review.engine.model.deployment import Argv, Hook, StopSequence, signal_name
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.parsers.unit import time_span
from nebula_review.engine.platforms.base.declaration import Key
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.systemd import GRACE, KILL_MODE, SIGNAL
from nebula_review.engine.platforms.systemd.unit import Unit

_DAY = 86400
_HOOK = Claim("`ExecStop` runs first, and the signal follows as soon as it returns.", ("systemd.grace",))
_MODES = ("control-group", "mixed", "process", "none")


def grace_line(unit: Unit) -> Section | None:
    return unit.last("TimeoutStopSec", "TimeoutSec")


def signal_line(unit: Unit) -> Section | None:
    """A deploy restarts the unit."""
    return unit.last("RestartKillSignal") or unit.last("KillSignal")


def stop_sequence(unit: Unit) -> StopSequence:
    line = signal_line(unit)
    signal = default("SIGTERM", SIGNAL.label, SIGNAL.source, unit.where)
    signal = line.fact(signal_name(line.word()[:16]), SIGNAL.replace(path=line.keys)) if line else signal
    commands = [command for command in unit.commands("ExecStop") if _signal_sent_by(command.value) != signal.value]
    if any("stopwait" in word.split() for command in commands for word in command.value):
        # `celery multi stopwait` signals each worker's main process, and waits for it.
        sender = commands[0].to("signals the main process of each worker, and waits for it", "ExecStop")
        return StopSequence(_grace(unit), commands[0].to("SIGTERM"), sender=sender, finds_daemons=True)
    to_all, mode = _to_every_process(unit), unit.last("KillMode")
    if to_all and commands:
        to_all = to_all.assuming("`ExecStop` returns before the running work is done.")
    whom = "every process of the unit" if to_all else "the main process alone"
    return StopSequence(
        _grace(unit),
        signal,
        to_all,
        hook=Hook(commands[0], False, _HOOK) if commands else None,
        sender=default(f"signals {whom}", "systemd", "systemd.kill"),
        finds_daemons=(kind := unit.last("Type")) is not None and kind.word() in ("forking", "oneshot"),
        kills_main_only=mode.fact(True, KILL_MODE) if mode and mode.word() == "process" else None,
    )


def known_word(line: Section | None, choices: tuple[str, ...]) -> Section | None:
    if line and line.word() not in choices:
        _report_ignored(line)
        return None
    return line


def _grace(unit: Unit) -> Fact[float]:
    if (kills := unit.last("SendSIGKILL")) and kills.word() in ("no", "false", "off", "0"):
        message = f"With `SendSIGKILL=no`, a `{unit.name}` that does not stop in time is left running."
        remedy = "Remove it, and give `TimeoutStopSec` the time that the work needs."
        unit.workspace.gaps.append(Gap("unknown_stop", message, remedy, kills.where, unit.name))
        return read_at(_DAY, "`SendSIGKILL=no`, which counts as a grace of a day", kills.where, GRACE.source)
    line = grace_line(unit)
    seconds = time_span(line.word()) if line else None
    if line is None or seconds is None:
        if line:
            _report_ignored(line)
        return default(90, GRACE.label, "systemd.default_grace", unit.where)
    grace = line.fact(int(seconds) if seconds.is_integer() else seconds, Key(line.keys, GRACE.source))
    return (
        grace.to(_DAY, f"{grace.label}, which has no limit and counts as a day") if seconds in (0, math.inf) else grace
    )


def _to_every_process(unit: Unit) -> Fact[bool] | None:
    line = known_word(unit.last("KillMode"), _MODES)
    if line is None:
        return default(True, "systemd's default `KillMode`", KILL_MODE.source, unit.where)
    if line.word() == "none":
        message = (
            f"With `KillMode=none`, systemd does not stop the processes of `{unit.name}`, so old and new ones can "
            "run together."
        )
        unit.workspace.gaps.append(Gap("unknown_stop", message, "Use `KillMode=mixed`.", line.where, unit.name))
    return line.fact(True, KILL_MODE) if line.word() == "control-group" else None


def _signal_sent_by(argv: Argv) -> str | None:
    """For `kill -s TERM $MAINPID`, which returns at once."""
    if not argv or argv[0].rpartition("/")[2] != "kill":
        return None
    return signal_name(next((word.lstrip("-") for word in argv[1:-1] if word not in ("-s", "--signal")), "TERM"))


def _report_ignored(line: Section) -> None:
    hint = " A comment needs a line of its own." if "#" in line.word() or ";" in line.word() else ""
    message = f"systemd cannot read this `{line.name}`, and ignores it.{hint}"
    line.report("invalid_value", message, severity="warning")
