"""Checks each step of the new migrations against the code of both releases."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from nebula_review.engine.base.facts import Fact
from nebula_review.engine.frameworks.schema.catalogue import usages
from nebula_review.engine.frameworks.schema.column_types import CUSTOM, accepts_all
from nebula_review.engine.frameworks.schema.layout import MigrationFile
from nebula_review.engine.frameworks.schema.snapshot import CannotTellError, Snapshot
from nebula_review.engine.frameworks.schema.usage import Usage
from nebula_review.engine.model.release import Action, Column, Database, Failure, Lock, SchemaChange, Step, Tool, Use
from nebula_review.engine.review.release.erasures import Erasures
from nebula_review.engine.review.release.locks import blocking_work, takes_lock
from nebula_review.engine.review.release.migrations import Migrations
from nebula_review.engine.review.release.tracking import Tracked, TrackedStep, Tracker

_COLUMN_REMOVALS = (Action.DROP_COLUMN, Action.RENAME_COLUMN)
_SUMMARIES = {
    Action.CREATE_TABLE: "creates `{subject}`",
    Action.DROP_TABLE: "drops `{subject}`",
    Action.RENAME_TABLE: "renames `{subject}` to `{step.new_name}`",
    Action.ADD_COLUMN: "adds `{subject}`",
    Action.DROP_COLUMN: "drops `{subject}`",
    Action.RENAME_COLUMN: "renames `{subject}` to `{step.new_name}`",
    Action.CHANGE_COLUMN: "changes `{subject}`",
    Action.FORGET_COLUMN: "takes `{subject}` out of the model and leaves the column",
    Action.ADD_INDEX: "indexes `{subject}`",
    Action.ADD_CONSTRAINT: "adds a {step.kind} constraint on `{subject}`",
    Action.CHANGE_ROWS: "changes rows",
    Action.OTHER: "changes no table or column",
    Action.UNREAD: "does something that we could not read",
}


class SchemaComparison:
    def __init__(
        self,
        old: Snapshot,
        new: Snapshot,
        migrations: Migrations,
        database: Database,
        is_large: Callable[[Step, str], Fact[bool]],
    ) -> None:
        self._files = old, new
        self._migrations = migrations
        self._database = database
        self._is_large = is_large
        self._tracker = Tracker(migrations.definition)
        self._locked: dict[str, str] = {}  # by migration: the first old table that it locks

    def changes(self) -> Iterator[SchemaChange]:
        followed = [(file, self._tracker.follow(step)) for file, step in self._steps()]
        erasures = Erasures([tracked for _, tracked in followed], self._tracker, self._migrations)
        for file, tracked in followed:
            step, table, column = tracked.step, tracked.table, tracked.column
            is_inside_new_table = table and table.old_name is None and table.named_by is not step
            if (is_inside_new_table and step.action is not Action.UNREAD) or _is_dropped_too(tracked):
                continue
            names = (part.old_name or part.name for part in (table, column) if part)
            subject = ".".join(filter(None, names)) if table and (table.old_name or table.name) else step.subject
            summary = _SUMMARIES[step.action].format(subject=step.subject, step=step)
            change = SchemaChange(step, file.tool or Tool.SQL, subject, summary, file.held_back, unjudged=step.note)
            yield erasures.judged(self._judged(change, tracked), tracked)

    def _steps(self) -> Iterator[tuple[MigrationFile, Step]]:
        for file, step in self._migrations.new_steps():
            if step.replaces and self._is_old_table(step.table):
                yield file, step.replace(action=Action.DROP_TABLE)
            yield file, step

    def _is_old_table(self, name: str) -> bool:
        if name in self._tracker.tables:
            return self._tracker.tables[name].old_name is not None
        return name not in self._tracker.gone and self._migrations.has_table(name)

    def _judged(self, change: SchemaChange, tracked: TrackedStep) -> SchemaChange:
        """If one part cannot be judged, the others still are."""
        for part in (self._with_lock, self._with_old_use, self._with_new_use, self._with_model):
            try:
                change = part(change, tracked)
            except CannotTellError as error:
                change = change.replace(unjudged=change.unjudged or str(error))
            except RecursionError:
                change = change.replace(unjudged="The code that mentions it is nested too deeply.")
        return change

    def _with_lock(self, change: SchemaChange, tracked: TrackedStep) -> SchemaChange:
        step, table, column = tracked.step, tracked.table, tracked.column
        name, before = table.old_name if table else None, Column()
        if table and column and step.action is Action.CHANGE_COLUMN:
            before = self._tracker.original(table, column).changed_by(tracked.earlier_changes)
            change = change.replace(summary=_altered(step.subject, before, step.definition))
        work = blocking_work(step, before, self._database) if name else None
        if self._database is Database.POSTGRES and step.atomic:
            if step.action is Action.CHANGE_ROWS and (name := self._locked.pop(step.where.file, None)):
                change = change.replace(subject=name)
                work = "it changes rows in the transaction that has locked the table"
            elif name and takes_lock(step):
                self._locked.setdefault(step.where.file, name)
        return change.replace(lock=Lock(name, work, self._is_large(step, name))) if name and work else change

    def _with_old_use(self, change: SchemaChange, tracked: TrackedStep) -> SchemaChange:
        step, table, column = tracked.step, tracked.table, tracked.column
        if table is None or (name := table.old_name) is None:
            return change
        if table.removed_by is step and table.name != name:
            use = _first(self._old_code, lambda code: code.of_table(name))
            if use and name in self._tracker.tables:
                raise CannotTellError(f"It replaces `{name}` with a new table, whose columns we did not compare.")
            return change.replace(old_use=use)
        if column is None or table.name != name:
            return change
        if column.removed_by is step and (old_name := column.old_name) and old_name not in table.columns:
            return change.replace(old_use=_first(self._old_code, lambda code: code.of_dropped_column(name, old_name)))
        heir = table.columns.get(column.old_name or "")
        if column.removed_by is step and heir and heir is not column and heir.old_name:
            raise CannotTellError(f"`{heir.old_name}` takes its name, so old code would get that column's values.")
        if column.defined_by is step and column.name:
            return self._redefined(change, table, column, name, column.name)
        return change

    def _redefined(self, change: SchemaChange, table: Tracked, column: Tracked, name: str, own: str) -> SchemaChange:
        """A column that is dropped and added again is, to old code, one column with a new definition."""
        replaced = column if column.old_name == own else table.gone.get(own)
        if replaced is None:
            if column.old_name or not column.changes.needs_value:
                return change
            if self._database is Database.MYSQL and any(code.is_lenient for code in self._old_code):
                return change
            summary = f"adds `{name}.{own}` as required, with no database default"
            use = _first(self._old_code, lambda code: code.insert_without(name, own))
            return change.replace(
                old_use=use, summary=summary if change.step.action is Action.ADD_COLUMN else change.summary
            )
        before = self._tracker.original(table, replaced)
        after = self._tracker.original(table, column).changed_by(column.changes)
        use = None
        if after.required and not before.required:
            use = _first(self._old_code, lambda code: code.empty_write(name, own, before, after))
        elif after.needs_value and before.has_default:
            use = _first(self._old_code, lambda code: code.without_default(name, own))
        if use or not after.type or (before.type and accepts_all(before.type, after.type)):
            return change.replace(old_use=use)
        if (use := _first(self._old_code, lambda code: code.of_column(name, own))) is None:
            return change
        are_integers = after.type.endswith("int") and (before.type or "").endswith("int")
        if are_integers and any(code.has_choices(name, own) for code in self._old_code):
            return change
        if before.type is None or CUSTOM in before.type + after.type:
            raise CannotTellError(f"We cannot tell whether its new type takes all that old code writes to `{own}`.")
        reason = f"{use.reason}, and a `{before.type}` value may not fit `{after.type}`"
        return change.replace(old_use=use.replace(failure=Failure.WRONG_TYPE, reason=reason, certain=False))

    def _with_new_use(self, change: SchemaChange, tracked: TrackedStep) -> SchemaChange:
        step, table, column = tracked.step, tracked.table, tracked.column
        if table is None or (name := table.name) is None:
            return change
        use = None
        if table.named_by is step and name != table.old_name:
            use = _first(self._new_code, lambda code: code.of_table(name))
        elif column is None:
            return change
        elif column.named_by is step and (own := column.name) and own not in (column.old_name, *table.gone):
            use = _first(self._new_code, lambda code: code.of_column(name, own))
        elif column.removed_by is step and column.name is None and column.old_name not in (None, *table.columns):
            use = _first(self._new_code, lambda code: code.of_dropped_column(name, step.column))
            use = use or self._left_out(table, column, step.column)
        elif step.action is Action.FORGET_COLUMN:
            use = self._left_out(table, column, step.column)
        elif column.defined_by is step and column.changes.required is False:
            use = self._left_empty(name, step.column, self._tracker.original(table, column))
        return change.replace(new_use=use)

    def _left_empty(self, table: str, name: str, before: Column) -> Use | None:
        """New code that relies on a column's becoming nullable. Where that does not show, it is no reason for a gap."""
        with suppress(CannotTellError):
            if before.required:
                return _first(self._new_code, lambda code: code.empty_write(table, name, Column(), before))
        return None

    def _with_model(self, change: SchemaChange, tracked: TrackedStep) -> SchemaChange:
        """Some models use columns that no code names, so finding no use proves nothing without the model."""
        name = tracked.table.old_name if tracked.table else None
        could_break = change.step.action in _COLUMN_REMOVALS or change.step.definition.needs_value
        if not (name and could_break) or change.old_use or change.tool in (Tool.LARAVEL, Tool.SQL):
            return change
        if not any(code.has_model(name) for code in self._old_code):
            raise CannotTellError(f"We found no model for `{name}`. It may be in a package.")
        return change

    def _left_out(self, table: Tracked, column: Tracked, name: str) -> Use | None:
        """New code that no longer knows a column which is still there, and still required."""
        if not self._tracker.original(table, column).changed_by(column.changes).needs_value:
            return None
        return _first(self._new_code, lambda code: code.insert_without(table.name or "", name))

    @cached_property
    def _old_code(self) -> list[Usage]:
        return usages(self._files[0], self._migrations.is_unique)

    @cached_property
    def _new_code(self) -> list[Usage]:
        return usages(self._files[1], self._migrations.is_unique)


def _first(codes: Sequence[Usage], ask: Callable[[Usage], Use | None]) -> Use | None:
    """A certain use, else a likely one."""
    likely = None
    for use in map(ask, codes):
        if use and use.certain:
            return use
        likely = likely or use
    return likely


def _is_dropped_too(tracked: TrackedStep) -> bool:
    return tracked.step.action is Action.FORGET_COLUMN and tracked.column is not None and tracked.column.name is None


def _altered(subject: str, before: Column, after: Column) -> str:
    if after.required and not before.required:
        return f"makes `{subject}` required"
    if after.type and before.type and after.type != before.type:
        return f"changes `{subject}` from `{before.type}` to `{after.type}`"
    if after.has_default is False and before.has_default:
        return f"drops the default of `{subject}`"
    return f"lets `{subject}` be null" if after.required is False and before.required else f"changes `{subject}`"
