"""The top of the review page: where the review stands, and the next step."""

from functools import cached_property

from nebula_review.engine.wording import listed
from nebula_review.reviews.models import SignOff
from nebula_review.reviews.pages.cards import Mark, Reader
from nebula_review.reviews.standing import Standing, State, summary_of

STATE_MARKS = {
    State.PENDING: Mark("Analysing", "busy", "quiet"),
    State.CHANGES_NEEDED: Mark("Changes needed", "error", "bad"),
    State.NEEDS_SIGN_OFF: Mark("Waiting for sign-off", "open", "warn"),
    State.APPROVED_ONCE_PATCHED: Mark("Approved once patched", "down", "warn"),
    State.APPROVED: Mark("Approved", "ok", "good"),
}
ANSWER_LOOKS = {"safe": ("ok", "good"), "attention": ("warning", "warn")}


def mark_of(standing: Standing) -> Mark:
    if standing.state != State.FAILED:
        return STATE_MARKS[standing.state]
    review = standing.review
    return Mark("Unreadable" if review.state == "complete" else f"Review {review.state}", "cut", "bad")


class Status:
    def __init__(self, standing: Standing, reader: Reader) -> None:
        self._standing = standing
        self.mark = mark_of(standing)
        self.is_signed = standing.is_signed_by(reader.user.pk)
        self.all_errors_waived = bool(standing.errors) and not standing.unwaived_errors

    @property
    def answer(self) -> Mark:
        summary = summary_of(self._standing.review)
        if self.all_errors_waived and summary["status"] == "unsafe":
            return Mark("Every error is waived: the team accepts the risk for now", "flag", "warn")
        return Mark(summary["headline"], *ANSWER_LOOKS.get(summary["status"], ("error", "bad")))

    @cached_property
    def fixes_waiting(self) -> list[int]:
        """Numbers of the unapproved changes that fix an error."""
        keys = {key for error in self._standing.open_errors for key in error.fixed_by} - self._standing.approved
        return sorted(self._standing.changes[key].number for key in keys)

    @property
    def fixes_named(self) -> str:
        return name_changes(self.fixes_waiting)

    @property
    def errors_without_fix(self) -> int:
        return sum(not error.fixed_by for error in self._standing.open_errors)

    @property
    def approved_named(self) -> str:
        return name_changes(sorted(self._standing.changes[key].number for key in self._standing.approved))

    @cached_property
    def last_signed(self) -> int | None:
        """The last earlier revision that anyone signed off: what a signer should compare this one with."""
        review = self._standing.review
        earlier = SignOff.objects.filter(project=review.project, review__lt=review.pk).order_by("-review_id")
        number = earlier.values_list("review__revision__number", flat=True).first()
        return number if number != review.revision.number else None


def name_changes(numbers: list[int]) -> str:
    if len(numbers) > 4:
        return f"{len(numbers)} changes"
    return f"change{'s' * (len(numbers) > 1)} {listed(map(str, numbers))}"
