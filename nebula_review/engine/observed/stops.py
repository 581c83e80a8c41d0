"""The stops that Docker's or Kubernetes' output shows, each with its log."""

from collections.abc import Mapping, Sequence

from nebula_review.engine.base.inputs import Declaration, Tree
from nebula_review.engine.files.secrets import Vault
from nebula_review.engine.observed.containers import AppEvidence, ObservedStop
from nebula_review.engine.observed.docker import docker_stops, is_event, is_inspect
from nebula_review.engine.observed.documents import JsonObject, invalid_evidence
from nebula_review.engine.observed.evidence import log_evidence
from nebula_review.engine.observed.kubernetes import (
    PREVIOUS_RUN,
    default_container,
    is_pod,
    pod_stops,
    split_by_prefix,
)
from nebula_review.engine.observed.merging import merge_evidence

Logs = Mapping[str, Sequence[str]]


def is_evidence(document: JsonObject) -> bool:
    return is_inspect(document) or is_event(document) or is_pod(document)


def stops_in(
    name: str,
    documents: Sequence[JsonObject],
    logs: Logs,
    app: Tree | None = None,
    programs: Sequence[Declaration] = (),
) -> list[ObservedStop]:
    """`logs` are by container name. The log under "" is used only where we can tell which container wrote it."""
    if not all(map(is_evidence, documents)):
        sources = "`docker inspect` for a container, of `docker events`, or of `kubectl get pod -o json`"
        raise invalid_evidence(name, f"This is not the output of {sources}.")
    vault, pods, known = Vault(), list(filter(is_pod, documents)), AppEvidence(app, programs)
    stops = [*docker_stops(name, documents, vault, known), *pod_stops(name, pods, vault, known)]
    named = {_owner(name, container, stops): log for container, log in logs.items() if container}
    if "" in logs:
        shared = dict.fromkeys(_writers(stops, pods), logs[""])
        named = {**(split_by_prefix(logs[""]) or shared), **named}
    return [_with_log(stop, named.get(_container_of(stop)), vault) for stop in stops]


def _container_of(stop: ObservedStop) -> str:
    return stop.container.removesuffix(PREVIOUS_RUN)


def _owner(name: str, container: str, stops: Sequence[ObservedStop]) -> str:
    """A pod's container can go by its own name, where no other pod has one of that name."""
    owners = {known for known in map(_container_of, stops) if container in (known, known.partition("/")[2])}
    if len(owners) != 1:
        cause = "several pods have. Name it as POD/CONTAINER" if owners else "is not among the containers"
        raise invalid_evidence(name, f"A log names {container}, which {cause}.")
    return owners.pop()


def _writers(stops: Sequence[ObservedStop], pods: Sequence[JsonObject]) -> list[str]:
    """Who can have written a log that names no container. One success line must not prove two stops clean."""
    lines = {_container_of(stop): stop.expected["success_lines"] if stop.expected else [] for stop in stops}
    if len(lines) == 1:
        return list(lines)
    proved = [container for container, logged in lines.items() if logged and list(lines.values()).count(logged) == 1]
    defaults = set(map(default_container, pods))
    return proved or (list(defaults) if len(defaults) == 1 else [])


def _with_log(stop: ObservedStop, log: Sequence[str] | None, vault: Vault) -> ObservedStop:
    if log is None:
        return stop
    wanted = stop.expected["limit_lines"] if stop.expected else ()
    logged = log_evidence(log, vault, stop.evidence.get("started_at"), wanted)
    return stop._replace(evidence=merge_evidence(stop.evidence, logged))
