"""The edits that take more than one key of the table."""

from collections.abc import Mapping

from nebula_review.engine.base.records import Record
from nebula_review.engine.model.deployment import MASK, Argv, Environment, Kind, is_hidden
from nebula_review.engine.model.edits import Edit, Keys, Value
from nebula_review.engine.model.findings import Need, Setting
from nebula_review.engine.platforms.appplatform import DECLARATION, VALUE
from nebula_review.engine.platforms.appplatform.spec import REPOSITORIES, Component, Spec
from nebula_review.engine.platforms.base.declaration import VARIABLE, Key, Level, as_command_line
from nebula_review.engine.platforms.base.layers import layers_of
from nebula_review.engine.platforms.base.scopes import Target, joined
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.base.table import TablePlatform

_SCOPE = VALUE.replace(path=("envs", VARIABLE, "scope"))
_LIVENESS = Key(("liveness_health_check",))
# What a job needs to run a component's code.
_JOB_COPIES = (*REPOSITORIES, "image", "source_dir", "dockerfile_path", "environment_slug", "build_command", "envs")


class JobTemplate(Record):
    file: str
    jobs: Keys
    source: dict[str, Value]


class AppPlatform(TablePlatform):
    declaration = DECLARATION

    def __init__(self, environments: tuple[Environment, ...], specs: Mapping[str, Spec]) -> None:
        sections: dict[Target, dict[Level, list[Section]]] = {}
        self._templates: dict[Target, JobTemplate] = {}
        for name, spec in specs.items():
            for component in (*spec.components, *spec.others):
                target = Target(name, component.name, component.name)
                sections[target] = {Level.CONTAINER: [component], Level.APP: [spec.root]}
                self._templates[target] = _job_template(spec, component)
        super().__init__(environments, layers_of(sections, (*DECLARATION.keys.values(), _SCOPE, _LIVENESS)))

    def edits_for(self, need: Need, targets: list[Target]) -> list[Edit] | None:
        match need.setting, need.value:
            case Setting.VARIABLE, _ if not all(self._is_plain(target, need.name) for target in targets):
                return None
            case Setting.PRE_DEPLOY, tuple(argv):
                return joined(*(self._job(target, argv) for target in targets))
            case Setting.HEALTH_CHECK, () if not any(self.containers[target][1].port for target in targets):
                return self.remove(targets, _LIVENESS)
        return super().edits_for(need, targets)

    def _is_plain(self, target: Target, variable: str) -> bool:
        """A binding and a build-time value each mean more than their text."""
        value, scope = (
            self.scopes(key).written(target, key.path_for(target.container, variable)) for key in (VALUE, _SCOPE)
        )
        return "${" not in str(value) and scope != "BUILD_TIME"

    def _job(self, target: Target, argv: Argv) -> list[Edit] | None:
        template, command = self._templates[target], as_command_line(argv)
        code = self.services[target.environment, target.service].code
        neighbours = [service for (name, _), service in self.services.items() if name == target.environment]
        jobs = [
            job
            for service in neighbours
            if service.code == code
            for job in service.processes
            if job.kind is Kind.PRE_DEPLOY
        ]
        if any(job.main.command and job.main.command.value == argv for job in jobs):
            return []
        taken = {service.name for service in neighbours}
        name = next((name for name in ("migrate", f"{target.service[:24]}-migrate") if name not in taken), None)
        if name is None or command is None or is_hidden(command) or MASK in str(template.source):
            return None
        job: dict[str, Value] = {"name": name, "kind": "PRE_DEPLOY", **template.source, "run_command": command}
        return [Edit(template.file, (*template.jobs, name), None, job)]


def _job_template(spec: Spec, component: Component) -> JobTemplate:
    copied = {
        key: component.checker.editable.value(node, key) for key in _JOB_COPIES if (node := component.node.get(key))
    }
    source = {key: value for key, value in copied.items() if value is not None}
    return JobTemplate(component.file, (*spec.root.keys, "jobs"), source)
