"""A revision inherits the sign-offs of an earlier one when it holds nothing that the signers did not see.

That is: the earlier configs plus changes that the sign-off covers, give or take comments and layout; the same answers
and environments; no alarm, gap or release step that the earlier review did not show; and, where the app's files have
moved, the same settings and findings read from them.
"""

from collections.abc import Sequence
from functools import cache, partial

from django.db.models import Q, QuerySet

from nebula_review import sandbox
from nebula_review.engine import ChangeRow, counted, files_needed
from nebula_review.projects.models import Revision, RevisionFile
from nebula_review.reviews import guards
from nebula_review.reviews.approval_state import ApprovalState, approval_state_of
from nebula_review.reviews.bases import covers_comparison
from nebula_review.reviews.inputs import review_with_changes
from nebula_review.reviews.lifecycle import applied_in
from nebula_review.reviews.models import Review, SignOff
from nebula_review.reviews.results import adds_a_concern, has_same_results
from nebula_review.reviews.signals import approval_changed
from nebula_review.sandbox import jobs

# A merge to the main branch equals a pull request's revision, which need not be the last one signed.
SIGNED_REVIEWS_SEARCHED = 20


def inherit_sign_offs(review: Review, *, own_approval_counts: bool) -> None:
    """From the newest reviews that it follows from, until it has enough."""
    signers: set[int | str] = set()  # by address where the account is gone
    approval = cache(partial(approval_state_of, review))
    for source in _lately_signed(review):
        counting = source.sign_offs.all() if own_approval_counts else source.sign_offs.filter(own=False)
        offered = [sign_off for sign_off in counting if (sign_off.user_id or sign_off.email) not in signers]
        covering = _covering(review, source, offered)
        if inherited := [sign_off for sign_off in covering if approval().covers_every_error(sign_off)]:
            _copy(inherited, source, review)
            signers.update(sign_off.user_id or sign_off.email for sign_off in inherited)
            if len(signers) >= review.policy["approvals_needed"]:
                return


def withdraw_everywhere(sign_off: SignOff) -> None:
    """Withdraws the sign-off here, and from every review that the next revision could inherit it from."""
    review, originals = sign_off.review, {sign_off.inherited_from_id or sign_off.pk}
    for source in _lately_signed(review):
        other = source.sign_offs.filter(user=sign_off.user_id).first()
        if (
            other
            and (original := other.inherited_from_id or other.pk) not in originals
            and _covering(review, source, [other])
        ):
            originals.add(original)
    withdrawn = SignOff.objects.filter(Q(pk__in=originals) | Q(inherited_from__in=originals))
    others = list(review.project.reviews.filter(pk__in=withdrawn.values("review")).exclude(pk=review.pk))
    withdrawn.delete()
    for other_review in others:
        approval_changed.send(Review, review=other_review)


def _copy(sign_offs: Sequence[SignOff], source: Review, review: Review) -> None:
    SignOff.objects.bulk_create(
        SignOff(
            project=review.project,
            review=review,
            user_id=given.user_id,
            email=given.email,
            at=given.at,
            own=given.own,
            changes=given.changes,
            waivers=given.waivers,
            inherited_from_id=given.inherited_from_id or given.pk,
        )
        for given in sign_offs
    )
    text = f"carried {counted(len(sign_offs), 'sign-off')} from {source.revision} to"
    signers = [sign_off.email for sign_off in sign_offs]
    guards.record(review, None, "revision.inherited", text, source=source.pk, signers=signers)


def _lately_signed(review: Review) -> QuerySet[Review]:
    signed = review.project.sign_offs.order_by("-review_id").values_list("review_id", flat=True).distinct()
    return review.project.reviews.filter(pk__in=list(signed[:SIGNED_REVIEWS_SEARCHED])).order_by("-pk")


def _covering(review: Review, earlier: Review, sign_offs: Sequence[SignOff]) -> list[SignOff]:
    """Those of the earlier review's sign-offs whose givers agreed to all that this review's revision holds."""
    if not sign_offs or not covers_comparison(earlier, review):
        return []
    new_files, old_files = _files(review.revision), _files(earlier.revision)
    if _inputs(review.revision, new_files) != _inputs(earlier.revision, old_files):
        return []
    if not _errors_and_warnings(review) <= _errors_and_warnings(earlier):
        return []
    if earlier.report["platform"] != review.report["platform"] or adds_a_concern(review.report, earlier.report):
        return []
    old_ids, new_ids = ({path: file.original_id for path, file in files.items()} for files in (old_files, new_files))
    altered = {path for path in old_ids | new_ids if old_ids.get(path) != new_ids.get(path)}
    approval = approval_state_of(earlier)
    taken = _changes_taken(review, approval) if altered else []
    covering = [given for given in sign_offs if {change["id"] for change in taken} <= approval.covered_changes(given)]
    configs = {*review.report["configs"], *(edit["file"] for change in taken for edit in change["edits"])}
    if not covering or not _differs_only_by(review, earlier, altered & configs, taken):
        return []
    if altered <= configs and review.policy.get("programs") == earlier.policy.get("programs"):
        return covering
    return covering if _reads_the_same(review, earlier, taken) else []


def _changes_taken(review: Review, earlier: ApprovalState) -> list[ChangeRow]:
    """The earlier review's approved changes that this one's revision holds."""
    approved = [
        change
        for change in earlier.review.report["changes"]
        if change["id"] in earlier.approved
        and len(earlier.votes(change["digest"])) >= review.policy["approvals_needed"]
    ]
    return applied_in(review.revision, review.report["platform"] or "", approved)


def _differs_only_by(review: Review, earlier: Review, configs: set[str], taken: Sequence[ChangeRow]) -> bool:
    if not configs:
        return True
    edited = {edit["file"] for change in taken for edit in change["edits"]}
    before = earlier.revision.originals(*configs | files_needed(taken))
    after = review.revision.originals(*configs | edited)
    # A file is empty once the encryption key has been lost.
    if not all(before.values()) or not configs <= before.keys() & after.keys():
        return False
    return sandbox.run(jobs.differs_only_by, review.report["platform"] or "", before, after, taken)


def _reads_the_same(review: Review, earlier: Review, taken: Sequence[ChangeRow]) -> bool:
    """Whether this revision reads the same as the earlier one with the taken changes applied."""
    try:
        expected = review_with_changes(earlier, taken).report if taken else earlier.report
    except sandbox.SandboxError:
        return False
    return has_same_results(review.report, expected)


def _files(revision: Revision) -> dict[str, RevisionFile]:
    return {file.path: file for file in revision.files.exclude(kind=RevisionFile.Kind.CODE)}


def _inputs(revision: Revision, files: dict[str, RevisionFile]) -> tuple[object, ...]:
    configs = [(file.path, file.environment) for file in files.values() if file.kind == RevisionFile.Kind.CONFIG]
    answers = {(answer["question"], answer["service"]): answer["value"] for answer in revision.answers}
    return configs, answers, revision.apps, revision.whole_apps


def _errors_and_warnings(review: Review) -> set[str]:
    return set(review.findings.exclude(severity="note").values_list("scope", flat=True))
