"""A PHP file's declarations."""

from collections.abc import Callable, Iterable, Iterator

from tree_sitter import Node as Syntax
from tree_sitter import Parser

from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.parsers.php import nodes as php
from nebula_review.engine.parsers.php.outline import NAMED_FUNCTION, outline_of
from nebula_review.engine.parsers.php.syntax import MAX_DEPTH, Converter, TooDeepError
from nebula_review.engine.parsers.syntax_nodes import grammar, line_of, parts_of, text_of

_LANGUAGE = grammar("tree_sitter_php", "language_php")
_CLASSES = ("class_declaration", "trait_declaration", "interface_declaration", "enum_declaration")


class _UnparsedError(Exception):
    def __init__(self, root: Syntax) -> None:
        super().__init__(f"Line {_first_error(root)} is not PHP that we can parse.")


def syntax_tree(text: str) -> Syntax:
    return Parser(_LANGUAGE).parse(text.encode()).root_node


def parse_php(workspace: Workspace, path: str, text: str) -> php.File | None:
    """The body of a function is parsed only when it is needed, so a fault in any other goes unnoticed."""
    source = text.encode()
    outline = outline_of(source)
    root = Parser(_LANGUAGE, included_ranges=outline.ranges).parse(source).root_node
    file = None if root.has_error else _Reader(workspace, path, outline.imports).file(root)
    # The methods of an anonymous class are not parsed on their own.
    if file and not NAMED_FUNCTION.search(file.code.source):
        return file
    root = syntax_tree(text)
    if root.has_error:
        workspace.skip(path, str(_UnparsedError(root)))
        return None
    return _Reader(workspace, path).file(root)


def _first_error(node: Syntax) -> int:
    while not node.is_error and (child := next((child for child in node.children if child.has_error), None)):
        node = child
    return line_of(node)


class _Reader:
    def __init__(self, workspace: Workspace, path: str, imports: Iterable[str] = ()) -> None:
        self._workspace = workspace
        self._imports = iter(imports)  # for the first namespace
        self._path = path
        self._names = Converter()
        self._aliases: list[str] = []

    def file(self, root: Syntax) -> php.File:
        classes, code = [], []
        functions: dict[str, php.Part] = {}
        for node in self._statements(root):
            if node.type in _CLASSES:
                classes.append(self._class(node))
            elif definitions := _definitions(node):
                functions |= {_name(definition).lower(): self._function(definition) for definition in definitions}
            elif node.type == "namespace_use_declaration":
                self._import(node)
            else:
                code.append(node)
        source = b"\n".join(node.text or b"" for node in code)
        part = self._part(source, 1, lambda names: names.block(code, 1))
        if classes or functions:  # then little is outside them, and it is not worth keeping the syntax tree for that
            part = php.settled(part)
        return php.File(self._path, part, tuple(classes), functions, tuple(self._aliases))

    def _statements(self, root: Syntax) -> Iterator[Syntax]:
        for node in parts_of(root):
            if node.type == "namespace_definition":
                self._names = Converter(_name(node))
                self._names.imports = {php.short_name(name).lower(): name for name in self._imports}
                yield from parts_of(node.child_by_field_name("body"))
            else:
                yield node

    def _import(self, node: Syntax) -> None:
        group = node.child_by_field_name("body")
        prefix = f"{text_of(parts_of(node)[0])}\\" if group else ""
        for clause in parts_of(group or node):
            if not (node.child_by_field_name("type") or clause.child_by_field_name("type")):
                name = (prefix + text_of(parts_of(clause)[0])).lstrip("\\")
                if alias := text_of(clause.child_by_field_name("alias")):
                    self._aliases.append(alias)
                self._names.imports[(alias or php.short_name(name)).lower()] = name

    def _class(self, node: Syntax) -> php.Class:
        heading, members = _by_type(node), _by_type(node.child_by_field_name("body"))
        bases = self._listed(heading.get("base_clause", []))
        is_class = node.type == "class_declaration"
        attributes = (
            clause for group in parts_of(node.child_by_field_name("attributes")) for clause in parts_of(group)
        )
        return php.Class(
            name=f"{self._names.namespace}\\{_name(node)}".lstrip("\\"),
            file=self._path,
            line=line_of(node.child_by_field_name("name") or node),
            concrete=is_class and "abstract_modifier" not in heading,
            parent=bases[0] if is_class and bases else None,
            traits=self._listed(members.get("use_declaration", [])),
            interfaces=self._listed(heading.get("class_interface_clause", [])) + (() if is_class else bases),
            attributes=dict(self._attributes(attributes)),
            constants=dict(self._elements(members.get("const_declaration", []), "const_element")),
            cases={_name(case): self._value(case, parts_of(case)[-1]) for case in members.get("enum_case", [])},
            properties=dict(self._elements(members.get("property_declaration", []), "property_element")),
            methods={
                _name(method).lower(): self._function(method)
                for method in members.get("method_declaration", [])
                if method.child_by_field_name("body")
            },
            fields=dict(_fields(members)),
        )

    def _listed(self, clauses: list[Syntax]) -> tuple[str, ...]:
        names = (name for clause in clauses for name in parts_of(clause) if name.type != "use_list")
        return tuple(self._names.qualify(text_of(name)) for name in names)

    def _attributes(self, attributes: Iterator[Syntax]) -> Iterator[tuple[str, php.Part]]:
        for attribute in attributes:
            for argument in parts_of(attribute.child_by_field_name("parameters"))[:1]:
                value = (parts_of(argument) or [argument])[-1]
                yield self._names.qualify(text_of(parts_of(attribute)[0])), self._value(attribute, value)

    def _elements(self, declarations: list[Syntax], kind: str) -> Iterator[tuple[str, php.Part]]:
        for declaration in declarations:
            for element in _by_type(declaration).get(kind, []):
                name, *value = parts_of(element)
                if value:
                    yield text_of(name).lstrip("$"), self._value(element, value[-1])

    def _value(self, node: Syntax, value: Syntax) -> php.Part:
        line, written, value_line = line_of(node), text_of(value), line_of(value)

        def convert(names: Converter) -> php.Node:
            returned = parts_of(_parsed_again("return ", written, ";", value_line))
            return php.Operation("return", (names.convert(next(iter(returned), None)),), line)

        return self._part(node.text or b"", line, convert)

    def _function(self, node: Syntax) -> php.Part:
        source, line, is_method = node.text or b"", line_of(node), node.type == "method_declaration"

        def convert(names: Converter) -> php.Node:
            if not is_method:
                return names.convert(_parsed_again("", source.decode(), "", line))
            owner = _parsed_again("class _ {", source.decode(), "}", line)
            return names.convert(next(iter(parts_of(owner.child_by_field_name("body"))), None))

        return self._part(source, line, convert)

    def _part(self, source: bytes, line: int, convert: Callable[[Converter], php.Node]) -> php.Part:
        names = self._names
        built: dict[php.Keeps | None, php.Node] = {}

        def tree(keeps: php.Keeps | None = None) -> php.Node:
            if keeps not in built:
                names.keeps = keeps
                built[keeps] = self._convert(names, convert, line)
            return built[keeps]

        return php.Part(source, line, tree)

    def _convert(self, names: Converter, convert: Callable[[Converter], php.Node], line: int) -> php.Node:
        names.depth = 0
        try:
            return convert(names)
        except (TooDeepError, RecursionError):
            reason = f"The code at line {line} nests over the limit of {MAX_DEPTH} levels."
        except _UnparsedError as error:
            reason = str(error)
        if self._path not in self._workspace.skipped:
            self._workspace.skip(self._path, reason)
        return php.Operation("return", (php.Block((), line, understood=False),), line)


def _parsed_again(before: str, source: str, after: str, line: int) -> Syntax:
    """One declaration in full, on the line that it has in its file."""
    root = syntax_tree(f"<?php {before}" + "\n" * (line - 1) + source + after)
    if root.has_error:
        raise _UnparsedError(root)
    return parts_of(root)[-1]


def _definitions(statement: Syntax) -> list[Syntax]:
    """A helper is often wrapped in `if (! function_exists(...))`."""
    inside = parts_of(statement.child_by_field_name("body")) if statement.type == "if_statement" else [statement]
    return inside if all(child.type == "function_definition" for child in inside) else []


def _fields(members: dict[str, list[Syntax]]) -> Iterator[tuple[str, php.Field]]:
    constructors = (method for method in members.get("method_declaration", []) if _name(method) == "__construct")
    promoted = (
        parameter
        for constructor in constructors
        for parameter in parts_of(constructor.child_by_field_name("parameters"))
        if parameter.type == "property_promotion_parameter"
    )
    for declaration in (*members.get("property_declaration", []), *promoted):
        parts = _by_type(declaration)
        visibility = set(map(text_of, parts.get("visibility_modifier", [])))
        field = php.Field(
            min(visibility & {"private", "protected"}, default="public"),
            text_of(declaration.child_by_field_name("type")),
            is_static="static_modifier" in parts,
            is_promoted="property_element" not in parts,
        )
        yield from ((_name(element).lstrip("$"), field) for element in parts.get("property_element", [declaration]))


def _name(node: Syntax) -> str:
    return text_of(node.child_by_field_name("name"))


def _by_type(node: Syntax | None) -> dict[str, list[Syntax]]:
    found: dict[str, list[Syntax]] = {}
    for child in parts_of(node):
        found.setdefault(child.type, []).append(child)
    return found
