"""Say what the next deploy does to the work that each process holds, and what to change."""

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from pathlib import Path

from nebula_review import engine
from nebula_review.cli import BAD_INPUT, UsageError, say
from nebula_review.cli.inputs import add_input_arguments, load
from nebula_review.engine import reports, teamfile
from nebula_review.engine.inputs import SEVERITIES, Inputs, Severity
from nebula_review.engine.model import Model
from nebula_review.engine.problems import UnreadableError
from nebula_review.engine.report import Report
from nebula_review.engine.reports.baseline import NO_BASELINE, Baseline

EXIT_STATUS = "Exit status: 0 clean, 1 findings or problems at or above --fail-on, 2 unreadable input or bad usage."
_WIDEST = 120


def main(argv: list[str]) -> int:
    parser = parser_for("check", __doc__, EXIT_STATUS)
    add_input_arguments(parser)
    add_report_arguments(parser)
    options = parser.parse_intermixed_args(argv)
    try:
        loaded = load(options)
    except UnreadableError as error:
        return print_report(unreadable(error), options)
    report, sources = review(loaded.inputs)
    return print_report(report, options, loaded.team.waivers, sources)


def parser_for(command: str, description: str | None, epilog: str | None = None) -> argparse.ArgumentParser:
    # Left to find the width itself, argparse imports `shutil` and with it every compression library.
    formatter = partial(argparse.HelpFormatter, width=max(terminal().width, 40))
    return argparse.ArgumentParser(f"nebula-review {command}", None, description, epilog, formatter_class=formatter)


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=reports.FORMATS, default="text", help="(default: text)")
    add_fail_on_argument(parser)
    parser.add_argument(
        "--baseline",
        type=_baseline,
        default=NO_BASELINE,
        metavar="REPORT.json",
        help="an earlier JSON report; only what is new or graver since then fails",
    )


def add_fail_on_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fail-on", choices=SEVERITIES, default="error", help="the least to fail on (default: error)")


def review(inputs: Inputs) -> tuple[Report, Mapping[str, str]]:
    """The report, and the masked text of each file that was read."""
    model = engine.read(inputs)
    report = engine.report_on(model)
    services = {row["service"] for row in report["verdicts"]} | {row["service"] for row in report["not_reviewed"]}
    if strays := [name for name in inputs.apps if name and services and name not in services]:
        raise UsageError(f"--app names the service {strays[0]!r}, which the config does not have.")
    return report, model.sources


def unreadable(error: UnreadableError) -> Report:
    return engine.report_on(Model(configs=(error.problem.where.file,), problems=(error.problem,)))


def print_report(
    report: Report,
    options: argparse.Namespace,
    waivers: Sequence[teamfile.Waiver] = (),
    sources: Mapping[str, str] = {},
) -> int:
    """Prints it as `add_report_arguments` asked, and returns the exit status. `sources` are masked texts."""
    report = with_waivers(report, waivers)
    sys.stdout.write(reports.render(report, options.format, sources, terminal(), options.baseline))
    return exit_status(report, options.fail_on, options.baseline)


def with_waivers(report: Report, waivers: Sequence[teamfile.Waiver]) -> Report:
    today = date.today()
    for waiver in waivers:
        if waiver.has_expired(today) and any(map(waiver.covers, report["findings"])):
            subject = waiver.rule or waiver.fingerprint
            say(f"The waiver for {subject!r} expired on {waiver.expires}.")
    return teamfile.waive(report, waivers, today)


def exit_status(report: Report, fail_on: Severity, baseline: Baseline = NO_BASELINE) -> int:
    if report["summary"]["status"] in ("unreadable", "incomplete"):
        return BAD_INPUT
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    return int(any(severity in failing for severity in baseline.severities_beyond(report)))


def terminal() -> reports.Terminal:
    if not sys.stdout.isatty():
        columns = os.environ.get("COLUMNS", "")
        return reports.Terminal(min(int(columns), _WIDEST)) if columns.isdecimal() else reports.Terminal()
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return reports.Terminal(min(os.get_terminal_size().columns or 80, _WIDEST), colour)


def _baseline(path: str) -> Baseline:
    try:
        return Baseline.of(Path(path).read_bytes())
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{path!r} could not be opened: {str(error.strerror).lower()}") from None
    except ValueError:
        raise argparse.ArgumentTypeError(f"{path!r} is not a report from `check --format json`") from None
