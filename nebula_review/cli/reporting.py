"""From inputs to a printed report and an exit status, for every command that ends in one."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

from nebula_review import engine, rendering
from nebula_review.cli import UsageError, say
from nebula_review.cli.console import terminal
from nebula_review.cli.progress import progress
from nebula_review.engine import (
    FAIL_ON,
    FORMATS,
    NO_BASELINE,
    Baseline,
    Inputs,
    Model,
    Report,
    UnreadableError,
    WaiverTerms,
    counted,
    exit_status,
    render_in_pieces,
    waive,
)


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text", help="(default: text)")
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="also print notes, questions, gaps and every alarm in full"
    )
    add_fail_on_argument(parser)
    parser.add_argument(
        "--baseline",
        type=_baseline,
        default=NO_BASELINE,
        metavar="REPORT.json",
        help="an earlier JSON report; fail only on what is new or worse since then",
    )


def add_fail_on_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fail-on", choices=FAIL_ON, default="error", help="exit 1 on this or worse (default: error)")


def review(inputs: Inputs, *, is_short: bool = False) -> tuple[Report, Model]:
    with progress("Reading the files"):
        model = rendering.read(inputs)
    with progress(f"Reviewing {counted(len(model.workloads), 'process')}"):
        report = engine.short_report(model) if is_short else engine.report_on(model)
    services = {row["service"] for row in report["verdicts"]} | {row["service"] for row in report["not_reviewed"]}
    if strays := [name for name in inputs.apps if name and services and name not in services]:
        raise UsageError(f"--app names the service {strays[0]!r}, which the config does not have.")
    return report, model


def unreadable(error: UnreadableError) -> Report:
    return engine.report_on(Model(configs=(error.problem.where.file,), problems=(error.problem,)))


def print_report(
    report: Report,
    options: argparse.Namespace,
    waivers: Sequence[WaiverTerms] = (),
    sources: Mapping[str, str] = {},
) -> int:
    """Prints it as `add_report_arguments` asked, and returns the exit status. `sources` are masked texts."""
    report = with_waivers(report, waivers)
    screen = terminal().replace(verbose=_is_verbose(options))
    sys.stdout.writelines(render_in_pieces(report, options.format, sources, screen, options.baseline))
    return exit_status(report, options.fail_on, options.baseline)


def short_report_will_do(options: argparse.Namespace, waivers: Sequence[WaiverTerms]) -> bool:
    """Waivers and a baseline decide which alarms are printed in full, so they need the remedies of all."""
    return options.format == "text" and not (_is_verbose(options) or waivers or options.baseline.findings)


def _is_verbose(options: argparse.Namespace) -> bool:
    """A note or a gap that can fail the command must not hide behind a count."""
    return bool(options.verbose or options.fail_on in ("note", "unverified"))


def with_waivers(report: Report, waivers: Sequence[WaiverTerms]) -> Report:
    today = date.today()
    for waiver in waivers:
        if waiver.has_expired(today) and any(map(waiver.covers, report["findings"])):
            subject = waiver.rule or waiver.fingerprint
            say(f"The waiver for {subject!r} expired on {waiver.expires}.")
    return waive(report, waivers, today)


def _baseline(path: str) -> Baseline:
    try:
        return Baseline.of(Path(path).read_bytes())
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{path!r} could not be opened: {str(error.strerror).lower()}") from None
    except ValueError:
        raise argparse.ArgumentTypeError(f"{path!r} is not a report from `check --format json`") from None
