"""Medians of things that take turns, and the table that shows them."""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple, TypeVar

from tests.support.servers import clean_environment

Name = TypeVar("Name")

RUNS = 5


class Cost(NamedTuple):
    seconds: float
    mib: float = 0

    def __str__(self) -> str:
        time = f"{self.seconds:.2f} s" if self.seconds >= 0.5 else f"{self.seconds * 1000:.0f} ms"
        return f"{time}, {self.mib:.0f} MiB" if self.mib else time


Trial = Callable[[], Cost]


def timed(action: Callable[[], object]) -> Trial:
    def trial() -> Cost:
        started = perf_counter()
        action()
        return Cost(perf_counter() - started)

    return trial


def process(command: Sequence[str | Path], folder: Path, environment: Mapping[str, str] | None = None) -> Trial:
    """GNU time gives the peak memory: a direct child of ours would count our own."""

    def trial() -> Cost:
        started = perf_counter()
        done = subprocess.run(
            ["time", "--format=%M", *command],
            cwd=folder,
            env=environment or clean_environment(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        seconds = perf_counter() - started
        # A linter exits 1 for its findings, but so does a crash.
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            raise RuntimeError(f"{command} failed: {done.stderr}")
        return Cost(seconds, int(done.stderr.split()[-1]) / 1024)

    return trial


def medians(trials: Mapping[Name, Trial], runs: int = RUNS) -> dict[Name, Cost]:
    """They take turns, so that a slow spell of the machine slows them all. The first round only warms up."""
    _, *rounds = ({name: trial() for name, trial in trials.items()} for _ in range(runs + 1))
    return {name: Cost(*map(median, zip(*(figures[name] for figures in rounds), strict=True))) for name in trials}


def heading(title: str) -> None:
    print(f"\n## {title}\n\n| What | Measured | Against | Ratio | Target |\n|---|---|---|---|---|", flush=True)


def row(what: str, measured: object, against: object = "", ratio: str = "", target: str = "") -> None:
    print(f"| {what} | {measured} | {against} | {ratio} | {target} |", flush=True)


def compare(what: str, measured: Cost, against: Cost, *most: float) -> None:
    """`most` is the highest ratio of time that meets the target, and then that of memory."""
    ratios = [ours / theirs for ours, theirs in zip(measured, against, strict=True) if ours and theirs]
    is_met = all(ratio <= limit for ratio, limit in zip(ratios, most, strict=False))
    target = f"{_listed(most)}: {outcome(is_met)}" if most else ""
    row(what, measured, against, _listed(ratios), target)


def outcome(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def _listed(ratios: Sequence[float]) -> str:
    return ", ".join(f"{round(ratio, 3 if ratio < 1 else 2):g}" for ratio in ratios)
