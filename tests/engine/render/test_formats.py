import json
import re
from datetime import date

import pytest

from nebula_review import engine
from nebula_review.engine import WaiverTerms, waive
from nebula_review.engine.render import FORMATS, Terminal, render_report
from nebula_review.engine.render.markup import block, code, plain, prose
from tests.support.cli import CLOCK, SHORT_GRACE
from tests.support.containers import reviewed
from tests.support.engine import inputs, read, review

HOSTILE = "<img src=x>|[a](http://b) @all `x` \\u001b[2J\\n# h \\u202e"
HOSTILE_CONFIG = SHORT_GRACE.replace("processes.worker", f'processes."{HOSTILE}"') + f'"{HOSTILE}" = 1\n'


def text_of(config, terminal):
    return render_report(review(config), "text", read(config).sources, terminal)


@pytest.mark.parametrize("form", FORMATS)
def test_a_stored_report_renders_as_a_fresh_one_does(form):
    report = review(SHORT_GRACE + CLOCK)
    assert render_report(json.loads(json.dumps(report)), form) == render_report(report, form)


def test_json_is_the_report_with_its_timelines():
    report = review(SHORT_GRACE)
    printed = json.loads(render_report(report, "json"))
    (timeline,) = printed.pop("timelines")
    assert printed == json.loads(json.dumps(report))
    cuts = {deploy["id"]: deploy["cuts_work"] for deploy in timeline["deploys"]}
    assert cuts["now"] is True
    assert cuts["shipping"] is True
    assert cuts["later"] is False


@pytest.mark.parametrize("width", [60, 80, 120])
def test_text_fits_the_terminal_and_has_the_verdict_the_line_and_the_diff(width):
    text = text_of(SHORT_GRACE + CLOCK, Terminal(width))
    assert max(map(len, text.split("\n"))) <= width
    assert re.search(r"✖ worker +rolling +rolling", text)
    assert "services.toml:9\n     9 │ stop_grace_seconds = 30  # the default\n" in text
    assert "│+stop_grace_seconds = 75  # the default\n" in text


def test_colour_adds_escape_codes_and_nothing_else():
    coloured = text_of(SHORT_GRACE + CLOCK, Terminal(80, colour=True))
    lines = [line.rstrip() for line in re.sub(r"\x1b\[[\d;]+m", "", coloured).split("\n")]
    assert "\x1b[31" in coloured
    assert lines == text_of(SHORT_GRACE + CLOCK, Terminal(80)).split("\n")


def test_environments_with_the_same_verdicts_share_a_table():
    assert text_of(SHORT_GRACE + "[environments.staging]", Terminal()).count("✖ worker") == 1


@pytest.mark.parametrize("form", FORMATS)
def test_no_control_character_gets_through(form):
    printed = render_report(review(HOSTILE_CONFIG), form, read(HOSTILE_CONFIG).sources)
    assert "2J" in printed
    assert printed.replace("\n", "").isprintable()
    assert "\n# h" not in printed


def test_in_markdown_a_name_stays_text():
    markdown = render_report(review(HOSTILE_CONFIG), "markdown")
    outside_code = re.sub(r"(?s)\n(`{3,})diff\n.*?\n\1\n", "", markdown)
    outside_code = re.sub(r"\\.|(`+)(?!`).*?(?<!`)\1(?!`)", "", outside_code)
    assert not re.search(r"<img|\[a\]|http://b|@all", outside_code)
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in markdown.split("\n") if row.startswith("|")} == {6}


def test_markdown_pieces():
    assert prose("`a*b` and *c*") == "`a*b` and \\*c\\*"
    assert plain("1. x") == "1\\. x"
    assert code("a`b") == "`` a`b ``"
    assert block(["```"]) == "````\n```\n````"


def test_markdown_opens_on_the_verdict_and_numbers_every_source_it_cites():
    markdown = render_report(review(SHORT_GRACE + CLOCK), "markdown")
    titles = re.findall(r"(?m)^## (.*)", markdown)
    assert titles == ["Verdict", "Findings", "Changes", "Not verified", "Reasoning", "Sources"]
    cited = {number for numbers in re.findall(r"\\\[([\d, ]+)\\\]", markdown) for number in numbers.split(", ")}
    assert cited == set(re.findall(r"(?m)^(\d+)\. .*\(https://", markdown))


def sarif_of(config, report=None):
    (run,) = json.loads(render_report(report or review(config), "sarif", read(config).sources))["runs"]
    return run


def test_sarif_names_each_rule_and_place_and_leaves_out_what_is_waived():
    files = {"my app/services.toml": SHORT_GRACE + "prot = 1\n"}
    waiver = WaiverTerms("r", "o", "2030-01-01", rule="grace-too-short")
    run = sarif_of(files)
    finding, note, problem, *gaps = run["results"]
    assert (note["ruleId"], note["level"]) == ("worker-health-unchecked", "note")
    assert {(gap["ruleId"], gap["level"]) for gap in gaps} == {("gap/open_question", "note")}
    rules = [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    assert rules == [finding["ruleId"], note["ruleId"], problem["ruleId"], "gap/open_question"]
    assert finding["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20app/services.toml"},
        "region": {"startLine": 9},
    }
    assert sarif_of(files, waive(review(files), [waiver], date(2029, 1, 1)))["results"] == [
        note,
        problem,
        *gaps,
    ]


def with_sarif_fix(text, fix):
    starts = [0, *(found.end() for found in re.finditer("\n", text)), len(text)]
    for replacement in reversed(fix["artifactChanges"][0]["replacements"]):
        region = replacement["deletedRegion"]
        end = starts[region["endLine"] - 1]
        end += 0 if "endColumn" in region else len(text[end : starts[region["endLine"]]].rstrip("\r\n"))
        text = text[: starts[region["startLine"] - 1]] + replacement["insertedContent"]["text"] + text[end:]
    return text


WITHOUT_GRACE = SHORT_GRACE.rpartition("stop_grace")[0]


@pytest.mark.parametrize(
    "text", [SHORT_GRACE, WITHOUT_GRACE, WITHOUT_GRACE.rstrip(), (WITHOUT_GRACE + CLOCK).replace("\n", "\r\n")]
)
def test_a_sarif_fix_gives_the_same_file_as_its_change(text):
    files = {"services.toml": text.encode()}
    changed = engine.apply_changes("nebulactrl", inputs(files).tree.files, review(files)["changes"][:1])
    assert with_sarif_fix(text, sarif_of(files)["results"][0]["fixes"][0]).encode() == changed["services.toml"]


def test_no_sarif_fix_would_write_a_mask_into_the_file():
    assert "fixes" not in sarif_of(SHORT_GRACE.replace("the default", "password: opensesame"))["results"][0]


@pytest.mark.parametrize(
    "command", [["entrypoint\ud800.sh", "--", "gunicorn", "w"], ["celery", "-A", "\ud800", "beat"], ["npm", "start"]]
)
def test_half_of_a_surrogate_pair_in_an_app_s_file_never_reaches_the_report(command):
    dockerfile = f"FROM python:3.13\nWORKDIR /app\nCOPY . .\nCMD {json.dumps(command)}"
    package = json.dumps({"scripts": {"start": "celery -A \ud800 beat"}})
    report = reviewed(dockerfile, {"package.json": package}, scale=2)
    assert json.loads(render_report(report, "json"))["findings"] == report["findings"]


def test_json_is_ascii_and_says_the_same():
    report = review(HOSTILE_CONFIG)
    text = render_report(report, "json")
    assert text.isascii()
    assert json.loads(text)["problems"] == report["problems"]
