from importlib import import_module

from django.apps import AppConfig


class DeploysConfig(AppConfig):
    name = "nebula_review.deploys"

    def ready(self) -> None:
        import_module(f"{self.name}.receivers")
