"""Merges remedies into changes. No two touch the same key, and edits that depend on each other stay together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain

from nebula_review.engine.base.records import Record
from nebula_review.engine.model.edits import Edit
from nebula_review.engine.model.findings import Need, Remedy
from nebula_review.engine.platforms.base import Platform

Key = tuple[str, tuple[str, ...]]


class ChangeRequest(Record):
    remedy: Remedy
    environments: frozenset[str]


class PlannedChange(Record):
    requests: dict[int, list[Edit]]  # by request index, in order, each with the edits that it caused
    edits: list[Edit]


def plan(platform: Platform, requests: Sequence[ChangeRequest]) -> list[PlannedChange]:
    """A request that the platform cannot grant whole is left out."""
    edits_for = cache(platform.edits)
    possible = {
        index: request
        for index, request in enumerate(requests)
        if all(edits_for(need, request.environments) is not None for need in request.remedy.needs)
    }
    agreed = _agree(list(possible.values()))
    edits: dict[int, list[Edit]] = {}
    for index, request in possible.items():
        asks = dict.fromkeys(
            agreed[_setting(need), environment]
            for need in request.remedy.needs
            for environment in sorted(request.environments)
        )
        granted = [edits_for(*ask) for ask in asks]
        if any(granted) and None not in granted:
            edits[index] = [edit for need_edits in granted for edit in need_edits or ()]
    if any(edit.pins for planned in edits.values() for edit in planned):
        _yield_pins(edits, requests)
    return [_merged({index: edits[index] for index in group}) for group in _groups(edits)]


def _setting(need: Need) -> Need:
    return need.replace(value=0)


def _agree(requests: Sequence[ChangeRequest]) -> dict[tuple[Need, str], tuple[Need, frozenset[str]]]:
    """For each setting in each environment: the need that wins, and every environment where that same need wins."""
    winners: dict[tuple[Need, str], Need] = {}
    for request in requests:
        for need in request.remedy.needs:
            for environment in request.environments:
                held = winners.setdefault((_setting(need), environment), need)
                if held is not need and _size(need.value) > _size(held.value):
                    winners[_setting(need), environment] = need
    environments: defaultdict[Need, set[str]] = defaultdict(set)
    for (_, environment), need in winners.items():
        environments[need].add(environment)
    return {key: (need, frozenset(environments[need])) for key, need in winners.items()}


def _size(value: object) -> int:
    return int(value) if isinstance(value, int) or (isinstance(value, str) and value.isdecimal()) else 0


def _key(edit: Edit) -> Key:
    return edit.file, edit.keys


def _yield_pins(edits: dict[int, list[Edit]], requests: Sequence[ChangeRequest]) -> None:
    """A pin gives way to a real edit of that key, or of the key that it would override, which joins their changes.

    A conditional change is not joined, so that a mere pin never makes a safe change wait for a condition.
    """
    real = {_key(edit): requests[index] for index, planned in edits.items() for edit in planned if not edit.pins}

    def yielded(pin: Edit) -> Iterator[Edit]:
        overridden = (pin.replace(keys=pin.keys[start:]) for start in range(len(pin.keys)))
        rival = next((candidate for candidate in overridden if _key(candidate) in real), None)
        if rival is None or not real[_key(rival)].remedy.condition:
            yield rival or pin

    for index, planned in edits.items():
        edits[index] = [kept for edit in planned for kept in (yielded(edit) if edit.pins else (edit,))]


def _groups(edits: dict[int, list[Edit]]) -> list[list[int]]:
    """Groups the requests that share a key, directly or through other requests."""
    leaders = {index: index for index in edits}

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = index = leaders[leaders[index]]
        return index

    first_to_touch: dict[Key, int] = {}
    for index, planned in edits.items():
        for edit in planned:
            leaders[leader(index)] = leader(first_to_touch.setdefault(_key(edit), index))
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for index in edits:
        groups[leader(index)].append(index)
    return list(groups.values())


def _merged(requests: dict[int, list[Edit]]) -> PlannedChange:
    won: dict[Key, Edit] = {}
    for edit in chain.from_iterable(requests.values()):
        held = won.setdefault(_key(edit), edit)
        if held is not edit and (not edit.pins, _size(edit.new)) > (not held.pins, _size(held.new)):
            won[_key(edit)] = edit
    caused = {index: [won[_key(edit)] for edit in planned if not edit.pins] for index, planned in requests.items()}
    return PlannedChange(caused, list(won.values()))
