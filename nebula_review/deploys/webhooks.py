"""NebulaCtrl's signed webhook. NebulaCtrl makes the secret, and an admin pastes it here."""

import hmac

from django.db import transaction
from django.utils import timezone

from nebula_review.accounts.models import User
from nebula_review.deploys.models import Feed
from nebula_review.projects import audit
from nebula_review.projects.models import Project

TOLERANCE_SECONDS = 300
MAX_BODY_BYTES = 64 * 1024


@transaction.atomic
def set_secret(project: Project, secret: str, by: User) -> None:
    """An empty one turns the webhook off."""
    Feed.objects.update_or_create(project=project, defaults={"webhook_secret": secret.encode()})
    audit.record(project, by, "webhook.changed", "set the webhook's secret" if secret else "turned the webhook off")


def is_signed(secret: bytes, header: str, body: bytes) -> bool:
    """The header is `t=<seconds>,v1=<hex>`, with any number of `v1`."""
    parts = [part.strip().partition("=") for part in header.split(",")]
    sent_at = next((value for key, _, value in parts if key == "t"), "")
    if not (secret and sent_at.isascii() and sent_at.isdecimal() and len(sent_at) < 12):
        return False
    wanted = hmac.new(secret, f"{sent_at}.".encode() + body, "sha256").hexdigest().encode()
    is_fresh = abs(timezone.now().timestamp() - int(sent_at)) <= TOLERANCE_SECONDS
    return is_fresh and any(key == "v1" and hmac.compare_digest(value.encode(), wanted) for key, _, value in parts)
