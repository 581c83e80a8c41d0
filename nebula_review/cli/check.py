"""Say what the next deploy does to the work that each process holds, and what to change."""

import argparse

from nebula_review.cli.inputs import add_input_arguments, load
from nebula_review.cli.previous import add_release_arguments, with_previous
from nebula_review.cli.progress import progress
from nebula_review.cli.reporting import add_report_arguments, print_report, review, short_report_will_do, unreadable
from nebula_review.engine import UnreadableError

_EXIT_STATUS = "Exit status: 0 clean, 1 at or above --fail-on or incomplete, 2 unreadable input or bad usage."


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("nebula-review check", description=__doc__, epilog=_EXIT_STATUS)
    add_input_arguments(parser)
    add_release_arguments(parser)
    add_report_arguments(parser)
    options = parser.parse_intermixed_args(argv)
    try:
        loaded = load(options)
        with progress("Reading the running release"):
            loaded = with_previous(loaded, options)
    except UnreadableError as error:
        return print_report(unreadable(error), options)
    report, model = review(loaded.inputs, is_short=short_report_will_do(options, loaded.team.waivers))
    loaded.say_what_was_used(model)
    return print_report(report, options, loaded.team.waivers, model.sources)
