"""A store that needs its files to itself can run twice on one volume.

## What it checks

For a single-writer store whose data is on a volume: more than one replica, a rolling deploy, or a second store on the
same volume.

## Why it matters

At best the second instance finds the files locked and never starts. At worst both write, and the data is corrupt.

## What to change

Run one instance, and stop it before the next starts.

## What it cannot see

Containers outside this config that mount the volume. On a Swarm, replicas on different nodes have separate volumes,
and so separate data.

## Example

    graph:
      image: qilbeedb/qilbeedb@sha256:...
      deploy:
        replicas: 1
"""

from collections.abc import Iterator

from nebula_review.engine.model.deployment import Kind, Mount
from nebula_review.engine.model.findings import Finding, Remedy, Setting, harm
from nebula_review.engine.model.rollout import Order, Strategy
from nebula_review.engine.model.workload import Workload
from nebula_review.engine.rules import OneEnvironment, environment_rule


@environment_rule("store-has-two-writers", cites=["qilbee.volume"], covers=["volume-blocks-rollout"])
def store_has_two_writers(subject: OneEnvironment) -> Iterator[Finding]:
    writers: dict[tuple[str, str, str], Workload] = {}
    for workload in subject.workloads:
        service, process, data = workload.service, workload.process, _data_volume(workload)
        if data is None or process.kind is not Kind.RESIDENT or not process.replicas.value:
            continue
        # Where a service owns its volumes, equal names in two services are two volumes.
        volume, folder = data
        other = writers.setdefault(
            (service.name if workload.orchestrator.order is Order.IN_TURN else "", volume.name, folder), workload
        )
        needs, is_scaled = [], process.replicas.value > 1
        if is_scaled:
            needs.append(workload.need(Setting.REPLICAS, 1))
        if process.strategy.value is Strategy.ROLLING:
            needs.append(workload.need(Setting.STOP_FIRST, True))
        if other is not workload:
            cause, needs = f"`{other.service.name}` writes to it too", []
        elif is_scaled:
            cause = f"{process.replicas.value} replicas mount it"
        elif needs:
            cause = "a rolling deploy starts the new instance while the old one still has it"
        else:
            continue
        yield Finding(
            severity=harm(process.replicas if is_scaled else process.strategy),
            headline=f"two instances of `{service.name}` can write to one volume",
            message=(
                f"`{service.name}` needs the files in `{volume.name}` to itself, but {cause}. The second finds them "
                "locked, or corrupts them. Run one instance, and stop it before the next starts."
            ),
            service=service.name,
            process=workload.name,
            where=process.replicas.where if is_scaled and process.replicas.where else volume.where,
            citations=(workload.orchestrator.overlap_source, *workload.programs[0].program.overlap.citations),
            facts=(process.replicas, process.strategy),
            remedy=Remedy(f"Run one `{service.name}`", "It then has its files to itself.", tuple(needs))
            if needs
            else None,
        )


def _data_volume(workload: Workload) -> tuple[Mount, str] | None:
    """The volume that holds its files, and the folder within it."""
    for store in (program_path.program.store for program_path in workload.programs):
        for mount in workload.service.mounts:
            if store and store.data_path and mount.name and not mount.per_replica:
                path, target = (f"{path.rstrip('/')}/" for path in (store.data_path, mount.target))
                if path.startswith(target):
                    return mount, path.removeprefix(target)
    return None
