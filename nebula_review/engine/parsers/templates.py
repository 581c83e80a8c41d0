"""YAML or JSON that a tool fills in before the platform reads it. Nothing in a tag is ever run.

Each tag is covered by filler of its own length, so every offset is still the file's and edits leave the tags alone.
"""

import re
from collections.abc import Iterator
from typing import ClassVar

from nebula_review.engine.model.deployment import UNSEEN
from nebula_review.engine.model.edits import Editor
from nebula_review.engine.parsers.formats import Yaml
from nebula_review.engine.parsers.tree import Document, Mapping, Node, Scalar, items_of

_TEMPLATED = "!templated"
# From the private use area, which YAML allows in any scalar.
_FILLER_START, _FILLER = "\ue000", "\ue001"
_OPENS_BLOCK = r"^(?:if|unless|case|while|for)\b(?s:(?!.*\bend$))|(?:\bdo|\{)(?: *\|[^|]*\|)?$"
_NAME = r"""["']\w+["']"""
_LITERAL = r"""([0-9]+|"[^"#\\]*"|'[^'\\]*')"""
_PLAIN_RUBY = (
    rf"(?:{_LITERAL}|ENV\.fetch\({_NAME}, *{_LITERAL}\)|ENV\.fetch\({_NAME}\) *\{{ *{_LITERAL} *\}}"
    rf"|ENV\[{_NAME}\](?:\.presence)? *\|\| *{_LITERAL})(?:\.to_[is])?"
)


class TemplatedYaml(Yaml):
    """Its tags are `${NAME}`, `{{ name }}` and `<NAME>`, whose values we cannot know."""

    tag: ClassVar[str] = r"\$\{[^{}\n]{1,200}\}|\$?\{\{[^{}\n]{1,200}\}\}|<[A-Z][A-Z0-9_]{1,80}>"

    def parse(self, name: str, text: str) -> Document:
        document = super().parse(name, self.covered(text))
        for root in document.roots if _FILLER_START in document.text else ():
            for scalar in _scalars(root):
                if _FILLER_START in scalar.value:
                    self._fill(scalar, text)
        return document

    def editor(self, text: str) -> Editor:
        return super().editor(self.covered(text))

    def covered(self, text: str) -> str:
        return re.sub(self.tag, lambda tag: filler(tag[0]), text)

    def value_of(self, tag: str) -> str:
        return UNSEEN

    def _fill(self, scalar: Scalar, text: str) -> None:
        written, covered = scalar.original or scalar, scalar.document.text
        starts = (at for at in range(written.start, written.end) if covered[at] == _FILLER_START)
        tags = [found[0] if (found := re.compile(self.tag).match(text, at)) else "" for at in starts]
        values = map(self.value_of, tags)
        scalar.value = re.sub(f"{_FILLER_START}{_FILLER}*", lambda _: next(values, UNSEEN), scalar.value)
        # With the tags in it, two texts whose tags differ do not have the same content.
        scalar.tag = " ".join((_TEMPLATED, *tags))


class JinjaYaml(TemplatedYaml):
    """Only a `{{ tag }}` that begins a value, where YAML would take it for a mapping. Any other is just text."""

    tag = r"\{(?<=[:-] \{)\{(?!-)[^{}\n]{1,200}\}\}"

    def covered(self, text: str) -> str:
        if "{{" not in text:
            return text
        # Names tell things apart, and edits go by them, so each keeps its letters: `___queue___`.
        text = re.sub(rf"(?:(?<=name: )|(?<=namespace: )){self.tag}", lambda tag: re.sub(r"\W", "_", tag[0]), text)
        return super().covered(text)


class ErbYaml(TemplatedYaml):
    """A variable with a plain default counts as that default. Of a condition, the first branch is read."""

    tag = r"<%(?:[^<%]++|<(?!%)|%(?!>))*+%>"

    def covered(self, text: str) -> str:
        pieces: list[str] = []
        end = 0
        skipping: list[bool] = []  # for each open block, whether we are past its first branch
        for tag in re.finditer(self.tag, text):
            between, code = text[end : tag.start()], _code_of(tag[0])
            is_value = tag[0].startswith("<%=") and not _starts_its_line(tag) and not any(skipping)
            pieces += (blank(between) if any(skipping) else between, filler(tag[0]) if is_value else blank(tag[0]))
            end = tag.end()
            if re.search(_OPENS_BLOCK, code):
                skipping.append(False)
            elif skipping and re.match(r"(?:else|elsif)\b", code):
                skipping[-1] = True
            elif skipping and code in ("end", "}"):
                skipping.pop()
        return "".join((*pieces, text[end:]))

    def value_of(self, tag: str) -> str:
        plain = re.fullmatch(_PLAIN_RUBY, _code_of(tag))
        return next(filter(None, plain.groups())).strip("\"'") if plain else UNSEEN

    def unread(self, text: str) -> Iterator[int]:
        """The offsets of the tags that decide which keys the file has."""
        for tag in re.finditer(self.tag, text):
            if re.search(_OPENS_BLOCK, _code_of(tag[0])) or (tag[0].startswith("<%=") and _starts_its_line(tag)):
                yield tag.start()


def is_templated(node: Node) -> bool:
    return node.tag is not None and node.tag.startswith(_TEMPLATED)


def filler(tag: str) -> str:
    """For a tag that stands for a value."""
    first_line = re.split(r"[\r\n]", tag, maxsplit=1)[0]
    return _FILLER_START.ljust(len(first_line), _FILLER) + blank(tag[len(first_line) :])


def blank(text: str) -> str:
    return re.sub(r"[^\r\n]", " ", text)


def _code_of(tag: str) -> str:
    return "" if tag.startswith("<%#") else tag[2:-2].strip("=- \t\r\n")


def _starts_its_line(tag: re.Match[str]) -> bool:
    text = tag.string
    return not text[text.rfind("\n", 0, tag.start()) + 1 : tag.start()].strip()


def _scalars(node: Node) -> Iterator[Scalar]:
    if isinstance(node, Scalar):
        yield node
    elif node.original is None:  # an alias shares the children of its anchor
        for child in [pair.value for pair in node.written] if isinstance(node, Mapping) else items_of(node):
            yield from _scalars(child)
