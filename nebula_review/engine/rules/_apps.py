"""Which processes are one app."""

from collections.abc import Hashable

from nebula_review.engine.backends import address_of
from nebula_review.engine.model import Workload


def app_of(workload: Workload) -> Hashable:
    """The same code on the same data. One image can serve several tenants, each with a database of its own."""
    stores = [backend for backend in workload.backends if backend.purpose in ("database", "queue")]
    stores.sort(key=lambda backend: (backend.driver.value == "redis", backend.purpose != "database"))
    address = next(filter(None, map(address_of, stores)), None)
    return workload.service.code or workload.service.name, address
