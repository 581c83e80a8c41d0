"""Loading a tree-sitter grammar, and reading its nodes."""

from functools import cache
from importlib import import_module

from tree_sitter import Language, Node


@cache
def grammar(package: str, function: str = "language") -> Language:
    """It is imported when a file first needs it, which takes 5 ms."""
    return Language(getattr(import_module(package), function)())


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def line_of(node: Node) -> int:
    return node.start_point.row + 1


def parts_of(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []
