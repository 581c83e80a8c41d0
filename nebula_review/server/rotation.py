"""Moving everything that is encrypted to the newest key."""

from collections.abc import Iterator
from typing import Any

from cryptography.fernet import InvalidToken
from django.db import connection, transaction
from django.db.models import QuerySet

from nebula_review.core.encryption import EncryptedBytesField
from nebula_review.core.models import Installation
from nebula_review.server.backups import our_models


def reencrypt() -> int:
    """Returns how many values it wrote. Each is its own transaction, so it can run beside a server, and run again."""
    count = 0
    for row, field in _encrypted_values():
        with transaction.atomic():
            for value in row.select_for_update().values_list(field, flat=True):
                count += row.update(**{field: value})
    return count


@transaction.atomic
def erase_unreadable() -> int:
    """After a key is lost: empty each value that no key decrypts. Returns how many."""
    try:
        Installation.objects.first()
    except InvalidToken:
        Installation.objects.all().delete()
    count = 0
    for row, field in _encrypted_values():
        try:
            row.values_list(field).get()
        except InvalidToken:
            count += row.update(**{field: b""})
    return count


def _encrypted_values() -> Iterator[tuple[QuerySet[Any], str]]:
    # Start-up checks the key against the installation's row, so re-encrypt that row last.
    tables = connection.introspection.table_names()  # an upgrade that needs the key may be waiting
    for model in sorted(our_models(), key=lambda model: model is Installation):
        for field in model._meta.concrete_fields if model._meta.db_table in tables else ():
            if isinstance(field, EncryptedBytesField):
                for pk in model._base_manager.values_list("pk", flat=True):
                    yield model._base_manager.filter(pk=pk), field.name
