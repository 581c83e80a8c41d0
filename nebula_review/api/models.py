from django.db import models

from nebula_review.accounts.models import User
from nebula_review.core.encryption import EncryptedBytesField
from nebula_review.projects.models import Project

MAX_KEY_LENGTH = 255


class StoredReply(models.Model):
    """The answer to a write that had an Idempotency-Key. It is committed together with that write."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=MAX_KEY_LENGTH)
    request = models.CharField(max_length=64, help_text="A keyed digest of its method, path and body.")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    status = models.PositiveSmallIntegerField(default=0)
    body = EncryptedBytesField(default=b"")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_reply_a_key")]

    def __str__(self) -> str:
        return f"reply {self.pk}"
