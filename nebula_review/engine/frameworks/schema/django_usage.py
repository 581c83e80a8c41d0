"""What Django code needs of the schema. It names every field of a model in its queries, so the models decide."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.records import Record
from nebula_review.engine.frameworks.schema.django_fields import (
    Field,
    app_label,
    assignments,
    constant,
    last_name,
    module_body,
    read_field,
    text_in,
)
from nebula_review.engine.frameworks.schema.snapshot import CannotTellError, Snapshot, whole_word
from nebula_review.engine.frameworks.schema.usage import Usage
from nebula_review.engine.model.release import Column, Failure, Tool, Use

_NOT_A_FIELD = r"(?<!Taggable)Manager$|QuerySet|^Generic(ForeignKey|Relation)|property|_manager$|Tracker$"
_APP_FILE = r"(.*?)/(?:migrations/[^/]+|models/__init__|models)\.py"
_LOGIN = "password last_login"
# The columns that well-known base classes bring.
_LIBRARY_BASES = {
    "Model": "",
    "object": "",
    "Generic": "",
    "AbstractBaseUser": _LOGIN,
    "PermissionsMixin": "is_superuser",
    "AbstractUser": f"{_LOGIN} is_superuser username first_name last_name email is_staff is_active date_joined",
    "TimeStampedModel": "created modified",
    "MPTTModel": "lft rght tree_id level",
}


class _Class(Record):
    name: str
    where: Location
    bases: list[str]
    meta: dict[str, ast.expr]
    values: dict[str, ast.expr]

    @property
    def has_table(self) -> bool:
        return bool(self.bases) and not any(constant(self.meta.get(option)) for option in ("abstract", "proxy"))


class _Model(Record):
    name: str
    where: Location
    fields: dict[str, tuple[str, Field]]  # by name, each with its file
    unseen_bases: list[str]

    def field_for(self, column: str) -> tuple[Location, Field] | None:
        for path, field in self.fields.values():
            if field.column == column and not field.is_many:
                return Location(path, field.line), field
        return None


class DjangoUsage(Usage):
    tool = Tool.DJANGO

    def __init__(self, files: Snapshot) -> None:
        super().__init__(files)
        self._paths = files.code(".py")
        self._model_paths = [path for path in self._paths if "model" in path]
        self._parsed: dict[str, dict[str, _Class]] = {}

    def of_table(self, table: str) -> Use | None:
        for own_table, model in self._models_near(table):
            if own_table == table:
                return Use(self.tool, Failure.NO_TABLE, model.where, f"`{model.name}` is its model", model=model.name)
            for path, field in model.fields.values():
                if field.join_table(own_table) == table:
                    reason = f"`{model.name}.{field.name}` keeps its rows there"
                    return Use(self.tool, Failure.NO_TABLE, Location(path, field.line), reason, model=model.name)
        return self._of_package(table)

    def _of_package(self, table: str) -> Use | None:
        """A table's name begins with its app's label, and the settings list the apps of packages."""
        labels = [table[: found.start()] for found in re.finditer("_", table)]
        if not labels or not set(labels).isdisjoint(self._labels.values()):
            return None
        settings = self.files.mentioning((path for path in self._paths if "settings" in path), "INSTALLED_APPS")
        where = self.files.find(settings, rf"""^[^#\n]*["'](?:\w+\.)*(?:{"|".join(map(re.escape, labels))})["'],""")
        reason = "the settings install the package that it belongs to"
        return Use(self.tool, Failure.NO_TABLE, where, reason, certain=False) if where else None

    def has_choices(self, table: str, column: str) -> bool:
        return any((found := model.field_for(column)) and found[1].has_choices for model in self._models_of(table))

    def of_column(self, table: str, column: str) -> Use | None:
        for model in self._models_of(table):
            if found := model.field_for(column):
                reason = f"`{model.name}` declares `{found[1].name}`, so Django names the column in every query"
                return Use(self.tool, Failure.NO_COLUMN, found[0], reason, model=model.name)
            if model.unseen_bases:
                raise CannotTellError(f"`{model.name}` inherits from `{model.unseen_bases[0]}`, which we cannot see.")
        return None

    def insert_without(self, table: str, column: str) -> Use | None:
        for model in self._models_of(table):
            if not model.field_for(column):
                reason = f"`{model.name}` has no field for `{column}`, so its inserts leave the column out"
                return Use(self.tool, Failure.NO_VALUE, model.where, reason, model=model.name)
        return None

    def empty_write(self, table: str, column: str, before: Column, after: Column) -> Use | None:
        """Django writes an empty field as NULL, which a database default does not replace."""
        for model in self._models_of(table):
            if (found := model.field_for(column)) is None:
                return self.insert_without(table, column) if after.needs_value else None
            where, field = found
            if not (field.definition.required or field.filled or field.definition.has_default):
                others = self.files.mentioning((path for path in self._paths if path != where.file), field.name)
                is_set = self.files.find(others, whole_word(field.name)) is not None
                reason = f"`{model.name}.{field.name}` may be null and has no default"
                return Use(self.tool, Failure.NO_VALUE, where, reason, not is_set, model.name)
        return None

    def without_default(self, table: str, column: str) -> Use | None:
        for model in self._models_of(table):
            if (found := model.field_for(column)) and found[1].definition.has_default and not found[1].filled:
                reason = f"`{model.name}.{found[1].name}` relies on its `db_default`"
                return Use(self.tool, Failure.NO_VALUE, found[0], reason, certain=False, model=model.name)
        return self.insert_without(table, column)

    def _models_of(self, table: str) -> Iterator[_Model]:
        return (model for own_table, model in self._models_near(table) if own_table == table)

    def _models_near(self, table: str) -> Iterator[tuple[str, _Model]]:
        """The models that own this table, or may own it through a many-to-many field, each with its own table."""
        for path in dict.fromkeys(self._files_near(table)):
            for found_class in self._classes(path).values():
                own_table = self._table_of(found_class)
                names_it = any(f"'{table}'" in ast.unparse(value) for value in found_class.values.values())
                if found_class.has_table and (f"{table}_".startswith(f"{own_table}_") or names_it):
                    yield own_table, self._model(found_class)

    def _files_near(self, table: str) -> Iterator[str]:
        renaming = self.files.mentioning(self._model_paths, "db_table", "app_label")
        yield from self.files.mentioning(renaming, table.partition("_")[0])
        for folder, label in self._labels.items():
            if table.startswith(f"{label}_"):
                name = table.removeprefix(f"{label}_").partition("_")[0]
                declares = re.compile(rf"(?im)^class {re.escape(name)}[(_]".encode()).search
                # A model may be in any module that `models.py` imports.
                for paths in (self._model_paths, self._paths):
                    if found := [path for path in paths if path.startswith(folder) and declares(self.files.data(path))]:
                        yield from found
                        break

    @cached_property
    def _labels(self) -> dict[str, str]:
        """By each app's folder, which ends in a slash. The deepest come first."""
        migrations = (file.path for file in self.files.migrations if file.tool is Tool.DJANGO)
        marks = (re.fullmatch(_APP_FILE, f"/{path}") for path in (*migrations, *self._model_paths))
        folders = sorted({mark[1].lstrip("/") for mark in marks if mark}, reverse=True)
        return {f"{folder}/".lstrip("/"): app_label(self.files, folder) for folder in folders}

    def _table_of(self, model: _Class) -> str:
        own = (label for folder, label in self._labels.items() if model.where.file.startswith(folder))
        label = text_in(model.meta.get("app_label")) or next(own, "")
        return text_in(model.meta.get("db_table")) or f"{label}_{model.name.lower()}"

    def _classes(self, path: str) -> dict[str, _Class]:
        if path not in self._parsed:
            nodes = (node for node in module_body(self.files, path) if isinstance(node, ast.ClassDef))
            self._parsed[path] = {node.name: _read_class(path, node) for node in nodes}
        return self._parsed[path]

    def _base(self, name: str, heir: _Class) -> _Class | None:
        for paths in ([heir.where.file], self._model_paths, () if name in _LIBRARY_BASES else self._paths):
            for path in self.files.mentioning(paths, f"class {name}(", f"class {name}:"):
                if (found := self._classes(path).get(name)) and found is not heir:
                    return found
        return None

    def _model(self, start: _Class, heirs: tuple[str, ...] = ()) -> _Model:
        model = _Model(start.name, start.where, {}, [])
        path, line = start.where.file, start.where.line
        for name in reversed(start.bases):
            base = None if name == "Model" or name in heirs else self._base(name, start)
            if base is None:
                columns = _LIBRARY_BASES.get(name, "").split()
                model.fields.update({column: (path, Field(column, line, Column(required=True))) for column in columns})
                model.unseen_bases.extend([] if name in _LIBRARY_BASES else [name])
            elif base.has_table and base.bases != ["object"]:
                link = f"{name.lower()}_ptr"
                model.fields[link] = path, Field(link, line, Column(required=True), is_key=True)
            else:
                inherited = self._model(base, (*heirs, name))
                model.fields.update(inherited.fields)
                model.unseen_bases.extend(inherited.unseen_bases)
        for name, value in start.values.items():
            model.fields.pop(name, None)
            if isinstance(value, ast.Call) and not re.search(_NOT_A_FIELD, last_name(value.func)):
                model.fields[name] = path, read_field(name, value)
        if not heirs and "primary_key=True" not in "".join(map(ast.unparse, start.values.values())):
            model.fields.setdefault("id", (path, Field("id", line, Column(required=True))))
        return model


def _read_class(path: str, node: ast.ClassDef) -> _Class:
    metas = (part.body for part in node.body if isinstance(part, ast.ClassDef) and part.name == "Meta")
    bases = [
        last_name(base.value if isinstance(base, ast.Subscript) else base) or ast.unparse(base) for base in node.bases
    ]
    return _Class(node.name, Location(path, node.lineno), bases, assignments(next(metas, [])), assignments(node.body))
