"""How long a RabbitMQ server lets a delivery stay unacknowledged."""

import re

from nebula_review.engine.base.facts import Location, assumed, default
from nebula_review.engine.files.context import ServiceContext
from nebula_review.engine.files.filesystem import File, plain_lines
from nebula_review.engine.files.options import directive
from nebula_review.engine.model.deployment import Mount, Service
from nebula_review.engine.model.programs import Backend, Limit

_LABEL, _SOURCE, _STOCK = "`consumer_timeout`", "celery.rabbitmq", 1800.0
_INSTEAD = "Raise `consumer_timeout` in the server's `rabbitmq.conf`. It is in milliseconds."


def consumer_timeout(context: ServiceContext, broker: Backend) -> Limit:
    """RabbitMQ's timeout. It is certain only if this config runs the official image and we have its config files."""
    note = "The RabbitMQ server keeps its default `consumer_timeout`."
    guess = Limit(assumed(_STOCK, _LABEL, note, _SOURCE))
    name = context.environment.hosts.get(broker.host or "")
    server = next((service for service in context.environment.services if service.name == name), None)
    if server is None or not _is_stock(server):
        return guess
    files = [_read(context, mount) for mount in server.mounts if mount.target.startswith("/etc/rabbitmq")]
    if written := directive(files, "consumer_timeout"):
        return Limit(written.cast(lambda value: float(value) / 1000).limit(_SOURCE).seconds, instead=_INSTEAD)
    return Limit(default(_STOCK, _LABEL, _SOURCE, server.where), instead=_INSTEAD) if all(files) else guess


def _is_stock(server: Service) -> bool:
    image = server.image.value if server.image and not server.build else ""
    is_official = re.fullmatch(r"(docker\.io/)?(library/)?rabbitmq([:@].*)?", image)
    is_configured = any(re.search("ERL_ARGS|CONFIG_FILE", name) for name in server.variables)
    return bool(is_official) and server.sees_all_variables and not is_configured


def _read(context: ServiceContext, mount: Mount) -> File | None:
    if not mount.target.endswith(".conf"):
        return None
    if mount.content is not None:
        return File(mount.content, mount.where, embedded=True)
    text = context.workspace.text(mount.source)
    return None if text is None else File(plain_lines(text), Location(mount.source or ""))
