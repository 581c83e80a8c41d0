"""Steps that delete all that a table or a column holds, while the new release still has it."""

import re
from collections.abc import Sequence
from functools import cache

from nebula_review.engine.model.release import Action, Column, SchemaChange, Step, Tool
from nebula_review.engine.review.release.migrations import Migrations
from nebula_review.engine.review.release.tracking import Tracked, TrackedStep, Tracker

# The app fills these again by itself.
_DISPOSABLE = r"(\w+_)?(caches?|cache_(locks|entries|table))|(django_|user_)?sessions?"


class Erasures:
    def __init__(self, steps: Sequence[TrackedStep], tracker: Tracker, migrations: Migrations) -> None:
        self._tracker = tracker
        self._has_table, self._may_skip_steps = cache(migrations.has_table), cache(migrations.may_skip_steps)
        self._order = {id(tracked.step): index for index, tracked in enumerate(steps)}
        self._writes = [tracked.step for tracked in steps if _writes_rows(tracked.step)]

    def judged(self, change: SchemaChange, tracked: TrackedStep) -> SchemaChange:
        step, table = tracked.step, tracked.table
        if table is None or table.old_name is None or (summary := self._summary(tracked, table)) is None:
            return change
        if change.tool is Tool.DJANGO:  # it drops only what exists
            exists = True
        elif tracked.column:
            exists = self._tracker.original(table, tracked.column) != Column()
        else:
            exists = self._has_table(table.old_name)
        if not exists and not step.empties:
            return change
        change = change.replace(summary=summary)
        if re.fullmatch(_DISPOSABLE, table.old_name):
            return change
        if not exists:
            doubt = f"It empties `{step.table}`, which we did not find in the running release's migrations."
        elif self._may_skip_steps(step.where.file):
            doubt = f"It {summary}, unless a condition in the migration skips that."
        elif self._may_be_refilled(step):
            doubt = f"It {summary}. The release also writes rows, and we cannot tell whether that keeps the data."
        else:
            return change.replace(erases=True)
        return change.replace(unjudged=change.unjudged or doubt)

    def _summary(self, tracked: TrackedStep, table: Tracked) -> str | None:
        """None unless the step erases something. A copy that is renamed into its place keeps the data."""
        step, column = tracked.step, tracked.column
        if step.empties:
            return f"deletes every row of `{step.table}`" if table.name else None
        if step.action is Action.DROP_TABLE and step.kind != "view" and table.removed_by is step:
            if _is_made_anew(self._tracker.tables.get(step.table), Action.CREATE_TABLE):
                return f"drops `{step.table}` and creates it again, empty"
        elif step.action is Action.DROP_COLUMN and table.name and column and column.old_name:
            heir = table.columns.get(step.column)
            if (
                column.removed_by is step
                and heir
                and _is_made_anew(heir, Action.ADD_COLUMN)
                and not heir.changes.computed
            ):
                return f"drops `{step.subject}` and adds it again, without its values"
        return None

    def _may_be_refilled(self, step: Step) -> bool:
        return any(
            other.where.file == step.where.file
            or (other.table in ("", step.table) and self._order[id(other)] > self._order[id(step)])
            for other in self._writes
        )


def _writes_rows(step: Step) -> bool:
    return step.action is Action.CHANGE_ROWS and not step.empties


def _is_made_anew(heir: Tracked | None, action: Action) -> bool:
    return heir is not None and heir.named_by is not None and heir.named_by.action is action
