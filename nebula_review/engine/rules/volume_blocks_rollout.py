"""The new pod needs a volume that the old pod holds until the new one is ready.

## What it checks

A rolling update that keeps every old pod until a new one is ready, with a claim that only one pod or one node can
mount. `ReadWriteOncePod` is an error. `ReadWriteOnce` is a warning, unless the pod is tied to a node.

## Why it matters

Each pod waits for the other, so the deploy never finishes. The old version runs on, often against a schema that the
deploy has already migrated.

## What to change

Make the process stop first, or move its files to storage that several pods can share.

## What it cannot see

A claim that is not in the files, and whether the cluster has more than one node.

## Example

    strategy:
      type: Recreate
"""

from collections import defaultdict
from collections.abc import Iterator

from nebula_review.engine.base.facts import Fact
from nebula_review.engine.base.wording import named
from nebula_review.engine.model.deployment import Kind, Mount
from nebula_review.engine.model.findings import Finding, Remedy, Setting, harm
from nebula_review.engine.model.rollout import Strategy
from nebula_review.engine.model.workload import Workload
from nebula_review.engine.rules import OneEnvironment, environment_rule


@environment_rule("volume-blocks-rollout", cites=["k8s.volume", "k8s.rollout"])
def volume_blocks_rollout(subject: OneEnvironment) -> Iterator[Finding]:
    users: defaultdict[str, dict[str, tuple[Workload, Mount]]] = defaultdict(dict)
    for workload in subject.workloads:
        for mount in workload.spec.mounts:
            if mount.exclusive and workload.process.kind is Kind.RESIDENT:
                users[mount.name.partition("/")[0]].setdefault(workload.service.name, (workload, mount))
    reported = set()
    for claim, mounting in users.items():
        for workload, mount in [user for user in mounting.values() if _waits_for_new(user[0])][:1]:
            if mount.exclusive and workload.service.name not in reported:
                reported.add(workload.service.name)
                yield _finding(workload, mount, mount.exclusive, claim, list(mounting))


def _waits_for_new(workload: Workload) -> bool:
    rollout = workload.process.rollout
    return rollout.strategy.value is Strategy.ROLLING and not rollout.unavailable


def _finding(workload: Workload, mount: Mount, mode: Fact[str], claim: str, users: list[str]) -> Finding:
    name, place = workload.service.name, "" if mode.certain else " on another node"
    remedy, step = None, f"{named(users)} all mount it, so keep them on one node, or use storage that nodes can share."
    if len(users) == 1 and workload.process.replicas.value > 1:
        step = "Every replica mounts it, so run only one and make it stop first, or use storage that they can share."
    elif len(users) == 1:
        step = "Make it stop first, or use storage that several pods can share."
        remedy = Remedy(
            f"Stop the old `{name}` before the new one starts",
            "The volume is then free for the new pod.",
            (workload.need(Setting.STOP_FIRST, True),),
            f"`{name}` may be down for a moment in each deploy.",
        )
    return Finding(
        severity=harm(mode),
        headline=f"a deploy of `{name}` can hang, because the old pod still holds its volume",
        message=(
            f"`{claim}` is `{mode.value}`, so the new pod cannot start{place} while the old one has it, and the old "
            f"one stops only once the new one is ready. {step}"
        ),
        service=name,
        process=workload.name,
        where=mount.where,
        citations=("k8s.volume", "k8s.rollout"),
        facts=(mode, workload.process.strategy),
        remedy=remedy,
    )
