"""The part of PHP that we understand, as a small tree. Class names are fully qualified, with no leading backslash."""

from collections.abc import Callable, Iterator, Mapping
from typing import Protocol, TypeAlias

from msgspec.structs import astuple

from nebula_review.engine.base.records import Record

Scalar: TypeAlias = bool | int | float | str | None


class Literal(Record):
    value: Scalar
    line: int = 0


class Item(Record):
    """An element of an array, or an argument, whose key is then its name."""

    key: "Node | None"
    value: "Node"
    spread: bool = False


class Name(Record):
    """A class, or `self`, `static` or `parent`."""

    name: str
    line: int = 0


class Variable(Record):
    name: str
    line: int = 0


class Member(Record):
    """`$owner->name`, or the constant `Owner::name`. A global constant has no owner."""

    owner: "Node | None"
    name: str
    is_constant: bool
    line: int = 0


class Call(Record):
    """`owner->name()`, `Owner::name()` or `name()`, the name in lower case. `new` is a method of its class."""

    owner: "Node | None"
    name: "str | Node"
    arguments: tuple[Item, ...]
    line: int = 0


class Array(Record):
    items: tuple[Item, ...]
    line: int = 0


class Operation(Record):
    """An operator, a cast such as `(int)`, `[]`, `=`, or one of the statements `return` and `jump`."""

    operator: str
    operands: tuple["Node", ...]
    line: int = 0


class Block(Record):
    parts: tuple["Node", ...]
    line: int = 0
    understood: bool = True  # otherwise its parts may or may not run, and its value is unknown


class Branch(Record):
    """An `if`, a ternary or one arm of a `match`."""

    condition: "Node"
    then: "Node"
    otherwise: "Node"
    line: int = 0


class Loop(Record):
    over: "Node"
    key: "Node | None"
    element: "Node"
    body: "Node"
    line: int = 0


class Parameter(Record):
    name: str
    type: str | None
    default: "Node | None"
    promoted: bool


class Function(Record):
    parameters: tuple[Parameter, ...]
    body: "Node"
    source: bytes
    line: int = 0


Node: TypeAlias = Literal | Name | Variable | Member | Call | Array | Operation | Block | Branch | Loop | Function


Keeps: TypeAlias = Callable[[bytes], bool]  # given the source of a statement


class Builder(Protocol):
    def __call__(self, keeps: Keeps | None = None) -> Node:
        """With `keeps`, the other statements may be left out, but for one that itself returns or jumps."""


class Part(Record):
    """A declaration. Most are never needed, so its tree is built on demand."""

    source: bytes
    line: int
    tree: Builder


def settled(part: Part, keeps: Keeps | None = None) -> Part:
    """With its tree built now."""
    tree = part.tree(keeps)
    return part.replace(tree=lambda keeps=None: tree)


class Field(Record):
    """A property as it is declared, in the class or by its constructor."""

    visibility: str  # public, protected or private
    type: str  # as written
    is_static: bool
    is_promoted: bool


class Class(Record):
    """A class, trait, interface or enum."""

    name: str
    file: str
    line: int
    concrete: bool
    parent: str | None
    traits: tuple[str, ...]
    interfaces: tuple[str, ...]
    attributes: Mapping[str, Part]  # the first argument of each, by its class
    constants: Mapping[str, Part]
    cases: Mapping[str, Part]
    properties: Mapping[str, Part]  # those that have a default
    methods: Mapping[str, Part]
    fields: Mapping[str, Field]

    def hides(self, name: str) -> bool:
        """Whether other code cannot read this property from an instance."""
        field = self.fields.get(name)
        return field is not None and (field.is_static or field.visibility != "public")


class File(Record):
    path: str
    code: Part  # what is outside its classes and functions
    classes: tuple[Class, ...]
    functions: Mapping[str, Part]
    aliases: tuple[str, ...]  # the other names under which it imports classes

    @property
    def parts(self) -> list[Part]:
        """All of it that can run or hold a value."""
        members = (part for owner in self.classes for part in (*owner.methods.values(), *owner.properties.values()))
        return [self.code, *self.functions.values(), *members]


def walk(tree: Node) -> Iterator[Record]:
    """The node and all below it, each before its own parts."""
    pending: list[object] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, Record):
            yield node
            pending += reversed(astuple(node))
        elif isinstance(node, tuple):
            pending += reversed(node)


def short_name(name: str) -> str:
    return name.rpartition("\\")[2]
