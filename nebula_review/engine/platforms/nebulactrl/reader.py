"""Reads the file: each environment's services, and the problems on the way."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.problems import Problem, UnreadableError
from nebula_review.engine.base.text import BOM, nearest, typography_problem
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.deployment import UNSEEN, Environment, Service
from nebula_review.engine.parsers.toml.fields import Field
from nebula_review.engine.parsers.toml.spans import dotted
from nebula_review.engine.parsers.toml.tree import root_field
from nebula_review.engine.platforms.base.checking import Checker
from nebula_review.engine.platforms.nebulactrl import DECLARATION
from nebula_review.engine.platforms.nebulactrl.layers import View, base_view, environment_view
from nebula_review.engine.platforms.nebulactrl.overrides import EDITABLE, EditableFile
from nebula_review.engine.platforms.nebulactrl.platform import NebulaCtrl
from nebula_review.engine.platforms.nebulactrl.production import environment_names, production_of
from nebula_review.engine.platforms.nebulactrl.references import Common, Resolved, Resolver
from nebula_review.engine.platforms.nebulactrl.schema import MAX_ENVIRONMENTS, MAX_VARIABLES, kind_of
from nebula_review.engine.platforms.nebulactrl.schema_checks import Fault
from nebula_review.engine.platforms.nebulactrl.services import service_of
from nebula_review.engine.platforms.nebulactrl.stacks import Stack, read_stack
from nebula_review.engine.platforms.nebulactrl.validation import Validator
from nebula_review.engine.platforms.nebulactrl.variables import VariableMasker

MAX_PROCESSES = 64 * 10 * (MAX_ENVIRONMENTS + 1)
MAX_PROBLEMS = 200


def read(workspace: Workspace) -> NebulaCtrl:
    file = _only_config(workspace)
    root = root_field(file, workspace.texts[file])
    names = environment_names(root)
    if len(names) > 2 * MAX_ENVIRONMENTS:
        message = f"The file has {len(names)} environments; NebulaCtrl's limit is {MAX_ENVIRONMENTS}."
        raise UnreadableError("limit_exceeded", message, root.place("environments"))
    production = production_of(workspace, root, names)
    views = [base_view(root), *(environment_view(root, name) for name in dict.fromkeys((production.value, *names)))]
    _check_size(root, views[1:])

    common = Common()
    resolvers = {view.name: Resolver(root, view, common) for view in views}
    checker = Checker(workspace, DECLARATION)
    masker = VariableMasker(root, checker, (pair for resolver in resolvers.values() for pair in resolver.composed()))

    environments = []
    latest: dict[str, tuple[Field, dict[str, Resolved], Service]] = {}
    stacks: defaultdict[str, dict[str, Stack]] = defaultdict(dict)
    for view in views[1:]:
        resolver, name = resolvers[view.name], str(view.name)
        services: list[Service] = []
        for slug, field in view.services.items():
            resolved = resolver.table(field, slug)
            if kind_of(field.children) == "stack":
                stacks[slug][name] = read_stack(workspace, field, name, resolved)
                services += stacks[slug][name].services
            else:
                # Most services are the same in every environment, and are then one object.
                if slug not in latest or latest[slug][0] is not field or latest[slug][1] != resolved:
                    variables = masker.variables(field, resolved)
                    latest[slug] = field, resolved, service_of(workspace, slug, field, variables)
                services.append(latest[slug][2])
        environments.append(Environment(name, name == production.value, tuple(services), _hosts(root, name, services)))

    validator = Validator(root, workspace.vault)
    faults = (
        (view.name, fault) for view in views for fault in chain(validator.faults(view), resolvers[view.name].faults)
    )
    workspace.problems += _problems(workspace, file, faults, environments)
    masker.mark_secrets()
    editable = checker.editable.build(root.value, EDITABLE)
    leaves = frozenset(field.keys for field in root.leaves())
    return NebulaCtrl(EditableFile(file, editable, leaves), tuple(environments), production, dict(stacks))


def _only_config(workspace: Workspace) -> str:
    first, *others = workspace.inputs.configs
    if others or first.environment:
        message = "A NebulaCtrl file holds all of its environments. Review one file at a time, with no other config."
        raise UnreadableError("too_many_configs", message, Location((others or [first])[0].name))
    return first.name


def _check_size(root: Field, views: Sequence[View]) -> None:
    """A file a little over NebulaCtrl's limits is reviewed. One that multiplies past any valid file is not."""
    services = [service for view in views for service in view.services.values()]
    if not services:
        strays = (f" `{key[:80]}` is not a NebulaCtrl key.{nearest(key, ['services'])}" for key in root.children)
        hint = next((stray for stray in strays if stray.endswith("?")), "") if "services" not in root.children else ""
        message = f"The file declares no service, so there is nothing to review.{hint}"
        raise UnreadableError("no_services", message, root.where)
    for service in services:
        if len(service.table("variables")) + len(service.words("secrets", "keys") or ()) > 4 * MAX_VARIABLES:
            message = f"The service is far over NebulaCtrl's limit of {MAX_VARIABLES} variables and as many secrets."
            raise UnreadableError("limit_exceeded", message, service.where)
    if sum(1 + len(service.table("processes")) for service in services) > MAX_PROCESSES:
        message = f"Over all environments the file has more than {MAX_PROCESSES:,} processes, which is the limit."
        raise UnreadableError("limit_exceeded", message, root.place("services"))


def _hosts(root: Field, environment: str, services: Iterable[Service]) -> dict[str, str]:
    project = root.text("project") or UNSEEN
    hosts: dict[str, str] = {}
    for service in services:
        names = [service.name, *(host for process in service.processes for host in process.hosts)]
        names.append(f"{service.name}.{environment}.{project}")
        hosts |= dict.fromkeys(names, service.name)
    return hosts


def _problems(
    workspace: Workspace, file: str, faults: Iterable[tuple[str | None, Fault]], environments: Sequence[Environment]
) -> list[Problem]:
    """Each fault once. A problem names its environment only if no other has it."""
    mask = workspace.vault.mask
    seen: dict[tuple[str, Location, str], Problem] = {}
    errors = 0
    for name, fault in faults:
        field = fault.field
        key = (fault.code, field.where, fault.message)
        if key not in seen:
            seen[key] = Problem(fault.code, fault.severity, fault.message, field.where, dotted(field.keys), name)
            errors += fault.severity == "error"
        elif seen[key].environment not in (name, None):
            seen[key] = seen[key].replace(environment=None)
        if errors > MAX_PROBLEMS:
            break
    problems = [*seen.values(), *dict.fromkeys(_typography(environments))]
    if workspace.texts[file].startswith(BOM):
        message = "The file starts with a byte order mark, which NebulaCtrl refuses. Save it as UTF-8 without one."
        problems.append(Problem("invalid_encoding", "warning", message, Location(file)))
    problems.sort(key=lambda problem: (problem.severity != "error", problem.where))
    if left_out := problems[MAX_PROBLEMS:]:
        message = f"There are more problems. We show only the first {MAX_PROBLEMS}, which is the limit."
        problems[MAX_PROBLEMS:] = [Problem("limit_exceeded", left_out[0].severity, message, left_out[0].where)]
    problems.sort(key=lambda problem: (problem.where, problem.code))
    return [
        problem.replace(message=mask(problem.message), path=problem.path and mask(problem.path)) for problem in problems
    ]


def _typography(environments: Sequence[Environment]) -> Iterator[Problem]:
    services = (service for environment in environments for service in environment.services if "." not in service.name)
    commands = {fact for service in services for spec in service.containers for fact in (spec.command, spec.entrypoint)}
    for fact in commands:
        if fact and fact.where and (problem := typography_problem(fact.value, fact.where)):
            yield problem
