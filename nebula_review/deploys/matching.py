"""Which revision a deploy shipped, and whether that was approved."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Left

from nebula_review.deploys.declaring import digest_of_settings
from nebula_review.deploys.intake.records import Settings
from nebula_review.deploys.models import Approval, Declared, Deploy, Shipped
from nebula_review.projects.models import Project, Revision
from nebula_review.reviews.models import Review, SignOff
from nebula_review.reviews.standing import State, standings_of

# Of the reviews that declare the same settings and have a sign-off, how many are looked at for an approval.
_CANDIDATES = 20
SHORT_COMMIT = 7  # all that a webhook gives


def declared_for(project: Project, environment: str, service: str) -> QuerySet[Declared]:
    """An environment that has no block in the config runs the base, as production does."""
    own_block = Declared.objects.filter(review=OuterRef("review"), service=service, environment=environment)
    rows = project.declared.filter(service=service).select_related("review__project", "review__revision")
    return rows.filter(Q(environment=environment) | Q(~Exists(own_block), is_production=True))


def first_review_at(project: Project) -> datetime | None:
    return project.revisions.order_by("number").values_list("created_at", flat=True).first()


def approval_of(deploy: Deploy, first_review: datetime | None) -> Approval:
    if deploy.shipped is None:
        return Approval.UNKNOWN
    approved_at = deploy.shipped.approved_at
    if approved_at and approved_at <= deploy.at:
        return Approval.APPROVED
    if first_review is None or deploy.at < first_review:
        return Approval.EARLY
    return Approval.LATE if approved_at else Approval.UNAPPROVED


class Matcher:
    """For one import, in which most deploys ship what another did."""

    def __init__(self, project: Project, commits: Iterable[str]) -> None:
        self._project = project
        self._first_review = first_review_at(project)
        self._shipped: dict[tuple[object, ...], Shipped] = {}
        pushed = project.revisions.annotate(short=Left("commit", SHORT_COMMIT)).only("project", "commit")
        pushed = pushed.filter(short__in={commit[:SHORT_COMMIT] for commit in commits if len(commit) >= SHORT_COMMIT})
        self._by_commit = {revision.commit[:SHORT_COMMIT]: revision for revision in pushed.order_by("number")}

    def assign(self, deploy: Deploy, settings: Settings | None, named: Revision | None) -> None:
        """What is not given stays as an earlier source had it."""
        if deploy.shipped:
            settings, named = settings or deploy.shipped.settings, named or deploy.shipped.revision
        pushed = self._by_commit.get(deploy.commit[:SHORT_COMMIT])
        is_its_commit = pushed and (pushed.commit.startswith(deploy.commit) or deploy.commit.startswith(pushed.commit))
        revision = named or (pushed if is_its_commit else None)
        if settings or revision:
            digest = digest_of_settings(settings) if settings else ""
            identity = {"environment": deploy.environment, "service": deploy.service, "digest": digest}
            key = (*identity.values(), revision)
            if key not in self._shipped:
                rows = self._project.shipped.select_related("match", "revision")
                self._shipped[key], is_new = rows.get_or_create(
                    **identity, project=self._project, revision=revision, defaults={"settings": settings}
                )
                if is_new:
                    rematch(self._shipped[key])
            deploy.shipped = self._shipped[key]
        deploy.approval = approval_of(deploy, self._first_review)


def rematch_for(review: Review) -> None:
    """After anything that may have changed whether this review is approved."""
    alike = Q(is_pinned=False, digest__in=review.declared.values("digest"))
    for shipped in review.project.shipped.filter(alike | _same_commit("revision", review.revision)):
        rematch(shipped)


def rematch(shipped: Shipped) -> None:
    """The first approved review that declares these settings, or else the newest that does."""
    alike = declared_for(shipped.project, shipped.environment, shipped.service)
    alike = alike.filter(digest=shipped.digest) if shipped.digest else alike
    # A release does not show variables, so its commit tells apart revisions that differ only in those.
    own = alike.filter(_same_commit("review__revision", shipped.revision)) if shipped.revision else alike.none()
    shipped.is_pinned = not shipped.digest or own.exists()
    alike = own if shipped.is_pinned else alike
    signed = alike.filter(Exists(SignOff.objects.filter(review=OuterRef("review")))).order_by("review")
    before = shipped.approved_at
    match, sign_offs = _first_approved(shipped, list(signed[:_CANDIDATES]))
    shipped.match = match or alike.order_by("review").last()
    shipped.approved_at = max((sign_off.at for sign_off in sign_offs), default=None)
    shipped.approvers = [sign_off.email for sign_off in sign_offs]
    shipped.save(update_fields=["match", "is_pinned", "approved_at", "approvers"])
    if shipped.approved_at != before:
        _flag_deploys(shipped)


def _same_commit(field: str, revision: Revision) -> Q:
    """An answer makes a new revision of the same commit, and that is the one which gets signed off."""
    return Q(**{f"{field}__commit": revision.commit}) if revision.commit else Q(**{field: revision})


def _first_approved(shipped: Shipped, candidates: Sequence[Declared]) -> tuple[Declared | None, list[SignOff]]:
    standings = standings_of([declared.review for declared in candidates]) if candidates else {}
    for declared in candidates:
        standing = standings[declared.review_id]
        # A waiver that runs out does not undo the approval of what has been deployed under it.
        stays = declared.pk == shipped.match_id and shipped.approved_at and len(standing.sign_offs) >= standing.needed
        if stays or standing.state == State.APPROVED:
            return declared, standing.sign_offs[: standing.needed]
    return None, []


def _flag_deploys(shipped: Shipped) -> None:
    """`approval_of`, for all the deploys of these settings at once."""
    deploys = shipped.deploys.all()
    deploys.update(approval=Approval.LATE if shipped.approved_at else Approval.UNAPPROVED)
    deploys.filter(at__lt=first_review_at(shipped.project)).update(approval=Approval.EARLY)
    if shipped.approved_at:
        deploys.filter(at__gte=shipped.approved_at).update(approval=Approval.APPROVED)


def newest_approved(project: Project, environment: str, service: str) -> Declared | None:
    """What an unapproved deploy is compared with."""
    signed = declared_for(project, environment, service).filter(
        review__in=project.sign_offs.order_by("-review").values("review")[:_CANDIDATES]
    )
    candidates = list(signed.order_by("-review"))
    standings = standings_of([declared.review for declared in candidates])
    return next((one for one in candidates if standings[one.review_id].state == State.APPROVED), None)
