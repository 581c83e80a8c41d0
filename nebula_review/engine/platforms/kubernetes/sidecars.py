"""Which other containers of its pod a container relies on."""

import re
from collections.abc import Iterator, Mapping, Sequence

from nebula_review.engine.base.facts import Fact, assumed, default, read_at
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import go_duration
from nebula_review.engine.model.deployment import ContainerSpec, Reliance
from nebula_review.engine.runtimes.images import image_reference

_CLOUD_SQL = ("cloud-sql-proxy", "gce-proxy", "alloydb-auth-proxy")
# A pod holds one of these only for its other containers to reach. Each has the ports on which it usually listens.
_PROXIES = {**dict.fromkeys(_CLOUD_SQL, (5432, 3306)), "pgbouncer": (6432, 5432), "pgcat": (6432,), "proxysql": (6033,)}
_STORES = {"redis": (6379,), "valkey": (6379,), "memcached": (11211,), "postgres": (5432,), "mysql": (3306,)}
_LOCAL_PORT = lazy_pattern(r"(?:localhost|127\.0\.0\.1|\[::1\]):(\d{1,5})\b")
_LABEL = "Time that it serves after the stop signal"


class PodMember(Record):
    spec: ContainerSpec
    image: str
    ports: tuple[int, ...]  # that it declares
    scratch: Mapping[str, str]  # where it mounts each `emptyDir`

    @property
    def product(self) -> str:
        return image_reference(self.image).repository.rpartition("/")[2]


def reliances_of(member: PodMember, pod: Sequence[PodMember]) -> Iterator[Reliance]:
    for other in pod:
        if other.image != member.image and member.product not in _PROXIES and (evidence := _evidence(member, other)):
            yield Reliance(other.spec.name, evidence, _lingers(other))


def _evidence(member: PodMember, other: PodMember) -> Fact[str] | None:
    ports = {*other.ports, *_PROXIES.get(other.product, ()), *_STORES.get(other.product, ())} - {*member.ports}
    sockets = [folder for name, folder in member.scratch.items() if name in other.scratch]
    for name, variable in member.spec.variables.items():
        text = variable.value.value or ""
        by_port = any(int(port) in ports for port in _LOCAL_PORT.findall(text))
        by_socket = any(folder in text for folder in sockets) and (other.product in _PROXIES or ".sock" in text)
        by_host = text in ("localhost", "127.0.0.1") and "HOST" in name and other.product in _PROXIES
        if by_port or by_socket or by_host:
            return variable.value.to(other.spec.name, f"`{name}`")
    if other.product in _PROXIES:
        note = f"`{member.spec.name}` reaches its database through `{other.spec.name}`."
        return assumed(other.spec.name, "The pod's database proxy", note, where=other.spec.where)
    return None


def _lingers(member: PodMember) -> Fact[float]:
    spec = member.spec
    if member.product not in _CLOUD_SQL:
        return assumed(0.0, _LABEL, f"`{spec.name}` stops serving as soon as it is signalled.", where=spec.where)
    line = " ".join(spec.command.value) if spec.command else ""
    delays = {
        kind or "max": go_duration(value) or 0
        for kind, value in re.findall(r"-(?:(min|max)-sigterm-delay|term_timeout)[= ](\S+)", line)
    }
    if delays.get("max", 0) > delays.get("min", 0):
        note = "Each job keeps a connection open from start to end, since the proxy exits when none is open."
        return assumed(delays["max"], "`--max-sigterm-delay`", note, "cloudsql.stop", spec.where)
    if "min" in delays:
        return read_at(delays["min"], "`--min-sigterm-delay`", spec.where, "cloudsql.stop")
    return default(0.0, _LABEL, "cloudsql.stop", spec.where)
