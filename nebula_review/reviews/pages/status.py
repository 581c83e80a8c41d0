"""The top of the review page: where the review stands, and the next step."""

from functools import cached_property
from typing import NamedTuple

from nebula_review.engine import listed
from nebula_review.reviews.approval_state import ApprovalState, Error, State, summary_of
from nebula_review.reviews.models import Finding, SignOff
from nebula_review.reviews.pages.cards import WAIVED, Mark, Reader

STATE_MARKS = {
    State.PENDING: Mark("Analysing", "busy", "quiet"),
    State.CHANGES_NEEDED: Mark("Changes needed", "error", "bad"),
    State.NEEDS_SIGN_OFF: Mark("Waiting for sign-off", "open", "warn"),
    State.APPROVED_ONCE_PATCHED: Mark("Approved once patched", "down", "warn"),
    State.APPROVED: Mark("Approved", "ok", "good"),
}
STUCK_SHOWN = 3
RESULT_MARKS = {
    "unreadable": Mark("Unreadable", "cut", "bad"),
    "incomplete": Mark("Incomplete", "cut", "bad"),
    "unsafe": Mark("Not safe", "error", "bad"),
    "attention": Mark("Needs a look", "warning", "warn"),
    "unverified": Mark("Not verified", "ask", "warn"),
    "safe": Mark("Safe", "ok", "good"),
}


class Signature(NamedTuple):
    sign_off: SignOff
    still_counts: bool
    changes: str  # the names of those that it covers


def mark_of(approval: ApprovalState) -> Mark:
    if approval.state != State.FAILED:
        return STATE_MARKS[approval.state]
    review = approval.review
    return result_of(approval) if review.state == "complete" else Mark(f"Review {review.state}", "cut", "bad")


def result_of(approval: ApprovalState) -> Mark:
    """The status of a review that has a report. A risk that the team has accepted is not shown in green."""
    status = summary_of(approval)["status"]
    return WAIVED if status == "safe" and approval.waived else RESULT_MARKS[status]


class Status:
    def __init__(self, approval: ApprovalState, reader: Reader) -> None:
        self._approval = approval
        self.mark = mark_of(approval)
        self.result = result_of(approval)
        self.summary = summary_of(approval)
        self.own_sign_off = approval.sign_off_by(reader.user.pk)
        self.is_signed = bool(self.own_sign_off and approval.is_up_to_date(self.own_sign_off))

    @property
    def signatures(self) -> list[Signature]:
        approval = self._approval
        return [
            Signature(given, given in approval.sign_offs, name_changes(approval, approval.covered_changes(given)))
            for given in approval.all_sign_offs
        ]

    @cached_property
    def changes_not_signed(self) -> str:
        """The approved changes that too few sign-offs cover. A revision that holds one inherits no approval."""
        approval = self._approval
        covered = [approval.covered_changes(sign_off) for sign_off in approval.sign_offs]
        signed = {key for key in approval.approved if sum(key in keys for keys in covered) >= approval.needed}
        return name_changes(approval, approval.approved - signed)

    @property
    def takes_sign_off(self) -> bool:
        """Whether one from this reader would add anything."""
        approval = self._approval
        up_to_date = sum(map(approval.is_up_to_date, approval.sign_offs))
        is_wanted = not approval.open_errors and not approval.passes_by_policy
        return is_wanted and not self.is_signed and up_to_date < approval.needed

    @property
    def fixes_missing(self) -> str:
        """The changes that fix an error and are not approved, by name. Each of these is blank if there is none."""
        return name_changes(self._approval, self._approval.open_fixes)

    @property
    def fixes_waiting(self) -> str:
        return name_changes(self._approval, self._approval.open_fixes - self._approval.rejected)

    @property
    def fixes_rejected(self) -> str:
        return name_changes(self._approval, self._approval.open_fixes & self._approval.rejected)

    @property
    def approved_named(self) -> str:
        return name_changes(self._approval, self._approval.approved)

    @cached_property
    def stuck(self) -> list[Error]:
        """Errors that no approval would settle: they have no fix, or it was rejected."""
        rejected = self._approval.rejected
        return [error for error in self._approval.open_errors if not error.fixed_by or rejected & {*error.fixed_by}]

    @property
    def has_proposed_waiver(self) -> bool:
        return any(error.scope in self._approval.proposed for error in self.stuck)

    @cached_property
    def first_stuck(self) -> list[Finding]:
        scopes = [error.scope for error in self.stuck[:STUCK_SHOWN]]
        return list(self._approval.review.findings.filter(scope__in=scopes)[: len(scopes)])

    @cached_property
    def last_signed(self) -> int | None:
        """The last earlier revision that anyone signed off: what a signer should compare this one with."""
        review = self._approval.review
        earlier = SignOff.objects.filter(project=review.project, review__lt=review.pk).order_by("-review_id")
        number = earlier.values_list("review__revision__number", flat=True).first()
        return number if number != review.revision.number else None


def name_changes(approval: ApprovalState, keys: set[str]) -> str:
    numbers = sorted(approval.changes[key].number for key in keys)
    if not numbers:
        return ""
    if len(numbers) > 4:
        return f"{len(numbers)} changes"
    return f"change{'s' * (len(numbers) > 1)} {listed(map(str, numbers))}"
