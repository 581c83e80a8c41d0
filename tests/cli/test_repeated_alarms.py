import re

from tests.support.cli import shops


def test_past_ten_of_a_rule_each_alarm_still_has_its_headline_and_place(cli):
    run = cli("check", "services.toml", files={"services.toml": shops(13)})
    assert run.status == 1
    assert run.out.count("+stop_grace_seconds = 75") == 10
    rest = " ".join(run.out.partition("✖ error grace-too-short  3 more")[2].split())
    assert re.findall(r"(shop\d+)/worker: deploys kill .*? \(services.toml:(\d+)\)", rest) == [
        ("shop10", "89"),
        ("shop11", "97"),
        ("shop12", "105"),
    ]
    assert "also shows 3 more alarms in full" in rest
    assert cli("check", "services.toml", "--verbose").out.count("+stop_grace_seconds = 75") == 13


def test_waived_alarms_leave_room_for_the_others(cli):
    terms = 'fingerprint = "grace-too-short:shop0/worker"', 'reason = "Idle"', 'owner = "ops"', "expires = 2999-01-01"
    waiver = "\n".join(("[[waivers]]", *terms))
    run = cli("check", "services.toml", files={"services.toml": shops(11), "nebula-review.toml": waiver})
    assert run.out.count("+stop_grace_seconds = 75") == 10
    assert "1 more" not in run.out
