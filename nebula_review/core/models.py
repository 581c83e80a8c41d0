import secrets

from django.db import models

from nebula_review.core.encryption import EncryptedBytesField


class Installation(models.Model):
    """The one row that ties a database to its keys: a server that cannot decrypt it has the wrong ones."""

    # Kept here, and not derived from the keys, so that digests outlive a key rotation.
    digest_key = EncryptedBytesField(default=secrets.token_bytes)

    def __str__(self) -> str:
        return "This installation"


class RateWindow(models.Model):
    """How often one subject did one thing in the current minute."""

    key = models.CharField(max_length=200, primary_key=True)
    ends_at = models.DateTimeField()
    count = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.key
