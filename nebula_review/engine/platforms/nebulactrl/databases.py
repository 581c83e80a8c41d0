"""What NebulaCtrl derives for a managed database."""

from nebula_review.engine.base.records import Record
from nebula_review.engine.model.deployment import MASK
from nebula_review.engine.parsers.toml.fields import Field


class Engine(Record):
    image: str
    scheme: str
    port: int
    url_names: tuple[str, ...]
    own_prefix: str  # of the credential variables that the database itself gets


ENGINES = {
    "postgres": Engine("postgres", "postgres", 5432, ("DATABASE_URL",), "POSTGRES_"),
    "mysql": Engine("mysql", "mysql", 3306, ("DATABASE_URL", "MYSQL_URL"), "MYSQL_"),
    "mariadb": Engine("mariadb", "mysql", 3306, ("DATABASE_URL", "MYSQL_URL"), "MARIADB_"),
    "valkey": Engine("valkey/valkey", "redis", 6379, ("REDIS_URL", "VALKEY_URL"), "VALKEY_"),
    "redis": Engine("redis", "redis", 6379, ("REDIS_URL",), "REDIS_"),
    "mongodb": Engine("mongo", "mongodb", 27017, ("DATABASE_URL", "MONGO_URL"), "MONGO_INITDB_"),
    "clickhouse": Engine(
        "clickhouse/clickhouse-server", "clickhouse", 9000, ("DATABASE_URL", "CLICKHOUSE_URL"), "CLICKHOUSE_"
    ),
}
_LIBPQ_NAMES = {"PGHOST": "HOST", "PGPORT": "PORT", "PGUSER": "USER", "PGPASSWORD": "PASSWORD", "PGDATABASE": "NAME"}


def engine_of(service: Field) -> Engine | None:
    return ENGINES.get(service.text("database", "engine") or "")


def exports(slug: str, service: Field) -> dict[str, str | None]:
    """None is a value that NebulaCtrl generates."""
    engine = engine_of(service)
    if engine is None:
        return {}
    name = service.text("database", "name")
    address = f"{engine.scheme}://{MASK}@{slug}:{engine.port}"
    parts = {"HOST": slug, "PORT": str(engine.port), "PASSWORD": None}
    if engine.scheme == "redis":
        return _prefixed("REDIS_", parts) | dict.fromkeys(engine.url_names, address) | {"VALKEY_PASSWORD": None}
    url = f"{address}/{name}" if name else address
    parts |= {"NAME": name, "USER": service.text("database", "username"), "URL": url}
    own = ("USER", "PASSWORD", "DB", "DATABASE", "ROOT_USERNAME", "ROOT_PASSWORD")
    found = _prefixed(engine.own_prefix, dict.fromkeys(own)) | _prefixed("DATABASE_", parts)
    if engine.scheme == "postgres":
        found |= {export: parts[part] for export, part in _LIBPQ_NAMES.items()}
        found |= _prefixed("DATABASE_WRITE_", parts) | _prefixed("DATABASE_READ_", parts)
    return found | dict.fromkeys(engine.url_names, url)


def _prefixed(prefix: str, parts: dict[str, str | None]) -> dict[str, str | None]:
    return {prefix + part: value for part, value in parts.items()}
