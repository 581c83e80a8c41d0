import json
import re

import pytest

from nebula_review import engine
from nebula_review.engine import Baseline, Terminal, render_in_pieces
from tests.support.cases import CASES
from tests.support.cli import shops
from tests.support.engine import read
from tests.support.manifests import BEAT, WEB, WORKER, deployment, manifests, service

SHORT = Terminal(verbose=False)


def text_of(report, model, terminal=SHORT, **options):
    return "".join(render_in_pieces(report, "text", model.sources, terminal, **options))


def renumbered(text):
    """A short report numbers only the remedies that it has."""
    ids = {}
    return re.sub(r"\b[ac]\d+\b", lambda found: f"#{ids.setdefault(found[0], len(ids))}", " ".join(text.split()))


def assert_both_reports_print_alike(model):
    short, whole = engine.short_report(model), engine.report_on(model)
    assert renumbered(text_of(short, model)) == renumbered(text_of(whole, model))
    assert all(short[key] == whole[key] for key in ("summary", "gaps", "questions"))


def test_a_short_report_prints_as_the_whole_one_does():
    for case in CASES:
        assert_both_reports_print_alike(engine.read(case.inputs()))


@pytest.mark.parametrize("count", [10, 11, 25])
def test_it_does_so_too_where_alarms_repeat(count):
    commands = {"web": WEB, "worker": WORKER, "beat": BEAT}
    names = [(f"{role}{number}", command) for number in range(count) for role, command in commands.items()]
    resources = [own for name, command in names for own in (deployment(name, command), service(name))]
    assert_both_reports_print_alike(engine.read(manifests(*resources)))
    assert_both_reports_print_alike(read(shops(count)))


def test_a_new_alarm_is_printed_in_full_however_many_the_baseline_has():
    baseline = Baseline.of(json.dumps(engine.report_on(read(shops(12)))).encode())
    model = read(shops(13))
    assert "✖ error grace-too-short  shop12/worker\n" in text_of(engine.report_on(model), model, baseline=baseline)
