"""Apply the safe changes that `check` proposes. Every other byte of the config stays as it is."""

import argparse
import sys
from collections.abc import Collection, Mapping
from datetime import date
from typing import NamedTuple

from nebula_review import engine
from nebula_review.cli import BAD_INPUT, UsageError
from nebula_review.cli.console import terminal
from nebula_review.cli.inputs import Loaded, add_input_arguments, load
from nebula_review.cli.previous import add_release_arguments, with_previous
from nebula_review.cli.reporting import (
    add_fail_on_argument,
    review,
    unreadable,
    with_waivers,
)
from nebula_review.cli.writing import replace_files
from nebula_review.engine import (
    ChangeRow,
    Inputs,
    Page,
    Report,
    Tree,
    UnreadableError,
    after_fix,
    render_report,
    unified_diff,
    waive,
    wanted_changes,
)

# A change can bring the next fault to light, as when a signal first reaches a worker whose grace is too short.
_MOST_ROUNDS = 5


class _Outcome(NamedTuple):
    files: dict[str, bytes]
    applied: list[ChangeRow]
    report: Report
    sources: Mapping[str, str]


class _Overlay(NamedTuple):
    tree: Tree
    files: Mapping[str, bytes]

    def paths(self) -> Collection[str]:
        return self.tree.paths()

    def read(self, path: str) -> bytes | None:
        return self.files[path] if path in self.files else self.tree.read(path)


def main(argv: list[str]) -> int:
    epilog = "It exits as `check` would on the changed files."
    parser = argparse.ArgumentParser("nebula-review fix", description=__doc__, epilog=epilog)
    add_input_arguments(parser)
    add_release_arguments(parser)
    parser.add_argument("--all", action="store_true", help="also apply the changes that you should confirm first")
    parser.add_argument("--diff", action="store_true", help="print the diff, with secrets masked, and write nothing")
    add_fail_on_argument(parser)
    options = parser.parse_intermixed_args(argv)
    try:
        loaded = with_previous(load(options), options)
    except UnreadableError as error:
        return _refuse(unreadable(error), {})
    report, model = review(loaded.inputs)
    loaded.say_what_was_used(model)
    sources = model.sources
    if report["platform"] is None:
        return _refuse(report, sources)
    before = _Outcome({}, [], with_waivers(report, loaded.team.waivers), sources)
    after = _mend(loaded, before, conditional=options.all)
    if options.diff:
        _print_diff(before, after)
    else:
        replace_files({loaded.path_of(name): data for name, data in after.files.items()})
    summary = after_fix(after.applied, after.report, terminal(), written=not options.diff)
    print(summary, end="", file=sys.stderr if options.diff else sys.stdout)
    return engine.exit_status((before if options.diff else after).report, options.fail_on)


def _refuse(report: Report, sources: Mapping[str, str]) -> int:
    sys.stderr.write(render_report(report, "text", sources, terminal().replace(colour=False)))
    return BAD_INPUT


def _mend(loaded: Loaded, outcome: _Outcome, *, conditional: bool) -> _Outcome:
    for _ in range(_MOST_ROUNDS):
        chosen = [change for change in wanted_changes(outcome.report) if change["safe"] or conditional]
        if not chosen:
            break
        names = engine.files_needed(chosen)
        files = {name: loaded.original(name) for name in sorted(names)} | outcome.files
        files |= engine.apply_changes(outcome.report["platform"], files, chosen)
        report, model = review(_patched(loaded.inputs, files))
        sources = model.sources
        if report["platform"] is None:
            cause = report["problems"][0]["message"]
            raise UsageError(f"The changed file would not be readable, so nothing was written. {cause}")
        report = waive(report, loaded.team.waivers, date.today())
        outcome = _Outcome(files, outcome.applied + chosen, report, sources)
    return outcome


def _patched(inputs: Inputs, files: Mapping[str, bytes]) -> Inputs:
    configs = [config._replace(data=files.get(config.name, config.data)) for config in inputs.configs]
    return inputs._replace(configs=configs, tree=_Overlay(inputs.tree, files))


def _print_diff(before: _Outcome, after: _Outcome) -> None:
    old, new = ({name: outcome.sources[name].encode() for name in after.files} for outcome in (before, after))
    sys.stdout.write(Page(terminal()).patch(unified_diff(old, new).decode()))
