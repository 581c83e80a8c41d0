"""Uploads from the browser: which project they belong to, and storing a form that comes twice only once."""

import zlib
from collections.abc import Callable, Sequence

from django.db import transaction
from django.db.models import Count, Q

from nebula_review import examples
from nebula_review.accounts.models import User
from nebula_review.core.digests import keyed_digest
from nebula_review.projects.access import project_for, projects_of
from nebula_review.projects.intake.contents import ChoiceNeededError
from nebula_review.projects.intake.upload import Upload
from nebula_review.projects.lifecycle import create_named_after, create_project, slug_for
from nebula_review.projects.models import Project, Revision, Role
from nebula_review.projects.revisions import GitSource, examine, last_revision
from nebula_review.reviews.models import Review
from nebula_review.reviews.revisions import add_revision

NEW_PROJECT = "+"  # which no slug can be
PROJECTS_OFFERED = 5
SERVICES_COMPARED = 50


def submit(
    upload: Upload, by: User, *, slug: str, home: str = "", keep_earlier: bool, git: GitSource, nonce: str
) -> Review:
    """With no slug, it asks where the upload looks like one of the sender's projects. `home` is the answer."""
    slug = slug or (home if home != NEW_PROJECT else "")
    project = project_for(by, slug, Role.MEMBER) if projects_of(by).filter(slug=slug).exists() else None
    over = last_revision(project, git.branch) if project and keep_earlier else None
    found = examine(upload, project, over=over, wants_services=not slug)
    name = upload.repository or next(iter(found.services), "")

    def store(submission: str) -> Review:
        if not (slug or home) and (similar := _similar_projects(found.services, name, by)):
            choices = {other.slug: f"A new revision of {other.display_name}" for other in similar}
            question = "This looks like one of your projects. Where does it belong?"
            raise ChoiceNeededError(question, "Name the project.", "home", choices | {NEW_PROJECT: "A new project"})
        owner = project or (create_project(slug, by) if slug else create_named_after(name, by))
        return add_revision(owner, found, by, git=git, submission=submission)

    # The files are part of it, since going back and editing a form sends its nonce again.
    files = [*found.contents.configs, *found.contents.team_files.items()]
    code = sorted((path, zlib.crc32(data)) for path, data in {**found.contents.app_files, **found.code.files}.items())
    return _store_once(by, [nonce, slug, git, files, found.contents.apps, code], store)


def open_example(example: examples.Example, by: User) -> Review:
    """Each person gets a project of their own for it, the first time."""
    found = examine(examples.load(example), release=examples.release_of(example))

    def store(submission: str) -> Review:
        project = create_named_after(f"example-{example.name}", by)
        return add_revision(project, found, by, origin=Revision.Origin.EXAMPLE, submission=submission)

    return _store_once(by, [example.name], store)


@transaction.atomic
def _store_once(by: User, identity: list[object], store: Callable[[str], Review]) -> Review:
    submission = keyed_digest(repr([by.pk, *identity]).encode())
    User.objects.select_for_update(no_key=True).get(pk=by.pk)  # two copies wait for each other here
    earlier = Review.objects.filter(revision__submission=submission, project__memberships__user=by).last()
    return earlier or store(submission)


def _similar_projects(services: Sequence[str], name: str, by: User) -> list[Project]:
    """Those that have most of these services, or this name. `shop-2` is what a taken `shop` became."""
    compared = services[:SERVICES_COMPARED]
    editable = by.memberships.exclude(role=Role.VIEWER).values("project")
    latest = Review.objects.filter(is_current=True, project__in=editable).select_related("project")
    counted = latest.annotate(shared=Count("services", filter=Q(services__name__in=compared)))
    similar = counted.filter(
        Q(shared__gt=len(compared) // 2) | Q(project__slug__regex=rf"^{slug_for(name)}(-[0-9]+)?$")
    )
    return [review.project for review in similar.order_by("-shared", "-pk")[:PROJECTS_OFFERED]]
