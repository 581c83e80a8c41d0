"""The questions that a comparison asks of one release's code, and the answers that SQL in its strings gives."""

import re
from collections.abc import Iterator

from inflection import camelize, singularize, underscore

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.text import line_at
from nebula_review.engine.frameworks.schema.snapshot import CannotTellError, Snapshot, whole_word
from nebula_review.engine.model.release import Column, Failure, Tool, Use

_QUOTE = r"""(?:\\?["`])?"""
_STATEMENT_START = re.compile(r"(?i)\b(?:select|insert|update|delete)\b")
_STATEMENT_END = re.compile(r""";|\n\s*\n|\"\"\"|["'`]\s*[,)]\s*$|\b(?:INSERT|UPDATE|DELETE)\b""", re.MULTILINE)
_LONGEST_STATEMENT = 2000


class Usage:
    """Each answer is the first line that would fail, or None. It raises CannotTellError where the code is unclear."""

    tool: Tool

    def __init__(self, files: Snapshot) -> None:
        self.files = files

    @property
    def is_lenient(self) -> bool:
        """It switches MySQL's strict mode off, so that a column which an insert leaves out gets an empty value."""
        return False

    def of_table(self, table: str) -> Use | None:
        raise NotImplementedError

    def has_model(self, table: str) -> bool:
        return self.of_table(table) is not None

    def has_choices(self, table: str, column: str) -> bool:
        """The code writes only a few listed values there."""
        return False

    def of_column(self, table: str, column: str) -> Use | None:
        """Code that needs the column to be there."""
        raise NotImplementedError

    def of_dropped_column(self, table: str, column: str) -> Use | None:
        """As `of_column`, for a process that started before the column was dropped."""
        return self.of_column(table, column)

    def insert_without(self, table: str, column: str) -> Use | None:
        """Code that inserts a row and knows nothing of the column."""
        raise NotImplementedError

    def empty_write(self, table: str, column: str, before: Column, after: Column) -> Use | None:
        """Code that writes no value to a column that the migration makes required."""
        if not after.needs_value:
            return None
        if self.of_column(table, column):
            raise CannotTellError(f"Old code uses `{column}`, and we cannot see whether it always gives it a value.")
        return self.insert_without(table, column)

    def without_default(self, table: str, column: str) -> Use | None:
        """Code that leaves a required column to its database default."""
        return self.insert_without(table, column)


class SqlUsage(Usage):
    """Queries that are written out, in any language."""

    tool = Tool.SQL

    def __init__(self, files: Snapshot, *, has_orm: bool) -> None:
        """Without an ORM that we read, the app may have another one, so a mere mention counts as a likely use."""
        super().__init__(files)
        self._has_orm = has_orm
        self._paths = files.code()

    def of_table(self, table: str) -> Use | None:
        where = next((where for where, _ in self._statements(table)), None)
        if where:
            return Use(self.tool, Failure.NO_TABLE, where, f"a query names `{table}`")
        return self._mention(table, table, Failure.NO_TABLE)

    def of_column(self, table: str, column: str) -> Use | None:
        for where, text in self._statements(table):
            for found in re.finditer(rf"(?:(\w+){_QUOTE}\.{_QUOTE})?{whole_word(column)}", text):
                owner = found[1]
                if owner in (None, table) or re.search(rf"(?i){re.escape(table)}{_QUOTE}\s+(as\s+)?{owner}\b", text):
                    place = where.replace(line=where.line + text.count("\n", 0, found.start()))
                    certain = bool(owner) or not re.search(r"(?i)\bjoin\b", text)
                    return Use(self.tool, Failure.NO_COLUMN, place, f"a query on `{table}` names `{column}`", certain)
        return self._mention(table, column, Failure.NO_COLUMN)

    def insert_without(self, table: str, column: str) -> Use | None:
        inserts = [(where, text) for where, text in self._statements(table) if text.lower().startswith("insert")]
        for where, text in inserts:
            if not re.search(whole_word(column), text):
                return Use(self.tool, Failure.NO_VALUE, where, f"the code inserts into `{table}` without `{column}`")
        return None if inserts else self._mention(table, table, Failure.NO_VALUE)

    def empty_write(self, table: str, column: str, before: Column, after: Column) -> Use | None:
        if not self._has_orm:
            return super().empty_write(table, column, before, after)
        return self.insert_without(table, column) if after.needs_value else None

    def _statements(self, table: str) -> Iterator[tuple[Location, str]]:
        pattern = rf"(?i:\b(?:from|join|into|update))\s+(?:{_QUOTE}\w+{_QUOTE}\.)?{_QUOTE}{re.escape(table)}(?![\w.])"
        for path in self.files.mentioning(self._paths, table):
            text = self.files.text(path)
            for found in re.finditer(pattern, text):
                earliest = max(found.start() - _LONGEST_STATEMENT, 0)
                starts = [start.start() for start in _STATEMENT_START.finditer(text, earliest, found.end())]
                if (
                    not starts
                    or re.search(r";|\n\s*\n", text[starts[-1] : found.start()])
                    or _in_comment(text, starts[-1])
                ):
                    continue
                end = _STATEMENT_END.search(text, found.end(), found.end() + _LONGEST_STATEMENT)
                statement = text[starts[-1] : end.start() if end else found.end() + _LONGEST_STATEMENT]
                # Prose such as "select one from users" has neither capitals nor more clauses.
                if found[0][0].isupper() or re.search(r"(?i)\b(where|values|set|join|order by)\b|[*,]", statement):
                    yield Location(path, line_at(text, starts[-1])), statement

    def _mention(self, table: str, name: str, failure: Failure) -> Use | None:
        if self._has_orm:
            return None
        if not self._paths:
            raise CannotTellError("We found no source code to check it against.")
        model = camelize(singularize(underscore(table)))
        names = (table, model) if name == table else (name, camelize(name), camelize(name, False))
        paths = self.files.mentioning(self.files.mentioning(self._paths, table, model), *names)
        # A file whose queries we have read is no sign of an ORM.
        queried = {where.file for where, _ in self._statements(table)}
        where = self.files.find((path for path in paths if path not in queried), "|".join(map(whole_word, names)))
        return Use(self.tool, failure, where, f"the code mentions `{name}`", certain=False) if where else None


def _in_comment(text: str, offset: int) -> bool:
    return text[text.rfind("\n", 0, offset) + 1 : offset].lstrip().startswith(("#", "//", "*", "/*", "--"))
