"""From the sections that a reader has walked to the layers that edits are worked out on."""

from collections.abc import Iterable, Mapping, Sequence

from nebula_review.engine.platforms.base.declaration import Key, Level
from nebula_review.engine.platforms.base.scopes import Layer, Target
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.base.table import Layers, editable_keys

# The mappings that describe each container. Within a level, the one that wins comes first.
Sections = Mapping[Target, Mapping[Level, Sequence[Section]]]


def layers_of(sections: Sections, keys: Iterable[Key]) -> Layers:
    """What edits of these keys need to know of the files. Call it last, when the vault knows every secret."""
    editable = editable_keys([path for key in keys for path in (key.path, *key.excludes)])

    def layer(section: Section) -> Layer:
        return Layer(section.file, section.keys, section.checker.editable.build(section.node, editable), writable=True)

    return {
        target: {level: list(map(layer, mappings)) for level, mappings in levels.items()}
        for target, levels in sections.items()
    }
