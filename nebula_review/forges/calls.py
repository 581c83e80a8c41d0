"""Making a queued call, and what happens when the forge fails. No lock is held while it is being waited for."""

import logging
from datetime import datetime

from django.core.exceptions import ObjectDoesNotExist
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from nebula_review.forges import posts, pull_requests
from nebula_review.forges.clients.base import SHORTEST_PAUSE, ForgeError, RateLimitedError, UnavailableError
from nebula_review.forges.models import Call, Forge, Post, PullRequest
from nebula_review.reviews import leases
from nebula_review.reviews.refusals import RefusedError

logger = logging.getLogger(__name__)


def run(call_id: int) -> None:
    row = Call.objects.filter(pk=call_id)
    row.filter(claimed=False).update(is_waiting=False)
    if not leases.take(row):
        return
    try:
        call = row.select_related("repository__forge", "repository__project").get()
        # Filter by attempt: if this one outlasts its lease, another worker owns the call.
        _attempt(call, row.filter(attempts=call.attempts))
    except ObjectDoesNotExist:
        if row.exists():  # otherwise the project was unlinked or deleted meanwhile
            raise


def _attempt(call: Call, row: QuerySet[Call]) -> None:
    forge = call.repository.forge
    if call.attempts > leases.MAX_ATTEMPTS:
        return _finish(call, row, "The worker stopped each time that it tried.")
    if forge.paused_until and forge.paused_until > timezone.now():
        return _postpone(call, row, forge.paused_until, forge.failure)
    client = forge.client(call.repository.path)
    try:
        if isinstance(call.target, Post):
            posts.send(call.target, client)
        else:
            pull_requests.open_on_forge(call.target, client)
    except RateLimitedError as error:
        _pause(forge, error.until, error)
        _postpone(call, row, error.until, str(error))
    except UnavailableError as error:
        _pause(forge, timezone.now() + SHORTEST_PAUSE, error)
        with transaction.atomic():
            if leases.retry_later(row, call.attempts):
                return _wait(call, row, str(error))
        _finish(call, row, str(error))
    except (ForgeError, RefusedError) as error:
        _finish(call, row, str(error))
    else:
        if forge.failure or client.limited_until:
            resume(forge, client.limited_until)
        _finish(call, row)


def resume(forge: Forge, at: datetime | None = None) -> None:
    """Wakes the calls that are waiting to retry, now that the forge works again."""
    Forge.objects.filter(pk=forge.pk).update(paused_until=at, failure="")
    posts.wake(Call.objects.filter(repository__forge=forge))


def _pause(forge: Forge, until: datetime, error: ForgeError) -> None:
    """Holds back every call to this forge, so that they do not each fail in turn."""
    logger.warning("Calls to %s are paused. %s", forge, error)
    Forge.objects.filter(pk=forge.pk).update(paused_until=until, failure=str(error))


@transaction.atomic
def _postpone(call: Call, row: QuerySet[Call], until: datetime, cause: str) -> None:
    _wait(call, row, cause)
    leases.postpone(row, until)


def _wait(call: Call, row: QuerySet[Call], cause: str) -> None:
    if row.update(is_waiting=True):
        type(call.target).objects.filter(pk=call.target.pk).update(failure=cause)


@transaction.atomic
def _finish(call: Call, row: QuerySet[Call], failure: str = "") -> None:
    # A decision made while this call ran queued no new call. Decisions take this lock too, so we see it below.
    call.repository.project.lock()
    if not row.delete()[0]:
        return
    post = Post.objects.filter(pk=call.post_id or 0)
    if failure:
        logger.warning("The %s in %s failed. %s", call.target, call.repository, failure)
        post.update(failure=failure)
        unopened = PullRequest.objects.filter(pk=call.pull_request_id or 0, number=None)
        unopened.update(state=PullRequest.State.FAILED, failure=failure)
    else:
        posts.refresh(post)
