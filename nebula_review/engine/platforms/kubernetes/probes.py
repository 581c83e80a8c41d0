"""A container's three probes, as one health check."""

from nebula_review.engine.base.facts import Fact, default, read_at
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.model.deployment import HealthCheck, HealthKind
from nebula_review.engine.platforms.base.declaration import Key
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.kubernetes.network import port_number
from nebula_review.engine.platforms.kubernetes.resources import first_of, listed_in, number

HANDLERS: dict[str, HealthKind] = {"httpGet": "http", "tcpSocket": "tcp", "grpc": "tcp", "exec": "command"}
DELAY = Key(("initialDelaySeconds",), "k8s.probe", default=0)
PERIOD = Key(("periodSeconds",), "k8s.probe", default=10)
FAILURES = Key(("failureThreshold",), "k8s.probe", default=3)
_SUCCESSES = Key(("successThreshold",), "k8s.probe", default=1)
_PROGRESS_DEADLINE = 600

_ASKS_THE_PROGRAM = lazy_pattern(r"\b(curl|wget|nc|ping|status|health\w*)\b")
# A probe on one of these was copied from a web server. On any other, a library may well answer it.
_WEB_PORTS = (80, 3000, 5000, 8000)


def health_of(container: Section, *, is_alone: bool, min_ready: int) -> HealthCheck:
    """An image's own HEALTHCHECK plays no part here."""
    gate = container.at("readinessProbe") or container.at("startupProbe")
    probe = gate or container.at("livenessProbe")
    handler = probe and first_of(map(probe.at, HANDLERS))
    if probe is None or handler is None:
        kind: Fact[HealthKind] = default("none", "Health check", "k8s.readiness", container.where)
        return HealthCheck(kind, settles=min_ready, holds_traffic=False)
    port = port_number(container, handler.word("port"))
    return HealthCheck(
        read_at(HANDLERS[handler.name], f"`{probe.name}`", probe.where, "k8s.probe"),
        port=port,
        command=container.vault.mask_argv(word.word() for word in listed_in(handler, "command")),
        enforced=True,
        start_period=number(probe, DELAY).value if gate else 0,
        settles=min_ready + period_of(probe) * max(number(probe, _SUCCESSES).value - 1, 0),
        deadline=_PROGRESS_DEADLINE,
        holds_traffic=gate is not None,
        kills_after=_kills_after(container),
        may_ask_another=not is_alone or port not in _WEB_PORTS or bool(handler.word("host")),
    )


def killing_probe(container: Section) -> Section | None:
    """A start-up probe holds the liveness probe back, and kills in its place."""
    return container.at("startupProbe") or container.at("livenessProbe")


def period_of(probe: Section) -> int:
    return number(probe, PERIOD).value or 10


def _kills_after(container: Section) -> Fact[float] | None:
    probe = killing_probe(container)
    if probe is None:
        return None
    command = " ".join(word.word() for word in listed_in(probe, "exec", "command"))
    if command and not _ASKS_THE_PROGRAM.search(command):
        return None
    seconds = number(probe, DELAY).value + period_of(probe) * ((number(probe, FAILURES).value or 3) - 1)
    return read_at(float(seconds), f"`{probe.name}`", probe.where, "k8s.probe")
