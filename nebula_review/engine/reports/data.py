"""The report as JSON."""

import json

from nebula_review.engine import timeline
from nebula_review.engine.report import Report, RolloutRow

# Indenting would switch off the C encoder. One row a line is as good for `diff` and `grep`.
_encode = json.JSONEncoder(allow_nan=False, check_circular=False).encode


def as_json(report: Report) -> str:
    keys = {**report, "timelines": list(map(_timeline, report["rollouts"]))}
    return "{\n" + ",\n".join(f" {_encode(key)}: {_rows(value)}" for key, value in keys.items()) + "\n}\n"


def _timeline(rollout: RolloutRow) -> dict[str, object]:
    """As if every proposed change were approved."""
    changes = {change for lane in rollout["lanes"] for change in lane["changes"]}
    deploys = timeline.deploys(rollout, changes)
    return {"service": rollout["service"], "environments": rollout["environments"], "deploys": deploys}


def _rows(value: object) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n  " + ",\n  ".join(map(_encode, value)) + "\n ]"
    if isinstance(value, dict) and value and all(isinstance(row, dict) for row in value.values()):
        return "{\n  " + ",\n  ".join(f"{_encode(key)}: {_encode(row)}" for key, row in value.items()) + "\n }"
    return _encode(value)
