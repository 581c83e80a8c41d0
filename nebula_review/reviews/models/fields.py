from collections.abc import Sequence
from json import JSONEncoder
from typing import Any, TypeVar

from django.db import models
from msgspec import json

Value = TypeVar("Value")


class _Encoder(JSONEncoder):
    def encode(self, value: object) -> str:
        return json.encode(value).decode()


class BulkJSONField(models.JSONField[Value, Value]):
    """For values that are written by the megabyte, which msgspec encodes several times as fast.

    Do not filter by a whole value: SQLite compares its text, and older rows have other spacing.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(encoder=_Encoder, **options)

    def deconstruct(self) -> tuple[str, str, Sequence[Any], dict[str, Any]]:
        """The column is the same, so migrations need not know."""
        name, _, args, kwargs = super().deconstruct()
        del kwargs["encoder"]
        return name, "django.db.models.JSONField", args, kwargs
