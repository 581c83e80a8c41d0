from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nebula_review.engine import WaiverTerms, read_team_file, waive, write_team_file
from nebula_review.engine.base.inputs import Answer, Policy
from nebula_review.engine.base.problems import UnreadableError
from tests.support.cli import SHORT_GRACE
from tests.support.engine import review

WAIVER = WaiverTerms("Jobs are short", "author@example.com", "2030-01-31", rule="grace-too-short")
WRITTEN = '[[waivers]]\nrule = "grace-too-short"\nreason = "r"\nowner = "o"\nexpires = 2030-01-31\n'


@given(st.text("a \"'\\\n[]=#é\x1b", max_size=12).map("x{}".format), st.integers(0, 1000))
def test_what_is_written_is_read_back(text, number):
    answers = [Answer(text, number, text), Answer("q", text, "author@example.com", "shop")]
    waivers = [
        WAIVER._replace(reason=text),
        WaiverTerms("r", "o", "2030-01-31", text, environments=("a",), severity="note"),
    ]
    policy = Policy({"mixed-roles": "error"}, grace_margin=number)
    assert read_team_file("f", write_team_file(answers, waivers, policy).encode()) == (
        answers,
        waivers,
        policy,
        [],
    )


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("\n[[waiver]]", 2, "Did you mean `waivers`"),
        ("[waivers]", 1, "[[waivers]]"),
        (WRITTEN + WRITTEN.replace("owner", "ownre"), 6, "Did you mean `owner`"),
        (WRITTEN.replace("too", "to"), 1, "Did you mean `grace-too-short`"),
        (WRITTEN.replace("2030-01-31", '"soon"'), 1, "as a date"),
        (WRITTEN.replace('"r"', '" "'), 1, "`reason`"),
        (WRITTEN.replace("rule", "service"), 1, "`rule` or `fingerprint`"),
        ('answers = [\n  { question = "laravel-version", value = 12.40 },\n]', 2, "in quotes"),
        ("[policy]\ngrace_margin = -1", 1, "whole seconds"),
        ('policy.severities.mixed-roles = "off"', 1, "severity"),
        ("policy = 1", 1, "tables"),
    ],
)
def test_a_fault_is_named_with_its_line(text, line, cause):
    with pytest.raises(UnreadableError) as raised:
        read_team_file("f", text.encode())
    assert raised.value.problem.where.line == line
    assert cause in raised.value.problem.message


@pytest.mark.parametrize(
    ("narrowed", "covers"),
    [
        ({}, True),
        ({"service": "shop", "process": "worker", "environments": ("production", "staging")}, True),
        ({"process": "web"}, False),
        ({"fingerprint": "another"}, False),
        ({"environments": ("staging",)}, False),
        ({"severity": "warning"}, False),
        ({"expires": "2030-01-30"}, False),
    ],
)
def test_a_waiver_covers_only_what_it_names_until_the_end_of_its_last_day(narrowed, covers):
    report = review(SHORT_GRACE + "[environments.staging]")
    waived = waive(report, [WAIVER._replace(**narrowed)], date(2030, 1, 31))
    assert ("waiver" in waived["findings"][0]) is covers
    assert (waived["summary"]["errors"] == 0) is covers
    assert "waiver" not in report["findings"][0]


def test_the_manuals_example_is_a_valid_file():
    manual = (Path(__file__).parents[4] / "docs" / "command-line.md").read_text(encoding="utf-8")
    team = read_team_file("f", manual.partition("```toml\n")[2].partition("```")[0].encode())
    assert len(team.answers) == 1
    assert len(team.waivers) == 1
    assert team.policy.grace_margin == 20
