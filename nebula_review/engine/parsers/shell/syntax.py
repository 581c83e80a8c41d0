"""From the text of a script to its statements. Importing this loads tree-sitter."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from tree_sitter import Node, Parser

from nebula_review.engine.parsers.shell.statements import Block, Case, Command, For, Function, If, Statement, While
from nebula_review.engine.parsers.syntax_nodes import grammar

MAX_SCRIPT_BYTES = 64 * 1024
MAX_DEPTH = 60
# The parser's memory grows with the square of a pipeline's length.
MAX_PIPES = 1000

_EXPRESSIONS = ("test_command", "binary_expression", "unary_expression", "parenthesized_expression")
_HIDE, _SHOW = bytes.maketrans(b"[]", b"\2\3"), bytes.maketrans(b"\2\3", b"[]")
_UNKNOWABLE = "`?`"


class ScriptError(Exception):
    """The script cannot be followed. The message is a sentence that says why."""


@cache
def _parser() -> Parser:
    return Parser(grammar("tree_sitter_bash"))


def parse(text: str) -> Block:
    data = text.encode(errors="replace")
    if len(data) > MAX_SCRIPT_BYTES:
        raise ScriptError(f"The script is over the limit of {MAX_SCRIPT_BYTES >> 10} KiB for one shell script.")
    if text.count("|") - 2 * text.count("||") > MAX_PIPES:
        raise ScriptError(f"The script is over the limit of {MAX_PIPES:,} pipes for one shell script.")
    if any(sign in text for sign in "[]<("):
        data = _for_the_grammar(data)
    return _group(_parser().parse(data + b"\n").root_node.children, 0)


def _for_the_grammar(data: bytes) -> bytes:
    """Respells what the grammar refuses."""
    # To a shell `[` is a command like any other. The grammar's own rule for it refuses `[ "$1" = - ]`.
    data = re.sub(rb"(?<![^\s;&|(])\[(?=\s)|(?<=\s)\](?![^\s;&|)])", lambda found: found[0].translate(_HIDE), data)
    # Nor does it take a negated redirection with no command, the usual wait for a port: `!</dev/tcp/db/5432`.
    data = re.sub(rb"(?<![^\s;&|(])! ?<(?=/dev/tcp/)", b"! nc ", data)
    # Nor two subshells that open at once, `(([ a ] || b) && c)`, or one that ends a condition, `until (a) do`.
    data = data.replace(b" ((\2", b"( (\2")
    return re.sub(rb"(\b(?:if|until|while) \([^()\n]{1,500}\)) (?=(?:do|then)\s)", rb"\1;", data)


def _text(node: Node | None, start: int = 0) -> str:
    return (node.text or b"")[start:].translate(_SHOW).decode(errors="replace") if node else ""


def _group(nodes: Sequence[Node], depth: int) -> Block:
    parts: list[Statement] = []
    for node in nodes:
        if node.type == "&" and parts:
            parts[-1] = Block("background", (parts[-1],))
        elif node.is_named and node.type != "comment":
            parts.append(_statement(node, depth + 1))
    return Block("group", tuple(parts))


def _statement(node: Node, depth: int) -> Statement:
    if depth > MAX_DEPTH:
        raise ScriptError(f"The script is over the limit of {MAX_DEPTH} levels of nesting.")
    field = node.child_by_field_name
    match node.type:
        case "command" | "variable_assignment" | "variable_assignments" | "declaration_command" | "unset_command":
            return _command(node)
        case "test_command":
            return Command(tuple(_operands(node)))
        case "redirected_statement":
            return _redirected(node, depth)
        case "list":
            return _list(node, depth)
        case "pipeline" | "negated_command" | "subshell":
            inner = _group(node.children, depth)
            kind = {"pipeline": "pipe", "negated_command": "not"}.get(node.type)
            return Block(kind, inner.parts) if kind else Block("subshell", (inner,))
        case "compound_statement" | "do_group" if node.children[0].type != "((":
            return Block("braces", (_group(node.children, depth),))
        case "if_statement":
            return If(tuple(_branches(node, depth)))
        case "case_statement":
            items = (child for child in node.children if child.type == "case_item")
            return Case(_text(field("value")), tuple(_case_item(item, depth) for item in items))
        case "while_statement":
            condition = _group(node.children_by_field_name("condition"), depth)
            until = node.children[0].type == "until"
            return While(Block("not", (condition,)) if until else condition, _body(node, depth))
        case "for_statement":
            words = tuple(map(_text, node.children_by_field_name("value")))
            return For(_text(field("variable")), words or ('"$@"',), _body(node, depth))
        case "c_style_for_statement":
            return While(Command(("[", _UNKNOWABLE, "]") if field("condition") else (":",)), _body(node, depth))
        case "function_definition":
            return Function(_text(field("name")), _body(node, depth))
        case "ERROR":
            raise ScriptError(f"The shell syntax at line {node.start_point.row + 1} of the script is not understood.")
    return Command(("[", _UNKNOWABLE, "]"))


def _body(node: Node, depth: int) -> Block:
    return _group(node.children_by_field_name("body"), depth)


def _command(node: Node) -> Command:
    children = [node] if node.type == "variable_assignment" else node.children
    assignments: list[tuple[str, str]] = []
    words: list[Node] = []
    redirects: list[tuple[str, str]] = []
    assigned_until = -1
    for child in children:
        if child.type == "variable_assignment":
            assignments.append(_assignment(child))
            assigned_until = child.end_byte
        elif child.start_byte == assigned_until:
            assignments[-1] = assignments[-1][0], assignments[-1][1] + _text(child)
            assigned_until = child.end_byte
        elif child.type.endswith("_redirect"):
            redirects += _redirects(child)
        elif child.type != "comment":
            words.append(child)
    first = words[0] if words else node
    text = _text(node, first.start_byte - node.start_byte)
    line = first.start_point.row + 1
    return Command(_words(words), line, first.start_byte, text, tuple(assignments), tuple(redirects))


def _words(nodes: Sequence[Node]) -> tuple[str, ...]:
    """The grammar sometimes cuts one word in two."""
    words: list[str] = []
    for index, node in enumerate(nodes):
        if index and nodes[index - 1].end_byte == node.start_byte:
            words[-1] += _text(node)
        else:
            words.append(_text(node))
    return tuple(words)


def _assignment(node: Node) -> tuple[str, str]:
    name, value = _text(node.child_by_field_name("name")), node.child_by_field_name("value")
    is_array = value is not None and value.type == "array"
    items = (item for item in (value.named_children if value else ()) if item.type != "comment")
    word = "' '".join(map(_text, items)) if is_array else _text(value)
    if any(child.type == "+=" for child in node.children):
        word = f"${{{name}}}" + ("' '" if is_array else "") + word
    return name, word


def _operands(node: Node) -> tuple[str, ...]:
    """A `[[` is kept as its words, as a `[` is."""
    leaves, pending = [], [node]
    while pending:
        current = pending.pop()
        if current.type in _EXPRESSIONS:
            pending += reversed(current.children)
        elif current.type != "comment":
            leaves.append(current)
    return _words(leaves)


def _redirects(node: Node) -> list[tuple[str, str]]:
    if node.type == "heredoc_redirect":
        parts = {child.type: _text(child) for child in node.children}
        operator = "<<'" if set(parts.get("heredoc_start", "")) & set("'\"\\") else "<<"
        others = (_redirects(child) for child in node.children if child.type == "file_redirect")
        return [(operator, parts.get("heredoc_body", "")), *(redirect for other in others for redirect in other)]
    operator = "".join(_text(child) for child in node.children if not child.is_named or child.type == "file_descriptor")
    return [(operator, _text(node.child_by_field_name("destination")))]


def _redirected(node: Node, depth: int) -> Statement:
    nodes = [child for child in node.children if child.type.endswith("_redirect")]
    # The grammar takes the arguments that follow a redirection for more destinations.
    words = tuple(_text(word) for child in nodes for word in child.children_by_field_name("destination")[1:])
    redirects = tuple(redirect for child in nodes for redirect in _redirects(child))
    body = node.child_by_field_name("body")
    first = _with_redirects(_statement(body, depth + 1) if body else Command(()), redirects, words)
    # It also puts the rest of the line inside a here-document's redirection.
    last = nodes[-1] if nodes else node
    if piped := next((child for child in last.children if child.type == "pipeline"), None):
        return Block("pipe", (first, _group(piped.children, depth)))
    if right := last.child_by_field_name("right"):
        return Block("list", (first, _statement(right, depth + 1)), (_text(last.child_by_field_name("operator")),))
    return first


def _with_redirects(body: Statement, redirects: tuple[tuple[str, str], ...], words: tuple[str, ...]) -> Statement:
    """The grammar hangs them on a whole list or pipeline, but they belong to its last command."""
    if isinstance(body, Command):
        return body.replace(words=body.words + words, redirects=body.redirects + redirects)
    if isinstance(body, Block) and body.kind in ("list", "pipe", "not") and body.parts:
        return body.replace(parts=(*body.parts[:-1], _with_redirects(body.parts[-1], redirects, words)))
    return Block("group", (body,), redirects=redirects) if redirects else body


def _list(node: Node, depth: int) -> Block:
    """A chain leans left, and a Dockerfile's can have hundreds of links."""
    parts: list[Statement] = []
    operators: list[str] = []
    redirects: tuple[tuple[str, str], ...] = ()
    while node.type == "list":
        operands = [child for child in node.named_children if child.type != "comment"]
        parts.append(_with_redirects(_statement(operands[-1], depth + 1), redirects, ()))
        operators.append("||" if any(child.type == "||" for child in node.children) else "&&")
        node, redirects = operands[0], ()
        body = node.child_by_field_name("body")
        if node.type == "redirected_statement" and body and body.type == "list":
            redirects = tuple(redirect for child in node.named_children[1:] for redirect in _redirects(child))
            node = body
    parts.append(_statement(node, depth + 1))
    return Block("list", tuple(reversed(parts)), tuple(reversed(operators)))


def _branches(node: Node, depth: int) -> Iterator[tuple[Statement, Statement]]:
    clauses = [child for child in node.children if child.type in ("elif_clause", "else_clause")]
    for clause in (node, *clauses):
        own = [child for child in clause.children if child.type not in ("elif_clause", "else_clause")]
        then = next((index for index, child in enumerate(own) if child.type == "then"), 0)
        yield _group(own[:then], depth), _group(own[then:], depth)


def _case_item(node: Node, depth: int) -> tuple[tuple[str, ...], Statement]:
    bracket = next((index for index, child in enumerate(node.children) if child.type == ")"), 0)
    return _words(node.children_by_field_name("value")), _group(node.children[bracket:], depth)
