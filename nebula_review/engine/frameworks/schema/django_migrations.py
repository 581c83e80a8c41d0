"""Django's migrations as schema steps. Its operations name models and fields, so earlier migrations give the rest."""

import ast
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from nebula_review.engine.base.facts import Location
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
from nebula_review.engine.frameworks.schema.reader import DYNAMIC_NAME, Allowance, MigrationReader
from nebula_review.engine.frameworks.schema.snapshot import CannotTellError, Snapshot, emptied, unread
from nebula_review.engine.model.release import Action, Column, Database, Step, Tool

Arguments = dict[str, ast.expr]

_PARAMETERS = {
    "CreateModel": "name fields options",
    "DeleteModel": "name",
    "RenameModel": "old_name new_name",
    "AlterModelTable": "name table",
    "AlterModelOptions": "name options",
    "AlterUniqueTogether": "name unique_together",
    "AlterIndexTogether": "name index_together",
    "AddField": "model_name name field",
    "AlterField": "model_name name field",
    "RemoveField": "model_name name",
    "RenameField": "model_name old_name new_name",
    "AddIndex": "model_name index",
    "AddIndexConcurrently": "model_name index",
    "AddConstraint": "model_name constraint",
    "AddConstraintNotValid": "model_name constraint",
    "RunSQL": "sql reverse_sql state_operations",
    "RunPython": "code",
    "SeparateDatabaseAndState": "database_operations state_operations",
}
_HARMLESS = (
    r"Remove(Index(Concurrently)?|Constraint)|RenameIndex|(Validate|Alter)Constraint|AlterModel(Managers|TableComment)"
    r"|\w+Extension|CreateCollation"
)
_CONSTRAINTS = {"UniqueConstraint": "unique", "CheckConstraint": "check", "ExclusionConstraint": "exclusion"}
_WHOLE_TABLE = r"(.+)\.(?:objects|_default_manager|_base_manager)(?:\.all\(\)|\.using\([^()]*\))+\.delete\(\)"
_GET_MODEL = r"get_model\((?:app_label=)?'(\w+)(?:\.|', (?:model_name=)?')(\w+)'"
_WRITES = r"\b(\w*create|save|\w*update|call_command)\("
# An old migration that holds one of these can change which table a model has.
_TABLE_WORDS = ("db_table", "ModelTable", "RenameModel", "RenameField", "managed", "proxy")


class _Model:
    def __init__(self, table: str | None = None) -> None:
        self.table = table  # None is the default name
        self.managed = True
        self.fields: dict[str, Field] = {}


class DjangoMigrations(MigrationReader):
    """Give it the new migrations in order: each changes what the next one's names mean."""

    def __init__(self, files: Snapshot, database: Database, earlier: Snapshot | None = None) -> None:
        super().__init__(files, database)
        self._earlier = earlier
        self._models: dict[str, dict[str, _Model]] = {}

    def steps(self, path: str) -> list[Step]:
        folder = posixpath.dirname(path)
        if folder not in self._models:
            self._models[folder] = {}
            self._replay(folder)
        return _File(self, self.files, path, self._models[folder]).steps()

    def replaced(self, path: str) -> list[str]:
        if b"replaces" not in self.files.data(path):
            return []
        replaces = _File(self, self.files, path, {}).settings.get("replaces")
        return [text_in(_elements(pair)[-1]) or "" for pair in _elements(replaces) if _elements(pair)]

    def _replay(self, folder: str) -> None:
        """Only the old migrations that mention a field which the new ones alter, rename or remove."""
        if (earlier := self._earlier) is None:
            return
        old = [file.path for file in earlier.migrations if file.tool is Tool.DJANGO and file.path.startswith(folder)]
        own = (file.path for file in self.files.migrations if file.path.startswith(folder))
        names = self._field_names(self.files, [path for path in own if path not in earlier.paths], "Field")
        names |= self._field_names(earlier, list(earlier.mentioning(old, "RenameField")), "RenameField")
        words = [f"{quote}{name}{quote}" for name in names for quote in "\"'"]
        for path in earlier.mentioning(old, *_TABLE_WORDS, *words):
            with suppress(CannotTellError):
                _File(self, earlier, path, self._models[folder]).replay()

    def _field_names(self, files: Snapshot, paths: list[str], suffix: str) -> set[str]:
        names = set()
        for path in paths:
            with suppress(CannotTellError):
                for node in ast.walk(ast.Module(module_body(files, path), [])):
                    kind = last_name(node.func) if isinstance(node, ast.Call) else ""
                    if (
                        isinstance(node, ast.Call)
                        and kind.endswith(suffix)
                        and kind in _PARAMETERS.keys() - {"AddField"}
                    ):
                        arguments = _arguments(node)
                        names.add(text_in(arguments.get("name") or arguments.get("old_name")) or "")
        return names


def _elements(node: ast.expr | None) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else []


def _arguments(call: ast.Call) -> Arguments:
    names = _PARAMETERS.get(last_name(call.func), "").split()
    return dict(zip(names, call.args, strict=False)) | {word.arg or "": word.value for word in call.keywords}


class _File:
    def __init__(self, reader: MigrationReader, files: Snapshot, path: str, models: dict[str, _Model]) -> None:
        self.reader, self.path, self.models = reader, path, models
        self.label = app_label(files, posixpath.dirname(posixpath.dirname(path)))
        self.body = body = module_body(files, path)
        self.functions = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
        self.migration = next(
            (node for node in body if isinstance(node, ast.ClassDef) and node.name == "Migration"), None
        )
        self.settings = assignments(self.migration.body) if self.migration else {}
        self.names = assignments(body) | self.settings
        self.reads_sql = True
        self.allowance = Allowance()

    def steps(self) -> list[Step]:
        if self.migration is None:
            is_numbered = posixpath.basename(self.path)[0].isdigit()
            return [unread(Location(self.path), "It is not a Django migration.")] if is_numbered else []
        atomic = constant(self.settings.get("atomic")) is not False
        try:
            steps = list(self._operations(self.settings.get("operations")))
        except RecursionError:
            raise CannotTellError("Its code is nested too deeply.") from None
        mentions = [node for node in ast.walk(self.migration) if _names_operations(node)]
        mentions += (node for step in self.body for node in ast.walk(step) if _is_migrations_operations(node))
        if len(mentions) > ("operations" in self.settings):
            steps.append(unread(self._at(mentions[-1]), "Its list of operations is changed when it runs."))
        return [step.replace(atomic=atomic) for step in steps]

    def replay(self) -> None:
        self.reads_sql = False
        self.steps()

    def _at(self, node: ast.AST) -> Location:
        return Location(self.path, getattr(node, "lineno", 1))

    def _resolved(self, node: ast.expr | None) -> ast.expr | None:
        return self.names.get(node.id, node) if isinstance(node, ast.Name) else node

    def _operations(self, node: ast.expr | None) -> Iterator[Step]:
        node = self._resolved(node)
        if node is not None and not isinstance(node, ast.List | ast.Tuple):
            yield unread(self._at(node), "Its list of operations is only put together when it runs.")
        for element in _elements(node):
            self.allowance.spend()
            call = self._resolved(element)
            try:
                if not isinstance(call, ast.Call):
                    raise CannotTellError("This operation is only made when the migration runs.")
                yield from self._operation(last_name(call.func), _arguments(call), self._at(call))
            except CannotTellError as error:
                yield unread(self._at(element), str(error))

    def _operation(self, kind: str, arguments: Arguments, where: Location) -> Iterator[Step]:
        if kind == "RunPython":
            yield from self._python(arguments.get("code"), where)
        elif kind in ("RunSQL", "SeparateDatabaseAndState"):
            yield from self._separate(arguments, where)
        elif kind in _PARAMETERS:
            name = self._text(arguments.get("model_name") or arguments.get("name") or arguments.get("old_name")).lower()
            if kind == "CreateModel":
                self.models[name] = _Model()
            model = self.models.setdefault(name, _Model())
            self._set_options(model, arguments.get("options"))
            step = Step(Action.OTHER, where, model.table or f"{self.label}_{name}")
            if kind.endswith("Field"):
                steps = list(self._field_operation(kind, arguments, model, step))
            else:
                steps = list(self._model_operation(kind, arguments, name, step))
            yield from (steps if model.managed and steps else [step])
        elif re.fullmatch(_HARMLESS, kind):
            yield Step(Action.OTHER, where)
        else:
            raise CannotTellError(f"We do not know what the operation `{kind}` does.")

    def _text(self, node: ast.expr | None) -> str:
        if (text := text_in(self._resolved(node))) is None:
            raise CannotTellError(DYNAMIC_NAME)
        return text

    def _set_options(self, model: _Model, node: ast.expr | None) -> None:
        if isinstance(node, ast.Dict):
            options = {text_in(key): value for key, value in zip(node.keys, node.values, strict=True)}
            model.table = text_in(options.get("db_table")) or model.table
            model.managed = constant(options.get("managed")) is not False and not constant(options.get("proxy"))

    def _separate(self, arguments: Arguments, where: Location) -> Iterator[Step]:
        if "sql" in arguments:
            yield from self._sql(arguments["sql"], where)
        known = {name: _copy(model) for name, model in self.models.items()}
        in_database = list(self._operations(arguments.get("database_operations")))
        yield from in_database
        self.models.clear()
        self.models.update(known)
        for step in self._operations(arguments.get("state_operations")):
            if step.action is Action.DROP_COLUMN:
                yield step.replace(action=Action.FORGET_COLUMN)

    def _sql(self, node: ast.expr | None, where: Location) -> Iterator[Step]:
        node = self._resolved(node)
        if not self.reads_sql or (node and last_name(node) == "noop"):
            return
        for part in _elements(node) if isinstance(node, ast.List | ast.Tuple) else [node]:
            statement = next(iter(_elements(part)), part)  # it may come with its parameters
            yield from self.reader.sql(text_in(self._resolved(statement)), where)

    def _python(self, code: ast.expr | None, where: Location) -> Iterator[Step]:
        """A function that goes through models changes rows. It needs SQL or the schema editor to do more."""
        name = last_name(code) if code else ""
        if name == "noop":
            return
        if name not in self.functions and not isinstance(code, ast.Lambda):
            raise CannotTellError("It runs a function from another file.")
        function = code if isinstance(code, ast.Lambda) else self.functions[name]
        steps = list(self._in_function(function, name))
        # A function that only empties tables must not seem to fill them again.
        if not any(step.empties for step in steps) or re.search(_WRITES, ast.unparse(function)):
            yield Step(Action.CHANGE_ROWS, where)
        yield from steps

    def _in_function(self, function: ast.Lambda | ast.FunctionDef, name: str) -> Iterator[Step]:
        pending: list[ast.AST] = [function]
        seen, editor = {name}, [parameter.arg for parameter in function.args.args[1:2]]
        while pending:
            scope = pending.pop()
            values = assignments([node for node in ast.walk(scope) if isinstance(node, ast.Assign)])
            for call in (node for node in ast.walk(scope) if isinstance(node, ast.Call)):
                method = call.func.attr if isinstance(call.func, ast.Attribute) else last_name(call.func)
                if method in ("execute", "executemany"):
                    yield from self._sql(next(iter(call.args), None), self._at(call))
                elif method == "delete" and (table := self._whole_table(call, values)):
                    yield emptied(self._at(call), table)
                elif method == "call_command" and call.args and text_in(call.args[0]) == "flush":
                    yield unread(self._at(call), "It runs `flush`, which deletes the rows of every table.")
                elif method in self.functions:
                    pending += [] if method in seen else [self.functions[method]]
                    seen.add(method)
                elif any(given.endswith("editor") or given in editor for given in _handed_to(call)):
                    yield unread(self._at(call), "It changes the schema from Python code.")

    def _whole_table(self, delete: ast.Call, values: Arguments) -> str | None:
        """The table of `Boat.objects.all().delete()`, where `Boat` comes from `get_model`."""
        found = re.fullmatch(_WHOLE_TABLE, ast.unparse(delete))
        if found is None:
            return None
        source = values.get(found[1])
        model = re.search(_GET_MODEL, ast.unparse(source) if source else found[1])
        label, name = (model[1], model[2].lower()) if model else (self.label, found[1].rpartition(".")[2].lower())
        if not name.isidentifier():
            return None
        known = self.models.get(name) if label == self.label else None
        return (known and known.table) or f"{label}_{name}"

    def _model_operation(self, kind: str, arguments: Arguments, name: str, step: Step) -> Iterator[Step]:
        model = self.models[name]
        match kind:
            case "CreateModel":
                yield step.replace(action=Action.CREATE_TABLE)
                for pair in map(_elements, _elements(arguments.get("fields"))):
                    if len(pair) == 2 and isinstance(pair[1], ast.Call):
                        field = read_field(self._text(pair[0]), pair[1])
                        model.fields[field.name] = field
                        yield from _added(step, field)
            case "DeleteModel":
                del self.models[name]
                yield step.replace(action=Action.DROP_TABLE)
            case "RenameModel" | "AlterModelTable":
                if kind == "RenameModel":
                    del self.models[name]
                    name = self._text(arguments.get("new_name")).lower()
                    self.models[name] = model
                else:
                    table = arguments.get("table")
                    model.table = None if isinstance(table, ast.Constant) and not table.value else self._text(table)
                if (new_name := model.table or f"{self.label}_{name}") != step.table:
                    yield step.replace(action=Action.RENAME_TABLE, new_name=new_name)
            case "AddIndex" | "AddIndexConcurrently":
                yield step.replace(action=Action.ADD_INDEX, online=kind != "AddIndex")
            case "AddConstraint" | "AddConstraintNotValid":
                constraint = arguments.get("constraint")
                called = last_name(constraint.func) if isinstance(constraint, ast.Call) else ""
                online = kind != "AddConstraint"
                yield step.replace(action=Action.ADD_CONSTRAINT, kind=_CONSTRAINTS.get(called, "check"), online=online)
            case "AlterUniqueTogether" if _holds_names(arguments.get("unique_together")):
                yield step.replace(action=Action.ADD_CONSTRAINT, kind="unique")
            case "AlterIndexTogether" if _holds_names(arguments.get("index_together")):
                yield step.replace(action=Action.ADD_INDEX)

    def _field_operation(self, kind: str, arguments: Arguments, model: _Model, step: Step) -> Iterator[Step]:
        name = self._text(arguments.get("name") or arguments.get("old_name"))
        old = model.fields.pop(name, None)
        if old is None and kind != "AddField":
            raise CannotTellError(f"No earlier migration that we can read defines the field `{name}`.")
        if old and kind == "RemoveField":
            yield from _removed(step, old)
            return
        if old and kind == "RenameField":
            new = old.replace(name=self._text(arguments.get("new_name")))
        elif isinstance(call := self._resolved(arguments.get("field")), ast.Call):
            new = read_field(name, call)
        else:
            raise CannotTellError("Its field is only made when the migration runs.")
        model.fields[new.name] = new
        yield from (_altered(step, old, new) if old and kind != "AddField" else _added(step, new))


def _handed_to(call: ast.Call) -> Iterator[str]:
    """The names of its receiver and its arguments."""
    return map(last_name, (getattr(call.func, "value", call), *call.args))


def _is_migrations_operations(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and (last_name(node.value), node.attr) == ("Migration", "operations")


def _names_operations(node: ast.AST) -> bool:
    """Not the module, as in `django.contrib.postgres.operations.AddIndexConcurrently`."""
    match node:
        case ast.Name("operations", ast.Store()) | ast.Attribute(ast.Name("self" | "cls"), "operations"):
            return True
        case ast.Attribute(ast.Name("operations"), "append" | "extend" | "insert"):
            return True
    return False


def _holds_names(node: ast.expr | None) -> bool:
    return node is not None and any(isinstance(part, ast.Constant) and part.value for part in ast.walk(node))


def _copy(model: _Model) -> _Model:
    copy = _Model(model.table)
    copy.managed, copy.fields = model.managed, dict(model.fields)
    return copy


def _added(step: Step, field: Field) -> Iterator[Step]:
    if table := field.join_table(step.table):
        yield step.replace(action=Action.CREATE_TABLE, table=table)
    elif not field.is_many:
        yield step.replace(action=Action.ADD_COLUMN, column=field.column, definition=field.definition)
        yield from _indexes(step, Field(field.name, 0, Column(), is_key=field.is_key), field)


def _removed(step: Step, field: Field) -> Iterator[Step]:
    if table := field.join_table(step.table):
        yield step.replace(action=Action.DROP_TABLE, table=table)
    elif not field.is_many:
        yield step.replace(action=Action.DROP_COLUMN, column=field.column, before=field.definition)


def _altered(step: Step, old: Field, new: Field) -> Iterator[Step]:
    if old.is_many or new.is_many:
        before, after = old.join_table(step.table), new.join_table(step.table)
        if before and after and before != after:
            yield step.replace(action=Action.RENAME_TABLE, table=before, new_name=after)
        return
    step = step.replace(before=old.definition)
    if old.column != new.column:
        yield step.replace(action=Action.RENAME_COLUMN, column=old.column, new_name=new.column)
    if old.definition != new.definition:
        yield step.replace(action=Action.CHANGE_COLUMN, column=new.column, definition=new.definition)
    yield from _indexes(step, old, new)


def _indexes(step: Step, old: Field, new: Field) -> Iterator[Step]:
    """What one line of a migration builds besides its column."""
    step = step.replace(column=new.column)
    if new.unique and not old.unique:
        yield step.replace(action=Action.ADD_CONSTRAINT, kind="unique")
    elif new.indexed and not new.unique and (old.unique or not old.indexed):
        yield step.replace(action=Action.ADD_INDEX)
    if new.checked and not old.checked:
        yield step.replace(action=Action.ADD_CONSTRAINT, kind="check")
    if new.is_key and not old.is_key:
        yield step.replace(action=Action.ADD_CONSTRAINT, kind="foreign key")
