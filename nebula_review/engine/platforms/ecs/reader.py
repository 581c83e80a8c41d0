"""From definitions to environments. Each task definition is a service, named after its family."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from nebula_review.engine.base.problems import Problem, UnreadableError
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.deployment import UNSEEN, Environment
from nebula_review.engine.model.edits import Edit
from nebula_review.engine.model.findings import Need, Setting
from nebula_review.engine.parsers.tree import Mapping
from nebula_review.engine.platforms.base.checking import Checker
from nebula_review.engine.platforms.base.environments import files_by_environment, production_among
from nebula_review.engine.platforms.base.per_container import ContainerKeys, PerContainerPlatform
from nebula_review.engine.platforms.base.scopes import Target
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.ecs import DECLARATION
from nebula_review.engine.platforms.ecs.service import edits_of
from nebula_review.engine.platforms.ecs.task import Task


class Ecs(PerContainerPlatform):
    declaration = DECLARATION

    def edits_for(self, need: Need, targets: list[Target]) -> list[Edit] | None:
        """Each container has variables of its own, and all that run the app's image need the same."""
        if need.setting is Setting.VARIABLE:
            specs = ((target, spec) for target in targets for spec in self.containers[target][0].containers)
            targets = [target._replace(container=spec.name) for target, spec in specs if spec.image is None]
        return super().edits_for(need, targets)


def read(workspace: Workspace) -> Ecs:
    checker, container_keys = Checker(workspace, DECLARATION), ContainerKeys()
    files = files_by_environment(workspace.inputs.configs)
    environments = []
    for name, paths in files.items():
        tasks = list(_tasks([Section.of_file(checker, file) for file in paths]))
        for task in tasks:
            # Stopping first, or running one task, would also hit a server in the same task.
            serves = any(container.elements("portMappings") for container in task.containers)
            edits = edits_of(task.deployed_by) if task.deployed_by and not (serves and task.containers[1:]) else {}
            for container in task.containers:
                target = Target(name, task.family, container.name)
                container_keys.add(target, container=[container], keys={Setting.GRACE: task.grace_key}, edits=edits)
        services = tuple(task.service() for task in tasks)
        environments.append(Environment(name, name == production_among(files), services, {}))
    return Ecs(environments, container_keys)


def _tasks(roots: Sequence[Section]) -> Iterator[Task]:
    definitions = [own for root in roots if (own := _task_definition(root))]
    services = [service for root in roots if not _task_definition(root) for service in _service_definitions(root)]
    if not definitions:
        message = "This is a service definition. Add the task definition that it runs."
        raise UnreadableError("missing_required", message, roots[0].where)
    names: set[str] = set()
    unused = list(services)
    for definition in definitions:
        definition.check_count(len(definition.elements("containerDefinitions")), "containers")
        family = definition.word("family")
        stem = posixpath.basename(definition.file).partition(".")[0]
        name = definition.vault.mask(family) if family and UNSEEN not in family else stem
        runners = [service for service in services if _runs(service, definition, definitions)]
        unused = [service for service in unused if service not in runners]
        # Each service that runs it has tasks of its own, and two files may share a family.
        deployers: Sequence[Section | None] = runners
        for service in deployers or [None]:
            candidates = (name, f"{name}-{service.word('serviceName') if service else stem}", f"{name}-{len(names)}")
            names.add(chosen := next(candidate for candidate in candidates if candidate not in names))
            task = Task(definition, chosen, service)
            if not task.containers:
                raise UnreadableError("missing_required", "This task definition has no container.", definition.where)
            yield task
    for service in unused:
        message = "The task definition that this service runs is not among the files. Add it."
        problem = Problem("missing_required", "error", message, service.where, incomplete=True)
        service.checker.workspace.problems.append(problem)


def _task_definition(root: Section) -> Section | None:
    return next(
        (holder for holder in (root, root.at("taskDefinition")) if holder and holder.node.get("containerDefinitions")),
        None,
    )


def _service_definitions(root: Section) -> list[Section]:
    wrapped = [*root.elements("services"), *root.elements("service")]
    return [service for service in wrapped if isinstance(service.node, Mapping)] or [root]


def _runs(service: Section, definition: Section, definitions: Sequence[Section]) -> bool:
    """Whether the service runs this task definition. If a deploy tool fills in the family, the files' names decide."""
    wanted, family = re.sub(r"^arn:.*/|:[^:]*$", "", service.word("taskDefinition")), definition.word("family")
    if wanted and UNSEEN not in wanted + family:
        return wanted == family
    beside = [other for other in definitions if posixpath.dirname(other.file) == posixpath.dirname(service.file)]
    return (beside or definitions) == [definition] or _subject(service.file) == _subject(definition.file)


def _subject(path: str) -> str:
    """`beat` for both `beat-task-def.json` and `beat-service.json`."""
    return re.sub(r"task|service|definition|def|[-_.]", "", path.lower())
