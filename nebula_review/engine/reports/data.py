"""The report as JSON."""

import json

from nebula_review.engine.report import Report

# Indenting would switch off the C encoder. One row a line is as good for `diff` and `grep`.
_encode = json.JSONEncoder(allow_nan=False, check_circular=False).encode


def as_json(report: Report) -> str:
    return "{\n" + ",\n".join(f" {_encode(key)}: {_rows(value)}" for key, value in report.items()) + "\n}\n"


def _rows(value: object) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n  " + ",\n  ".join(map(_encode, value)) + "\n ]"
    if isinstance(value, dict) and value and all(isinstance(row, dict) for row in value.values()):
        return "{\n  " + ",\n  ".join(f"{_encode(key)}: {_encode(row)}" for key, row in value.items()) + "\n }"
    return _encode(value)
