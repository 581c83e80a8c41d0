from datetime import date

import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from nebula_review.engine import TEAM_FILE_NAME, WaiverTerms, read_team_file, write_team_file
from nebula_review.engine.base.inputs import Answer
from nebula_review.reviews.answers import answer, withdraw_answer
from nebula_review.reviews.approval_state import approval_state_of
from nebula_review.reviews.models import Review
from tests.support.web import EXAMPLE_SERVICE, committing


@pytest.fixture
def review(cast):
    return cast.upload(commit="abc1234", branch="main")


@pytest.fixture
def question(review):
    """How long the longest job runs."""
    return next(row["id"] for row in review.report["questions"] if row["kind"] == "seconds" and "job" in row["id"])


def done(function, *arguments) -> Review:
    with committing():
        review = function(*arguments)
    return Review.objects.get(pk=review.pk)


def grace(review):
    edits = (edit for change in review.report["changes"] for edit in change["edits"])
    return next(edit["new"] for edit in edits if edit["path"].endswith("worker.stop_grace_seconds"))


def test_an_answer_is_reviewed_as_a_new_revision_of_the_same_files_and_author(cast, review, question):
    later = done(answer, review, question, " 70 ", cast.reviewer)
    revision = later.revision
    assert grace(review) == 75
    assert grace(later) == 85
    assert revision.number == 2
    assert revision.author == cast.author
    assert revision.commit == "abc1234"
    assert revision.originals() == review.revision.originals()
    assert [(row["value"], row["by"]) for row in later.report["answers"]] == [(70, cast.reviewer.email)]
    assert cast.project.events.last().actor == cast.reviewer.email


def test_answering_twice_makes_one_revision(cast, review, question):
    assert done(answer, review, question, 70, cast.reviewer) == done(answer, review, question, 70, cast.reviewer)


def test_an_answer_carries_to_later_revisions_until_it_is_withdrawn(cast, review, question):
    done(answer, review, question, 70, cast.reviewer)
    later = cast.upload(branch="main")
    assert grace(later) == 85
    assert grace(done(withdraw_answer, later, question, cast.author)) == grace(cast.upload()) == 75


def test_an_answer_from_an_old_page_brings_back_no_old_file(cast, review, question):
    newer = cast.upload(f"{EXAMPLE_SERVICE}# newer", branch="main")
    cast.upload(f"{EXAMPLE_SERVICE}# elsewhere", branch="other")
    assert done(answer, review, question, 70, cast.author).revision.originals() == newer.revision.originals()


@pytest.mark.parametrize("value", ["", "soon", "-1", "1.5", "9" * 5000])
def test_an_answer_of_the_wrong_form_is_refused(cast, review, question, value):
    with pytest.raises(ValidationError, match="whole number of seconds"):
        answer(review, question, value, cast.author)


def test_only_a_member_may_answer_and_only_what_was_asked(cast, review, question):
    with pytest.raises(PermissionDenied):
        answer(review, question, 70, cast.viewer)
    with pytest.raises(ValidationError, match="does not ask"):
        answer(review, "other", 70, cast.author)
    with pytest.raises(ValidationError, match="not about that service"):
        answer(review, question, 70, cast.author, "other")


@pytest.mark.parametrize("length", [256, 600])
def test_a_name_too_long_to_store_is_refused_in_words(cast, length):
    name = "w" * length
    review = cast.upload({"compose.yaml": f"services:\n  {name}:\n    image: shop\n    command: ./work\n"})
    question = next(row for row in review.report["questions"] if row["kind"] == "program")
    with pytest.raises(ValidationError, match=r"too long .* nebula-review\.toml"):
        answer(review, question["id"], "worker 90", cast.author, name)


def test_answers_export_to_the_file_that_check_reads(cast, review, question):
    done(answer, review, question, 70, cast.reviewer)
    exported = cast.client(cast.viewer).get("/projects/shop/nebula-review.toml").getvalue()
    assert read_team_file(TEAM_FILE_NAME, exported).answers == [Answer(question, 70, cast.reviewer.email)]


def test_the_file_answers_but_only_proposes_waivers_and_sets_no_policy(cast, review, question):
    done(answer, review, question, 70, cast.reviewer)
    waiver = WaiverTerms("Quiet queue", "author@example.com", f"{date.today().year + 1}-01-01", rule="grace-too-short")
    text = write_team_file([Answer(question, 65, "author@example.com")], [waiver])
    later = cast.upload({"services.toml": EXAMPLE_SERVICE, TEAM_FILE_NAME: f"{text}\n[policy]\ngrace_margin = 0\n"})
    state = approval_state_of(later)
    assert grace(later) == 80
    assert len(state.waivers) == 1
    assert state.waived == {}


def test_an_answer_that_is_no_longer_asked_for_can_be_withdrawn(cast, review, question):
    done(answer, review, question, 70, cast.reviewer)
    later = cast.upload({"compose.yaml": "services:\n  web:\n    image: nginx\n"}, branch="main")
    client = cast.client(cast.author)
    assert f'name="question" value="{question}"' in client.get(later.get_absolute_url()).text
    client.post(f"{later.get_absolute_url()}answer/", {"question": question, "do": "withdraw"})
    assert cast.upload().revision.answers == []


def test_a_question_about_the_whole_config_is_on_the_page(cast):
    review = cast.upload('[services.shop]\nimage = "nginx"\n[environments.blue]\n[environments.green]\n')
    [general] = [row["id"] for row in review.report["questions"] if not row["services"]]
    assert f'name="question" value="{general}"' in cast.client(cast.author).get(review.get_absolute_url()).text


def test_an_answer_that_no_claim_mentions_can_still_be_changed(cast, review):
    mistaken = done(answer, review, "laravel-version", "1.2", cast.author)
    corrected = done(answer, mistaken, "laravel-version", "13.26", cast.author)
    assert [row["value"] for row in corrected.revision.answers] == ["13.26"]
    assert "Change answer" in cast.client(cast.author).get(corrected.get_absolute_url()).text
