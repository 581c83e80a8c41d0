"""Where an edit must go to reach some services and no others, given anchors, `extends` and shared files."""

from collections import abc, defaultdict
from typing import NamedTuple

from nebula_review.engine.base.records import Record
from nebula_review.engine.model.deployment import MASK
from nebula_review.engine.model.edits import Edit, Keys, Value
from nebula_review.engine.platforms.base.editable import EditableNode

# A key of a mapping, or with None a value as a whole.
Slot = tuple[EditableNode, str | None]


class Target(NamedTuple):
    environment: str
    service: str
    container: str  # the first has the name of its process


class Layer(Record):
    """One mapping that contributes to a service."""

    file: str
    keys: Keys
    node: EditableNode
    writable: bool  # False for another service's mapping, which this one extends
    exists: bool = True  # False for a mapping that could be added to this file


class _Lookup(Record):
    layer: Layer
    seen: list[Slot]  # every slot that was consulted
    found: EditableNode | None


class Scopes:
    def __init__(self, layers: abc.Mapping[Target, abc.Sequence[Layer]]) -> None:
        """Each service's layers, the one that wins first."""
        self._layers = layers
        self._readers: dict[Keys, dict[Slot, set[Target]]] = {}
        self._looked_up: dict[tuple[Target, Keys], list[_Lookup]] = {}

    def written(self, target: Target, path: Keys) -> Value | None:
        found = self._lookups(target, path)[-1].found
        return found.value if found else None

    def edits(self, values: abc.Mapping[Target, Value | None], path: Keys, unset: Value | None) -> list[Edit] | None:
        """Gives each of these services its value at `path`, and every other one what it has now.

        `unset` means the same as writing nothing, if any value does.
        """
        edits: dict[tuple[str, Keys], Edit] = {}
        sharing: defaultdict[str, set[Target]] = defaultdict(set)  # by the value's text, since it may be a list
        for target, value in values.items():
            sharing[repr(value)].add(target)
        # Services that get one value through the same layers need the same edits.
        distinct = {(repr(value), self._candidates(target, path)): value for target, value in values.items()}
        for (text, layers), value in distinct.items():
            options = [own for layer in layers if (own := self._edits_at(layer, path, value, sharing[text], unset))]
            if not options:
                return None
            for edit in min(options, key=len):
                if (edit.file, edit.keys) not in edits or not edit.pins:
                    edits[edit.file, edit.keys] = edit
        return list(edits.values())

    def _edits_at(
        self, layer: Layer, path: Keys, value: Value | None, intended: set[Target], unset: Value | None
    ) -> list[Edit] | None:
        slots = _slots(layer.node, path)
        others = self._affected(slots, path) - intended
        if value is None and (slots[-1][1] is not None or others):
            return None  # an inherited value, or one that others inherit, cannot be removed
        edits = [_edit(layer, path, value)]
        for other in sorted(others):
            present = self.written(other, path)
            present = unset if present is None else present
            pin_layer = self._pin_layer(other, path, slots, intended)
            if pin_layer is None or present is None or MASK in str(present):
                return None
            edits.append(_edit(pin_layer, path, present).replace(pins=True))
        return edits

    def _pin_layer(self, target: Target, path: Keys, slots: list[Slot], intended: set[Target]) -> Layer | None:
        """A layer in which this service can keep its value while the slots change."""
        for lookup in self._lookups(target, path):
            layer = lookup.layer
            own_slots = _slots(layer.node, path)
            if layer.writable and own_slots != slots and not self._affected(own_slots, path) & intended:
                return layer
            if any(slot in lookup.seen for slot in slots):
                break
        return None

    def _candidates(self, target: Target, path: Keys) -> tuple[Layer, ...]:
        """The layers in which a value would win: first the one that has it now, last those that are yet to be made."""
        lookups = self._lookups(target, path)
        if len(lookups) > 1:
            lookups = sorted(lookups, key=lambda lookup: (not lookup.found, not lookup.layer.exists))
        return tuple([lookup.layer for lookup in lookups if lookup.layer.writable])

    def _lookups(self, target: Target, path: Keys) -> list[_Lookup]:
        """In its layers, up to the one that settles the value."""
        lookups = self._looked_up.setdefault((target, path), [])
        for layer in () if lookups else self._layers[target]:
            if lookups and (lookups[-1].found or any(node.replaces for node, _ in lookups[-1].seen)):
                break
            seen: list[Slot] = []
            lookups.append(_Lookup(layer, seen, _find(layer.node, path, seen)))
        return lookups

    def _affected(self, slots: list[Slot], path: Keys) -> set[Target]:
        if path not in self._readers:
            readers = self._readers[path] = defaultdict(set)
            for target in self._layers:
                for lookup in self._lookups(target, path):
                    for slot in lookup.seen:
                        readers[slot].add(target)
        return {target for slot in slots for target in self._readers[path].get(slot, ())}


def joined(*parts: list[Edit] | None) -> list[Edit] | None:
    """Edits that only work together."""
    return None if None in parts else [edit for part in parts for edit in part or ()]


def _edit(layer: Layer, path: Keys, value: Value | None) -> Edit:
    node, key = _slots(layer.node, path)[-1]
    return Edit(layer.file, layer.keys + path, node.value if key is None else None, value)


def _slots(node: EditableNode, path: Keys) -> list[Slot]:
    """What the editor alters to set this path: the last key that it reaches in place, and its value if it has one."""
    slots: list[Slot] = []
    for key in path:
        slots = [(node, key)]
        child = node.own.get(key)
        if child is None or child.is_alias:
            return slots
        node = child
    return [*slots, (node, None)]


def _find(node: EditableNode, path: Keys, seen: list[Slot]) -> EditableNode | None:
    """The value at this path. `seen` collects every slot that was consulted."""
    for key in path:
        if (child := _child(node, key, seen)) is None:
            return None
        node = child
    seen += [(value, None) for value in (node, *node.bases)]
    return node


def _child(node: EditableNode, key: str, seen: list[Slot]) -> EditableNode | None:
    seen.append((node, key))
    if key in node.own:
        return node.own[key]
    for base in node.bases:
        if child := _child(base, key, seen):
            return child
    return None
