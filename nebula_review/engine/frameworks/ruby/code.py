"""The job classes in an app's Ruby files."""

import re
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.filesystem import File
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.frameworks._sources import files_matching
from nebula_review.engine.frameworks.ruby.enqueues import (
    ENQUEUE_WORDS,
    MAY_ENQUEUE,
    Enqueue,
    Name,
    defines_inline_switch,
    enqueues_in,
    name_of,
    queue_among,
)
from nebula_review.engine.model.jobs import Parameter
from nebula_review.engine.parsers.ruby import syntax_tree
from nebula_review.engine.parsers.syntax_nodes import line_of, parts_of, text_of

MAX_NESTING = 20

_DEFINES = (
    r"def perform\b|Sidekiq::(?:Job|Worker)|ActiveJob::Base|queue_as|self\.queue_name|sidekiq_options"
    r"|< *[\w:]{0,200}(?:Job|Worker)\b|Job = [A-Z:]|Worker = [A-Z:]"
)
_MATTERS = lazy_pattern(f"{_DEFINES}|{MAY_ENQUEUE}".encode())
_WORDS = (b"Job", b"Worker", b"sidekiq_options", *ENQUEUE_WORDS)
_RETRY_OPTION = lazy_pattern(r"""\bretry["']?(?::| *=>) *(\w+)""")
_BRANCHES = ("if", "unless", "if_modifier", "unless_modifier", "case", "when", "then", "elsif", "else")
_RUN_IN_THE_CLASS = ("included", "prepended", "class_eval", "class_exec", "instance_eval")
_PARAMETERS = {  # required, positional, variadic
    "identifier": (True, True, False),
    "destructured_parameter": (True, True, False),
    "optional_parameter": (False, True, False),
    "splat_parameter": (False, True, True),
    "forward_parameter": (False, True, True),
    "hash_splat_parameter": (False, False, True),
}


class Definition(Record):
    """A class or a module."""

    name: str
    where: Location
    is_class: bool
    inherits: tuple[str, ...] = ()  # as written, in the order in which Ruby looks
    queue: Name | None = None
    prefix: Name | None = None  # of its queue's name
    adapter: Name | None = None
    parameters: tuple[Parameter, ...] | None = None  # of its `perform`
    is_stand_in: bool = False  # its `perform` shows that another app has the real one
    retry: str | None = None  # that option of `sidekiq_options`, as written


class Code(Record):
    definitions: Mapping[str, Definition]
    aliases: Mapping[str, str]  # `Old = New`; the value is as written
    enqueues: tuple[Enqueue, ...]
    has_inline_switch: bool  # the app's own variant of `perform_async` may run a job at once

    def resolve(self, written: str, inside: str = "") -> str:
        """The full name of a constant, looked up from the innermost namespace outwards."""
        scopes = [] if written.startswith("::") else inside.split("::")[:-1]
        written = written.removeprefix("::")
        names = ("::".join((*scopes[:depth], written)) for depth in range(len(scopes), -1, -1))
        return next((name for name in names if name in self.definitions and name != inside), written)

    def lineage(self, name: str) -> list[str]:
        """Itself, then all that it includes and inherits from. The last may be a gem's."""
        found, waiting = [], [name]
        while waiting:
            if (current := waiting.pop()) not in found:
                found.append(current)
                inherits = self.definitions[current].inherits if current in self.definitions else ()
                waiting += (self.resolve(written, current) for written in reversed(inherits))
        return found


def read_code(workspace: Workspace, root: str) -> Code:
    return workspace.cached(("ruby-code", root), lambda: _read(workspace, root))


def _read(workspace: Workspace, root: str) -> Code:
    definitions: dict[str, Definition] = {}
    aliases: dict[str, str] = {}
    enqueues: list[Enqueue] = []
    has_inline_switch = False
    for file in files_matching(workspace, root, (".rb", ".rake"), _MATTERS, _WORDS):
        if re.search(MAY_ENQUEUE, file.text):
            enqueues += enqueues_in(file)
            has_inline_switch |= defines_inline_switch(file)
        if re.search(_DEFINES, file.text):
            for found in _definitions_in(file, syntax_tree(file.text), (), aliases):
                # A class is often opened again, only as the namespace of another.
                if found.name not in definitions or found.inherits:
                    definitions[found.name] = found
    return Code(definitions, aliases, tuple(enqueues), has_inline_switch)


def _definitions_in(file: File, body: Node, scope: tuple[str, ...], aliases: dict[str, str]) -> Iterator[Definition]:
    for node, _ in _statements(body) if len(scope) < MAX_NESTING else ():
        field = node.child_by_field_name
        if node.type in ("class", "module"):
            inner = (*scope, text_of(field("name")).removeprefix("::"))
            yield _definition(file, node, "::".join(inner))
            if own := field("body"):
                yield from _definitions_in(file, own, inner, aliases)
        elif node.type == "assignment" and (right := field("right")) and right.type in ("constant", "scope_resolution"):
            aliases["::".join((*scope, text_of(field("left"))))] = text_of(right)


def _definition(file: File, node: Node, name: str) -> Definition:
    parent = parts_of(node.child_by_field_name("superclass"))
    found = Definition(name, file.at(line_of(node)), node.type == "class", tuple(map(text_of, parent)))
    for statement, is_sure in _statements(node.child_by_field_name("body")):
        field, where = statement.child_by_field_name, file.at(line_of(statement))
        method, arguments = text_of(field("method")), parts_of(field("arguments"))
        defined = text_of(field("name")) if statement.type == "method" else ""
        assigned = text_of(field("left")).partition(".")[2]
        value = name_of(text_of(field("right")) if is_sure and assigned.startswith("queue_") else "", where)
        if defined == "perform":
            found = found.replace(
                parameters=tuple(_parameters(field("parameters"))), is_stand_in=_is_stand_in(statement)
            )
        elif method in ("include", "prepend"):
            found = found.replace(inherits=(*map(text_of, arguments), *found.inherits))
        elif method == "queue_as" or defined == "queue_name":
            found = found.replace(queue=name_of(text_of(arguments[0]) if arguments and is_sure else "", where))
        elif method == "sidekiq_options":
            if queue := queue_among(f"({', '.join(map(text_of, arguments))})", where):
                found = found.replace(queue=queue if is_sure else name_of("", where))
            if option := _RETRY_OPTION.search(text_of(statement)):
                found = found.replace(retry=option[1])
        elif assigned == "queue_name":
            found = found.replace(queue=value)
        elif assigned == "queue_name_prefix":
            found = found.replace(prefix=value)
        elif assigned == "queue_adapter":
            found = found.replace(adapter=value)
    return found


def _is_stand_in(method: Node) -> bool:
    """It only raises, or is empty and has a comment. A bare empty one may just be unfinished."""
    if steps := [step for step in parts_of(method.child_by_field_name("body")) if step.type != "comment"]:
        return len(steps) == 1 and text_of(steps[0].child_by_field_name("method")) == "raise"
    above = method.prev_named_sibling or (method.parent and method.parent.prev_named_sibling)
    return any(node and node.type == "comment" for node in (above, *method.children))


def _statements(body: Node | None) -> Iterator[tuple[Node, bool]]:
    """Each with whether it surely runs. Those that a module runs in the class that includes it are among them."""
    pending = [(statement, True) for statement in reversed(parts_of(body))]
    while pending:
        statement, is_sure = pending.pop()
        field = statement.child_by_field_name
        holder = statement if statement.type == "singleton_method" else field("block")
        if statement.type in _BRANCHES:
            pending += ((inner, False) for inner in reversed(parts_of(statement)))
        elif holder and text_of(field("name") or field("method")) in _RUN_IN_THE_CLASS:
            pending += ((inner, is_sure) for inner in reversed(parts_of(holder.child_by_field_name("body"))))
        else:
            yield statement, is_sure


def _parameters(written: Node | None) -> Iterator[Parameter]:
    for node in parts_of(written):
        name = text_of(node.child_by_field_name("name") or node)
        if node.type == "keyword_parameter":
            yield Parameter(name, required=node.child_by_field_name("value") is None, positional=False)
        elif node.type in _PARAMETERS:
            yield Parameter(name, *_PARAMETERS[node.type])
        if node.type == "forward_parameter":
            yield Parameter(name, *_PARAMETERS["hash_splat_parameter"])
