"""Turns tree-sitter's expressions and statements into our nodes."""

import re
from collections.abc import Callable, Iterable

from tree_sitter import Node as Syntax

from nebula_review.engine.parsers.php import nodes as php
from nebula_review.engine.parsers.syntax_nodes import line_of, parts_of, text_of

MAX_DEPTH = 200

_CASTS = {"int": "intval", "integer": "intval", "float": "floatval", "string": "strval", "bool": "boolval"}
_SYNONYMS = {"and": "&&", "or": "||", "<>": "!="}
_NAMES = ("name", "qualified_name", "relative_name", "relative_scope")
_EXITS = (b"return", b"throw ", b"continue")
_NOTHING = php.Literal(None)
_DECLARATIONS = ("_declaration", "function_definition", "namespace_definition", "php_tag", "declare_statement")


class TooDeepError(Exception):
    pass


class Converter:
    """For the code of one namespace, whose imports decide what its class names mean."""

    def __init__(self, namespace: str = "") -> None:
        self.namespace = namespace
        self.imports: dict[str, str] = {}
        self.depth = 0
        self.keeps: php.Keeps | None = None

    def qualify(self, name: str) -> str:
        if name.lower() in ("self", "static", "parent"):
            return name.lower()
        if name.startswith("\\"):
            return name[1:]
        first, separator, rest = name.partition("\\")
        imported = self.imports.get(first.lower())
        return f"{imported}{separator}{rest}" if imported else f"{self.namespace}\\{name}".lstrip("\\")

    def convert(self, node: Syntax | None) -> php.Node:
        if node is None:
            return _NOTHING
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooDeepError
        converted = _CONVERTERS.get(node.type, Converter._other)(self, node)
        self.depth -= 1
        return converted

    def block(self, statements: Iterable[Syntax], line: int) -> php.Node:
        return php.Block(self._kept(statements), line)

    def _kept(self, nodes: Iterable[Syntax]) -> tuple[php.Node, ...]:
        return tuple([self.convert(node) for node in nodes if not self._is_left_out(node)])

    def _is_left_out(self, node: Syntax) -> bool:
        if self.keeps is None or not node.type.endswith("_statement"):
            return False
        source = node.text or b""
        return not (source.startswith(_EXITS) or self.keeps(source))

    def _return(self, node: Syntax) -> php.Node:
        is_kept = self.keeps is None or self.keeps(node.text or b"")
        value = self._inner(node) if is_kept else php.Block((), line_of(node), understood=False)
        return php.Operation("return", (value,), line_of(node))

    def _field(self, node: Syntax, name: str) -> php.Node:
        return self.convert(node.child_by_field_name(name))

    def _other(self, node: Syntax) -> php.Node:
        parts = () if node.type.endswith(_DECLARATIONS) else self._kept(parts_of(node))
        return php.Block(parts, line_of(node), understood=False)

    def _inner(self, node: Syntax) -> php.Node:
        return self.convert(next(iter(parts_of(node)), None))

    def _number(self, node: Syntax) -> php.Node:
        digits = text_of(node).replace("_", "")
        try:
            number = float(digits) if node.type == "float" else int(re.sub(r"^0(?=[0-9])", "0o", digits), 0)
        except ValueError:
            return self._other(node)
        return php.Literal(number, line_of(node)) if number < 2**63 else self._other(node)

    def _string(self, node: Syntax) -> php.Node:
        parts = [self._string_part(part) for part in node.named_children]
        literals = [str(part.value) for part in parts if isinstance(part, php.Literal)]
        if len(literals) == len(parts):
            return php.Literal("".join(literals), line_of(node))
        return php.Operation(".", tuple(parts), line_of(node))

    def _heredoc(self, node: Syntax) -> php.Node:
        """One that has variables in it is unknown."""
        body = node.child_by_field_name("value")
        if any(part.type not in ("string_content", "nowdoc_string", "escape_sequence") for part in parts_of(body)):
            return self._other(node)
        return php.Literal(text_of(body).strip(), line_of(node))

    def _string_part(self, node: Syntax) -> php.Node:
        text = text_of(node)
        if node.type == "escape_sequence":
            return php.Literal(text[1] if text[1:] in ("\\", "'", '"', "$") else text)
        return php.Literal(text) if node.type == "string_content" else self.convert(node)

    def _items(self, nodes: Iterable[Syntax]) -> tuple[php.Item, ...]:
        return tuple([self._item(node) for node in nodes])

    def _item(self, node: Syntax) -> php.Item:
        *key, value = parts_of(node) or [node]
        if value.type == "variadic_unpacking":
            return php.Item(None, self._inner(value), spread=True)
        if key and node.type == "argument":
            return php.Item(php.Literal(text_of(key[0])), self.convert(value))
        return php.Item(self.convert(key[0]) if key else None, self.convert(value))

    def _owner(self, node: Syntax) -> php.Node:
        return php.Name(self.qualify(text_of(node)), line_of(node)) if node.type in _NAMES else self.convert(node)

    def _function_call(self, node: Syntax) -> php.Node:
        function, arguments = node.children[0], self._items(parts_of(node.child_by_field_name("arguments")))
        if text_of(function) == "array_shift":
            return php.Operation("array_shift", tuple(item.value for item in arguments), line_of(node))
        if function.type in _NAMES:
            return php.Call(None, php.short_name(text_of(function)).lower(), arguments, line_of(node))
        return php.Call(self.convert(function), "__invoke", arguments, line_of(node))

    def _method_call(self, node: Syntax) -> php.Node:
        owner, name, arguments = parts_of(node)
        method = text_of(name).lower() if name.type == "name" else self.convert(name)
        return php.Call(self._owner(owner), method, self._items(parts_of(arguments)), line_of(name))

    def _new(self, node: Syntax) -> php.Node:
        owner, *rest = parts_of(node)
        return php.Call(self._owner(owner), "new", self._items(parts_of(rest[0]) if rest else ()), line_of(node))

    def _member(self, node: Syntax) -> php.Node:
        owner, name = parts_of(node)
        is_constant = node.type == "class_constant_access_expression"
        text = text_of(name).lstrip("$") if node.type == "scoped_property_access_expression" else text_of(name)
        return php.Member(self._owner(owner), text, is_constant, line_of(node))

    def _binary(self, node: Syntax) -> php.Node:
        operator = text_of(node.child_by_field_name("operator")).lower() or "="
        left, right, line = self._field(node, "left"), self._field(node, "right"), line_of(node)
        if node.type == "augmented_assignment_expression":
            return php.Operation("=", (left, php.Operation(operator[:-1], (left, right), line)), line)
        return php.Operation(_SYNONYMS.get(operator, operator), (left, right), line)

    def _unary(self, node: Syntax) -> php.Node:
        operator, operand = node.children[0].type, self._inner(node)
        if operator in "+-":
            return php.Operation("*", (php.Literal(int(f"{operator}1")), operand), line_of(node))
        return php.Operation(operator, (operand,), line_of(node))

    def _cast(self, node: Syntax) -> php.Node:
        function = _CASTS.get(text_of(node.child_by_field_name("type")).lower(), "?")
        return php.Operation(function, (self._field(node, "value"),), line_of(node))

    def _ternary(self, node: Syntax) -> php.Node:
        condition, otherwise = self._field(node, "condition"), self._field(node, "alternative")
        if node.child_by_field_name("body") is None:
            return php.Operation("?:", (condition, otherwise), line_of(node))
        return php.Branch(condition, self._field(node, "body"), otherwise, line_of(node))

    def _if(self, node: Syntax) -> php.Node:
        rest: php.Node = _NOTHING
        for clause in reversed([node, *node.children_by_field_name("alternative")]):
            body = self._field(clause, "body")
            is_else = clause.type == "else_clause"
            rest = body if is_else else php.Branch(self._field(clause, "condition"), body, rest, line_of(clause))
        return rest

    def _match(self, node: Syntax) -> php.Node:
        subject, line = self._field(node, "condition"), line_of(node)
        rest: php.Node = php.Block((), line, understood=False)
        arms = parts_of(node.child_by_field_name("body"))
        arms.sort(key=lambda arm: arm.type == "match_default_expression")
        for arm in reversed(arms):
            result = self._field(arm, "return_expression")
            if arm.type == "match_default_expression":
                rest = result
            for case in parts_of(arm.child_by_field_name("conditional_expressions")):
                rest = php.Branch(php.Operation("===", (subject, self.convert(case)), line), result, rest, line)
        return rest

    def _foreach(self, node: Syntax) -> php.Node:
        over, target, *body = parts_of(node)
        *key, element = map(self.convert, parts_of(target) if target.type == "pair" else [target])
        line = line_of(node)
        return php.Loop(self.convert(over), key[0] if key else None, element, self.block(body, line), line)

    def _sequence(self, node: Syntax) -> php.Node:
        return self.block(parts_of(node), line_of(node))

    def function(self, node: Syntax) -> php.Node:
        body = self._field(node, "body")
        if node.type == "arrow_function":
            body = php.Operation("return", (body,), line_of(node))
        parameters = map(self._parameter, parts_of(node.child_by_field_name("parameters")))
        return php.Function(tuple(parameters), body, node.text or b"", line_of(node))

    def _parameter(self, node: Syntax) -> php.Parameter:
        hint = text_of(node.child_by_field_name("type")).lstrip("?")
        default = node.child_by_field_name("default_value")
        return php.Parameter(
            text_of(node.child_by_field_name("name")).lstrip("&$"),
            self.qualify(hint) if hint else None,
            self.convert(default) if default else None,
            promoted=node.type == "property_promotion_parameter",
        )


def _operation(operator: str) -> Callable[[Converter, Syntax], php.Node]:
    return lambda self, node: php.Operation(operator, tuple(map(self.convert, parts_of(node))), line_of(node))


_BY_TYPES: dict[str, Callable[[Converter, Syntax], php.Node]] = {
    "integer float": Converter._number,
    "string encapsed_string": Converter._string,
    "heredoc nowdoc": Converter._heredoc,
    "boolean": lambda _, node: php.Literal(text_of(node).lower() == "true", line_of(node)),
    "null": lambda _, node: php.Literal(None, line_of(node)),
    "variable_name": lambda _, node: php.Variable(text_of(node)[1:], line_of(node)),
    "name qualified_name": lambda _, node: php.Member(None, php.short_name(text_of(node)), True, line_of(node)),
    "array_creation_expression": lambda self, node: php.Array(self._items(parts_of(node)), line_of(node)),
    "list_literal": lambda self, node: php.Array(
        tuple(php.Item(None, self.convert(part)) for part in parts_of(node)), line_of(node)
    ),
    "parenthesized_expression expression_statement error_suppression_expression by_ref": Converter._inner,
    "function_call_expression": Converter._function_call,
    "member_call_expression nullsafe_member_call_expression scoped_call_expression": Converter._method_call,
    "object_creation_expression": Converter._new,
    "member_access_expression nullsafe_member_access_expression": Converter._member,
    "class_constant_access_expression scoped_property_access_expression": Converter._member,
    "binary_expression assignment_expression augmented_assignment_expression": Converter._binary,
    "unary_op_expression": Converter._unary,
    "update_expression": lambda self, node: php.Operation("=", (self._inner(node), self._other(node)), line_of(node)),
    "cast_expression": Converter._cast,
    "conditional_expression": Converter._ternary,
    "match_expression": Converter._match,
    "subscript_expression": _operation("[]"),
    "anonymous_function arrow_function method_declaration function_definition": Converter.function,
    "require_expression require_once_expression include_expression include_once_expression": lambda self, node: (
        php.Call(None, "require", (php.Item(None, self._inner(node)),), line_of(node))
    ),
    "compound_statement colon_block try_statement": Converter._sequence,
    "if_statement": Converter._if,
    "foreach_statement": Converter._foreach,
    "return_statement": Converter._return,
    "continue_statement throw_expression": lambda _, node: php.Operation("jump", (), line_of(node)),
}
_CONVERTERS = {kind: convert for kinds, convert in _BY_TYPES.items() for kind in kinds.split()}
