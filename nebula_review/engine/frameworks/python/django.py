"""The database that a Django app's settings name."""

from nebula_review.engine.files.context import ServiceContext
from nebula_review.engine.files.options import UNKNOWN, Option
from nebula_review.engine.frameworks.python import RUNTIMES
from nebula_review.engine.frameworks.python.sources import Sources
from nebula_review.engine.model.programs import Backend, Framework
from nebula_review.engine.parsers.python.modules import Module

_DRIVERS = {"postgresql": "postgres", "postgis": "postgres", "mysql": "mysql", "sqlite3": "sqlite"}


def describe(context: ServiceContext) -> Framework | None:
    settings = Sources(context).django_settings()
    if settings is None:
        return None
    database = _database(context, settings)
    return Framework("Django", context.image.app, RUNTIMES, backends=(database,) if database else ())


def _database(context: ServiceContext, settings: Module) -> Backend | None:
    """Where the settings spell it out. A URL in a variable is found without them."""
    if "DATABASE_URL" in context.variables:
        return None
    written = settings.value_of("DATABASES").entries.get("default", UNKNOWN).entries
    engine = written.get("ENGINE", UNKNOWN)
    driver = next((driver for word, driver in _DRIVERS.items() if word in (engine.text or "")), None)
    if driver is None or not settings.complete:
        return None
    if driver == "sqlite":
        return Backend("database", engine.fact.to(driver), per_container=not context.service.mounts)
    host, port, name = (written.get(key, UNKNOWN) for key in ("HOST", "PORT", "NAME"))
    if not (host.text and name.text and host.fact.certain and name.fact.certain):
        return None
    number = int(port.seconds) if port.seconds else None
    return Backend(
        "database", host.fact.to(driver), _masked(context, host), number, _masked(context, name), variable=host.variable
    )


def _masked(context: ServiceContext, option: Option) -> str:
    return context.workspace.vault.mask(option.text or "")
