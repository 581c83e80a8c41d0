from importlib import import_module

from django.apps import AppConfig


class CoreConfig(AppConfig):
    name = "nebula_review.core"

    def ready(self) -> None:
        # Usually done in the package's __init__, but the command line imports that and must not pay for Celery.
        import_module("nebula_review.celery")
