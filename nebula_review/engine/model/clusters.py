"""The Kafka, NATS and search clusters that variables name, with the topics, indexes and prefixes beside them."""

import re
from collections.abc import Iterator

from nebula_review.engine.base.records import Record
from nebula_review.engine.model.deployment import UNSEEN, Variables
from nebula_review.engine.model.programs import Backend, Purpose

_ADDRESS = r"(?:BOOTSTRAP_*)?(?:BROKERS?|SERVERS?|HOST(?:NAME)?S?|NODES?|UR[LI]S?|ADDR(?:S|ESS|ESSES)?|ENDPOINTS?)"
_ADDRESSES = rf"(?:{_ADDRESS}(?:_(?:URLS?|LIST))?|BOOTSTRAP)"
_NAME = r"[\w.*>{}:-]{1,249}"  # anything else may be a secret, and never enters the model
_NO_NAME = r"(?i)\d+|true|false|yes|no|on|off|null|none"
_OF_OTHER_SERVICES = r"SNS|MQTT|PUBSUB|NTFY|FCM|APNS|MAIL|SMTP|VAPID|OIDC|JWT|PIP_|UV_|PINECONE|CLIENT_?ID"
_OF_LOGS = r"(?<![A-Z])(LOGS?|LOGGING|LOGGER|LOGSTASH|FLUENT\w*|AUDIT)(?![A-Z])"
_MAX_SERVERS, _MAX_NAMES = 9, 40

_Server = tuple[str, int | None]


class _Kind(Record):
    driver: str
    purpose: Purpose
    stems: str  # how its variables begin
    port: int
    noun: str  # what its data is divided into
    groups: str = ""


_INDEX = "INDEX|INDEXES|INDICES"
_KINDS = (
    _Kind("kafka", "stream", "KAFKA|REDPANDA", 9092, "TOPICS?", r"KAFKA\w*_GROUP|CONSUMER_?GROUP"),
    _Kind("nats", "stream", "NATS", 4222, "SUBJECTS?|STREAMS?", r"NATS\w*_(QUEUE|GROUP|DURABLE|CONSUMER)"),
    _Kind("elasticsearch", "search", "ELASTIC(?:_?SEARCH)?|OPEN_?SEARCH|ES|BONSAI", 9200, _INDEX),
    _Kind("meilisearch", "search", "MEILI(?:_?SEARCH)?", 7700, _INDEX),
    _Kind("typesense", "search", "TYPESENSE", 8108, "COLLECTIONS?"),
)


def clusters_in(variables: Variables) -> Iterator[Backend]:
    """One backend for each topic or index, on each member of a cluster."""
    for kind in _KINDS:
        pattern = re.compile(rf"((?:\w+_)?(?:{kind.stems})_+){_ADDRESSES}")
        for name, variable in variables.items():
            text, found = variable.value.value, pattern.fullmatch(name)
            if found and text and not _is_switched_off(kind, variables):
                port = variables.get(f"{found[1]}PORT")
                yield from _parts(kind, name, list(_servers(text, port.value.value if port else None)), variables)


def _parts(kind: _Kind, variable: str, servers: list[_Server], variables: Variables) -> Iterator[Backend]:
    stems = f"{kind.stems}|SCOUT|SEARCH|SEARCHKICK|CHEWY" if kind.purpose == "search" else kind.stems
    affix = r"(PREFIX|SUFFIX|POSTFIX|NAMESPACE)$"
    # Other programs have subjects, streams and collections too, so those count only under the cluster's name.
    owner = r"\w*" if kind.driver == "kafka" else rf"(\w+_)?({stems})_\w*"
    noun = rf"{owner}(?<![A-Z])({kind.noun})(?![A-Z])"
    prefixes = _values(variables, rf"((\w+_)?({stems}|{kind.noun})_+|{noun}\w*){affix}")
    names = _values(variables, rf"{noun}(?!\w*({affix}|POLICY|TYPE|MODE|TIMEOUT|RETENTION|INTERVAL|SIZE))\w*")
    groups = _values(variables, rf"\w*({kind.groups})(_?(ID|NAME|PREFIX|SUFFIX))?") if kind.groups else []
    purpose = "logs" if re.search(_OF_LOGS, variable) else kind.purpose
    driver, prefix = variables[variable].value.to(kind.driver), " ".join(prefixes) or None
    for host, port in servers[:_MAX_SERVERS]:
        own = None if port in (kind.port, 80, 443) else port
        for name in names[:_MAX_NAMES] or (None,):
            yield Backend(purpose, driver, host, own, name, prefix, variable, groups=tuple(groups))


def _servers(text: str, usual_port: str | None) -> Iterator[_Server]:
    """Of a list of hosts or URLs. A password may hold a comma, so only what follows each `@` is read."""
    without_users = re.sub(r"(?:^|(?<=://))(?:(?!://).)*@", "", text[:2000])
    for item in re.split(r"""[\s,;"'\[\]]+""", re.sub(r"[\w+]+://", "", without_users)):
        host, _, port = item.partition("/")[0].partition("?")[0].partition(":")
        port = port or usual_port or ""
        if re.fullmatch(r"[\w.-]+", host):
            yield host.lower(), int(port) if re.fullmatch(r"[0-9]{1,5}", port) else None


def _values(variables: Variables, pattern: str) -> list[str]:
    names = (name for name in variables if re.fullmatch(pattern, name) and not re.search(_OF_OTHER_SERVICES, name))
    texts = (variables[name].value.value for name in names)
    words = (word.strip() for text in texts for word in (UNSEEN if text is None else text).split(","))
    kept = (word for word in words if word and not re.fullmatch(_NO_NAME, word))
    return sorted({word if re.fullmatch(_NAME, word) else UNSEEN for word in kept})


def _is_switched_off(kind: _Kind, variables: Variables) -> bool:
    switch = rf"(USE|ENABLE)_({kind.stems})|({kind.stems})_ENABLED?"
    for name, variable in variables.items():
        value = (variable.value.value or "").lower()
        if value in ("false", "0", "no", "off") and re.fullmatch(switch, name):
            return True
        if name == "SCOUT_DRIVER" and kind.purpose == "search" and value in ("null", "database", "collection"):
            return True
    return False
