"""Services and Ingresses: which pods get traffic, and by which names they are reached."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from nebula_review.engine.base.facts import Fact, read_at
from nebula_review.engine.base.text import whole_number
from nebula_review.engine.parsers.tree import Node, dig, items_of, pairs_of, text_of
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.kubernetes.resources import Resource, Resources, listed_in, words_in

_SUFFIXES = ("", ".svc", ".svc.cluster.local")
_ROUTE_KINDS = ("Ingress", "HTTPRoute", "IngressRoute", "Route")


class Network:
    def __init__(self, resources: Resources, workloads: Iterable[Resource]) -> None:
        labelled: defaultdict[tuple[str, str, str], set[Resource]] = defaultdict(set)
        for workload in workloads:
            template = workload.template
            for label in words_in(dig(template.node if template else None, "metadata", "labels")).items():
                labelled[workload.namespace, *label].add(workload)
        self._services: defaultdict[Resource, list[Resource]] = defaultdict(list)
        self._routes = {
            (route.namespace, name): route
            for route in resources.of_kind(*_ROUTE_KINDS)
            for name in _backend_names(route.spec.node)
        }
        self.without_pods: list[Resource] = []  # public Services whose pods are not in the files
        for service in resources.of_kind("Service"):
            selector = words_in(service.spec.node.get("selector")).items()
            matches = sorted((labelled[service.namespace, *label] for label in selector), key=len)
            selected = matches[0].intersection(*matches[1:]) if matches else set()
            for workload in selected:
                self._services[workload].append(service)
            if selector and not selected and (service.namespace, service.name) in self._routes:
                self.without_pods.append(service)

    def services_of(self, workload: Resource) -> list[Resource]:
        return self._services[workload]

    def domain_of(self, workload: Resource, containers: Sequence[Section]) -> Fact[str] | None:
        """What sends it requests from outside the cluster. A Service passes over a pod that lacks its named port."""
        for service in self._services[workload]:
            if (route := self._routes.get((service.namespace, service.name))) and any(_ports(service, containers)):
                return read_at(route.name, route.kind, route.where)
        return None

    def ports_of(self, workload: Resource, containers: Sequence[Section]) -> dict[str, Fact[int]]:
        """For each container, the port that a Service sends traffic to. An undeclared port goes to the first."""
        ports: dict[str, Fact[int]] = {}
        for service in self._services[workload]:
            for container, port in _ports(service, containers):
                ports.setdefault(container, port)
        return ports


def _ports(service: Resource, containers: Sequence[Section]) -> Iterator[tuple[str, Fact[int]]]:
    for entry in listed_in(service.spec, "ports"):
        target = entry.at("targetPort") or entry.at("port") or entry
        owner = next(
            (container for container in containers if target.word() in declared_ports(container)), containers[0]
        )
        if port := port_number(owner, target.word()):
            yield owner.name, read_at(port, "The Service's port", target.where)


def declared_ports(container: Section) -> dict[str, int | None]:
    """By name, and by number as text."""
    return {
        key: whole_number(entry.word("containerPort"))
        for entry in listed_in(container, "ports")
        for key in (entry.word("name"), entry.word("containerPort"))
        if key
    }


def port_number(container: Section, written: str) -> int | None:
    return whole_number(written) or declared_ports(container).get(written)


def qualified_names(name: str, namespace: str) -> list[str]:
    """The names that reach a Service from any namespace."""
    return [f"{name}.{namespace}{suffix}" for suffix in _SUFFIXES]


def local_name(host: str, namespace: str) -> str | None:
    """The Service that a host name means, if that is in this namespace."""
    name = host.partition(".")[0]
    return name if host == name or host in qualified_names(name, namespace) else None


def _backend_names(node: Node | None, inside: bool = False) -> Iterator[str]:
    for key, pair in pairs_of(node).items():
        if (key == "serviceName" or (inside and key == "name")) and (name := text_of(pair.value)):
            yield name
        yield from _backend_names(pair.value, key in ("service", "services", "backendRefs", "to"))
    for item in items_of(node):
        yield from _backend_names(item, inside)
