"""A service definition: how many tasks run, and how a deploy replaces them."""

import math

from nebula_review.engine.base.facts import Claim, Fact, assumed
from nebula_review.engine.model.edits import Edit
from nebula_review.engine.model.findings import Setting
from nebula_review.engine.model.rollout import Orchestrator, Rollout, Strategy
from nebula_review.engine.platforms.base import parts
from nebula_review.engine.platforms.base.declaration import Key
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.ecs import DECLARATION

ORCHESTRATOR = Orchestrator(
    title=DECLARATION.title,
    grace_source="ecs.grace",
    overlap_source="ecs.order",
    health_source="ecs.health",
    variables_source="ecs.variables",
    grace_scope="container",
    retires_with_old_settings=Claim(
        "This takes effect from the second deploy. A running task keeps the task definition that it was started with.",
        ("ecs.grace",),
    ),
    stop_first=Claim(
        "A service with one task stops first at a `minimumHealthyPercent` of 0 and a `maximumPercent` of 100.",
        ("ecs.order",),
    ),
    migrate_once="Run it as a task of its own, with `aws ecs run-task`, before you update the service.",
)
_COUNT = Key(("desiredCount",), "ecs.service", default=1)
_LEAST = Key(("deploymentConfiguration", "minimumHealthyPercent"), "ecs.order", default=100, most=100)
_MOST = Key(("deploymentConfiguration", "maximumPercent"), "ecs.order", default=200, least=100)


def replicas_of(service: Section | None) -> Fact[int] | None:
    """None where the file leaves the count to autoscaling, or to an earlier deploy."""
    count = service.number(_COUNT) if service and service.at(*_COUNT.path) else None
    return count if count and count.value and not count.is_placeholder else None


def rollout_of(service: Section | None, replicas: Fact[int], orchestrator: Orchestrator) -> Rollout:
    if service is None:
        why = "we have no service definition, and assumed the default `maximumPercent` of 200"
        return Rollout(orchestrator, assumed(Strategy.ROLLING, "Strategy", why, "ecs.order", replicas.where))
    least, most = service.number(_LEAST), service.number(_MOST)
    if service.word("schedulingStrategy") == "DAEMON":
        return Rollout(orchestrator, parts.strategy(Strategy.STOP_FIRST, most, "it is a daemon", "ecs.order"))
    if not _replaces_in_place(service):
        return Rollout(orchestrator, parts.strategy(Strategy.ROLLING, most, "it deploys blue/green", "ecs.order"))
    count = replicas.value
    surge, unavailable = count * most.value // 100 - count, count - math.ceil(count * least.value / 100)
    if not surge and not unavailable and replicas.certain and least.certain and most.certain:
        message = "With these percentages ECS can neither start a new task nor stop an old one, so a deploy never ends."
        service.report("invalid_value", message, "deploymentConfiguration")
    if count == 1 and not surge:
        strategy = parts.strategy(Strategy.STOP_FIRST, most, f"`maximumPercent` is {most.value}", "ecs.order")
    else:
        why = f"`maximumPercent` is {most.value}" if surge else "its tasks are replaced in turn"
        strategy = parts.strategy(Strategy.ROLLING, most, why, "ecs.order")
    return Rollout(orchestrator, strategy, surge, unavailable)


def edits_of(service: Section) -> dict[Setting, list[Edit]]:
    """Saved API output gets no edits, since it is not what the team deploys."""
    written = (service.at(*key.path) for key in (_COUNT, _LEAST, _MOST))
    if service.keys or not _replaces_in_place(service) or any(value and value.is_templated for value in written):
        return {}
    stop_first = [service.edit(0, *_LEAST.path), service.edit(100, *_MOST.path)]
    if service.word("availabilityZoneRebalancing") == "ENABLED":  # which needs room for another task
        stop_first.append(service.edit("DISABLED", "availabilityZoneRebalancing"))
    return {
        Setting.STOP_FIRST: [edit for edit in stop_first if edit.old != edit.new],
        Setting.REPLICAS: [service.edit(1, *_COUNT.path)],
    }


def _replaces_in_place(service: Section) -> bool:
    controller, strategy = (
        service.word("deploymentController", "type"),
        service.word("deploymentConfiguration", "strategy"),
    )
    return controller in ("", "ECS") and strategy in ("", "ROLLING")
