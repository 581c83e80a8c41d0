"""How far committed changes have come in each environment. It follows what runs now, so none of it is stored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from django.utils import timezone

from nebula_review.deploys import history
from nebula_review.deploys.matching import matching_declared
from nebula_review.deploys.models import Declared, Deploy
from nebula_review.deploys.targets import deployed_name
from nebula_review.projects.models import Project, Revision
from nebula_review.reviews.lifecycle import Progress, Stage, applied_in
from nebula_review.reviews.models import CommittedChange


def progress_of(project: Project, commits: Sequence[CommittedChange]) -> list[Progress]:
    by_service = defaultdict(list)
    for commit in commits:
        by_service[commit.row["service"]].append(commit)
    services = {name: _ServiceHistory(project, name, by_service[name]) for name in by_service}
    return [Progress(commit, dict(services[commit.row["service"]].stages(commit))) for commit in commits]


class _ServiceHistory:
    def __init__(self, project: Project, service: str, commits: Sequence[CommittedChange]) -> None:
        self._project, self._service, self._commits = project, service, commits
        self._deployed = set(project.targets.filter(service=service).values_list("environment", flat=True))
        # The changes of one page mostly share their revision, their environments and their deploys.
        self._blocks, self._last_two = cache(self._load_blocks), cache(self._load_last_two)
        self._sources, self._held = cache(_possible_sources), cache(self._load_held)

    def stages(self, commit: CommittedChange) -> Iterator[tuple[str, Stage]]:
        edited = commit.row["environments"]
        names = [deployed_name(name, self._deployed) for name in edited]
        blocks = self._blocks(commit.revision) if self._deployed - set(names) else {}
        # An environment that has no block in the config runs the base, as production does.
        if any(map(blocks.get, edited)):
            names += sorted(self._deployed - {deployed_name(name, self._deployed) for name in blocks})
        for name in names:
            yield name, self._stage(commit, self._last_two(name) if name in self._deployed else [])

    def _stage(self, commit: CommittedChange, newest_first: Sequence[Deploy]) -> Stage:
        carries = self._carries(newest_first[0], commit) if newest_first else False
        if not carries:
            return Stage.UNKNOWN if carries is None else Stage.COMMITTED
        # A container stops by the settings that it started with, so some changes first help one deploy later.
        if commit.helps_later and not any(self._carries(deploy, commit) for deploy in newest_first[1:]):
            return Stage.DEPLOYED
        return Stage.IN_EFFECT

    def _carries(self, deploy: Deploy, commit: CommittedChange) -> bool | None:
        """Whether the deploy shipped the change. None if the revisions that it may have shipped disagree."""
        answers = {commit.digest in self._held(revision) for revision in self._sources(deploy, commit.revision)}
        return answers.pop() if len(answers) == 1 else None

    def _load_blocks(self, revision: Revision) -> dict[str, bool]:
        """Whether each environment of the config is production."""
        rows = Declared.objects.filter(review__revision=revision, service=self._service)
        return dict(rows.values_list("environment", "is_production"))

    def _load_last_two(self, environment: str) -> list[Deploy]:
        done = history.succeeded_by(timezone.now())
        own = done.filter(project=self._project, environment=environment, service=self._service, is_example=False)
        return list(history.with_match(own).order_by("-position")[:2])

    def _load_held(self, revision: Revision) -> set[str]:
        rows = defaultdict(list)
        for commit in self._commits:
            rows[commit.platform].append(commit.row)
        return {row["digest"] for platform in rows for row in applied_in(revision, platform, rows[platform])}


def _possible_sources(deploy: Deploy, committed_in: Revision) -> set[Revision]:
    """A deploy that names no reviewed commit may have shipped any revision with the same settings."""
    shipped = deploy.shipped
    if shipped is None or shipped.match is None:
        return set()
    sources: list[Declared | None] = [shipped.match]
    if not shipped.is_pinned:
        alike = matching_declared(shipped).order_by("review")
        sources += alike.last(), alike.filter(review__revision__number__lt=committed_in.number).last()
    return {declared.review.revision for declared in sources if declared}
