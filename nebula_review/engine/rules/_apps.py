"""Which processes are one app."""

from collections.abc import Hashable

from nebula_review.engine.backends import address_of
from nebula_review.engine.model import Workload


def app_of(workload: Workload) -> Hashable:
    """The same code on the same data. One image can serve several tenants, each with a database of its own."""
    stores = [backend for backend in workload.backends if backend.purpose in ("database", "queue")]
    stores.sort(key=lambda backend: (backend.driver.value == "redis", backend.purpose != "database"))
    address = next(filter(None, map(address_of, stores)), None)
    return workload.service.code or workload.service.name, _mounted_code(workload), address


def _mounted_code(workload: Workload) -> str | None:
    """Two apps can run on one public image, each mounted from a folder of its own."""
    service, workdir = workload.service, workload.service.workdir or workload.container.image.workdir
    sources = (mount.source for mount in service.mounts if mount.target.rstrip("/") == workdir.rstrip("/"))
    return None if service.build else next(sources, None)
