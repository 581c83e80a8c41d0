import hmac
from functools import cache

from nebula_review.core.models import Installation


def keyed_digest(data: bytes) -> str:
    """64 hex digits that identify `data`. Unlike a plain hash, they cannot confirm a guess at a secret in it."""
    return hmac.digest(digest_key(), data, "sha256").hex()


@cache
def digest_key() -> bytes:
    return Installation.objects.get_or_create(pk=1)[0].digest_key
