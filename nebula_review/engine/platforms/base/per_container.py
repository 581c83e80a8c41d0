"""Edits for a platform whose keys differ from one container to the next, as by version or by what is written."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from nebula_review.engine.model.deployment import Environment
from nebula_review.engine.model.edits import Edit
from nebula_review.engine.model.findings import Need, Setting
from nebula_review.engine.platforms.base.declaration import Key, Level
from nebula_review.engine.platforms.base.layers import layers_of
from nebula_review.engine.platforms.base.scopes import Target, joined
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.base.table import TablePlatform


class ContainerKeys:
    """Where each container's settings are written. A container that is not added gets no edit."""

    def __init__(self) -> None:
        self.sections: dict[Target, dict[Level, Sequence[Section]]] = {}
        self.keys: dict[Target, Mapping[Setting, Key | None]] = {}
        self.edits: dict[Target, Mapping[Setting, list[Edit]]] = {}

    def add(
        self,
        target: Target,
        *,
        container: Sequence[Section] = (),
        app: Sequence[Section] = (),
        keys: Mapping[Setting, Key | None] | None = None,
        edits: Mapping[Setting, list[Edit]] | None = None,
    ) -> None:
        """`keys` replace the declaration's. `edits` go with the edit of a setting's key, or stand alone without one."""
        self.sections[target] = {Level.CONTAINER: container, Level.APP: app}
        self.keys[target], self.edits[target] = keys or {}, edits or {}


class PerContainerPlatform(TablePlatform):
    def __init__(self, environments: Sequence[Environment], container_keys: ContainerKeys) -> None:
        self._keys, self._edits = container_keys.keys, container_keys.edits
        own = (key for keys in container_keys.keys.values() for key in keys.values() if key)
        super().__init__(
            tuple(environments), layers_of(container_keys.sections, (*self.declaration.keys.values(), *own))
        )

    def edits_for(self, need: Need, targets: list[Target]) -> list[Edit] | None:
        # A release command runs with the settings of the process that it belongs to.
        editable = [target for target in targets if target in self._keys]
        by_key: defaultdict[Key, list[Target]] = defaultdict(list)
        edits: list[Edit] = []
        for target in editable:
            key = self._keys[target].get(need.setting, self.declaration.keys.get(need.setting))
            own = self._edits[target].get(need.setting, [])
            if not (key or own) or (need.setting is Setting.VARIABLE and not self.may_set(target, need.name)):
                return None
            edits += (edit for edit in own if edit not in edits)
            if key:
                by_key[key].append(target)
        return (
            joined(*(self.set_key(key, need, grouped) for key, grouped in by_key.items()), edits) if editable else None
        )

    def may_set(self, target: Target, name: str) -> bool:
        """A variable that is a secret or a reference gets its value from somewhere else."""
        service = self.services[target.environment, target.service].as_seen_by(self.containers[target][1])
        return name not in service.variables or service.variables[name].value.value is not None
