"""For ORMs whose models list no columns: whether a name in the code means this table's column, or another table's."""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING

from inflection import camelize, singularize

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import line_at
from nebula_review.engine.frameworks.schema.snapshot import CannotTellError, Snapshot, whole_word
from nebula_review.engine.frameworks.schema.usage import Usage
from nebula_review.engine.model.release import Column, Failure, Use

if TYPE_CHECKING:
    from tree_sitter import Node

SELF = "<self>"  # as an owner: the class that the mention is in


class Kind(Enum):
    QUERY = auto()  # it goes into SQL
    ATTRIBUTE = auto()  # it is read from a record
    LISTED = auto()  # it is in a list or a hash, which may reach the database


class Mention(Record):
    line: int
    kind: Kind
    owners: tuple[str, ...]  # the classes, variables, relations and tables that it hangs on, the nearest first


class Model(Record):
    name: str
    table: str
    where: Location
    files: tuple[str, ...]  # its own, and those that it inherits from or includes


class MentionUsage(Usage):
    suffixes: tuple[str, ...]  # of code
    templates: tuple[str, ...]
    arrow: str  # the pattern between a record and its attribute
    inserts: tuple[str, ...]  # the methods that do
    attribute_failure: Failure

    def __init__(self, files: Snapshot, is_unique: Callable[[str, str], bool]) -> None:
        """`is_unique` tells whether no other table has a column of that name."""
        super().__init__(files)
        self._is_unique = is_unique
        self.paths = files.code(*self.suffixes, *self.templates)
        self._named: dict[str, Model | None] = {}
        self._by_table: dict[str, list[Model]] = {}

    def read_model(self, name: str) -> Model | None:
        """The model of this class name."""
        raise NotImplementedError

    def model_names(self, table: str) -> Iterator[str]:
        """The classes that set this table for themselves."""
        raise NotImplementedError

    def parse(self, text: str) -> "Node":
        raise NotImplementedError

    def mention_at(self, node: "Node", text: str) -> Mention | None:
        """What the name in this node is, if it can be a column or a method of a model."""
        raise NotImplementedError

    def implied(self, model: Model, column: str) -> Use | None:
        """A use that no code spells out."""
        raise NotImplementedError

    def model_named(self, word: str) -> Model | None:
        """`Order`, `orders`, `paid_orders` and `$newOrder` all lead to the model `Order`."""
        if word not in self._named:
            self._named[word] = None  # guards against classes that extend each other
            parts = re.findall(r"[A-Z][^A-Z]*", camelize(word))[-6:] if word else []
            names = ("".join(parts[start:]) for start in range(1 if word[:1].isupper() else len(parts)))
            forms = (form for name in names for form in (name, singularize(name)))
            self._named[word] = next(filter(None, map(self.read_model, forms)), None)
        return self._named[word]

    def models_of(self, table: str) -> list[Model]:
        if table not in self._by_table:
            found = map(self.model_named, dict.fromkeys((table, *self.model_names(table))))
            self._by_table[table] = list(dict.fromkeys(model for model in found if model and model.table == table))
        return self._by_table[table]

    def has_model(self, table: str) -> bool:
        return bool(self.models_of(table))

    def of_table(self, table: str) -> Use | None:
        for model in self.models_of(table):
            others = self.files.mentioning((path for path in self.paths if path != model.where.file), model.name, table)
            is_used = self.files.find(others, f"{whole_word(model.name)}|{whole_word(table)}") is not None
            return Use(self.tool, Failure.NO_TABLE, model.where, f"`{model.name}` is its model", is_used, model.name)
        return None

    def of_column(self, table: str, column: str) -> Use | None:
        implied = (self.implied(model, column) for model in self.models_of(table))
        return next(filter(None, implied), None) or self.named(table, column, tuple(Kind))

    def named(self, table: str, column: str, kinds: tuple[Kind, ...]) -> Use | None:
        model = next((model.name for model in self.models_of(table)), "")
        best: tuple[int, Use] | None = None
        for where, mention, is_ours in self._mentions(table, column):
            if mention.kind not in kinds or is_ours is False:
                continue
            if is_ours is None and (mention.kind is Kind.LISTED or not self._is_unique(table, column)):
                continue
            failure = self.attribute_failure if mention.kind is Kind.ATTRIBUTE else Failure.NO_COLUMN
            certain = bool(is_ours) and mention.kind is not Kind.LISTED
            verb = {Kind.QUERY: "uses", Kind.ATTRIBUTE: "reads", Kind.LISTED: "lists"}[mention.kind]
            use = Use(
                self.tool,
                failure,
                where,
                f"the code {verb} `{column}`" + (f" of `{model}`" if model else ""),
                certain,
                model,
            )
            rank = 2 * certain + (mention.kind is Kind.QUERY)
            if best is None or rank > best[0]:
                best = rank, use
            if certain and mention.kind is Kind.QUERY:
                break
        return best[1] if best else None

    def insert_without(self, table: str, column: str) -> Use | None:
        if (named := self.of_column(table, column)) and named.certain:
            return None
        model = next(iter(self.models_of(table)), None)
        name = model.name if model else ""
        for method in self.inserts:
            for where, _, is_ours in self._mentions(table, method, nearby=True):
                if is_ours:
                    return Use(
                        self.tool,
                        Failure.NO_VALUE,
                        where,
                        f"the code inserts into `{table}` without `{column}`",
                        model=name,
                    )
        if model is None:
            return None
        reason = f"`{name}` never sets `{column}`, though we found no line that inserts one"
        return Use(self.tool, Failure.NO_VALUE, model.where, reason, certain=False, model=name)

    def empty_write(self, table: str, column: str, before: Column, after: Column) -> Use | None:
        name = whole_word(column)
        empty = rf"""{name}['"]?\s*(?:=>?|:).*(?:\b(?:null|nil)\b\s*[,;)\]}}]*$|['"|]nullable\b)"""
        for where, _, is_ours in self._mentions(table, column, nearby=True):
            if is_ours is not False and re.search(empty, self.files.text(where.file).split("\n")[where.line - 1]):
                model = next((model.name for model in self.models_of(table)), "")
                return Use(self.tool, Failure.NO_VALUE, where, f"the code can leave `{column}` null", False, model)
        use = super().empty_write(table, column, before, after)
        if use and any(self.files.find(model.files, name) for model in self.models_of(table)):
            raise CannotTellError(
                f"Old code mentions `{column}`, and we cannot see whether it always gives it a value."
            )
        return use

    def _mentions(
        self, table: str, word: str, *, nearby: bool = False
    ) -> Iterator[tuple[Location, Mention, bool | None]]:
        """Mentions of the word, each with whether it means this table. Distant files are read only for a rare name."""
        models = self.models_of(table)
        own = {path for model in models for path in model.files}
        names = [model.name for model in models]
        signs = (table, singularize(table), *names, *(camelize(name, False) for name in names))
        holding = list(self.files.mentioning(self.paths, word))
        near = own.intersection(holding).union(self.files.mentioning(holding, *signs))
        for path in sorted(holding, key=lambda path: (path not in own, path not in near)):
            if path not in near and (nearby or not self._is_unique(table, word)):
                return
            for mention in self._mentions_in(path, word):
                yield Location(path, mention.line), mention, self._is_about(table, mention, path, own)

    def _is_about(self, table: str, mention: Mention, path: str, own: set[str]) -> bool | None:
        for owner in mention.owners:
            if owner == table or (owner == SELF and path in own):
                return True
            name = camelize(path.rpartition("/")[2].partition(".")[0]) if owner == SELF else owner
            if model := self.model_named(name):
                return model.table == table
        return None

    def _mentions_in(self, path: str, word: str) -> Iterator[Mention]:
        text = self.files.text(path)
        if path.endswith(self.templates):
            for found in re.finditer(rf"\b(\w+){self.arrow}{re.escape(word)}(?!\w)", text):
                yield Mention(line_at(text, found.start()), Kind.ATTRIBUTE, (found[1],))
            return
        data = text.encode()
        places = list(re.finditer(whole_word(word).encode(), data))
        root = self.parse(text) if places else None
        for place in places:
            node = root.named_descendant_for_byte_range(*place.span()) if root else None
            if node is None or (mention := self.mention_at(node, text)) is None:
                continue
            line = data.count(b"\n", 0, place.start()) + 1
            qualifier = re.search(
                rb"(\w+)[\"`]?\.[\"`]?$", data[max(node.start_byte, place.start() - 70) : place.start()]
            )
            if qualifier and mention.kind is Kind.QUERY:
                mention = mention.replace(owners=(qualifier[1].decode(),))
            yield mention.replace(line=line)
