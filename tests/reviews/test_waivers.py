import re
from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone

from nebula_review.engine import write_team_file
from nebula_review.projects.lifecycle import create_project
from nebula_review.reviews import signoffs, waivers
from nebula_review.reviews.refusals import RefusedError
from tests.support.reviews import FIXED, ONE_ALARM, SHOP, actions, error_of, state, text_of

LAST_DAY = timezone.localdate() + timedelta(days=30)
IN_A_FILE = f"""
[[waivers]]
rule = "grace-too-short"
reason = "Jobs are idempotent"
owner = "platform team"
expires = {LAST_DAY}
"""


def propose(review, by, expires=LAST_DAY):
    return waivers.propose(review, error_of(review).key, by, "Jobs are idempotent", "author@example.com", expires)


def waived(cast, text=SHOP):
    review = cast.upload(text)
    waiver = propose(review, cast.author)
    waivers.approve(review, waiver.pk, cast.reviewer)
    return review, waiver


def test_a_waiver_clears_an_error_once_someone_other_than_its_proposer_approves(cast):
    review = cast.upload(SHOP)
    waiver = propose(review, cast.reviewer)
    assert propose(review, cast.reviewer) == waiver
    with pytest.raises(RefusedError, match="waiver is yours"):
        waivers.approve(review, waiver.pk, cast.reviewer)
    assert state(review) == "changes-needed"
    waivers.approve(review, waiver.pk, cast.admin)
    signoffs.sign_off(review, cast.reviewer)
    assert state(review) == "approved"
    assert [action for _, action in actions(cast.project, "waiver.")] == ["waiver.proposed", "waiver.approved"]


def test_a_waiver_stays_visible_with_its_owner_and_expiry(cast):
    review, _ = waived(cast, ONE_ALARM)
    page = text_of(cast.client(cast.viewer).get(review.get_absolute_url()))
    assert "1 waived" in page
    assert "1 alarm waived and none open" in page
    assert f"{LAST_DAY.year} · owner author@example.com · proposed by author@example.com · approved by reviewer" in page


def test_someone_alone_in_a_project_waives_in_one_step(cast):
    review = cast.upload(SHOP, project=create_project("alone", cast.author))
    propose(review, cast.author)
    assert state(review) == "needs-sign-off"


def test_a_waiver_holds_through_its_last_day_and_no_longer(cast):
    review, _ = waived(cast)
    signoffs.sign_off(review, cast.reviewer)
    for day, expected in ((LAST_DAY, "approved"), (LAST_DAY + timedelta(days=1), "changes-needed")):
        with mock.patch("django.utils.timezone.localdate", return_value=day):
            assert state(review) == expected
    with pytest.raises(RefusedError, match="past"):
        propose(review, cast.author, timezone.localdate() - timedelta(days=1))


def test_a_waiver_carries_over_but_not_to_another_environment(cast):
    waived(cast)
    assert state(cast.upload(SHOP + "# more\n")) == "needs-sign-off"
    review = cast.upload(SHOP + "[environments.staging]\n")
    assert error_of(review).row["environments"] == ["production", "staging"]
    assert state(review) == "changes-needed"


def test_an_ended_waiver_needs_approval_anew(cast):
    review, waiver = waived(cast)
    waivers.revoke(review, waiver.pk, cast.author)
    propose(review, cast.author)
    assert state(review) == "changes-needed"


def test_a_waiver_in_a_file_is_a_proposal_that_stays_declined(cast):
    files = {"services.toml": SHOP, "nebula-review.toml": IN_A_FILE}
    review = cast.upload(files)
    waiver = cast.project.waivers.get(from_file=True)
    assert state(review) == "changes-needed"
    with pytest.raises(RefusedError, match="yours"):
        waivers.approve(review, waiver.pk, cast.author)
    waivers.revoke(review, waiver.pk, cast.reviewer)
    again = cast.upload(files | {"services.toml": SHOP + "# more\n"})
    assert "Jobs are idempotent" not in text_of(cast.client(cast.viewer).get(again.get_absolute_url()))


def test_exported_waivers_come_back_as_the_same_approved_ones(cast):
    waived(cast)
    review = cast.upload(
        {"services.toml": SHOP, "nebula-review.toml": write_team_file([], waivers.in_force(cast.project))}
    )
    assert review.revision.proposed_waivers
    assert cast.project.waivers.count() == 1
    assert state(review) == "needs-sign-off"


def test_another_projects_waiver_is_out_of_reach(cast):
    _, waiver = waived(cast)
    other = cast.upload(SHOP, project=create_project("other", cast.outsider), by=cast.outsider)
    for act in (waivers.approve, waivers.revoke):
        with pytest.raises(RefusedError):
            act(other, waiver.pk, cast.outsider)
    assert state(other) == "changes-needed"


def test_a_waiver_can_be_extended_while_it_is_in_force(cast):
    review, _ = waived(cast)

    def page():
        return text_of(cast.client(cast.author).get(review.get_absolute_url()))

    assert "Extend the waiver of grace-too-short" in page()
    later = propose(review, cast.author, LAST_DAY + timedelta(days=30))
    assert "Extend" not in page()
    assert "A waiver is proposed" in page()
    assert state(review) == "needs-sign-off"
    waivers.approve(review, later.pk, cast.reviewer)
    assert f"Waived until {later.expires.day} {later.expires:%b %Y}" in page()


def test_every_problem_in_a_file_comes_within_reach_of_a_waiver(cast):
    unknown_keys = "".join(f"newer_{number} = 1\n" for number in range(10))
    review = cast.upload(FIXED + unknown_keys, project=create_project("alone", cast.author))
    for _ in range(2):
        page = cast.client(cast.author).get(review.get_absolute_url()).content.decode()
        for key in set(re.findall(r'id="finding-(p\d+)"', page)):
            waivers.propose(review, key, cast.author, "The platform knows it", "ops", LAST_DAY)
    assert state(review) == "needs-sign-off"


def test_a_form_that_does_not_say_what_to_do_ends_no_waiver(cast):
    review, waiver = waived(cast)
    response = cast.client(cast.author).post(f"{review.get_absolute_url()}decide-waiver/", {"waiver": waiver.pk})
    assert response.status_code == 422
    assert state(review) == "needs-sign-off"
