"""Stock databases. They recover from a kill by themselves, so no rule asks for a longer grace."""

from collections.abc import Mapping

from nebula_review.engine.evidence.options import UNKNOWN
from nebula_review.engine.facts import Claim, Fact, assumed
from nebula_review.engine.programs import DRAINS, Program, Reaction, Role, Store
from nebula_review.engine.runtimes import Launch, executable_of, runtime
from nebula_review.engine.runtimes._options import environ_of, text_given
from nebula_review.engine.runtimes._shapes import SIGNALS, handles

# By executable: the store's name, and where its image keeps the files that one server must have to itself.
_OTHERS = {
    "mysqld": ("MySQL", "/var/lib/mysql"),
    "mariadbd": ("MariaDB", "/var/lib/mysql"),
    "mongod": ("MongoDB", "/data/db"),
    "clickhouse-server": ("ClickHouse", "/var/lib/clickhouse"),
    "meilisearch": ("Meilisearch", "/meili_data"),
    "rabbitmq-server": ("RabbitMQ", None),
    "elasticsearch": ("Elasticsearch", None),
    "opensearch": ("OpenSearch", None),
    "typesense-server": ("Typesense", None),
    "influxd": ("InfluxDB", None),
    "minio": ("MinIO", None),
    "memcached": ("Memcached", None),
}


def stock_store(launch: Launch, name: str, signals: Fact[Mapping[str, Reaction]], store: Store) -> Program:
    overlap = Claim(f"A second {name} would not share the first one's data, so the old one stops first.")
    if store.data_path:
        overlap = Claim(f"{name} keeps its data in files that one server must have to itself.")
    gap = Claim("Between the stop and the next start, everything that uses it gets connection errors.")
    return Program(
        store.engine, name, Role.STORE, launch.where, signals, overlap, listens=True, store=store, costs=(gap,)
    )


@runtime("postgres")
def postgres(launch: Launch) -> Program:
    data = text_given(launch, "-D") or (environ_of(launch.site).get("PGDATA") or UNKNOWN).text
    signals = handles("postgres.stop", SIGINT=DRAINS, SIGTERM=DRAINS)
    return stock_store(launch, "PostgreSQL", signals, Store("postgres", data or "/var/lib/postgresql/data"))


@runtime(*_OTHERS)
def other_store(launch: Launch) -> Program:
    name, data = _OTHERS[executable_of(launch.argv)]
    signals = assumed({"SIGTERM": DRAINS}, SIGNALS, f"{name} shuts down in order on SIGTERM.")
    store = Store(name.lower(), data and (text_given(launch, "--datadir", "--dbpath", "--db-path") or data))
    return stock_store(launch, name, signals, store)
