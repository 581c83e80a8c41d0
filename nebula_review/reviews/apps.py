from importlib import import_module

from django.apps import AppConfig


class ReviewsConfig(AppConfig):
    name = "nebula_review.reviews"

    def ready(self) -> None:
        # Celery looks for tasks only in tasks.py.
        import_module(f"{self.name}.notifications")
