"""The database that a connection string names, where that is no plain URL."""

import re

from nebula_review.engine.base.records import Record

_LONGEST = 2000
_HOST = ("host", "hostaddr", "server", "servername", "datasource", "address", "addr", "hostname")
_DATABASE = ("dbname", "database", "databasename", "initialcatalog")
_SCHEMA = ("currentschema", "searchpath", "schema")
_QUOTED = r"""'(?:\\.|[^'\\])*+'|"[^"]*+"|\{[^}]*+\}"""
_WITH_SPACES = rf"(?<!\S)(\w++)\s*+=\s*+({_QUOTED}|\S*+)"  # libpq
_WITH_SEMICOLONS = rf"(?:^|;)([\w ]++)=\s*+({_QUOTED}|[^;]*+)"  # ADO.NET, ODBC and PDO
_GO_MYSQL = r"(?:.*@)?tcp\(([^()]++)\)/([^?]*+).*"
_ORACLE = r"(?i)jdbc:oracle:\w++:.*@/*+([\w.-]++(?::\d++)?)[:/]([\w.-]++).*"


class Connection(Record):
    scheme: str  # empty where the string does not say
    server: str  # a host, and perhaps a port
    database: str
    schema: str | None = None


def connection_in(text: str) -> Connection | None:
    """None unless it names a server and a database. It never holds a user's name or a password."""
    if len(text) > _LONGEST:
        return None
    if found := re.fullmatch(_GO_MYSQL, text):
        return Connection("mysql", found[1], found[2]) if found[2] else None
    if found := re.fullmatch(_ORACLE, text):
        return Connection("oracle", found[1], found[2])
    if found := re.fullmatch(r"(?s)(?:jdbc:|r2dbc:)?([\w+]++)[\w:]*://([^;?]*+)[;?]?(.*)", text):
        scheme, place, rest = found.groups()
        server, _, path = place.rpartition("@")[2].partition("/")
        settings = _settings(_WITH_SEMICOLONS, rest if ";" in rest else rest.replace("&", ";"))
        return _connection(scheme, {"server": server, "database": path} | settings)
    prefix = re.match(r"(?i)(?:dbi:)?([a-z]++):", text)
    rest = text[prefix.end() :] if prefix else text
    scheme = prefix[1] if prefix else ""
    return _connection(scheme, _settings(_WITH_SEMICOLONS, rest)) or _connection(scheme, _settings(_WITH_SPACES, rest))


def _settings(pattern: str, text: str) -> dict[str, str]:
    """`Initial Catalog` and `search_path` become `initialcatalog` and `searchpath`."""
    pairs = re.findall(pattern, text)
    return {re.sub(r"[ _]", "", key.lower()): value.strip().strip("'\"{}") for key, value in pairs}


def _connection(scheme: str, settings: dict[str, str]) -> Connection | None:
    server, database, schema = (
        next(filter(None, map(settings.get, keys)), None) for keys in (_HOST, _DATABASE, _SCHEMA)
    )
    if not server or not database or re.search(r"[=;]", server + database + (schema or "")):
        return None
    # SQL Server writes `tcp:host,1433`, and `.` or `(local)` for this machine.
    server = re.sub(r",\s*(\d+)$", r":\1", server.removeprefix("tcp:"))
    server = re.sub(r"(?i)^(\.|localhost|\(local(db)?\))(\\.*)?$", "localhost", server)
    port = settings.get("port") or settings.get("portnumber")
    return Connection(
        scheme.lower(),
        f"{server}:{port}" if port and ":" not in server else server,
        database,
        None if schema == "public" else schema,
    )
