"""Open follow-ups, for the list of what needs a person."""

from django.db.models import OuterRef, QuerySet, Subquery

from nebula_review.deploys.models import FollowUp
from nebula_review.projects.models import Project


def newest_follow_ups(projects: QuerySet[Project]) -> QuerySet[FollowUp]:
    """One a project, so that an import of old history cannot bury everything else."""
    newest = FollowUp.objects.filter(project=OuterRef("pk"), is_open=True).order_by("-position").values("pk")[:1]
    ids = projects.annotate(follow_up=Subquery(newest)).values("follow_up")
    return FollowUp.objects.filter(pk__in=ids, stop__deploy__is_example=False).select_related("stop__deploy__project")
