"""Whether a commit may be deployed to an environment. Asking changes nothing."""

from typing import NamedTuple

from nebula_review.engine import PRODUCTION_NAMES, counted, listed
from nebula_review.projects.models import Project, Revision
from nebula_review.reviews.approval_state import ApprovalState, State, approval_state_of, is_conclusive, summary_of
from nebula_review.reviews.bases import newer_base
from nebula_review.reviews.models import Review
from nebula_review.reviews.revisions import latest_reviews

SHORTEST_COMMIT = 7
REVISIONS_SEARCHED = 100


class Answer(NamedTuple):
    approved: bool
    reason: str
    review: Review | None = None


def ask(project: Project, commit: str, environment: str) -> Answer:
    """The commit's newest review that covers the environment decides."""
    revisions = _revisions_of(project, commit.lower())
    longest = max((revision.commit for revision in revisions), key=len, default="")
    if not all(longest.startswith(revision.commit) for revision in revisions):
        return Answer(False, "Several commits begin like this. Give the whole of it.")
    # A commit may have been sent many times, and its newest review nearly always decides.
    reviews = latest_reviews(revisions[:1])
    if not any(_decides(review, environment) for review in reviews):
        reviews += latest_reviews(revisions[1:])
    if not reviews:
        return Answer(False, "This commit has not been reviewed. Send it with `nebula-review push`.")
    review = next((review for review in reviews if _decides(review, environment)), None)
    if review is None:
        covered = listed(reviews[0].report["environments"])
        return Answer(False, f"This commit was reviewed for {covered}, and not for {environment}.", reviews[0])
    approval = approval_state_of(review)
    return Answer(approval.state == State.APPROVED, _reason(approval), review)


def _revisions_of(project: Project, commit: str) -> list[Revision]:
    """The given or the stored commit may be abbreviated. A range, unlike `startswith`, uses an index everywhere."""
    short = commit[:SHORTEST_COMMIT]
    alike = project.revisions.filter(commit__range=(short, short.ljust(64, "f"))).only("project", "commit")
    newest = alike.order_by("-number")[:REVISIONS_SEARCHED]
    return [row for row in newest if row.commit.startswith(commit) or commit.startswith(row.commit)]


def _decides(review: Review, environment: str) -> bool:
    if not is_conclusive(review):
        return True  # nobody knows which environments it has, so it may be the one that counts
    report = review.report
    return environment in report["environments"] or (environment in PRODUCTION_NAMES and bool(report["production"]))


def _reason(approval: ApprovalState) -> str:
    revision = str(approval.review.revision).capitalize()
    match approval.state:
        case State.PENDING:
            return f"{revision} is still being reviewed."
        case State.FAILED:
            return f"{revision} was not fully reviewed. {approval.review.failure or summary_of(approval)['detail']}"
        case State.CHANGES_NEEDED:
            errors = counted(len(approval.open_errors), "error")
            return f"{revision} has {errors} with no approved fix and no waiver. {summary_of(approval)['headline']}."
        case State.NEEDS_SIGN_OFF:
            return f"{revision} is waiting for sign-off: it has {len(approval.sign_offs)} of {approval.needed}."
        case State.APPROVED_ONCE_PATCHED:
            return f"{revision} lacks the approved changes. Run `nebula-review pull`, commit, and push again."
        case State.APPROVED:
            newer = newer_base(approval.review)
            moved = f" Its migrations and jobs were not compared with {newer}, which is the base now." if newer else ""
            return f"{revision} was approved by {listed(approval.approvers)}.{moved}"
