"""Lays each environment's block over the base."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from nebula_review.engine.base.records import Record
from nebula_review.engine.model.edits import Keys
from nebula_review.engine.parsers.toml.fields import Field
from nebula_review.engine.parsers.toml.spans import parse_dotted
from nebula_review.engine.parsers.tree import merged

# Tables whose entries an override replaces whole.
_SWAPPED_ENTRIES = {("variables",), ("volumes",), ("files",), ("stack", "resources")}


class View(Record):
    """The file as one environment gets it."""

    name: str | None  # None is the base, which must be valid alone
    block: Field | None
    services: Mapping[str, Field]


def base_view(root: Field) -> View:
    return View(None, None, root.tables("services"))


def environment_view(root: Field, name: str) -> View:
    block = root.at("environments", name)
    base, overrides = root.tables("services"), block.tables("services") if block else {}
    services = {}
    for slug in base | overrides:
        only_in = base[slug].words("only_in") if slug in base else None
        if only_in is not None and name not in only_in:
            continue
        service = base.get(slug) or overrides[slug]
        if slug in overrides:
            service = overridden(service, overrides[slug])
            for keys in unset_paths(overrides[slug]):
                service = _without(service, keys)
        services[slug] = service
    return View(name, block, services)


def unset_paths(override: Field) -> Iterator[Keys]:
    return filter(None, map(parse_dotted, override.words("unset") or ()))


def overridden(base: Field, override: Field) -> Field:
    value = merged(base.value, override.value, _is_swapped)
    return override if value is override.value else base.replace(value=value)


def _is_swapped(keys: Keys) -> bool:
    return keys[:-1] in _SWAPPED_ENTRIES or (keys[:1], keys[2:]) == (("domains",), ("options",))


def _without(field: Field, keys: Keys) -> Field:
    if keys[0] not in field.children:
        return field
    children = dict(field.children)
    if keys[1:]:
        children[keys[0]] = _without(children[keys[0]], keys[1:])
    else:
        del children[keys[0]]
    return field.replace(value=replace(field.value, pairs=children))
