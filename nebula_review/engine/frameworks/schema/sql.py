"""SQL as schema steps. Importing this loads sqlglot, which takes 0.1 s."""

import logging
import re
from collections.abc import Iterator, Sequence

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from nebula_review.engine.base.facts import Location
from nebula_review.engine.frameworks.schema.column_types import normal_type
from nebula_review.engine.frameworks.schema.snapshot import emptied, unread
from nebula_review.engine.model.release import Action, Column, Database, Step

# It logs the text of each statement that it cannot parse, and that text may hold a secret.
logging.getLogger("sqlglot").disabled = True

_DIALECTS = {Database.POSTGRES: "postgres", Database.MYSQL: "mysql", Database.SQLITE: "sqlite"}
_NAME = r"""(?:"[^"]+"|`[^`]+`|[\w$]+)"""
_TABLE = rf"{_NAME}(?:\.{_NAME})?"
_ALTER_TABLE = re.compile(rf"(?i)ALTER\s+TABLE\s+(?:IF\s+EXISTS\s+)?(?:ONLY\s+)?({_TABLE})\s+")
# These are told by their first words, since sqlglot parses many of them only as opaque commands.
_TRANSACTION = re.compile(r"(?i)(BEGIN|START\s+TRANSACTION|COMMIT|END|SET|RESET|PRAGMA|USE)\b")
_HARMLESS = re.compile(
    r"(?is)(COMMENT|GRANT|ANALYZE|VACUUM(?!.*\bFULL\b)|DROP\s+(INDEX|TRIGGER)"
    r"|DROP\s+TYPE(?!.*\bCASCADE)|ALTER\s+(INDEX|SEQUENCE)"
    r"|CREATE\s+(EXTENSION|TYPE|SCHEMA|SEQUENCE|FUNCTION|PROCEDURE|STATISTICS|DOMAIN|COLLATION)"
    r"|ALTER\s+TYPE\s+\S+\s+(ADD\s+VALUE|RENAME\s+TO)|REINDEX\s+\w+\s+CONCURRENTLY)\b"
)
_HARMLESS_ACTION = re.compile(
    r"(?is)(VALIDATE\s+CONSTRAINT|(DROP|RENAME)\s+(CONSTRAINT|INDEX|KEY|FOREIGN\s+KEY|PRIMARY\s+KEY|CHECK)|OWNER\s+TO"
    r"|ADD\b.*\b(UNIQUE|KEY)\s+USING\s+INDEX|ALGORITHM\s*=\s*IN\w+|LOCK\s*=\s*NONE|COMMENT|AUTO_INCREMENT"
    r"|REPLICA\s+IDENTITY|ALTER\b.*\bSET\s+STATISTICS)\b|SET\s*\("
)
_ROW_CHANGES = (exp.Insert, exp.Update, exp.Delete, exp.Merge)
_CONSTRAINTS = (
    (exp.ForeignKey, "foreign key"),
    (exp.CheckColumnConstraint, "check"),
    (exp.PrimaryKey, "primary key"),
    (exp.UniqueColumnConstraint, "unique"),
    (exp.ExcludeColumnConstraint, "exclusion"),
)
_VOLATILE = re.compile(r"(?i)\b(\w*uuid\w*|random|rand|nextval|clock_timestamp)\s*\(")
_GENERATED = (exp.AutoIncrementColumnConstraint, exp.GeneratedAsIdentityColumnConstraint, exp.ComputedColumnConstraint)


def sql_steps(text: str, where: Location, database: Database, *, own_lines: bool = False) -> list[Step]:
    """With `own_lines` the text is a whole file. Otherwise it is a string in code, and each step is at `where`."""
    dialect = Dialect.get_or_raise(_DIALECTS[database])
    try:
        tokens = dialect.tokenize(text)
    except SqlglotError:
        return [unread(where, f"It is not SQL that we can read as {database}'s.")]
    steps: list[Step] = []
    for statement in _split(tokens, TokenType.SEMICOLON):
        prefix = _ALTER_TABLE.match(_text_of(text, statement))
        for part in _actions(statement, text) if prefix else [statement]:
            place = where.replace(line=part[0].line) if own_lines else where
            reader = _Reader(dialect, database, place)
            try:
                found = list(reader.action(prefix[1], _text_of(text, part)) if prefix else reader.statement(text, part))
            except (SqlglotError, RecursionError):
                found = [reader.unknown]
            steps += found
    return steps


def _split(tokens: Sequence[Token], separator: TokenType) -> Iterator[Sequence[Token]]:
    depth = start = 0
    for index, token in enumerate(tokens):
        depth += (token.token_type is TokenType.L_PAREN) - (token.token_type is TokenType.R_PAREN)
        if token.token_type is separator and (depth == 0 or separator is TokenType.SEMICOLON):
            if index > start:
                yield tokens[start:index]
            start = index + 1
    if start < len(tokens):
        yield tokens[start:]


def _text_of(text: str, tokens: Sequence[Token]) -> str:
    return text[tokens[0].start : tokens[-1].end + 1]


def _actions(statement: Sequence[Token], text: str) -> list[Sequence[Token]]:
    """An ALTER TABLE is parsed an action at a time, so that one that we cannot read does not hide the others."""
    prefix = _ALTER_TABLE.match(text, statement[0].start)
    return list(_split([token for token in statement if prefix and token.start >= prefix.end()], TokenType.COMMA))


class _Reader:
    def __init__(self, dialect: Dialect, database: Database, where: Location) -> None:
        self.dialect = dialect
        self.database = database
        self.where = where
        self.unknown = unread(where, "We do not know what this SQL statement does to the schema.")

    def statement(self, source: str, tokens: Sequence[Token]) -> Iterator[Step]:
        text = _text_of(source, tokens)
        if _TRANSACTION.match(text):
            return
        if _HARMLESS.match(text):
            yield Step(Action.OTHER, self.where)
        elif re.match(r"(?i)RENAME\s+TABLE\b", text):
            for old, new in re.findall(rf"(?i)({_TABLE})\s+TO\s+({_TABLE})", text):
                yield from self.action(old, f"RENAME TO {new}")
        elif full_text := re.match(rf"(?is)CREATE\s+(FULLTEXT\s+INDEX\s+{_NAME})\s+ON\s+({_TABLE})(.*)", text):
            yield from self.action(full_text[2], f"ADD {full_text[1]} {full_text[3]}")
        else:
            yield from self._parsed(self.dialect.parser().parse(list(tokens), source)[0])

    def action(self, table_text: str, text: str) -> Iterator[Step]:
        table = self._name(exp.to_table(table_text, dialect=self.dialect))
        step = Step(Action.OTHER, self.where, table)
        if _HARMLESS_ACTION.match(text):
            yield step
            return
        alter = self.dialect.parse(f"ALTER TABLE {table_text} {text}")[0]
        if not isinstance(alter, exp.Alter) or not alter.actions:
            yield self.unknown
            return
        for action in alter.actions:
            yield from self._altered(step.replace(online=bool(alter.args.get("not_valid"))), action)

    def _parsed(self, node: exp.Expr | None) -> Iterator[Step]:
        match node:
            case exp.Create(kind="TABLE" | "VIEW") if node.this and not node.args.get("replace"):
                table = self._name(node.find(exp.Table))
                yield Step(Action.CREATE_TABLE, self.where, table)
                for column in node.this.find_all(exp.ColumnDef):
                    yield Step(Action.ADD_COLUMN, self.where, table, self._name(column), definition=_column(column))
            case exp.Create(kind="INDEX") if node.this:
                table, online = self._name(node.this.args.get("table")), bool(node.args.get("concurrently"))
                column = self._only_column(node.this)
                yield Step(Action.ADD_INDEX, self.where, table, column, online=online)
            case exp.Drop(kind="TABLE" | "VIEW") if node.args.get("tables"):
                step = Step(Action.DROP_TABLE, self.where, kind="view" if node.kind == "VIEW" else "")
                yield from (step.replace(table=self._name(table)) for table in node.args["tables"])
            case exp.TruncateTable():
                yield from (emptied(self.where, self._name(table)) for table in node.expressions)
            case exp.Delete(this=exp.Table() as table) if not node.find(exp.Where, exp.Join, exp.Limit):
                yield emptied(self.where, self._name(table))
            case exp.Insert() | exp.Update() | exp.Delete() | exp.Merge():
                yield Step(Action.CHANGE_ROWS, self.where, self._name((node.this or node).find(exp.Table)))
            case exp.Select() if all(call.name.lower() == "setval" for call in node.find_all(exp.Anonymous)):
                yield Step(Action.CHANGE_ROWS if node.find(*_ROW_CHANGES) else Action.OTHER, self.where)
            case _:
                yield self.unknown

    def _altered(self, step: Step, action: exp.Expr) -> Iterator[Step]:
        match action:
            case exp.ColumnDef():
                step = step.replace(column=self._name(action))
                yield step.replace(action=Action.ADD_COLUMN, definition=_column(action))
                yield from (self._constraint(step, action, kind) for node, kind in _CONSTRAINTS if action.find(node))
            case exp.Schema():
                for column in action.expressions:
                    yield from self._altered(step, column)
            case exp.Drop(kind="COLUMN") if action.args.get("tables"):
                yield step.replace(action=Action.DROP_COLUMN, column=self._name(action.args["tables"][0]))
            case exp.RenameColumn():
                old, new = self._name(action.this), self._name(action.args["to"])
                yield step.replace(action=Action.RENAME_COLUMN, column=old, new_name=new)
            case exp.AlterRename():
                yield step.replace(action=Action.RENAME_TABLE, new_name=self._name(action.this))
            case exp.AlterColumn():
                yield step.replace(action=Action.CHANGE_COLUMN, column=self._name(action), definition=_change(action))
            case exp.ModifyColumn():
                name, old = self._name(action.this), self._name(action.args.get("rename_from"))
                if old and old != name:
                    yield step.replace(action=Action.RENAME_COLUMN, column=old, new_name=name)
                yield step.replace(action=Action.CHANGE_COLUMN, column=name, definition=_column(action.this))
            case exp.AddConstraint() if index := action.find(exp.IndexColumnConstraint):
                kind = "full-text" if index.args.get("kind") else ""
                yield step.replace(action=Action.ADD_INDEX, column=self._only_column(index), kind=kind)
            case exp.AddConstraint() if kinds := [kind for node, kind in _CONSTRAINTS if action.find(node)]:
                yield self._constraint(step.replace(column=self._only_column(action)), action, kinds[0])
            case _:
                yield self.unknown

    def _constraint(self, step: Step, node: exp.Expr, kind: str) -> Step:
        check = node.find(exp.CheckColumnConstraint)
        proves = check and check.this and re.fullmatch(r"\(*(NOT \S+ IS|\S+ IS NOT) NULL\)*", check.this.sql())
        return step.replace(action=Action.ADD_CONSTRAINT, kind=kind, definition=Column(checked=bool(proves) or None))

    def _only_column(self, node: exp.Expr) -> str:
        key = node.find(exp.ForeignKey)
        names = set(map(self._name, key.expressions if key else node.find_all(exp.Column)))
        return names.pop() if len(names) == 1 else ""

    def _name(self, node: exp.Expr | None) -> str:
        """Without its schema. PostgreSQL folds a name that is not quoted."""
        if node is None:
            return ""
        identifier = node if isinstance(node, exp.Identifier) else node.this
        is_folded = self.database is Database.POSTGRES and not getattr(identifier, "quoted", False)
        return node.name.lower() if is_folded else node.name


def _type(node: exp.Expr | None) -> str | None:
    if not isinstance(node, exp.DataType):
        return None
    name = str(node.args.get("kind") or node.this.name).strip('"')
    return normal_type(re.sub(r"^U(?=\w*INT$)", "", name), *(size.name for size in node.expressions))


def _column(node: exp.ColumnDef) -> Column:
    not_null, default = node.find(exp.NotNullColumnConstraint), node.find(exp.DefaultColumnConstraint)
    is_serial = node.kind is not None and "SERIAL" in node.kind.this.name
    return Column(
        _type(node.kind),
        required=bool((not_null and not not_null.args.get("allow_null")) or node.find(exp.PrimaryKeyColumnConstraint)),
        has_default=default is not None and not isinstance(default.this, exp.Null),
        computed=bool(is_serial or node.find(*_GENERATED) or (default and _VOLATILE.search(default.sql()))),
    )


def _change(node: exp.AlterColumn) -> Column:
    if (allows_null := node.args.get("allow_null")) is not None:
        return Column(required=not allows_null)
    if node.args.get("drop") or node.args.get("default"):
        return Column(has_default=not isinstance(node.args.get("default"), exp.Null | None))
    return Column(_type(node.args.get("dtype")))
