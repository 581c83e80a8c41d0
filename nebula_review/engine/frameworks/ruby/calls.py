"""From the last call of a Ruby script to the methods that it runs."""

from collections.abc import Iterator

from inflection import underscore
from tree_sitter import Node

from nebula_review.engine.files.context import ServiceContext
from nebula_review.engine.files.filesystem import File
from nebula_review.engine.parsers.ruby import syntax_tree
from nebula_review.engine.parsers.syntax_nodes import parts_of, text_of

_BODIES = ("program", "begin", "block", "do_block", "block_body", "body_statement", "method", "singleton_method")
_NOT_STATEMENTS = ("comment", "rescue", "ensure", "method", "class", "module")


def called_last(root: Node) -> tuple[str, str] | None:
    """The class and the method of the last statement of a script, a task or a method."""
    node: Node | None = root.child_by_field_name("block") or root
    while node and node.type in _BODIES:
        node = next((part for part in reversed(parts_of(node)) if part.type not in _NOT_STATEMENTS), None)
    assignments = (step for step in within(root) if step.type == "assignment")
    values = {text_of(step.child_by_field_name("left")): step.child_by_field_name("right") for step in assignments}
    owner = node and node.child_by_field_name("receiver")
    owner = values.get(text_of(owner), owner)
    if owner and method_of(owner) in ("new", "instance"):
        owner = owner.child_by_field_name("receiver")
    if node and owner and owner.type in ("constant", "scope_resolution"):
        return text_of(owner).removeprefix("::"), method_of(node)
    return None


def methods_reached(context: ServiceContext, constant: str, name: str) -> tuple[File, list[Node]] | None:
    """That method first, and then the others of its file that it may run. The file is where Rails would look."""
    path = underscore(constant).replace("::", "/")
    files = context.files.read_matching(f"app/*/{path}.rb", f"lib/{path}.rb")
    if len(files) != 1:
        return None
    unreached = [node for node in within(syntax_tree(files[0].text)) if node.type in ("method", "singleton_method")]
    reached: list[Node] = []
    names = {name}
    while found := [method for method in unreached if text_of(method.child_by_field_name("name")) in names]:
        reached += found
        unreached = [method for method in unreached if method not in found]
        names = {"initialize", *(text_of(node) for node in within(*found) if node.type == "identifier")}
    return (files[0], reached) if reached else None


def within(*roots: Node) -> Iterator[Node]:
    pending = list(roots)
    while pending:
        yield (node := pending.pop())
        pending += parts_of(node)


def method_of(node: Node) -> str:
    return text_of(node.child_by_field_name("method")) if node.type == "call" else ""
