"""Follows tables and columns through a release's steps, since only the end result can break code."""

from collections.abc import Callable
from dataclasses import dataclass, field

from nebula_review.engine.base.records import Record
from nebula_review.engine.model.release import Action, Column, Step

_DEFINING = (Action.ADD_COLUMN, Action.CHANGE_COLUMN)
_ON_COLUMN = (*_DEFINING, Action.DROP_COLUMN, Action.RENAME_COLUMN, Action.FORGET_COLUMN)
_REMOVING = (Action.DROP_TABLE, Action.RENAME_TABLE, Action.DROP_COLUMN, Action.RENAME_COLUMN)
_NAMING = (Action.CREATE_TABLE, Action.RENAME_TABLE, Action.ADD_COLUMN, Action.RENAME_COLUMN)


@dataclass(eq=False)
class Tracked:
    """A table or a column."""

    old_name: str | None  # None where this release adds it
    name: str | None  # None once it is dropped
    columns: dict[str, "Tracked"] = field(default_factory=dict)  # a table's columns, by their current names
    gone: dict[str, "Tracked"] = field(default_factory=dict)  # renamed or dropped columns, by old name
    original: Column | None = None  # where a step said what it was
    changes: Column = field(default_factory=Column)  # all that the steps have said since
    # The step that dropped or renamed it, the one that gave it its last name, and the one that last defined it.
    removed_by: Step | None = None
    named_by: Step | None = None
    defined_by: Step | None = None


class TrackedStep(Record):
    step: Step
    table: Tracked | None
    column: Tracked | None
    earlier_changes: Column  # to its column


class Tracker:
    def __init__(self, definition_of: Callable[[str, str], Column]) -> None:
        self.tables: dict[str, Tracked] = {}
        self.gone: dict[str, Tracked] = {}
        self._definition_of = definition_of

    def follow(self, step: Step) -> TrackedStep:
        if not step.table:
            return TrackedStep(step, None, None, Column())
        table = _find(self.tables, self.gone, step.table, is_new=step.action is Action.CREATE_TABLE)
        if step.action in (Action.CREATE_TABLE, Action.DROP_TABLE, Action.RENAME_TABLE):
            _rename(self.tables, self.gone, table, step)
        if not step.column or step.action is Action.UNREAD:
            return TrackedStep(step, table, None, Column())
        column = _find(table.columns, table.gone, step.column, is_new=step.action is Action.ADD_COLUMN)
        followed = TrackedStep(step, table, column, column.changes)
        column.original = column.original or (step.before if column.old_name else None)
        if step.action in _ON_COLUMN:
            _rename(table.columns, table.gone, column, step)
        if step.action is not Action.DROP_COLUMN:
            column.changes = column.changes.changed_by(step.definition)
        if step.action in _DEFINING:
            column.defined_by = step
        return followed

    def original(self, table: Tracked, column: Tracked) -> Column:
        """As the running release has it. This may read old migrations, so it is asked only where it matters."""
        if column.original is None:
            names = table.old_name, column.old_name
            column.original = self._definition_of(names[0], names[1]) if names[0] and names[1] else Column()
        return column.original


def _find(known: dict[str, Tracked], gone: dict[str, Tracked], name: str, *, is_new: bool) -> Tracked:
    if not is_new and name not in known and name in gone:  # as when both branches of an `if` drop it
        return gone[name]
    if is_new or name not in known:
        known[name] = Tracked(None if is_new else name, name)
    return known[name]


def _rename(known: dict[str, Tracked], gone: dict[str, Tracked], tracked: Tracked, step: Step) -> None:
    if step.action in _REMOVING:
        known.pop(tracked.name or "", None)
        tracked.name = step.new_name or None
        tracked.removed_by = tracked.removed_by or step
        if tracked.old_name:
            gone[tracked.old_name] = tracked
        if tracked.name:
            known[tracked.name] = tracked
    if step.action in _NAMING:
        tracked.named_by = step
