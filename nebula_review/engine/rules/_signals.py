"""Which signals a program or a container answers to."""

from nebula_review.engine.container import Link
from nebula_review.engine.model import Workload


def sits_out(workload: Workload) -> Link | None:
    """The supervisor that is meant to do nothing on the container's signal, as s6 does on SIGQUIT."""
    signal = workload.container.signal.value
    links = (link for placed in workload.programs for link, _ in placed.path)
    return next((link for link in links if link.supervises and signal in link.ignores), None)
