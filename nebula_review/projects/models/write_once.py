from typing import Any, NoReturn, TypeVar

from django.db import models

Row = TypeVar("Row", bound=models.Model)


class WriteOnceError(TypeError):
    """A row of history was about to be changed."""


class WriteOnceQuerySet(models.QuerySet[Row]):
    def update(self, **values: object) -> NoReturn:
        raise WriteOnceError

    def delete(self) -> NoReturn:
        raise WriteOnceError


class WriteOnce(models.Model):
    """History: a row is added, never changed, and goes only when its project does."""

    objects = WriteOnceQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            raise WriteOnceError
        super().save(**options)

    def delete(self, using: object = None, keep_parents: bool = False) -> NoReturn:
        raise WriteOnceError
