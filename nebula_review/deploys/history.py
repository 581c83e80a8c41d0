"""Questions about a project's history. Each costs the same however long that is."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from statistics import median
from typing import Literal

from django.db.models import OuterRef, Prefetch, Q, QuerySet, Subquery
from django.utils import timezone

from nebula_review.deploys.intake.records import SUCCEEDED
from nebula_review.deploys.models import Approval, Deploy, Stop, Target
from nebula_review.deploys.models.deploy import position_at
from nebula_review.deploys.targets import deployed_name
from nebula_review.engine import PRODUCTION_NAMES, RolloutRow
from nebula_review.projects.models import Project, Revision

Only = Literal["", "unapproved", "cut", "failed"]

_ONLY = {"": Q(), "unapproved": Q(approval=Approval.UNAPPROVED), "cut": Q(cut_work=True), "failed": Q(failed=True)}
_BOOTS_AVERAGED = 10
_ONE_SECOND = timedelta(seconds=1)


def with_match(deploys: QuerySet[Deploy]) -> QuerySet[Deploy]:
    reviews = ("shipped__match__review", "period__review")
    return deploys.select_related(
        "project", *(f"{review}__{to}" for review in reviews for to in ("revision", "project"))
    )


def with_stops(deploys: QuerySet[Deploy]) -> QuerySet[Deploy]:
    stops = Stop.objects.select_related("follow_up").order_by("process", "container")
    return with_match(deploys).prefetch_related(Prefetch("stops", stops))


def deploys_of(
    project: Project,
    environment: str = "",
    service: str = "",
    only: Only = "",
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[Deploy]:
    given = {
        "environment": environment,
        "service": service,
        "position__gte": since and position_at(since),
        "position__lt": until and position_at(until + _ONE_SECOND),
    }
    return project.deploys.filter(_ONLY[only], **{name: value for name, value in given.items() if value})


def succeeded_by(moment: datetime) -> QuerySet[Deploy]:
    has_ended = Q(finished_at=None) | Q(finished_at__lte=moment)
    return Deploy.objects.filter(has_ended, status=SUCCEEDED, position__lt=position_at(moment + _ONE_SECOND))


def running_at(projects: QuerySet[Project] | Sequence[Project], moment: datetime) -> QuerySet[Deploy]:
    """For each service in each environment, the last deploy that had succeeded by then."""
    earlier = succeeded_by(moment).filter(
        project=OuterRef("project"), environment=OuterRef("environment"), service=OuterRef("service")
    )
    last = Target.objects.filter(project__in=projects).annotate(
        deploy=Subquery(earlier.order_by("-position").values("pk")[:1])
    )
    # As a subquery, these ids would make PostgreSQL scan every deploy.
    ids = list(last.values_list("deploy", flat=True))
    return with_match(Deploy.objects.filter(pk__in=ids)).order_by("environment", "service")


def revision_in_production(project: Project) -> Revision | None:
    """The revision of production's last deploy that names its code. Matching settings alone prove nothing."""
    if not project.targets.exists():
        return None
    running = running_at([project], timezone.now()).select_related("shipped__revision").order_by("-position")
    for deploy in running:
        revision, declared = (deploy.shipped.revision, deploy.shipped.match) if deploy.shipped else (None, None)
        is_its_own = declared and declared.is_production and declared.environment == deploy.environment
        if (deploy.environment.lower() in PRODUCTION_NAMES or is_its_own) and (revision or deploy.commit):
            return revision
    return None


def observed_boot_times(project: Project, rollout: RolloutRow) -> Mapping[str, float]:
    """The median of the last few deploys to one environment: production, if the rollout is of several."""
    service = rollout["lanes"][0]["service"]
    environment = min(rollout["environments"], key=lambda name: name not in PRODUCTION_NAMES)
    deployed = set(project.targets.filter(service=service).values_list("environment", flat=True))
    # A check that only waits says nothing of how long a boot took.
    polled = {lane["process"]: lane for lane in rollout["lanes"] if lane["health_polls"]}
    recent = deploys_of(project, deployed_name(environment, deployed), service).order_by("-position")
    samples = defaultdict(list)
    for until_healthy in recent.values_list("until_healthy", flat=True)[:_BOOTS_AVERAGED]:
        for process in until_healthy.keys() & polled.keys():
            samples[process].append(max(until_healthy[process] - polled[process]["health_settles"], 0))
    return {process: round(median(seconds), 1) for process, seconds in samples.items()}


def newest_of(project_ids: Sequence[int]) -> QuerySet[Deploy]:
    newest = Deploy.objects.filter(project=OuterRef("pk")).order_by("-position").values("pk")[:1]
    ids = Project.objects.filter(pk__in=project_ids).annotate(deploy=Subquery(newest))
    return with_match(Deploy.objects.filter(pk__in=list(ids.values_list("deploy", flat=True))))
