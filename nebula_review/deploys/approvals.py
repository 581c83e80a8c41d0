"""When each review was approved, and what that makes of a deploy at a given time."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from math import inf
from operator import itemgetter

from django.utils import timezone

from nebula_review.deploys.models import Approval, ApprovalPeriod, Shipped
from nebula_review.deploys.models.settings import Span
from nebula_review.reviews.approval_state import ApprovalState, approval_states_of
from nebula_review.reviews.models import Review, SignOff


def update_periods(reviews: Sequence[Review]) -> list[Review]:
    """Brings the record up to date with each review's approval state. Returns those whose record changed."""
    if not reviews:
        return []
    last = {period.review_id: period for period in ApprovalPeriod.objects.filter(review__in=reviews).order_by("pk")}
    return [state.review for pk, state in approval_states_of(reviews).items() if _update(state, last.get(pk))]


def _update(state: ApprovalState, last: ApprovalPeriod | None) -> bool:
    now, review = timezone.now(), state.review
    current = last if last and not last.is_undone and (last.end is None or last.end > now) else None
    sign_offs = state.approving_sign_offs
    approvers, end = state.approvers, _lapse_of(state, sign_offs)
    if current and current.approvers == approvers:
        return bool(current.end != end and ApprovalPeriod.objects.filter(pk=current.pk).update(end=end))
    if current:
        ApprovalPeriod.objects.filter(pk=current.pk).update(end=now, is_undone=True)
    if approvers:
        start = now if last else max((sign_off.at for sign_off in sign_offs), default=review.created_at)
        review.approval_periods.create(project_id=review.project_id, approvers=approvers, start=start, end=end)
    return bool(current or approvers)


def _lapse_of(state: ApprovalState, sign_offs: Sequence[SignOff]) -> datetime | None:
    last_day = min(map(state.last_day_of, sign_offs), default=date.max)
    return None if last_day == date.max else datetime.combine(last_day + timedelta(days=1), time.min, UTC)


def spans_of(periods: Iterable[ApprovalPeriod], first_review: datetime | None, *, is_pinned: bool) -> list[Span]:
    """The approval that a deploy gets, by its time. `periods` are those of the matching reviews, oldest first."""
    reviewed_from = first_review.timestamp() if first_review else inf
    approved = Approval.APPROVED if is_pinned else Approval.MATCHING
    spans: list[Span] = []
    gaps: list[int] = []  # indexes of the spans that no later approval has made up for
    covered_until = 0.0

    def add_gap(until: float) -> None:
        for since, before, approval in (
            (covered_until, min(until, reviewed_from), Approval.EARLY),
            (max(covered_until, reviewed_from), until, Approval.UNAPPROVED),
        ):
            if since < before:
                gaps.append(len(spans))
                spans.append((since, approval, None))

    for period in periods:
        start, end = period.start.timestamp(), period.end.timestamp() if period.end else inf
        add_gap(start)
        while gaps and not period.is_undone:
            since, approval, _ = spans[index := gaps.pop()]
            spans[index] = since, Approval.LATE if approval == Approval.UNAPPROVED else approval, period.pk
        if end > covered_until:
            spans.append((max(start, covered_until), approved, period.pk))
            covered_until = end
        if end == inf:
            break
    add_gap(inf)
    return spans


def approval_at(shipped: Shipped | None, moment: datetime) -> tuple[str, int | None]:
    """A deploy's `approval`, and the id of its period."""
    if shipped is None:
        return Approval.UNKNOWN, None
    _, approval, period = shipped.spans[bisect_right(shipped.spans, moment.timestamp(), key=itemgetter(0)) - 1]
    return approval, period


def apply_spans(shipped: Shipped) -> None:
    """`approval_at`, for all the deploys of these settings at once."""
    earlier = shipped.deploys.all()
    for since, approval, period in reversed(shipped.spans):
        start = datetime.fromtimestamp(since, UTC)
        earlier.filter(at__gte=start).update(approval=approval, period=period)
        earlier = shipped.deploys.filter(at__lt=start)
