"""The migrations of one app: which are new, what they do, and what the earlier ones made."""

import posixpath
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cached_property

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.wording import counted
from nebula_review.engine.frameworks.schema.catalogue import database_named, migration_reader
from nebula_review.engine.frameworks.schema.layout import MigrationFile
from nebula_review.engine.frameworks.schema.reader import MigrationReader
from nebula_review.engine.frameworks.schema.snapshot import CannotTellError, Snapshot, unread
from nebula_review.engine.model.release import Action, Column, Database, Step, Tool

_ON_TABLES = (Action.CREATE_TABLE, Action.DROP_TABLE, Action.RENAME_TABLE)
_ASKS_FIRST = (
    rb"(table|data_source)_exists\?|! ?Schema::has|getDriverName|adapter_name|\.vendor\b|['\"]sqlite"
    rb"|Rails\.env|environment\(|settings\.DEBUG"
)
_EDITED = (
    "This migration was edited after the running release. A database that has already run it will not get the change."
)


class Migrations:
    def __init__(self, old: Snapshot, new: Snapshot, database: Database, unchanged: Container[str]) -> None:
        self.notes: list[str] = []
        self._old, self._new = old, new
        self._database = database
        self._unchanged = unchanged
        self._readers: dict[tuple[Tool, bool], MigrationReader] = {}
        self._old_steps: dict[str, list[Step]] = {}
        self._unique: dict[tuple[str, str], bool] = {}

    def new_steps(self) -> Iterator[tuple[MigrationFile, Step]]:
        """In the order in which they run. A tool knows a migration by its key, so a moved file is not a new one."""
        ran = {file.key: file for file in self._old.migrations}
        kept = {file.key for file in self._new.migrations}
        removed = [file for file in self._old.migrations if file.key not in kept]
        if removed:
            self.notes.append(
                f"This release removes {counted(len(removed), 'old migration')}. That does not change the database."
            )
        for file in filter(self._is_for_database, self._new.migrations):
            earlier = file if file.path in self._old.paths else ran.get(file.key)
            try:
                if earlier is None:
                    steps = self._added(file, removed)
                elif self._is_same(earlier, file):
                    continue
                else:
                    steps = self._steps(file) if file.is_repeatable else self._edited(earlier, file)
            except CannotTellError as error:
                steps = [unread(Location(file.path), str(error))]
            yield from ((file, step) for step in steps)

    def definition(self, table: str, column: str) -> Column:
        """What the running release's migrations say about a column, from the newest back to the one that added it."""
        known = Column()
        for file in reversed(self._history):
            if table.encode() not in self._old.data(file.path):
                continue
            for step in reversed(self._steps_of_old(file)):
                if step.action is Action.RENAME_TABLE and step.new_name == table:
                    table = step.table
                elif step.table == table and step.action is Action.RENAME_COLUMN:
                    column = step.column if step.new_name == column else column
                elif (step.table, step.column) == (table, column):
                    known = step.definition.changed_by(known)
                    if step.action is Action.ADD_COLUMN:
                        return known
        return known

    def has_table(self, table: str) -> bool:
        """Whether the running release's migrations leave a table of this name."""
        for file in reversed(self._history):
            for step in reversed(self._steps_of_old(file)) if table.encode() in self._old.data(file.path) else ():
                if step.action in _ON_TABLES and table in (step.table, step.new_name):
                    return step.action is Action.CREATE_TABLE or step.new_name == table
        return False

    def may_skip_steps(self, path: str) -> bool:
        """A reader takes every branch, but a migration may ask first which database or environment it is in."""
        return re.search(_ASKS_FIRST, self._new.data(path)) is not None

    def is_unique(self, table: str, column: str) -> bool:
        """Whether no other table has a column of this name."""
        if (table, column) not in self._unique:
            stem = column.removesuffix("_id").encode()
            files = (file for file in self._history if stem in self._old.data(file.path))
            steps = (step for file in files for step in self._steps_of_old(file))
            self._unique[table, column] = not any(
                column in (step.column, step.new_name) and step.table != table for step in steps
            )
        return self._unique[table, column]

    @cached_property
    def _history(self) -> list[MigrationFile]:
        """The files that describe the running schema. Rails has one for all, and Django's reader finds its own."""
        dumps = [MigrationFile(path, Tool.RAILS, "") for path in self._old.named("db/schema.rb")[:1]]
        left_out = (None, Tool.DJANGO, *(dump.tool for dump in dumps))
        return [
            *dumps,
            *(file for file in self._old.migrations if file.tool not in left_out and self._is_for_database(file)),
        ]

    def _is_for_database(self, file: MigrationFile) -> bool:
        """An app that supports several may have a folder of migrations for each."""
        folder = re.search(r"/(postgres(?:ql)?|mysql|mariadb|sqlite3?)/", f"/{file.path}")
        if folder is None or database_named(folder[1]) is self._database:
            return True
        return not any(database_named(other) is self._database for other in self._folders)

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for file in self._new.migrations for folder in file.path.split("/")[:-1]}

    def _is_same(self, old: MigrationFile, new: MigrationFile) -> bool:
        return (old.path == new.path and new.path in self._unchanged) or (
            self._old.data(old.path).split() == self._new.data(new.path).split()
        )

    def _added(self, file: MigrationFile, removed: list[MigrationFile]) -> list[Step]:
        where = Location(file.path)
        if replaced := self._reader(file).replaced(file.path):
            folder = posixpath.dirname(file.path)
            if all(
                f"{folder}/{name}.py" in self._old.paths or f"{folder}/{name}.py" in self._new.paths
                for name in replaced
            ):
                self.notes.append(
                    f"`{file.path}` is a squash of {counted(len(replaced), 'migration')}, and adds nothing."
                )
                return []
            return [unread(where, "It is a squash of migrations that neither release has, so it may not run.")]
        if twin := next((old for old in removed if self._is_same(old, file)), None):
            note = f"It is `{twin.path}` under a new name. The database does not know that name, so it runs again."
            return [unread(where, note)]
        steps = self._steps(file)
        created = [step.table for step in steps if step.action is Action.CREATE_TABLE]
        for old in (
            old for old in removed if any(self._old.mentioning([old.path], *created)) or old.tool is Tool.DJANGO
        ):
            if any(step.action is Action.CREATE_TABLE and step.table in created for step in self._steps_of_old(old)):
                note = "It creates tables that removed migrations made, as a squash does. It must be marked as applied."
                return [unread(where, note)]
        return steps

    def _edited(self, old: MigrationFile, new: MigrationFile) -> list[Step]:
        """A new comment, or another way to fill the same rows, is no change."""
        nowhere = Location("")
        edited = self._reader(new, alone=True).steps(new.path)
        original = self._reader(old, self._old, alone=True).steps(old.path)
        before, after = (
            [step.replace(where=nowhere) for step in steps if step.action not in (Action.CHANGE_ROWS, Action.OTHER)]
            for steps in (original, edited)
        )
        if before == after:
            return []
        first = next((step for step in edited if step.replace(where=nowhere) not in before), None)
        return [unread(first.where if first else Location(new.path), _EDITED)]

    def _steps(self, file: MigrationFile) -> list[Step]:
        return self._reader(file).steps(file.path)

    def _steps_of_old(self, file: MigrationFile) -> list[Step]:
        if file.path not in self._old_steps:
            self._old_steps[file.path] = []
            with suppress(CannotTellError):
                self._old_steps[file.path] = self._reader(file, self._old).steps(file.path)
        return self._old_steps[file.path]

    def _reader(self, file: MigrationFile, files: Snapshot | None = None, *, alone: bool = False) -> MigrationReader:
        """A reader may keep state from one migration to the next, unless it is `alone`."""
        if file.tool is None:
            suffix = re.sub(r".*\.", ".", file.path)
            raise CannotTellError(
                f"We read migrations of Django, Laravel and Rails, and SQL files, but not this `{suffix}` file."
            )
        files = files or self._new
        if alone:
            return migration_reader(file.tool, files, self._database, None)
        key = file.tool, files is self._new
        if key not in self._readers:
            self._readers[key] = migration_reader(file.tool, files, self._database, self._old if key[1] else None)
        return self._readers[key]
