"""What the stop model says of a container, reduced to what a judgement needs."""

from collections.abc import Iterator
from typing import TypedDict

from nebula_review.engine.container import Link, programs_in
from nebula_review.engine.facts import Fact, Origin
from nebula_review.engine.programs import FOREVER, Fate, Program, Response, Role
from nebula_review.engine.report import Verdict
from nebula_review.engine.stopping import Outcome, death_by, predict
from nebula_review.engine.verdicts import worst_outcome
from nebula_review.engine.wording import seconds

# Longer than any deadline, so that each one shows.
_ENDLESS_WORK = 1e9
# These go on taking work until they are killed. A web server has lost its traffic, and a scheduler is mostly idle.
_NEVER_IDLE = (Role.WORKER, Role.STORE)


class Expected(TypedDict):
    program: str
    role: str
    signal: str
    response: str  # drains, drops (exits at once), ignores (runs on until it is killed), unknown
    work: str | None  # what it holds: job, request
    fate: str  # of work that is cut inside the container: a Fate, or unknown
    if_killed: str
    exit_codes: list[int]  # after a drain
    success_lines: list[str]
    limit_lines: list[str]  # each shows a deadline inside that we could not see
    # Its exit code proves a drain only for a stop shorter than this. None is any stop.
    proves_within: float | None
    cuts_after: float | None  # a deadline inside the container


def from_container(root: Link | Program, signal: str, *, sees_files: bool) -> Expected:
    """Without the app's files, a deadline that has its default may be set to anything in one of them."""
    idle, busy = predict(root, signal, None, remaining=0), predict(root, signal, None, remaining=_ENDLESS_WORK)
    worst = worst_outcome(busy)
    programs = [placed.program for placed in programs_in(root)]
    if worst is None or any(program.signals.origin is Origin.UNKNOWN for program in programs):
        return unknown_program(worst.program.name if worst else "it", signal)
    at_stake = [outcome for outcome in busy.outcomes if outcome.program.work_at_stake] or busy.outcomes
    drains = all(outcome.response is Response.DRAINS for outcome in at_stake)
    exits = idle.seconds < FOREVER or all(outcome.response is Response.DRAINS for outcome in idle.outcomes)
    work = worst.program.work_at_stake
    if_killed = work.if_killed.value if work else "unknown"
    deadlines = [limit for outcome in at_stake for limit in _deadlines(outcome, sees_files)]
    cuts = [one.settled_at for one in at_stake if one.cut_by and (sees_files or one.settled_at)]
    reraises = any(reaction.reraises for one in programs if (reaction := one.signals.value.get(signal)))
    return {
        "program": worst.program.name,
        "role": next((one.role for one in programs if one.role in _NEVER_IDLE), worst.program.role).value,
        "signal": signal,
        "response": "ignores" if not exits else "drains" if drains else "drops",
        "work": work.noun if work else None,
        "fate": worst.fate.value if worst.fate and worst.fate is not Fate.FINISHED else if_killed,
        "if_killed": if_killed,
        "exit_codes": sorted({0, idle.exit_code, *([death_by(signal)] if reraises else [])}),
        "success_lines": [line for program in programs if (line := program.drain.success_line)],
        "limit_lines": [line for one in programs if (line := one.drain.limit_line) and not one.drain.limit],
        "proves_within": min(deadlines, default=None),
        "cuts_after": min(cuts, default=None),
    }


def _deadlines(outcome: Outcome, sees_files: bool) -> Iterator[float]:
    """Those at which its work is cut with no trace in the container's exit code."""

    def soonest(limit: Fact[float | None]) -> float:
        is_firm = limit.certain and (sees_files or limit.origin is Origin.READ)
        return (limit.value or 0) if is_firm else 0

    drain = outcome.program.drain
    if drain.success_line:
        return
    if not drain.clean_exit_proves:
        yield soonest(drain.limit.seconds) if drain.limit else 0
    yield from (soonest(child.deadline.seconds) for _, child in outcome.placed.path if child.deadline)


def from_verdict(verdict: Verdict) -> Expected:
    """For a stop whose evidence does not say what ran. A review knows no exit codes, so it proves nothing clean."""
    stop = verdict["stop"]
    if stop is None or stop["response"] == "unknown":
        return unknown_program(verdict["process"], stop["signal"] if stop else "SIGTERM")
    drains = stop["response"] == Response.DRAINS
    return unknown_program(verdict["process"], stop["signal"]) | {
        "role": verdict["role"],
        "response": "drains" if drains else "ignores" if stop["idle_seconds"] is None else "drops",
        "work": stop["work"],
        "fate": stop["fate"] if stop["cut_inside"] else stop["if_killed"],
        "if_killed": stop["if_killed"],
        "cuts_after": stop["busy_seconds"] if drains and stop["cut_inside"] else None,
    }


def unknown_program(name: str, signal: str = "SIGTERM") -> Expected:
    return {
        "program": name,
        "role": Role.UNKNOWN.value,
        "signal": signal,
        "response": "unknown",
        "work": None,
        "fate": "unknown",
        "if_killed": "unknown",
        "exit_codes": [],
        "success_lines": [],
        "limit_lines": [],
        "proves_within": 0,
        "cuts_after": None,
    }


def is_never_idle(expected: Expected) -> bool:
    return expected["role"] in _NEVER_IDLE


def prediction(expected: Expected, grace: float | None) -> str:
    signal, work = expected["signal"], expected["work"]
    kill = "killed at the end of its grace" if grace is None else f"killed at {seconds(grace)}"
    match expected["response"]:
        case "ignores":
            return f"Ignores {signal}; {kill}"
        case "drops":
            return f"Exits at once on {signal}" + (f", without finishing its {work}" if work else "")
        case "drains" if work and (cut := expected["cuts_after"]) is not None and cut < (grace or FOREVER):
            return f"Finishes its {work}, or gives it up at {seconds(cut)}"
        case "drains":
            return f"Finishes its {work}; {kill} if that takes longer" if work else f"Exits on {signal}"
    return "Not known"
