"""Edits to a service that environments override. The shared solver places them; this adds `unset` and the refusals."""

from collections.abc import Collection, Iterable

from nebula_review.engine.base.records import Record
from nebula_review.engine.model.deployment import MASK
from nebula_review.engine.model.edits import Edit, Keys, Value
from nebula_review.engine.parsers.toml.spans import dotted, parse_dotted
from nebula_review.engine.platforms.base.editable import EditableKeys, EditableNode
from nebula_review.engine.platforms.base.scopes import Layer, Scopes, Target

_COMMAND: EditableKeys = {"command": None}
_PROCESS: EditableKeys = {
    **dict.fromkeys(("command", "stop_grace_seconds", "singleton")),
    "scale": {"replicas": None, "autoscaling": {"enabled": None}},
    "health_check": {"type": None, "command": None},
}
_SERVICE: EditableKeys = {
    **_PROCESS,
    **dict.fromkeys(("restart_policy", "restart_max_retries", "unset")),
    **dict.fromkeys(("pre_deploy", "post_deploy"), _COMMAND),
    "docker": {"stop_signal": None},
    "processes": {"*": _PROCESS},
    "tasks": {"*": _COMMAND},
    "variables": {"*": None},  # an override replaces a variable's whole entry
}
EDITABLE: EditableKeys = {"services": {"*": _SERVICE}, "environments": {"*": {"services": {"*": _SERVICE}}}}

BASE = ""  # in place of an environment's name


class RefusedError(Exception):
    """No edit meets the need without harm, in a file that NebulaCtrl accepts."""


class EditableFile(Record):
    name: str
    root: EditableNode
    leaves: frozenset[Keys]  # nothing can be added below these, since they are not tables


class Overrides:
    """For one service. Keys start within it."""

    def __init__(self, file: EditableFile, slug: str, environments: Iterable[str]) -> None:
        self._file = file
        self._targets = {name: Target(name, slug, slug) for name in (BASE, *environments)}
        self._layers: dict[str, Layer] = {}
        for name in self._targets:
            keys = ("environments", name, "services", slug) if name else ("services", slug)
            node = _at(file.root, keys) or EditableNode()
            # As if no block were there yet, so that the solver takes the base wherever that will do.
            self._layers[name] = Layer(file.name, keys, node, writable=True, exists=not name)
        self._unset = {name: self._unset_paths(name) for name in self._targets}

    def value(self, keys: Keys, environment: str) -> Value | None:
        """After the merge."""
        node = _at(self._layers[environment].node, keys) or _at(self._layers[BASE].node, keys)
        return node.value if node and not self._is_unset(keys, environment) else None

    def scope(self, variable: str, environment: str) -> Value | None:
        entry = self.value(("variables", variable), environment)
        return entry.get("scope") if isinstance(entry, dict) else None

    def assign(self, keys: Keys, value: Value, environments: Iterable[str]) -> list[Edit]:
        unmet = [name for name in environments if not _same(self.value(keys, name), value)]
        return [self._checked(edit) for edit in self._solved(keys, value, unmet)]

    def assign_variable(self, name: str, value: str, environments: Collection[str]) -> list[Edit]:
        edits = []
        for edit in self._solved(("variables", name), value, environments):
            if isinstance(edit.old, dict):
                edits.append(edit.replace(keys=(*edit.keys, "value"), old=edit.old.get("value")))
            elif edit.old is None and self.scope(name, BASE) == "both":
                edits.append(edit.replace(new={"value": value, "scope": "both"}))
            else:
                edits.append(edit)
        return [self._checked(edit) for edit in edits]

    def remove(self, keys: Keys, environments: Iterable[str]) -> list[Edit]:
        having = [name for name in environments if self.value(keys, name) is not None]
        overriding = [name for name in self._targets if name and _at(self._layers[name].node, keys)]
        layers = [name for name in having if name in overriding]
        if having and self.value(keys, BASE) is not None:
            if any(not self._is_unset(keys, name) for name in self._targets.keys() - {BASE, *having, *overriding}):
                return [self._edit(("unset",), name, [*self._unset_list(name), dotted(keys)]) for name in having]
            layers.append(BASE)
        return [self._edit(keys, name, None) for name in layers]

    def _solved(self, keys: Keys, value: Value, unmet: Collection[str]) -> list[Edit]:
        if not unmet:
            return []
        if any(self._is_unset(keys, name) for name in unmet):
            raise RefusedError  # `unset` comes after the merge, and would drop the new value too
        base = self._layers[BASE]
        # A service, process or task that only an environment declares must stay out of the base.
        owner = base.keys + (keys[:2] if keys[0] in ("processes", "tasks") else ())
        below = [base] if _at(self._file.root, owner) else []
        # Where the base must change in any case, those that inherit from it need no edit of their own.
        heirs = [name for name in unmet if BASE in unmet and not _at(self._layers[name].node, keys)]
        layers = {
            target: [base] if not name or name in heirs else [self._layers[name], *below]
            for name, target in self._targets.items()
            if (name or BASE in unmet) and not self._is_unset(keys, name)
        }
        edits = Scopes(layers).edits({self._targets[name]: value for name in unmet}, keys, None)
        if edits is None:
            raise RefusedError
        return sorted(edits, key=lambda edit: edit.keys[0] != "services")

    def _is_unset(self, keys: Keys, environment: str) -> bool:
        paths = self._unset[environment]
        return bool(paths) and any(keys[: len(path)] == path for path in paths)

    def _unset_paths(self, environment: str) -> list[Keys]:
        return [keys for path in self._unset_list(environment) if (keys := parse_dotted(str(path)))]

    def _unset_list(self, environment: str) -> list[Value]:
        node = self._layers[environment].node.own.get("unset") if environment else None
        return node.value if node and isinstance(node.value, list) else []

    def _edit(self, keys: Keys, environment: str, new: Value | None) -> Edit:
        layer = self._layers[environment]
        old = _at(layer.node, keys)
        return self._checked(Edit(layer.file, layer.keys + keys, old.value if old else None, new))

    def _checked(self, edit: Edit) -> Edit:
        is_in_tables = self._file.leaves.isdisjoint(edit.keys[:length] for length in range(len(edit.keys)))
        if not is_in_tables or isinstance(edit.old, dict) or MASK in str(edit.old):
            raise RefusedError
        # Production may have no block, and then its slug is our guess.
        if edit.keys[0] == "environments" and not _at(self._file.root, edit.keys[:2]):
            return edit.replace(condition=f"Our production is named `{edit.keys[1]}`.")
        return edit


def _at(node: EditableNode, keys: Keys) -> EditableNode | None:
    for key in keys:
        if key not in node.own:
            return None
        node = node.own[key]
    return node


def _same(left: Value | None, right: Value) -> bool:
    return type(left) is type(right) and left == right
