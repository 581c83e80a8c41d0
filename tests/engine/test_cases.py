import json
import pickle

import pytest

from nebula_review import engine
from nebula_review.engine.citations import all_sources
from nebula_review.engine.rules import SYMPTOMS, all_rules
from tests.support.cases import CASES
from tests.support.engine import ALARMS, with_changes

every_case = pytest.mark.parametrize("case", CASES, ids=str)
every_rule = pytest.mark.parametrize("rule", all_rules().values(), ids=all_rules())


def matches(wanted, row):
    def has(key, value):
        found = row["environments"] if key == "environment" and "environments" in row else [row.get(key)]
        return value in found or (isinstance(value, list) and any(option in found for option in value))

    return all(has(key, value) for key, value in wanted.items())


def wanted_findings(case):
    return [{"severity": list(ALARMS), **wanted} for wanted in case.expect.get("finding", [])]


def alarms_of(report):
    problems = {
        (problem["code"], problem["severity"]) for problem in report["problems"] if problem["severity"] in ALARMS
    }
    return problems | {
        (finding["fingerprint"], environment, finding["severity"])
        for finding in report["findings"]
        for environment in finding["environments"]
        if finding["severity"] in ALARMS
    }


@every_case
def test_the_report_holds_what_is_expected_and_no_false_alarm(case):
    report, expect, wanted = engine.check(case.inputs()), case.expect, wanted_findings(case)
    edits = [change | edit for change in report["changes"] for edit in change["edits"]]

    for expected, rows in (
        (wanted, report["findings"]),
        (expect.get("verdict", []), report["verdicts"]),
        (expect.get("edit", []), edits),
        (expect.get("problem", []), report["problems"]),
    ):
        assert [want for want in expected if not any(matches(want, row) for row in rows)] == []
    for finding in report["findings"]:
        foreseen = finding["rule"] in expect.get("allow", []) or any(matches(want, finding) for want in wanted)
        assert foreseen or finding["severity"] == "note", finding["message"]
        assert finding["rule"] not in expect.get("absent", []), finding["message"]
        assert finding["citations"]
        assert set(finding["citations"]) <= report["citations"].keys()
    status = report["summary"]["status"]
    assert status in expect.get("status", [status])
    for problem in report["problems"]:
        foreseen = any(matches(want, problem) for want in expect.get("problem", []))
        assert problem["severity"] != "error" or foreseen or (status == "incomplete" and "status" in expect)
    assert [claim for claim in expect.get("never_says", []) if claim in json.dumps(report, ensure_ascii=False)] == []
    untouched = tuple(f"{path}." for path in expect.get("untouched", []))
    assert [edit["path"] for edit in edits if f"{edit['path']}.".startswith(untouched)] == []
    fingerprints = [
        (finding["fingerprint"], where) for finding in report["findings"] for where in finding["environments"]
    ]
    assert len(fingerprints) == len(set(fingerprints))


@every_case
def test_all_changes_together_clear_their_findings_and_bring_no_new_one(case):
    given = case.inputs()
    before = engine.check(given)
    changed = with_changes(given, before)
    after = engine.check(changed)

    mended = {finding["fingerprint"] for finding in before["findings"] if finding["changes"]}
    assert after["changes"] == []
    assert mended & {finding["fingerprint"] for finding in after["findings"]} == set()
    assert alarms_of(after) <= alarms_of(before)
    written = b"".join(changed.tree.files.values()).decode(errors="replace")
    assert [text for text in case.expect.get("kept", []) if text not in written] == []
    assert [text for text in case.expect.get("never_written", []) if text in written] == []


@every_case
def test_the_model_survives_storage_and_neither_it_nor_the_report_holds_a_secret(case):
    stored = pickle.dumps(engine.read(case.inputs()))
    model = pickle.loads(stored)
    results = [pickle.loads(pickle.dumps(engine.analyse(model, index))) for index in range(len(model.workloads))]
    text = json.dumps(engine.conclude(model, results), allow_nan=False, ensure_ascii=False)

    assert json.loads(text) == engine.check(case.inputs())
    secrets = case.expect.get("secrets", [])
    assert [secret for secret in secrets if secret in text or secret in repr(model.sources)] == []
    # Rules see a value that is only hidden from people. A known credential never gets that far.
    hidden = pickle.dumps(model.redaction)
    assert [secret for secret in secrets if secret.encode() in stored and secret.encode() not in hidden] == []


@every_rule
def test_every_rule_has_a_case_that_fires_it_and_a_near_miss(rule):
    assert any(want["rule"] == rule.id for case in CASES for want in wanted_findings(case))
    assert any(rule.id in case.expect.get("absent", []) for case in CASES)


@every_rule
def test_every_rule_explains_itself_and_cites_known_sources(rule):
    titles = ["What it checks", "Why it matters", "What to change", "What it cannot see", "Example"]
    assert [section.title for section in rule.sections] == titles
    assert rule.cites
    assert set(rule.cites) <= all_sources().keys()
    assert set(rule.covers) <= all_rules().keys()
    assert set(rule.symptoms) <= set(SYMPTOMS)
