"""`check` and `fix` as whole processes."""

import subprocess
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from benchmarks import apps, hosted, inputs
from benchmarks.measuring import Trial, compare, heading, medians, outcome, process, row
from benchmarks.repositories import REPOSITORIES

DCLINT = "dclint@3.1"
EXAMPLE_SERVICE_SECONDS = 0.15


def ours(files: inputs.Files, scratch: Path, *arguments: str) -> Trial:
    folder = Path(mkdtemp(dir=scratch))
    config = inputs.write(files, folder)
    target = "." if config.endswith(".service") else config  # units count together
    return process(["nebula-review", *(arguments or ["check"]), target], folder)


def dclint(files: inputs.Files, scratch: Path) -> Trial:
    folder = Path(mkdtemp(dir=scratch))
    return process([_installed_dclint(), inputs.write(files, folder)], folder)


def beside_dclint(scratch: Path) -> None:
    heading("`check`, against dclint on the same file")
    for what, files, runs in (
        ("4 Laravel workloads", inputs.compose(1), 25),
        ("4 Python, Ruby and Node workloads", inputs.mixed_compose(4, stride=5), 25),
        ("640 Laravel workloads", inputs.compose(160), 7),
        ("640 Python, Ruby and Node workloads", inputs.mixed_compose(640), 7),
    ):
        trials = {"ours": ours(files, scratch), "dclint": dclint(files, scratch)}
        compare(what, *medians(trials, runs).values(), 1 / 3, 1 / 2)
    [cost] = medians({"ours": ours(inputs.EXAMPLE_SERVICE, scratch)}, 9).values()
    row(
        "The example service",
        cost,
        target=f"{EXAMPLE_SERVICE_SECONDS} s: {outcome(cost.seconds <= EXAMPLE_SERVICE_SECONDS)}",
    )


def whole_apps(scratch: Path) -> None:
    heading("`check` on a whole app, against dclint on its Compose file")
    for name, (generate, sources) in apps.FRAMEWORKS.items():
        folder = Path(mkdtemp(dir=scratch))
        _beside_dclint(f"{name}, {sources:,} generated files", folder, inputs.write(generate(sources), folder))
    for name, repository in REPOSITORIES.items():
        _beside_dclint(name, repository.checkout(), *repository.configs)


def _beside_dclint(what: str, folder: Path, *configs: str) -> None:
    trials = {
        "ours": process(["nebula-review", "check", *configs, "--app=."], folder),
        "dclint": process([_installed_dclint(), *configs], folder),
    }
    compare(what, *medians(trials, 9).values(), 1, 1)


def readers(scratch: Path) -> None:
    heading("Each reader on ten times the input")
    for name, generate in hosted.PLATFORMS.items():
        tenfold(f"{name}, 100 workers against 10", generate(100), generate(10), scratch)
    for name, (generate, sources) in apps.FRAMEWORKS.items():
        what = f"{name}, {2 * sources:,} files against {sources // 5}"
        tenfold(what, generate(2 * sources), generate(sources // 5), scratch)


def other_commands(scratch: Path) -> None:
    heading("Other commands, against `check`")
    for size, files in (("4", inputs.compose(1)), ("640", inputs.compose(160))):
        commands = ("check", "check --format=json", "check --format=sarif", "check --format=markdown", "fix --diff")
        costs = medians(
            {command: ours(files, scratch, *command.split()) for command in commands} | _fix(files, scratch), 1
        )
        check = costs.pop("check")
        for command, cost in costs.items():
            compare(f"`{command}`, {size} workloads", cost, check)


def growth(scratch: Path) -> None:
    heading("`check` on ten times the input")
    for what, large, small in (
        ("640 processes, against 64", inputs.compose(160), inputs.compose(16)),
        ("30 environments of 256 processes, against 3", inputs.nebulactrl(64, 30), inputs.nebulactrl(64, 3)),
        ("5,000 PHP files, against 500", inputs.laravel_repository(5000), inputs.laravel_repository(500)),
    ):
        tenfold(what, large, small, scratch)


def tenfold(what: str, large: inputs.Files, small: inputs.Files, scratch: Path) -> None:
    compare(what, *medians({"large": ours(large, scratch), "small": ours(small, scratch)}, 1).values(), 12, 12)


def _fix(files: inputs.Files, scratch: Path) -> dict[str, Trial]:
    """It changes its input, so each run gets a new copy."""
    return {"fix": lambda: ours(files, scratch, "fix")()}


@cache
def _installed_dclint() -> Path:
    folder = Path(__file__).parent
    program = folder / "node_modules/.bin/dclint"
    if not program.exists():
        subprocess.run(["npm", "install", "--silent", "--no-save", "--prefix", folder, DCLINT], check=True)
    return program
