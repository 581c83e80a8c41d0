"""The `release` part of a report. A change's verdict follows from the findings about it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from nebula_review.engine.base.facts import Fact, Location
from nebula_review.engine.base.inputs import SEVERITIES
from nebula_review.engine.base.wording import counted, listed, named, sentence
from nebula_review.engine.model.release import (
    Action,
    AppRelease,
    Crossing,
    JobChange,
    Moment,
    Release,
    SchemaChange,
    Use,
)
from nebula_review.engine.review.schema import (
    CodeRow,
    FindingRow,
    MigrationRunRow,
    ReleaseChangeRow,
    ReleaseRow,
    ReleaseVerdict,
)

_LOCK_RULE, _ERASE_RULE = "migration-blocks-writes", "migration-erases-data"
_Key = tuple[str, int, str | None]  # of a finding: its file, line and subject

_CAN_ROLL = {True: "can roll", False: "cannot roll", None: "may not be able to roll"}
_CAN_ROLL_BACK = {
    True: "You can roll back to the old release.",
    False: "You cannot roll back, because the old release will not work on the new schema.",
    None: "We cannot tell whether you can roll back.",
}


def release_row(release: Release, findings: Sequence[FindingRow]) -> ReleaseRow:
    about: defaultdict[_Key, list[FindingRow]] = defaultdict(list)
    for finding in findings:
        about[finding["file"], finding["line"], finding["subject"]].append(finding)
    pairs = [(app, change) for app in release.apps for change in app.schema]
    jobs = list(_job_changes(release))
    steps = [
        _schema_row(app, change, about[change.step.where.file, change.step.where.line, change.subject])
        for app, change in pairs
    ]
    rows = [*steps, *(_job_row(change, about) for change in jobs)]
    verdicts = {row["verdict"] for row in rows}
    is_judged = True if release.complete and not any(change.unjudged for _, change in pairs) else None
    is_in_doubt = "may-break" in verdicts or any(change.unjudged for change in jobs)
    can_roll = False if verdicts & {"breaks", "needs-stop"} else None if is_in_doubt else is_judged
    uses = [change.old_use for _, change in pairs if change.old_use]
    can_roll_back = False if any(use.certain for use in uses) else None if uses else is_judged
    counts = [counted(len(found), noun) for found, noun in ((steps, "schema step"), (jobs, "job change")) if found]
    found = f"has {listed(counts)}, and {_CAN_ROLL[can_roll]}" if rows else "has no new migration and no changed job"
    if not rows and not release.complete:
        found = "could not be judged"
    stranded = named(change.new_send.job.label for change in jobs if change.new_send)
    notes = [f"After a rollback, the old workers cannot run jobs of {stranded} that are still waiting."]
    return {
        "compared_with": release.compared_with,
        "covers": ["schema", "job"],
        "summary": f"Compared with `{release.compared_with}`, this release {found}. {_CAN_ROLL_BACK[can_roll_back]}",
        "can_roll": can_roll,
        "can_roll_back": can_roll_back,
        "changes": rows,
        "notes": [*release.notes, *(notes if stranded else ())],
        "migration_runs": list(_migration_runs(release)),
    }


def facts_in_doubt(release: Release) -> Iterator[tuple[str, Fact[object]]]:
    """The assumed facts, with their services. When a migration runs matters even if our assumption raises no alarm."""
    for app in release.apps:
        matters = {change.held_back for change in app.schema if change.old_use or change.new_use}
        for (_, held_back), timing in app.timings.items():
            yield from [(timing.service, timing.moment)] if held_back in matters else ()
            yield from ((timing.service, change.lock.large) for change in app.schema if change.lock)


def _schema_row(app: AppRelease, change: SchemaChange, on_line: Sequence[FindingRow]) -> ReleaseChangeRow:
    """One line of a migration can be several steps on one column."""
    breaks = [
        row for row in on_line if row["rule"] not in (_LOCK_RULE, _ERASE_RULE) and (change.old_use or change.new_use)
    ]
    breaks += (row for row in on_line if row["rule"] == _ERASE_RULE and change.erases)
    breaks.sort(key=lambda row: row["severity"] != "error")
    locks = [row for row in on_line if row["rule"] == _LOCK_RULE and change.lock]
    verdict, why = _verdict(app, change, breaks)
    return {
        "kind": "schema",
        "action": change.step.action.value,
        "subject": change.subject,
        "summary": sentence(change.summary),
        "verdict": verdict,
        "why": why,
        "findings": [row["id"] for row in (*breaks, *locks)],
        "at": _code_row(change.step.where, change.code),
        "old": _use_row(change.old_use),
        "new": _use_row(change.new_use),
    }


def _verdict(app: AppRelease, change: SchemaChange, breaks: Sequence[FindingRow]) -> tuple[ReleaseVerdict, str]:
    if breaks:
        return "breaks" if breaks[0]["severity"] == "error" else "may-break", sentence(breaks[0]["headline"])
    if change.unjudged:
        return "not-judged", change.unjudged
    moments = {timing.moment.value for (_, held_back), timing in app.timings.items() if held_back == change.held_back}
    if change.old_use and Moment.STOPPED in moments:
        return "needs-stop", "Old code would fail, but this deploy stops it before the migration runs."
    if change.lock and change.lock.may_matter:
        return "blocks-writes", f"Writes to `{change.lock.table}` wait while {change.lock.work}."
    if change.old_use:
        return "safe", "Old code needs the old schema, but has stopped by the time this runs."
    if change.new_use and change.step.action not in (Action.DROP_COLUMN, Action.FORGET_COLUMN):
        return "safe", "New code needs it, and starts after it has run."
    return "safe", "No running code depends on it." if change.step.changes_schema else ""


def _migration_runs(release: Release) -> Iterator[MigrationRunRow]:
    for app in release.apps:
        for (environment, _), timing in app.timings.items():
            yield {
                "environment": environment,
                "service": timing.service,
                "moment": timing.moment.value.value,
                "assumed": not timing.moment.certain,
                "text": sentence(timing.text),
                "old": [process.name for process in timing.old],
                "new": [process.name for process in timing.new],
            }


def _job_changes(release: Release) -> Iterator[JobChange]:
    """Each change once, as the first environment has it."""
    for app in release.apps:
        first: dict[tuple[str, str], JobChange] = {}
        for change in chain(*app.jobs.values()):
            first.setdefault((change.subject, change.action), change)
        yield from first.values()


def _job_row(change: JobChange, about: Mapping[_Key, Sequence[FindingRow]]) -> ReleaseChangeRow:
    names = {send.job.name for send in (change.old_send, change.new_send) if send}
    found = (row for name in names for row in about.get((change.where.file, change.where.line, name), ()))
    own = sorted(found, key=lambda row: (SEVERITIES.index(row["severity"]), row["rule"]))
    verdict, why = _job_verdict(change, own)
    return {
        "kind": "job",
        "action": change.action.value,
        "subject": change.subject,
        "summary": sentence(change.summary),
        "verdict": verdict,
        "why": why,
        "findings": [row["id"] for row in own],
        "at": _code_row(change.where, change.code),
        "old": _use_row(change.old_send),
        "new": _use_row(change.new_send),
    }


def _job_verdict(change: JobChange, findings: Sequence[FindingRow]) -> tuple[ReleaseVerdict, str]:
    if findings and findings[0]["severity"] != "note":
        return "breaks" if findings[0]["severity"] == "error" else "may-break", sentence(findings[0]["headline"])
    if change.unjudged:
        return "not-judged", change.unjudged
    if findings:
        return "safe", sentence(findings[0]["headline"])
    if change.needs_stop:
        return "needs-stop", "An old worker could not run it, but this deploy stops the old workers first."
    return "safe", "No worker gets a job that it cannot run."


def _use_row(use: Use | Crossing | None) -> CodeRow | None:
    return _code_row(use.where, use.code) if use else None


def _code_row(where: Location, code: str) -> CodeRow:
    return {"file": where.file, "line": where.line, "code": code}
