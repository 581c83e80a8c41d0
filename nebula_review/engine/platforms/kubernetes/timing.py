"""When a Job runs: on a schedule, or before, beside or after the rollout."""

import re
from collections.abc import Collection

from nebula_review.engine.base.text import whole_number
from nebula_review.engine.model.deployment import Kind, Ticks
from nebula_review.engine.platforms.kubernetes import CONCURRENCY
from nebula_review.engine.platforms.kubernetes.resources import RESIDENT_KINDS, Resource

# The first that a resource has decides. A hook with none of them plays no part in an upgrade.
_HOOKS = {
    "PreSync": Kind.PRE_DEPLOY,
    "pre-upgrade": Kind.PRE_DEPLOY,
    "Sync": Kind.ONE_SHOT,
    "PostSync": Kind.POST_DEPLOY,
    "post-upgrade": Kind.POST_DEPLOY,
}


def hooks_of(resource: Resource) -> list[str]:
    """Argo CD's own hook switches Helm's off."""
    hooks = resource.annotation("argocd.argoproj.io/hook") or resource.annotation("helm.sh/hook")
    return re.findall(r"[\w-]+", hooks) if hooks else []


def runs_in_a_deploy(resource: Resource) -> bool:
    hooks = hooks_of(resource)
    if resource.kind in (*RESIDENT_KINDS, "CronJob"):
        return "Skip" not in hooks and "test" not in hooks
    return not hooks or not _HOOKS.keys().isdisjoint(hooks)


def wave_of(resource: Resource) -> int:
    return whole_number(resource.annotation("argocd.argoproj.io/sync-wave"), signed=True) or 0


def kind_of(workload: Resource, waves: Collection[int]) -> Kind:
    """`waves` are the Argo CD sync waves of the workloads that keep running the same image."""
    if workload.kind != "Job":
        return Kind.CRON if workload.kind == "CronJob" else Kind.RESIDENT
    hooks, wave = hooks_of(workload), wave_of(workload)
    kind = next((kind for hook, kind in _HOOKS.items() if hook in hooks), Kind.ONE_SHOT)
    if kind is not Kind.ONE_SHOT or not waves:
        return kind
    return Kind.PRE_DEPLOY if wave < min(waves) else Kind.POST_DEPLOY if wave > max(waves) else kind


def ticks_of(cron_job: Resource) -> Ticks:
    spec = cron_job.spec
    return Ticks(
        spec.choice(CONCURRENCY, ("Allow", "Forbid", "Replace")),
        _interval(spec.word("schedule")),
        whole_number(spec.word("jobTemplate", "spec", "activeDeadlineSeconds")),
    )


def _interval(schedule: str) -> int | None:
    """About how many seconds lie between two runs, for a schedule that is due at least once an hour."""
    minutes, hours, *_ = (*schedule.replace("@hourly", "0 *").split(), "", "")
    if hours != "*":
        return None
    if step := re.fullmatch(r"[\d*-]+/([1-9][0-9]?)", minutes):
        return 60 * int(step[1])
    return 60 if minutes == "*" or "-" in minutes else 3600 // len(minutes.split(","))
