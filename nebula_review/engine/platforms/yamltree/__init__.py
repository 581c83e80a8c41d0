"""YAML as a tree that remembers where everything is written, and edits that keep every other byte."""

from nebula_review.engine.platforms.yamltree.nodes import Document, Mapping, Node, Scalar, Sequence
from nebula_review.engine.platforms.yamltree.parser import parse

__all__ = ["Document", "Mapping", "Node", "Scalar", "Sequence", "parse"]
