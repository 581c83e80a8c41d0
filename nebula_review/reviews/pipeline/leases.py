"""Who works on a step, and what happens when nobody does."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from kombu.exceptions import OperationalError

from nebula_review.core.lifecycle import drain
from nebula_review.reviews.models import Review, Step

logger = logging.getLogger(__name__)

FIRST_WAIT = timedelta(seconds=3)
STEPS_A_SWEEP = 200
# More batches than this are held back, so that a small review does not queue behind the whole of a large one.
STEPS_IN_QUEUE = 16
HELD_BACK = datetime(9999, 1, 1, tzinfo=UTC)


def enqueue(*steps: Step) -> None:
    """Stores the steps, and dispatches them once they are committed."""
    for place, step in enumerate(steps):
        step.due_at = timezone.now() + FIRST_WAIT if place < STEPS_IN_QUEUE else HELD_BACK
    ids = [step.pk for step in Step.objects.bulk_create(steps)[:STEPS_IN_QUEUE]]
    transaction.on_commit(lambda: _dispatch(ids))


def let_one_in(review: Review) -> None:
    """Dispatches a batch that was held back, in place of one that has finished. Call it with the review locked."""
    if step_id := review.steps.filter(due_at=HELD_BACK).values_list("pk", flat=True).first():
        Step.objects.filter(pk=step_id).update(due_at=timezone.now() + FIRST_WAIT)
        transaction.on_commit(lambda: _dispatch([step_id]))


def go_on(first: Step, *others: Step) -> Step | None:
    """Stores the next steps. The first comes back claimed, which saves a trip through the broker."""
    if drain.begun.is_set():
        enqueue(first, *others)
        return None
    first.claimed, first.attempts, first.due_at = True, 1, timezone.now() + _lease()
    first.save()
    enqueue(*others)
    return first


@transaction.atomic
def claim(step_id: int) -> Step | None:
    """None if it is done or taken. The attempt counts from here, so input that kills a worker cannot do so for ever."""
    step = Step.objects.filter(pk=step_id)
    review = Review.objects.select_for_update(no_key=True).filter(pk__in=step.values("review")).first()
    if review is None:
        return None
    if not step.filter(claimed=False).update(
        claimed=True, attempts=F("attempts") + 1, due_at=timezone.now() + _lease()
    ):
        return None
    if review.state == Review.State.QUEUED:
        review.state = Review.State.RUNNING
        review.save(update_fields=["state"])
    return step.select_related("review__revision", "review__project").get()


def release(step: Step) -> None:
    """Hands back a step whose attempt failed, unless a later attempt has it by now."""
    ours = Step.objects.filter(pk=step.pk, attempts=step.attempts)
    if ours.update(claimed=False, due_at=timezone.now() + FIRST_WAIT):
        _dispatch([step.pk])


def sweep(*, restarted: bool = False) -> None:
    """Dispatches again each step whose message was lost, or whose worker let its lease run out.

    `restarted` is for a server that is its own broker and only worker: every earlier message and lease is void.
    """
    now = timezone.now()
    if restarted:
        Step.objects.exclude(due_at=HELD_BACK).update(due_at=now)
    for step in Step.objects.filter(due_at__lte=now).defer("names").order_by("due_at")[:STEPS_A_SWEEP]:
        # Behind a long queue the message is late, not lost. Waiting as long again keeps the duplicates few.
        wait = min(max(now - step.created_at, FIRST_WAIT), _lease())
        still_due = Step.objects.filter(pk=step.pk, due_at=step.due_at)
        if still_due.update(claimed=False, due_at=now + wait) and not _dispatch([step.pk]):
            Step.objects.filter(pk=step.pk, claimed=False).update(due_at=step.due_at)
            return


def _lease() -> timedelta:
    return timedelta(seconds=settings.LEASE_SECONDS)


def _dispatch(step_ids: Sequence[int]) -> bool:
    from nebula_review.reviews.tasks import run_step  # which imports this module

    try:
        for step_id in step_ids:
            run_step.delay(step_id)
    except OperationalError:
        logger.warning("The broker is not available. The sweeper will dispatch the work when it is")
        return False
    return True
