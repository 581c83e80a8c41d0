"""The keys of a YAML, JSON or TOML text, found without parsing it.

This is enough to tell formats apart. It works on a file with a syntax error, and runs no native code.
"""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.text import BOM

ITEM = "-"  # the key below which the items of a list are merged

# TOML can hold YAML and YAML can hold TOML, so the first sign of either decides.
_FIRST_SIGN = lazy_pattern(
    r"""^[^\S\n]*+(?:
        (?P<toml>\[[ \t\[]*+["']?[\w$-]++["']?[ \t]*+[.\]] | ["'\w$][\w$."' \t\xa0\\-]*+=)
        | \{ | ["']?[\w.-]++["']?[ \t]*+:[ \t]*+(?:$|[\#|>&!\[{])
    )""",
    re.MULTILINE | re.VERBOSE,
)
# A key may stand in any quotes, or behind an invisible character.
_YAML_LINE = lazy_pattern(
    r"([^\S\n]*+)((?:-(?:[ \t]++|$))*+)(?:[^\w\s#{\[<]?([\w<][\w.</-]*+)[^\w\s:]?[^\S\n]*+:(?!\S))?"
    r"(?:[^\S\n]*+[&!]\S*+)*+[^\S\n]*+(.*)\n?",
    re.MULTILINE,
)
_FLOW_TOKEN = lazy_pattern(r"""("(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|[^\s\[\]{},:#]++)([ \t]*+:)?|[\[\]{},]|#.*""")
_TOML_LINE = lazy_pattern(
    r"""^[^\S\n]*+(?:\[(?P<array>\[)?(?P<header>[^\]\n,=\#]*+)(?!,) | (?P<key>["'\w$][^\n=\#]*+)=)
        [^\S\n]*+(?:(?P<quotes>'{3}|"{3})(?s:.*?)(?:(?P=quotes)|\Z))?""",
    re.MULTILINE | re.VERBOSE,
)
_MAX_DEPTH = 8


class Outline(dict[str, "Outline"]):
    """Each key with the keys below it. A key that is absent has none."""

    def __missing__(self, key: str) -> "Outline":
        return Outline()

    def add(self, *keys: str) -> "Outline":
        node = self
        for key in keys:
            node = node.setdefault(key, Outline())
        return node

    def foreign(self, known: Collection[str]) -> bool:
        """Whether it has a key that is not known, an `x-` extension, or a known one misspelt."""
        others = (key for key in self if key not in known and not key.startswith("x-"))
        return any(count >= 3 or not get_close_matches(key[:64], known, 1, 0.8) for count, key in enumerate(others))


def keys_below(outlines: Iterable[Outline]) -> set[str]:
    return {key for outline in outlines for key in outline}


def is_toml(text: str) -> bool:
    sign = _FIRST_SIGN.search(_plain(text))
    return sign is not None and sign["toml"] is not None


def toml_outline(text: str) -> Outline:
    root = table = Outline()
    for line in _TOML_LINE.finditer(_plain(text)):
        keys = re.findall(r"[\w$-]+", line["key"] or line["header"])[:_MAX_DEPTH]
        if line["key"]:
            table.add(*keys)
        else:
            table = root.add(*keys, *[ITEM] * bool(line["array"]))
    return root


def yaml_outline(text: str) -> Outline:
    """The documents of a file are merged."""
    text, root = _plain(text), Outline()
    # What is open, by column. A dash counts as half a column deeper, since a list may stand right under its key.
    parents: list[tuple[float, Outline]] = [(-1, root)]
    block_scalar: float | None = None  # the column of its key
    at = 0
    while at < len(text) and (line := _YAML_LINE.match(text, at)):
        indent, dashes, key, value = line.groups()
        at = line.end()
        is_blank = not (dashes or key) and value[:1] in ("", "#")
        if is_blank or (block_scalar is not None and len(indent) > block_scalar):
            continue
        for column, name in ((len(indent) + 0.5, dashes and ITEM), (len(indent + dashes), key)):
            if name:
                while parents[-1][0] >= column or len(parents) > _MAX_DEPTH:
                    parents.pop()
                parents.append((column, parents[-1][1].add(name)))
        block_scalar = parents[-1][0] if (key or dashes) and value.startswith(("|", ">")) else None
        if value.startswith(("{", "[")) and not value.startswith(("{{", "{%")):
            at = _read_flow(text, line.start(4), parents[-1][1])
    return root


def _read_flow(text: str, start: int, node: Outline) -> int:
    """Adds the keys between a bracket and its partner, and returns the offset after that."""
    opened: list[Outline] = []
    for token in _FLOW_TOKEN.finditer(text, start):
        if token[0] in ("{", "["):
            node = Outline() if len(opened) > _MAX_DEPTH else node if token[0] == "{" else node.add(ITEM)
            opened.append(node)
        elif token[0] in ("}", "]"):
            opened.pop()
            if not opened:
                return token.end()
        elif token[0] == ",":
            node = opened[-1]
        elif token[2] and node is opened[-1]:
            node = node.add(token[1].strip("\"'"))
    return len(text)


def _plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r", "\n")
