"""A Django field, as a model or a migration writes it."""

import ast
import re

from nebula_review.engine.base.records import Record
from nebula_review.engine.frameworks.schema.column_types import CUSTOM, normal_type
from nebula_review.engine.frameworks.schema.snapshot import CannotTellError, Snapshot
from nebula_review.engine.model.release import Column
from nebula_review.engine.parsers.python.expressions import dotted
from nebula_review.engine.parsers.python.syntax import syntax_tree

_TYPES = {
    "varchar": "Char Slug Email URL File Image FilePath",
    "text": "Text",
    "int": "Integer PositiveInteger Auto",
    "bigint": "BigInteger PositiveBigInteger BigAuto",
    "smallint": "SmallInteger PositiveSmallInteger SmallAuto",
    "boolean": "Boolean NullBoolean",
    "decimal": "Decimal",
    "double": "Float",
    "timestamptz": "DateTime",
    "date": "Date",
    "time": "Time",
    "interval": "Duration",
    "jsonb": "JSON",
    "uuid": "UUID",
    "binary": "Binary",
    "inet": "GenericIPAddress IPAddress",
}
_TYPE_OF = {f"{field}Field": name for name, fields in _TYPES.items() for field in fields.split()}
_LENGTHS = {"SlugField": 50, "EmailField": 254, "URLField": 200, "FileField": 100, "ImageField": 100}


class Field(Record):
    name: str
    line: int
    definition: Column
    db_column: str | None = None
    is_key: bool = False  # to another table
    indexed: bool = False
    unique: bool = False
    checked: bool = False  # Django adds a check constraint for it
    filled: bool = False  # Python gives it a value where the code gives none
    is_many: bool = False
    db_table: str | None = None  # of a many-to-many field
    through: bool = False
    has_choices: bool = False

    @property
    def column(self) -> str:
        return self.db_column or (f"{self.name}_id" if self.is_key else self.name)

    def join_table(self, table: str) -> str | None:
        return (self.db_table or f"{table}_{self.name}") if self.is_many and not self.through else None


def module_body(files: Snapshot, path: str) -> list[ast.stmt]:
    try:
        return syntax_tree(files.text(path)).body
    except (SyntaxError, MemoryError, RecursionError):
        raise CannotTellError(f"`{path}` is not Python that we can read.") from None


def last_name(node: ast.expr) -> str:
    return dotted(node).rpartition(".")[2]


def constant(node: ast.expr | None) -> object:
    return node.value if isinstance(node, ast.Constant) else None


def text_in(node: ast.expr | None) -> str | None:
    return value if isinstance(value := constant(node), str) else None


def assignments(body: list[ast.stmt]) -> dict[str, ast.expr]:
    found = {}
    for statement in body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                found[name] = value
    return found


def app_label(files: Snapshot, folder: str) -> str:
    own = re.search(r"""(?m)^\s+label\s*=\s*["'](\w+)""", files.text(f"{folder}/apps.py".lstrip("/")))
    return own[1] if own else folder.rpartition("/")[2]


def read_field(name: str, call: ast.Call) -> Field:
    kind = last_name(call.func)
    options = {keyword.arg: keyword.value for keyword in call.keywords}
    is_key = kind.endswith(("ForeignKey", "OneToOneField", "ParentalKey")) or "on_delete" in options
    is_primary = bool(constant(options.get("primary_key")))
    db_default = options.get("db_default")
    definition = Column(
        "bigint" if is_key else _column_type(kind, options),
        required=not constant(options.get("null")) and kind != "NullBooleanField",
        has_default=db_default is not None or kind == "GeneratedField",
        computed=kind.endswith("AutoField")
        or bool(constant(options.get("db_persist")))
        or bool(db_default and re.search("Random|UUID", ast.unparse(db_default))),
    )
    default = options.get("default")
    return Field(
        name,
        call.lineno,
        definition,
        text_in(options.get("db_column")),
        is_key,
        indexed=bool(constant(options["db_index"])) if "db_index" in options else is_key or kind == "SlugField",
        unique=is_primary or kind.endswith("OneToOneField") or bool(constant(options.get("unique"))),
        checked=kind.startswith("Positive"),
        filled=(default is not None and ast.unparse(default) != "None")
        or any(constant(options.get(option)) for option in ("auto_now", "auto_now_add")),
        is_many=kind.endswith(("ManyToManyField", "TaggableManager")),
        db_table=text_in(options.get("db_table")),
        through="through" in options,
        has_choices="choices" in options,
    )


def _column_type(kind: str, options: dict[str | None, ast.expr]) -> str:
    length = constant(options.get("max_length")) or _LENGTHS.get(kind)
    name = _TYPE_OF.get(kind) or ("varchar" if length else None)
    if name is None:
        return f"{CUSTOM}{kind}"
    return normal_type(name, length, constant(options.get("max_digits")), constant(options.get("decimal_places")))
