"""Reads a team file, and refuses any entry that it cannot follow."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

import tomli

from nebula_review.engine.base.answers import MAX_SECONDS
from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.inputs import (
    DECLARED_ROLES,
    MAX_CONFIG_BYTES,
    MAX_DECLARATIONS,
    SEVERITIES,
    Answer,
    Declaration,
    Policy,
    Severity,
)
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.base.text import BOM, decode, nearest
from nebula_review.engine.base.wording import listed
from nebula_review.engine.files.secrets import mask_text
from nebula_review.engine.model.deployment import SIGNAL_NUMBERS, signal_name
from nebula_review.engine.parsers.toml.fields import Field
from nebula_review.engine.parsers.toml.tree import root_field
from nebula_review.engine.parsers.tree import items_of
from nebula_review.engine.review.teamfile import TEAM_FILE_NAME, TeamFile
from nebula_review.engine.review.waivers import WaiverTerms
from nebula_review.engine.rules import all_rules

MAX_MARGIN = 3600
MAX_PATTERN = 200
_PROGRAM_KEYS = tuple(key for key in Declaration._fields if key != "where")


def parse(name: str, data: bytes) -> TeamFile:
    if len(data) > MAX_CONFIG_BYTES:
        message = f"The file is over the limit of {MAX_CONFIG_BYTES >> 20} MiB."
        raise UnreadableError("file_too_large", message, Location(name))
    text = decode(name, data)
    root = root_field(name, text)  # reports bad syntax, and has the places
    values = tomli.loads(text.removeprefix(BOM))
    for key, field in root.children.items():
        _Table({key: None}, field.where, "The file", TeamFile._fields).checked()
    return TeamFile(
        [_answer(row) for row in _rows(root, values, "answers", Answer._fields)],
        [_waiver(row) for row in _rows(root, values, "waivers", WaiverTerms._fields)],
        _policy(root, values.get("policy", {})),
        _programs(root, values),
    )


def read_declaration(values: Mapping[str, object]) -> Declaration:
    """From the keys of a `[[programs]]` entry, as a form gives them. Raises UnreadableError."""
    return _declaration(_Table(values, Location(TEAM_FILE_NAME), "A program", _PROGRAM_KEYS).checked())


class _Table(NamedTuple):
    values: Mapping[str, object]
    where: Location
    subject: str
    fields: Sequence[str]

    def checked(self) -> "_Table":
        for key in self.values:
            if key not in self.fields:
                raise self.fault(f"has the unknown key `{key[:80]}`", nearest(key, self.fields))
        return self

    def fault(self, clause: str, hint: str = "") -> UnreadableError:
        return UnreadableError("invalid_team_file", mask_text(f"{self.subject} {clause}.{hint}"), self.where)

    def text(self, key: str) -> str:
        value = self.values.get(key)
        if not isinstance(value, str) or not value.strip():
            raise self.fault(f"needs `{key}`, as text in quotes")
        return value

    def optional(self, key: str) -> str | None:
        return self.text(key) if key in self.values else None

    def rule(self, rule: str) -> str:
        if rule not in all_rules():
            raise self.fault(f"names `{rule[:80]}`, which is not a rule", nearest(rule, all_rules()))
        return rule

    def severity(self, value: object) -> Severity:
        for severity in SEVERITIES:
            if severity == value:
                return severity
        raise self.fault("has a severity other than `error`, `warning` or `note`")


def _rows(root: Field, values: Mapping[str, object], key: str, fields: Sequence[str]) -> Iterator[_Table]:
    array = root.at(key)
    if array is None:
        return
    rows = values[key]
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise UnreadableError("invalid_team_file", f"Write each of the {key} under `[[{key}]]`.", array.where)
    for row, node in zip(rows, items_of(array.value), strict=True):
        yield _Table(row, node.where.replace(column=1), f"This entry of `{key}`", fields).checked()


def _answer(row: _Table) -> Answer:
    value = row.values.get("value")
    answer = value if type(value) is int else mask_text(row.text("value"))
    return Answer(row.text("question"), answer, row.optional("by") or TEAM_FILE_NAME, row.optional("service"))


def _programs(root: Field, values: Mapping[str, object]) -> list[Declaration]:
    rows = list(_rows(root, values, "programs", _PROGRAM_KEYS))
    if len(rows) > MAX_DECLARATIONS:
        raise rows[MAX_DECLARATIONS].fault(f"is past the limit of {MAX_DECLARATIONS} programs")
    return [_declaration(row)._replace(where=row.where) for row in rows]


def _declaration(row: _Table) -> Declaration:
    role, image, command = row.text("role"), row.optional("image"), row.optional("command")
    if role not in DECLARED_ROLES:
        raise row.fault(f"has the role `{role[:80]}`", f" The roles are {listed(DECLARED_ROLES)}.")
    if not (image or command):
        raise row.fault("needs `image` or `command`")
    if max(len(image or ""), len(command or "")) > MAX_PATTERN:
        raise row.fault(f"has a pattern over the limit of {MAX_PATTERN} characters")
    written = row.values.get("stop_signals", [])
    signals = tuple(signal_name(str(name)) for name in written) if isinstance(written, list | tuple) else None
    if signals is None or not set(signals) <= SIGNAL_NUMBERS.keys() - {"SIGKILL"}:
        raise row.fault('needs an array such as `["SIGTERM"]` for `stop_signals`, of signals that can be handled')
    longest = row.values.get("longest_work")
    if longest is not None and (type(longest) is not int or not 0 <= longest <= MAX_SECONDS):
        raise row.fault(f"needs whole seconds from 0 to {MAX_SECONDS:,} for `longest_work`")
    line = row.optional("clean_stop_line")
    return Declaration(
        role=role,
        image=image and mask_text(image.strip()),
        command=command and mask_text(" ".join(command.split())),
        stop_signals=signals,
        longest_work=longest,
        clean_stop_line=line and mask_text(line),
        by=row.optional("by") or TEAM_FILE_NAME,
    )


def _waiver(row: _Table) -> WaiverTerms:
    fingerprint, rule = row.optional("fingerprint"), row.optional("rule")
    if not (fingerprint or rule):
        raise row.fault("needs `rule` or `fingerprint`")
    try:
        expires = date.fromisoformat(str(row.values.get("expires")))
    except ValueError:
        raise row.fault("needs `expires`, as a date such as 2030-01-31") from None
    environments = row.values.get("environments", [])
    if not isinstance(environments, list) or not all(isinstance(name, str) for name in environments):
        raise row.fault("needs an array of names for `environments`")
    return WaiverTerms(
        reason=mask_text(row.text("reason")),
        owner=row.text("owner"),
        expires=expires.isoformat(),
        fingerprint=fingerprint,
        rule=rule and row.rule(rule),
        service=row.optional("service"),
        process=row.optional("process"),
        environments=tuple(environments),
        severity=row.severity(row.values["severity"]) if "severity" in row.values else None,
    )


def _policy(root: Field, written: object) -> Policy:
    values = written if isinstance(written, dict) else {}
    table = _Table(values, root.place("policy"), "`policy`", Policy._fields).checked()
    severities = values.get("severities", {})
    if not (isinstance(written, dict) and isinstance(severities, dict)):
        raise table.fault("and its `severities` must be tables")

    def margin(key: str) -> int:
        seconds = table.values.get(key, Policy._field_defaults[key])
        if type(seconds) is not int or not 0 <= seconds <= MAX_MARGIN:
            raise table.fault(f"needs whole seconds from 0 to {MAX_MARGIN} for `{key}`")
        return seconds

    by_rule = {table.rule(rule): table.severity(severity) for rule, severity in severities.items()}
    return Policy(by_rule, margin("grace_margin"), margin("redelivery_margin"))
