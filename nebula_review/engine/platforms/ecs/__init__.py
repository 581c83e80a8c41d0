"""Amazon ECS task definitions, with their service definitions if given, also as `describe-*` saves them."""

from nebula_review.engine.model.findings import Setting
from nebula_review.engine.parsers.outline import ITEM
from nebula_review.engine.parsers.templates import TemplatedYaml
from nebula_review.engine.platforms.base.declaration import VARIABLE, Declaration, Key, Sample, Score

GRACE = Key(("stopTimeout",), "ecs.grace", default=30)
COMMAND = Key(("command",), "ecs.command")
_SERVICE_KEYS = frozenset({"deploymentConfiguration", "desiredCount", "launchType", "serviceName", "taskDefinition"})


def _detect(sample: Sample) -> Score:
    top = sample.yaml
    is_task = "containerDefinitions" in top or "containerDefinitions" in top["taskDefinition"]
    is_service = any(len(holder.keys() & _SERVICE_KEYS) > 1 for holder in (top, top["service"], top["services"][ITEM]))
    return Score.LIKELY if is_task or is_service else Score.NO


DECLARATION = Declaration(
    id="ecs",
    title="Amazon ECS",
    config_noun="an ECS task definition",
    usual_names=("task-definition.json",),
    detect=_detect,
    formats=(TemplatedYaml({"containerDefinitions": "name", "environment": "name"}),),
    keys={
        Setting.COMMAND: COMMAND,
        Setting.VARIABLE: Key(("environment", VARIABLE, "value"), "ecs.variables"),
    },
)
