"""The report as JSON."""

import json
from collections.abc import Iterable

from nebula_review.engine import timeline
from nebula_review.engine.report import Report, RolloutRow

# Indenting would switch off the C encoder. One row a line is as good for `diff` and `grep`.
_encode = json.JSONEncoder(allow_nan=False, check_circular=False).encode


def as_json(report: Report) -> str:
    keys = "".join(f" {_encode(key)}: {_rows(value)},\n" for key, value in report.items())
    # Each is encoded as soon as it is made, since together they are half as large as the report.
    timelines = _lines(map(_timeline, report["rollouts"])) if report["rollouts"] else "[]"
    return f'{{\n{keys} "timelines": {timelines}\n}}\n'


def _timeline(rollout: RolloutRow) -> dict[str, object]:
    """As if every proposed change were approved."""
    changes = {change for lane in rollout["lanes"] for change in lane["changes"]}
    deploys = timeline.deploys(rollout, changes)
    return {"service": rollout["service"], "environments": rollout["environments"], "deploys": deploys}


def _rows(value: object) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return _lines(value)
    if isinstance(value, dict) and value and all(isinstance(row, dict) for row in value.values()):
        return "{\n  " + ",\n  ".join(f"{_encode(key)}: {_encode(row)}" for key, row in value.items()) + "\n }"
    return _encode(value)


def _lines(rows: Iterable[object]) -> str:
    return "[\n  " + ",\n  ".join(map(_encode, rows)) + "\n ]"
