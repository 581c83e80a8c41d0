from importlib import import_module

from django.apps import AppConfig
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created


class ServerConfig(AppConfig):
    name = "nebula_review.server"

    def ready(self) -> None:
        # Usually done in the package's __init__, but the command line imports that and must not pay for Celery.
        import_module("nebula_review.celery")
        # Jobs are dispatched by their task's name, so a web process must know the tasks too.
        import_module("nebula_review.reviews.tasks")
        import_module("nebula_review.forges.tasks")
        connection_created.connect(_compress_with_lz4)


def _compress_with_lz4(connection: BaseDatabaseWrapper, **_: object) -> None:
    """With its default method, PostgreSQL takes half as long again to store a review. Not every build has LZ4."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT set_config(name, 'lz4', false) FROM pg_settings "
                "WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
            )
