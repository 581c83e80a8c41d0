"""Where a process keeps its state, and whether two such places are the same."""

from collections.abc import Iterator

from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import whole_number
from nebula_review.engine.model.deployment import UNSEEN, Environment, Variables, is_hidden
from nebula_review.engine.model.programs import Backend, Purpose

_DRIVERS = {
    **dict.fromkeys(("postgres", "postgresql", "pgsql", "postgis"), "postgres"),
    **dict.fromkeys(("mysql", "mysql2", "mariadb", "trilogy"), "mysql"),
    **dict.fromkeys(("redis", "rediss", "valkey", "valkeys"), "redis"),
    **dict.fromkeys(("amqp", "amqps", "pyamqp"), "rabbitmq"),
    **dict.fromkeys(("sqlite", "sqlite3"), "sqlite"),
    "mongodb": "mongodb",
    "clickhouse": "clickhouse",
}
_USUAL_PORTS = {"postgres": 5432, "mysql": 3306, "redis": 6379, "rabbitmq": 5672, "mongodb": 27017}
_LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1", "0.0.0.0", "host.docker.internal"})

# Names whose meaning is plain even where the value cannot be seen.
_URL_NAMES: dict[str, Purpose] = {
    "DATABASE_URL": "database",
    "DB_URL": "database",
    "REDIS_URL": "database",
    "CELERY_BROKER_URL": "queue",
}
# A host, and the variables that name its port and database.
_HOST_NAMES = {
    "DB_HOST": ("DB_PORT", "DB_DATABASE", "DB_NAME"),
    "DATABASE_HOST": ("DATABASE_PORT", "DATABASE_NAME"),
    "POSTGRES_HOST": ("POSTGRES_PORT", "POSTGRES_DB"),
    "PGHOST": ("PGPORT", "PGDATABASE"),
    "MYSQL_HOST": ("MYSQL_PORT", "MYSQL_DATABASE"),
    "REDIS_HOST": ("REDIS_PORT", "REDIS_DB"),
}


class Address(Record):
    """Equal addresses hold the same data."""

    server: str
    port: int | None
    database: str | None


def backend_at(purpose: Purpose, name: str, variables: Variables) -> Backend | None:
    """What a URL variable leads to, or None if it is not set."""
    variable = variables.get(name)
    if variable is None or variable.value.value == "":
        return None
    backend = Backend(purpose, variable.value.to(None), variable=name, identity=variable.identity)
    scheme, found, rest = (variable.value.value or "").partition("://")
    if not found:
        return backend
    # urlsplit refuses the masks and unseen parts that these URLs hold.
    authority, _, path = rest.partition("?")[0].rpartition("@")[2].partition("/")
    host, colon, port = authority.rpartition(":")
    if not colon or port.endswith("]"):
        host, port = authority, ""
    driver = _DRIVERS.get(scheme.partition("+")[0].lower(), scheme)
    return backend.replace(
        driver=variable.value.to(driver),
        host=host.strip("[]").lower() or None,
        port=whole_number(port),
        database=path.strip("/") or None,
        per_container=driver == "sqlite",
    )


def conventional_backends(variables: Variables) -> Iterator[Backend]:
    """What the variables plainly point at, whichever program reads them."""
    for name, variable in variables.items():
        text = variable.value.value or ""
        scheme, is_url, _ = text.partition("://")
        if name in _URL_NAMES or (is_url and scheme.partition("+")[0].lower() in _DRIVERS):
            if backend := backend_at(_URL_NAMES.get(name) or _purpose_by_name(name, scheme), name, variables):
                yield backend
        elif name in _HOST_NAMES and text:
            port, *databases = (variables[key].value.value if key in variables else "" for key in _HOST_NAMES[name])
            # A database that is set but unseen may differ between environments.
            database = next((UNSEEN if name is None else name for name in databases if name != ""), None)
            driver = variable.value.to("redis" if name == "REDIS_HOST" else None)
            yield Backend(
                "database", driver, host=text.lower(), port=whole_number(port or ""), database=database, variable=name
            )


def address_of(backend: Backend) -> Address | None:
    """Comparable within one environment. None for a store inside the container, or one that we cannot locate."""
    if backend.per_container or is_hidden(backend.database or "") or is_hidden(backend.namespace or ""):
        return None
    driver = _DRIVERS.get(backend.driver.value or "", "")
    database = backend.database or ("0" if driver == "redis" else None)
    if backend.driver.value == "rabbitmq" and database in ("%2F", "%2f"):
        database = None  # the default virtual host
    if backend.host and not is_hidden(backend.host):
        port = None if backend.port in _USUAL_PORTS.values() else backend.port
        return Address(backend.host.lower().removesuffix("."), port, database)
    return Address(backend.identity, None, database) if backend.identity else None


def is_own(backend: Backend, environment: Environment) -> bool:
    """`redis://cache` is a different server in every environment."""
    return backend.per_container or backend.host in environment.hosts or backend.host in _LOOPBACK


def _purpose_by_name(name: str, scheme: str) -> Purpose:
    if "BROKER" in name or "QUEUE" in name or "amqp" in scheme:
        return "queue"
    return "cache" if "CACHE" in name else "database"
