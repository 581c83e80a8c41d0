"""What differs between the reviews of two revisions."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from django.urls import reverse

from nebula_review.accounts.models import User
from nebula_review.engine import FindingRow, Hunk, hunks
from nebula_review.projects import audit
from nebula_review.projects.access import membership_for
from nebula_review.projects.models import Membership, Revision
from nebula_review.reviews.approval_state import is_conclusive
from nebula_review.reviews.models import Finding, Review
from nebula_review.reviews.refusals import RefusedError
from nebula_review.reviews.visibility import visible_lines


class FileDifference(NamedTuple):
    path: str
    state: str  # added, removed or changed
    hunks: list[Hunk]  # of the masked copies
    hidden_lines: list[int]  # that changed only in a masked value
    is_partial: bool = False  # lines that no review cites are left out


class Difference(NamedTuple):
    what: str
    old: str | None
    new: str | None


class Comparison(NamedTuple):
    files: list[FileDifference]
    inputs: list[Difference]  # answers, and what the files were said to be for
    new: list[Finding]
    fixed: list[Finding]
    unseen: list[Finding]  # gone, but so is what showed them
    unchanged: list[Finding]


def compare(old: Review, new: Review, by: User) -> Comparison:
    for review in (old, new):
        # A finding that is missing from an incomplete review would look as if it had been fixed.
        if not is_conclusive(review):
            raise RefusedError(f"Revision {review.revision.number} has no complete review to compare.")
    numbers = {"old": old.revision.number, "new": new.revision.number}
    url = reverse("reviews:compare", args=[new.project.slug], query=numbers)
    audit.record_view(new.project, by, "the comparison of revisions {old} and {new}".format(**numbers), url=url)
    before, after = list(old.findings.all()), list(new.findings.all())
    known, remaining = {finding.scope for finding in before}, {finding.subject for finding in after}
    old_inputs, new_inputs = _inputs(old.revision), _inputs(new.revision)
    files = list(_files(old.revision, new.revision))
    gone = [finding for finding in before if finding.subject not in remaining]
    unseen = _unseen(gone, old, new, files) if gone else set()
    membership = membership_for(by, new.project.slug)
    return Comparison(
        files=[_as_seen_by(membership, file, old, new) for file in files],
        inputs=[
            Difference(what, old_inputs.get(what), new_inputs.get(what))
            for what in old_inputs | new_inputs
            if old_inputs.get(what) != new_inputs.get(what)
        ],
        new=[finding for finding in after if finding.scope not in known],
        fixed=[finding for finding in gone if finding not in unseen],
        unseen=[finding for finding in gone if finding in unseen],
        unchanged=[finding for finding in after if finding.scope in known],
    )


def _unseen(gone: list[Finding], old: Review, new: Review, files: list[FileDifference]) -> set[Finding]:
    """The findings that went away together with a file, an answer or a process that they rested on."""
    lost_files = {file.path for file in files if file.state == "removed"}
    if len(new.report["configs"]) >= len(old.report["configs"]):
        lost_files -= set(old.report["configs"])  # renamed
    # A finding does not cite every file that led to it, such as the Dockerfile that named its program.
    lost_the_app = 2 * len(lost_files) > len(old.report["app_files"]) > 0
    if lost_the_app or (lost_files and all(file.state == "removed" for file in files)):
        return set(gone)
    lost_answers = _questions(old, answered=True) & _questions(new, answered=False)
    lost_subjects = _judged(old) - _judged(new)

    def rests_on_a_loss(row: FindingRow) -> bool:
        return (
            row["file"] in lost_files
            or any(fact.get("file") in lost_files or fact.get("question") in lost_answers for fact in row["facts"])
            or any((name, row["service"], row["process"]) in lost_subjects for name in row["environments"])
        )

    return {finding for finding in gone if rests_on_a_loss(finding.row)}


def _questions(review: Review, *, answered: bool) -> set[str]:
    return {question["id"] for question in review.report["questions"] if question["answered"] == answered}


def _judged(review: Review) -> set[tuple[str, str, str | None]]:
    """Environment, service and process. No process stands for the service as a whole."""
    return {
        (row["environment"], row["service"], process)
        for row in review.report["verdicts"]
        if row["recommended"] != "unknown"
        for process in (row["process"], None)
    }


def _as_seen_by(membership: Membership, file: FileDifference, old: Review, new: Review) -> FileDifference:
    before, after = (visible_lines(review, file.path, membership) for review in (old, new))
    if before is None and after is None:
        return file
    kept = [
        Hunk(file=file.path, lines=lines)
        for hunk in file.hunks
        if (lines := [line for line in hunk["lines"] if line["old"] in (before or ()) or line["new"] in (after or ())])
        and any(line["kind"] != "context" for line in lines)
    ]
    return file._replace(hunks=kept, is_partial=kept != file.hunks)


def _files(old: Revision, new: Revision) -> Iterator[FileDifference]:
    read = (revision.files.exclude(kind="code") for revision in (old, new))
    before, after = (dict(files.values_list("path", "original_id")) for files in read)
    paths = [path for path in after | before if before.get(path) != after.get(path)]
    if not paths:
        return
    masked = old.masked(*paths), new.masked(*paths)
    originals = old.originals(*paths), new.originals(*paths)
    for path in paths:
        state = "added" if path not in before else "removed" if path not in after else "changed"
        shown = hunks(path, masked[0].get(path, ""), masked[1].get(path, ""))
        hidden = _added_lines(_hunks_of_originals(path, *originals)) - _added_lines(shown) if path in masked[1] else ()
        yield FileDifference(path, state, shown, sorted(hidden))


def _hunks_of_originals(path: str, old: Mapping[str, bytes], new: Mapping[str, bytes]) -> list[Hunk]:
    before, after = (files.get(path, b"").decode(errors="replace") for files in (old, new))
    return hunks(path, before, after)


def _added_lines(diff: list[Hunk]) -> set[int]:
    return {line["new"] for hunk in diff for line in hunk["lines"] if line["kind"] == "added" and line["new"]}


def _inputs(revision: Revision) -> dict[str, str]:
    configs = revision.files.filter(kind="config")
    inputs = {"Configs, in order": ", ".join(f"{file} ({file.environment or 'production'})" for file in configs)}
    for service, folder in revision.apps.items():
        inputs[f"App folder of {service or 'the services'}"] = folder or "."
    for answer in revision.answers:
        scope = f" for {answer['service']}" if answer["service"] else ""
        inputs[f"Answer to `{answer['question']}`{scope}"] = str(answer["value"])
    return inputs
