"""What another environment has in common with production. Targets are compared, never text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nebula_review.engine.backends import Address, address_of, is_own
from nebula_review.engine.deployment import Variable
from nebula_review.engine.model import Workload
from nebula_review.engine.programs import Backend

_SENT_TO_BROWSERS = ("VITE_", "MIX_", "NEXT_PUBLIC_", "NUXT_PUBLIC_", "REACT_APP_")

Target = tuple[Address, str | None]


class BackendUse(NamedTuple):
    service: str
    backend: Backend
    shared: bool | None


class CredentialUse(NamedTuple):
    service: str
    name: str
    variable: Variable
    shared: bool | None


def backend_uses(workloads: Sequence[Workload], production: Sequence[Workload]) -> Iterator[BackendUse]:
    theirs = {target for workload, backend in _backends(production) if (target := _target(workload, backend))}
    unseen = {backend.purpose for one, backend in _backends(production) if _is_unseen(one, backend)}
    for workload, backend in _backends(workloads):
        shared: bool | None = _target(workload, backend) in theirs or _names_theirs(backend, production)
        if not shared and not is_own(backend, workload.environment):
            shared = None if _is_unseen(workload, backend) or backend.purpose in unseen else False
        yield BackendUse(workload.service.name, backend, shared)


def credential_uses(workloads: Sequence[Workload], production: Sequence[Workload]) -> Iterator[CredentialUse]:
    theirs = {variable.identity for _, _, variable in _credentials(production)}
    for service, name, variable in _credentials(workloads):
        yield CredentialUse(service, name, variable, None if variable.identity is None else variable.identity in theirs)


def _target(workload: Workload, backend: Backend) -> Target | None:
    address = None if is_own(backend, workload.environment) else address_of(backend)
    return (address, backend.namespace) if address and backend.driver.origin != "assumed" else None


def _names_theirs(backend: Backend, production: Sequence[Workload]) -> bool:
    """`cache.production.shop` leads to production's own `cache` from any environment."""
    if not production or f".{production[0].environment.name}." not in (backend.host or ""):
        return False
    hosts = production[0].environment.hosts
    theirs = {(hosts[host], one.namespace) for _, one in _backends(production) if (host := one.host or "") in hosts}
    return (hosts.get(backend.host or ""), backend.namespace) in theirs


def _is_unseen(workload: Workload, backend: Backend) -> bool:
    return not is_own(backend, workload.environment) and _target(workload, backend) is None


def _backends(workloads: Iterable[Workload]) -> Iterator[tuple[Workload, Backend]]:
    seen = set()
    for workload in workloads:
        for backend in workload.backends:
            key = workload.service.name, backend._replace(driver=backend.driver.to(None))
            if key not in seen:
                seen.add(key)
                yield workload, backend


def _credentials(workloads: Iterable[Workload]) -> Iterator[tuple[str, str, Variable]]:
    services = {workload.service.name: workload.container.variables for workload in workloads}
    for service, variables in services.items():
        for name, variable in variables.items():
            if variable.credential and not name.startswith(_SENT_TO_BROWSERS):
                yield service, name, variable
