"""Questions about two states of a config: has a change been made, and does anything but the layout differ?"""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from nebula_review.engine import platforms
from nebula_review.engine.changes.applying import by_file
from nebula_review.engine.platforms import yamltree
from nebula_review.engine.platforms.base import Edit, Editor
from nebula_review.engine.platforms.nebulactrl import document
from nebula_review.engine.problems import UnreadableError
from nebula_review.engine.report import ChangeRow
from nebula_review.engine.text import decode


def holds(platform_id: str, files: Mapping[str, bytes], changes: Sequence[ChangeRow]) -> list[ChangeRow]:
    """The changes that would alter no value in these files."""

    @cache
    def opened(name: str) -> tuple[str, Editor]:
        text = decode(name, files[name])
        return text, platforms.package(platform_id).editor(text)

    def is_made(name: str, edits: list[Edit]) -> bool:
        try:
            text, editor = opened(name)
            return all(
                _words(text[splice.start : splice.end]) == _words(splice.text) for splice in editor.splices(edits)
            )
        except (KeyError, UnreadableError, ValueError):  # the file is gone, broken, or of another shape by now
            return False

    def is_held(change: ChangeRow) -> bool:
        edits = (Edit(row["file"], tuple(row["keys"]), row["old"], row["new"]) for row in change["edits"])
        return all(is_made(name, some) for name, some in by_file(edits).items())

    return list(filter(is_held, changes))


def same_settings(platform_id: str, name: str, one: bytes, other: bytes) -> bool:
    """Whether two readable texts differ in no more than comments, spacing and the order of keys."""
    texts = decode(name, one), decode(name, other)
    if platform_id == "nebulactrl":
        first, second = (_toml(document.parse(name, text).root) for text in texts)
    else:
        first, second = ([_yaml(root) for root in yamltree.parse(name, text).roots] for text in texts)
    return first == second


def _words(value: str) -> list[str]:
    """A written value without its layout: an editor may write a list in brackets that the file has in lines."""
    return [word for word in re.findall(r"""[^\s,\[\]{}'"]+""", value) if word != "-"]


def _toml(node: document.Node) -> object:
    # As `repr`, because Python takes `true`, `1` and `1.0` for equal.
    return {key: _toml(child) for key, child in node.children.items()} if node.is_table else repr(node.value)


def _yaml(node: yamltree.Node) -> object:
    if isinstance(node, yamltree.Mapping):
        return node.tag, {key: _yaml(value) for key, value in node.values.items()}
    if isinstance(node, yamltree.Sequence):
        return node.tag, [_yaml(item) for item in node.items]
    assert isinstance(node, yamltree.Scalar)
    return node.tag, node.value, bool(node.style)  # quotes make `null` or `10` a string
