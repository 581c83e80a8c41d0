"""From "a job ran twice at about ten" to what could have caused it."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import QuerySet

from nebula_review.deploys import history
from nebula_review.deploys.matching import matching_declared
from nebula_review.deploys.models import Declared, Deploy, Shipped
from nebula_review.deploys.targets import deployed_name
from nebula_review.engine import PRODUCTION_NAMES, FindingRow, Rule, all_rules
from nebula_review.projects.models import Project
from nebula_review.reviews.models import Finding, Review

# A cut job shows up when its queue offers it again, which takes an hour by some defaults.
BEFORE, AFTER = timedelta(hours=6), timedelta(hours=1)
MOST_DEPLOYS, MOST_FINDINGS = 20, 50
# These rules report in another environment, such as staging, but their harm shows in production.
_ACT_ON_PRODUCTION = ("environments-share-backend", "environments-share-credential")

BLIND_SPOTS = {
    "ran twice": (
        "An instance that is in no config, such as a staging copy with production's variables. Count the instances.",
        "Replicas added, or variables changed, in the platform's dashboard.",
        "Code that sends the job twice, or a job that fails after its work is done and is tried again.",
    ),
    "vanished": (
        "A worker that was killed outside a deploy: for memory, by a restart of its host, or by its own time limit.",
        "A queue that was flushed by hand, or a store that restarted with no persistence.",
        "Another environment that takes jobs from the same queue. Count the instances.",
    ),
    "never ran": (
        "A lock that an earlier, killed run left behind.",
        "The scheduler's time zone, a maintenance mode, or a condition on the task itself.",
        "A job sent inside a transaction that was rolled back.",
    ),
    "stopped taking jobs": (
        "A job that hangs, or a worker that has lost its connection and does not notice.",
        "A worker that was paused, stopped or scaled to zero by hand.",
        "A backlog on a queue of higher priority.",
    ),
    "failed": (
        "A release that was not compared with the one before it. Its review says so under Release.",
        "A migration that was run by hand, or by another app that shares the database.",
        "A bug in the new code, or a service that it depends on being down.",
    ),
}


class Cause(NamedTuple):
    rule: Rule
    finding: FindingRow
    review: Review
    is_guess: bool  # no deploy shows what that service ran


class Diagnosis(NamedTuple):
    causes: list[Cause]
    reviews: list[Review]  # those that deploys show to have been running
    guess: Review | None  # where they show none, the newest of that time
    unreviewed: list[Deploy]  # running with settings that match no revision
    nearby: list[Deploy]
    blind_spots: tuple[str, ...]


def environments_of(project: Project) -> list[str]:
    """The environments that have deploys or appear in a current review."""
    deployed = set(project.targets.values_list("environment", flat=True))
    declared = Declared.objects.filter(review__in=project.reviews.filter(is_current=True))
    names = declared.values_list("environment", flat=True).distinct()
    return sorted(deployed | {deployed_name(name, deployed) for name in names})


def diagnose(project: Project, symptom: str, moment: datetime, environment: str) -> Diagnosis:
    running = _Running(project, moment)
    with_report = project.reviews.exclude(summary=None).select_related("revision").order_by("-pk")
    nearest = with_report.filter(created_at__lte=moment).first() or with_report.last()
    reviews = {review.pk: review for review in (*running.reviews(""), nearest) if review}
    rules = {key: rule for key, rule in all_rules().items() if symptom in rule.symptoms}
    causes: dict[str, Cause] = {}
    for finding in Finding.objects.filter(review__in=reviews, is_problem=False, row__rule__in=list(rules)):
        row, review = finding.row, reviews[finding.review_id]
        asked = "" if row["rule"] in _ACT_ON_PRODUCTION and environment in PRODUCTION_NAMES else environment
        if running.has(finding, asked):
            causes[finding.subject] = Cause(rules[row["rule"]], row, review, is_guess=False)
        elif running.may_have(row, review, asked):
            causes.setdefault(finding.subject, Cause(rules[row["rule"]], row, review, is_guess=True))
    nearby = history.deploys_of(project, environment, since=moment - BEFORE, until=moment + AFTER)
    causes |= _of_releases(history.with_match(nearby.filter(at__lte=moment)).order_by("-position"), rules)
    known, unreviewed = running.reviews(environment), running.unreviewed(environment)
    return Diagnosis(
        sorted(causes.values(), key=lambda cause: cause.is_guess)[:MOST_FINDINGS],
        known,
        None if known or unreviewed else nearest,
        unreviewed,
        list(history.with_stops(nearby).order_by("-position")[:MOST_DEPLOYS]),
        BLIND_SPOTS[symptom],
    )


def _of_releases(deploys: QuerySet[Deploy], rules: Mapping[str, Rule]) -> dict[str, Cause]:
    """Causes from release review. They go by the deploy, since a release does harm before it is the running one."""
    causes: dict[str, Cause] = {}
    for deploy in deploys.filter(shipped__is_pinned=True)[:MOST_DEPLOYS]:
        if not (declared := deploy.shipped and deploy.shipped.match):
            continue
        release = declared.review.outline.about.get("release")
        keys = [key for change in release["changes"] for key in change["findings"]] if release else []
        for finding in declared.review.findings.filter(key__in=keys, row__rule__in=list(rules)):
            if declared.environment in finding.row["environments"]:
                cause = Cause(rules[finding.row["rule"]], finding.row, declared.review, is_guess=False)
                causes.setdefault(finding.subject, cause)
    return causes


class _Running:
    """What deploys show to have run at one moment. An empty `environment` asks about all of them."""

    def __init__(self, project: Project, moment: datetime) -> None:
        shipments = {deploy: deploy.shipped for deploy in history.running_at([project], moment) if deploy.shipped}
        self._configs = {deploy: _candidates(shipped, deploy.at) for deploy, shipped in shipments.items()}
        self._places = {(deploy.environment, deploy.service) for deploy in shipments}
        self._environments = set(project.targets.values_list("environment", flat=True))

    def reviews(self, environment: str) -> list[Review]:
        return list(dict.fromkeys(declared.review for declared in self._declared(environment)))

    def unreviewed(self, environment: str) -> list[Deploy]:
        return [
            deploy for deploy, found in self._configs.items() if not found and environment in ("", deploy.environment)
        ]

    def has(self, finding: Finding, environment: str) -> bool:
        return any(
            (declared.review_id, declared.service) == (finding.review_id, finding.row["service"])
            and declared.environment in finding.row["environments"]
            for declared in self._declared(environment)
        )

    def may_have(self, finding: FindingRow, review: Review, environment: str) -> bool:
        """Whether the finding may apply: it names a service and environment whose running settings we do not know."""
        names = {deployed_name(name, self._environments) for name in finding["environments"]}
        if environment:
            blocks = {deployed_name(name, self._environments) for name in review.outline.about["environments"]}
            runs_the_base = environment not in blocks and not names.isdisjoint(PRODUCTION_NAMES)
            names = {environment} if environment in names or runs_the_base else set()
        return any((name, finding["service"]) not in self._places for name in names)

    def _declared(self, environment: str) -> Iterator[Declared]:
        for deploy, candidates in self._configs.items():
            if environment in ("", deploy.environment):
                yield from candidates


def _candidates(shipped: Shipped, deployed_at: datetime) -> list[Declared]:
    """Without its commit, a deploy is taken for the newest revision that looked like it then, approved or not."""
    if shipped.match is None or shipped.is_pinned:
        return [shipped.match] if shipped.match else []
    newest = matching_declared(shipped).filter(review__created_at__lte=deployed_at).order_by("review").last()
    return [newest or shipped.match]
