"""A review may come before or after the deploys that it explains."""

from django.dispatch import receiver

from nebula_review.deploys import progress
from nebula_review.deploys.declaring import declare
from nebula_review.deploys.example import add_example_history
from nebula_review.deploys.matching import SHORT_COMMIT, Matcher, rematch_for
from nebula_review.deploys.models import Stop
from nebula_review.deploys.recording import batches
from nebula_review.deploys.stops import record_stops
from nebula_review.projects.models import Revision
from nebula_review.reviews.models import Review
from nebula_review.reviews.signals import review_indexed, standing_changed


@receiver(review_indexed)
def match_history(review: Review, **_: object) -> None:
    project, declared = review.project, declare(review)
    if not project.deploys.exists():
        if review.revision.origin == Revision.Origin.EXAMPLE:
            add_example_history(review, declared)
        return
    rematch_for(review)
    if commit := review.revision.commit:
        matcher = Matcher(project, [commit])
        for deploy in project.deploys.filter(commit__in=(commit, commit[:SHORT_COMMIT])):
            matcher.assign(deploy, None, None)
            deploy.save(update_fields=["shipped", "approval"])
    unexplained = project.stops.filter(basis=Stop.Basis.NONE, deploy__service__in={one.service for one in declared})
    processes = {"", *(name for one in declared for name in one.behaviour["expected"])}
    for ids in batches(list(unexplained.filter(process__in=processes).values_list("deploy", flat=True).distinct())):
        deploys = project.deploys.filter(pk__in=ids).prefetch_related("shipped__match")
        record_stops(project, [(deploy, ()) for deploy in deploys])
    progress.advance(project)


@receiver(standing_changed)
def match_again(review: Review, **_: object) -> None:
    rematch_for(review)
