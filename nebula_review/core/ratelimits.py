"""Rate limits, counted in the database: every web process shares them, and they hold while Redis is down."""

import math
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from nebula_review.core.models import RateWindow

WINDOW = timedelta(minutes=1)


class RateLimited(Exception):
    def __init__(self, action: str, limit: int, retry_after: int) -> None:
        super().__init__(f"The limit is {limit} {action} a minute. Try again in {retry_after} s.")
        self.retry_after = retry_after


def spend(action: str, subject: object) -> None:
    """Count one of `settings.RATE_LIMITS[action]` against `subject`, or raise `RateLimited`."""
    limit = settings.RATE_LIMITS[action]
    now = timezone.now()
    with transaction.atomic():
        window, _ = RateWindow.objects.select_for_update().get_or_create(
            key=f"{action}:{subject}", defaults={"ends_at": now}
        )
        if window.ends_at <= now:
            window.ends_at, window.count = now + WINDOW, 0
        if window.count >= limit:
            raise RateLimited(action, limit, math.ceil((window.ends_at - now).total_seconds()))
        window.count += 1
        window.save()


def forget_past_windows() -> None:
    RateWindow.objects.filter(ends_at__lt=timezone.now()).delete()
