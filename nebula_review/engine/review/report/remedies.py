"""Changes and advice as rows, linked both ways with their findings."""

import json
from collections.abc import Sequence

from nebula_review.engine.base.records import Record
from nebula_review.engine.base.wording import named
from nebula_review.engine.model.edits import Edit
from nebula_review.engine.model.findings import Advice, Need, Remedy
from nebula_review.engine.review.analysis import Analysis
from nebula_review.engine.review.changes.harm import HarmCheck
from nebula_review.engine.review.changes.planning import ChangeRequest, PlannedChange, plan
from nebula_review.engine.review.changes.previews import Previews
from nebula_review.engine.review.model import Model
from nebula_review.engine.review.report.findings import MergedFinding
from nebula_review.engine.review.schema import AdviceRow, ChangeRow, EditRow, FindingRow


class Change(Record):
    row: ChangeRow
    needs: list[tuple[Need, list[str]]]  # each with its environments
    settings: dict[str, list[str]]  # by finding id


def change_rows(
    model: Model, analyses: Sequence[Analysis | None], found: Sequence[MergedFinding], rows: Sequence[FindingRow]
) -> list[Change]:
    if model.platform is None:
        return []
    repairable = [
        (merged.finding.remedy, row) for merged, row in zip(found, rows, strict=True) if merged.finding.remedy
    ]
    requests = [ChangeRequest(remedy, frozenset(row["environments"])) for remedy, row in repairable]
    previews, harm = Previews(model.platform, model.sources), HarmCheck(model, analyses)
    return [
        _change(f"c{number}", repairable, planned, previews, harm)
        for number, planned in enumerate(plan(model.platform, requests), 1)
    ]


def advice_rows(model: Model, found: Sequence[MergedFinding], rows: Sequence[FindingRow]) -> list[AdviceRow]:
    if model.platform is None:
        return []
    ids: dict[Advice, str] = {}
    for merged, row in zip(found, rows, strict=True):
        remedy, own = merged.finding.remedy, merged.finding.advice
        if remedy and not row["changes"]:
            own = (*model.platform.advice(remedy, merged.environments[0]), *own)
        row["advice"] = [ids.setdefault(advice, f"a{len(ids) + 1}") for advice in own]
    previews = Previews(model.platform, model.sources)
    return [
        {
            "id": advice_id,
            "title": advice.title,
            "text": advice.text,
            "file": advice.where.file if advice.where else None,
            "line": advice.where.line if advice.where else None,
            "diff": previews.of_advice(advice),
        }
        for advice, advice_id in ids.items()
    ]


def _change(
    change_id: str,
    repairable: Sequence[tuple[Remedy, FindingRow]],
    planned: PlannedChange,
    previews: Previews,
    harm: HarmCheck,
) -> Change:
    members, edits = [repairable[index] for index in planned.requests], planned.edits
    remedy, lead = members[0]
    rows = [row for _, row in members]
    for row in rows:
        row["changes"].append(change_id)
    needs = [(need, row["environments"]) for member, row in members for need in member.needs]
    conditions = [*(member.condition for member, _ in members), *(edit.condition for edit in edits)]
    conditions += harm.conditions(needs)
    condition = " ".join(dict.fromkeys(filter(None, conditions))) or None
    reason = remedy.reason
    if others := list(dict.fromkeys(member.title for member, _ in members if member.title != remedy.title)):
        reason += f" It needs these changes too, and includes them: {'; '.join(others)}."
    if any(edit.for_all for edit in edits):
        reason += " This setting exists only for the whole app, so it changes for every process."
    if any(edit.pins for edit in edits):
        reason += " Anything that would inherit the new value keeps its current one."
    if not (diff := previews.of_edits(edits)):
        made = named(previews.setting(edit) for edit in edits)
        reason += f" We cannot show its diff without showing a secret. The edit is {made}."
    row_of_change: ChangeRow = {
        "id": change_id,
        "digest": "",  # `conclude` fills it in
        "title": remedy.title,
        "reason": reason,
        "safe": condition is None,
        "condition": condition,
        "severity": lead["severity"],
        "service": lead["service"],
        "process": lead["process"],
        "environments": list(dict.fromkeys(name for row in rows for name in row["environments"])),
        "findings": [row["id"] for row in rows],
        "edits": [_edit_row(edit) for edit in edits],
        "diff": diff,
    }
    settings = {
        repairable[index][1]["id"]: list(map(previews.setting, its_edits))
        for index, its_edits in planned.requests.items()
    }
    return Change(row_of_change, needs, settings)


def _edit_row(edit: Edit) -> EditRow:
    path = ".".join(json.dumps(key, ensure_ascii=False) if "." in key else key for key in edit.keys)
    return {"file": edit.file, "path": path, "keys": list(edit.keys), "old": edit.old, "new": edit.new}
