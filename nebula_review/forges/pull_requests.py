"""Taking the approved changes back to git."""

import hashlib
import posixpath

from django.db import transaction

from nebula_review.accounts.models import User
from nebula_review.engine import ChangeRow, counted
from nebula_review.forges import wording
from nebula_review.forges.clients.base import Client, NewFile
from nebula_review.forges.models import Call, PullRequest, Repository
from nebula_review.projects.access import membership_for
from nebula_review.projects.models import Role
from nebula_review.reviews import downloads, guards, leases
from nebula_review.reviews.identity import digest_of
from nebula_review.reviews.models import Review
from nebula_review.reviews.refusals import RefusedError


def pull_request_of(review: Review) -> PullRequest | None:
    """The one for this commit of this branch, from whichever review of it."""
    return (
        PullRequest.objects.select_related("repository__forge")
        .filter(repository__project=review.project_id, base=review.revision.branch)
        .filter(commit=review.revision.commit.lower())
        .first()
    )


@transaction.atomic
def request(review: Review, by: User) -> PullRequest:
    """Queues it, or returns the one that was asked for already. One that failed is tried again."""
    review.project.lock()
    membership_for(by, review.project.slug, Role.MEMBER)
    if (earlier := pull_request_of(review)) and earlier.state != PullRequest.State.FAILED:
        return earlier
    revision = review.revision
    if (repository := Repository.objects.filter(project=review.project).first()) is None:
        raise RefusedError("This project has no repository. A site operator can link one.")
    if not (revision.commit and revision.branch):
        raise RefusedError("This revision does not name its commit and branch. Commit the files, and push them again.")
    guards.require_newest(review)
    if not (digests := [change["digest"] for change in downloads.approved_changes(review)]):
        raise RefusedError("No change is approved yet, so there is nothing to put in a pull request.")
    pull_request, _ = repository.pull_requests.update_or_create(
        base=revision.branch,
        commit=revision.commit.lower(),
        defaults={"review": review, "changes": digests, "state": PullRequest.State.OPENING, "failure": ""},
    )
    leases.enqueue(Call(repository=repository, pull_request=pull_request))
    text = f"asked for a pull request with {counted(len(digests), 'approved change')} to"
    guards.record(review, by, "pull_request.requested", text, digests=digests)
    return pull_request


def open_on_forge(pull_request: PullRequest, client: Client) -> None:
    """Raises RefusedError. An attempt goes on from wherever an earlier one was cut."""
    # The branch is named after its content, so if it exists already it has these changes.
    content = digest_of(pull_request.base, pull_request.commit, sorted(pull_request.changes))
    branch = f"{pull_request.repository.name_on_forge}-{content[:10]}"
    number = client.find_pull_request(branch) or _create(pull_request, branch, client)
    with transaction.atomic():
        PullRequest.objects.filter(pk=pull_request.pk).update(state=PullRequest.State.OPENED, number=number, failure="")
        url = pull_request.repository.pull_request_url(number)
        guards.record(pull_request.review, None, "pull_request.opened", f"opened pull request {number} for", link=url)


def _create(pull_request: PullRequest, branch: str, client: Client) -> int:
    review, base = pull_request.review, pull_request.base
    changes = [change for change in downloads.approved_changes(review) if change["digest"] in pull_request.changes]
    if len(changes) < len(pull_request.changes):
        raise RefusedError("One of its changes is no longer approved.")
    if (head := client.head_of(base)) is None:
        raise RefusedError(f"{pull_request.repository.path} has no branch {base}. Is it in a fork, or merged by now?")
    if not head.startswith(pull_request.commit):
        raise RefusedError(
            f"{base} has moved on to {head[:7]} since this review of {pull_request.commit[:7]}. "
            "Push it for review again; the approvals that still fit carry over."
        )
    title, body = wording.pull_request(review, changes)
    if client.head_of(branch) is None:
        client.create_branch(branch, head, f"{title}\n\n{body}", _new_files(pull_request, changes, head, client))
    return client.open_pull_request(branch, base, title, body)


def _new_files(pull_request: PullRequest, changes: list[ChangeRow], head: str, client: Client) -> list[NewFile]:
    """Each replaces the very bytes that were reviewed. An upload can hold what git does not, such as a secret."""
    patched, files = downloads.with_changes(pull_request.review, changes), []
    for name, content in patched.after.items():
        path = posixpath.join(pull_request.repository.folder, name)
        in_git = client.file_at(head, path)
        if in_git is None:
            raise RefusedError(
                f"Commit {head[:7]} has no file {path}. If the config is pushed from a subfolder, "
                "a site operator can set that folder."
            )
        if in_git.blob_id != _blob_id(patched.before[name], like=head):
            raise RefusedError(f"{path} in commit {head[:7]} is not the file that was reviewed.")
        files.append(NewFile(path, content, in_git.is_executable))
    return files


def _blob_id(content: bytes, like: str) -> str:
    """Git's name for the content, by the hash that the repository uses."""
    return hashlib.new("sha256" if len(like) == 64 else "sha1", b"blob %d\0%b" % (len(content), content)).hexdigest()
