"""Paging by cursor. Unlike an offset or a count, it costs the same however long the history is."""

from typing import Generic, NamedTuple, TypeVar

from django.db.models import Model, QuerySet

Row = TypeVar("Row", bound=Model)

PAGE_SIZE = 30


class Page(NamedTuple, Generic[Row]):
    items: list[Row]
    next: str | None


def page_of(
    rows: QuerySet[Row], cursor: str | None, size: int = PAGE_SIZE, key: str = "pk", *, rising: bool = False
) -> Page[Row]:
    """By `key`, a unique integer column, highest first unless `rising`. A malformed cursor gives the first page."""
    if cursor and cursor.isascii() and cursor.isdecimal() and len(cursor) < 19:
        rows = rows.filter(**{f"{key}__{'gt' if rising else 'lt'}": int(cursor)})
    items = list(rows.order_by(key if rising else f"-{key}")[: size + 1])
    return Page(items[:size], str(getattr(items[size - 1], key)) if len(items) > size else None)
