import json
import re
from datetime import date

from nebula_review import engine
from nebula_review.engine import Baseline, WaiverTerms, render_in_pieces, render_report
from tests.support.cli import SHORT_GRACE, shops
from tests.support.engine import review


def test_a_comment_fits_one_screen_however_large_the_config():
    lines = render_report(review(shops(40)), "comment").splitlines()
    assert len(lines) < 15
    assert [line[:11] for line in lines if line.startswith("- ")][:6] == ["- **Error**"] * 6
    assert re.search(r"(?m)^- And \d+ more\.\n\nIn all: 40 errors", "\n".join(lines))


def test_an_old_error_still_decides_the_answer():
    report = review(SHORT_GRACE)
    comment = "".join(render_in_pieces(report, "comment", baseline=Baseline.of(json.dumps(report).encode())))
    assert comment.startswith("### ❌ Not safe to deploy")
    assert "Nothing is new since the base.\n\nIn all: 1 error" in comment


def test_what_is_waived_is_in_no_short_form():
    waiver = WaiverTerms("Quiet", "ops", "2030-01-01", rule="grace-too-short")
    report = review(SHORT_GRACE)
    waived = engine.waive(review(SHORT_GRACE), [waiver], date(2029, 1, 1))
    for form, mark in {"comment": "**Error**", "github": "::error", "gitlab": "critical"}.items():
        assert mark in render_report(report, form)
        assert mark not in render_report(waived, form)


def test_a_file_name_stays_one_property_of_an_annotation():
    first = render_report(review({"a,b::100%/services.toml": SHORT_GRACE}), "github").splitlines()[0]
    assert first.startswith("::error file=a%2Cb%3A%3A100%25/services.toml,line=9,title=grace-too-short::shop/worker")


def test_code_quality_fingerprints_differ_and_survive_moved_lines():
    def fingerprints(config):
        return [issue["fingerprint"] for issue in json.loads(render_report(review(config), "gitlab"))]

    config = SHORT_GRACE + "prot = 1\n" + SHORT_GRACE.removeprefix("schema = 1\n").replace("shop", "blog")
    assert fingerprints(config) == fingerprints("\n\n" + config)
    assert len(set(fingerprints(config))) == len(fingerprints(config)) > 2


def test_a_comment_gives_an_open_question_as_the_question():
    report = review(SHORT_GRACE)
    lines = [line for line in render_report(report, "comment").splitlines() if "**Not checked**" in line]
    assert len(lines) == len(report["gaps"]) > 0
    assert all("? (`services.toml:" in line for line in lines)
