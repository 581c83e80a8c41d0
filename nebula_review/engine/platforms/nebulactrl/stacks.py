"""A stack is a Compose file that NebulaCtrl runs. Each component becomes a service named `slug.component`."""

from collections.abc import Iterator, Mapping

from nebula_review.engine.base.facts import Claim, Fact, Location, Origin, default
from nebula_review.engine.base.problems import Problem, UnreadableError
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.deployment import UNSEEN, Process, Service
from nebula_review.engine.model.edits import Edit, Keys, Value
from nebula_review.engine.model.findings import Need
from nebula_review.engine.model.rollout import Rollout, Strategy
from nebula_review.engine.parsers.toml.fields import Field
from nebula_review.engine.parsers.toml.spans import dotted
from nebula_review.engine.platforms.base import Platform
from nebula_review.engine.platforms.nebulactrl.orchestrator import ORCHESTRATOR
from nebula_review.engine.platforms.nebulactrl.references import Resolved
from nebula_review.engine.platforms.nebulactrl.services import attachment


class Stack(Record):
    """In one environment."""

    services: tuple[Service, ...]
    compose: Platform | None = None
    source: str | Keys = ""  # the attachment, or the keys of the string that holds the text
    editable: bool = False


def read_stack(workspace: Workspace, field: Field, environment: str, values: Mapping[str, Resolved]) -> Stack:
    from nebula_review.engine.platforms.compose.reader import Reader  # few files have a stack

    slug, inline, path = field.keys[-1], field.at("stack", "compose"), attachment(field, "stack", "compose_file")
    text = field.text("stack", "compose") if inline else workspace.text(path)
    if text is None:
        if path and not inline and path not in workspace.skipped:
            message = f"`{path}` is not among the files, so the stack `{slug}` was not reviewed. Add it."
            where, keys = field.place("stack", "compose_file"), dotted((*field.keys, "stack", "compose_file"))
            workspace.problems.append(Problem("attachment_missing", "note", message, where, keys))
        return _unreviewed(field, "The stack's Compose text is not among the files.")
    variables: dict[str, str | None] = dict.fromkeys(field.words("secrets", "keys") or ())
    variables |= {name: None if UNSEEN in value.text else value.text for name, value in values.items()}
    embedded = _Embedded(inline, text) if inline else None
    try:
        platform = Reader(workspace).stack(
            field.where.file if embedded else str(path),
            text,
            variables=variables,
            environment=environment,
            locate=embedded.locate if embedded else None,
            host="NebulaCtrl",
        )
    except UnreadableError as error:
        workspace.problems.append(error.problem)
        return _unreviewed(field, "The stack's Compose text could not be read.")
    # Compose sees equal text where a reference gives each environment its own.
    own = {workspace.vault.identity(value.text) for value in values.values() if value.sameness is None}
    components = tuple(_component(field, service, own) for service in platform.environments[0].services)
    if not components:
        return _unreviewed(field, "The stack's Compose text declares no service.")
    workspace.problems += (problem for component in components for problem in _refusals(component))
    return Stack(components, platform, inline.keys if inline else str(path), embedded is None or embedded.is_verbatim)


def stack_edits(stacks: Mapping[str, Stack], need: Need, environments: frozenset[str]) -> list[Edit] | None:
    """`stacks` is by environment. Compose text has no overrides, so all that share it must have the need."""
    need = need.replace(service=need.service.partition(".")[2])
    by_source: dict[str | Keys, list[Edit]] = {}
    for name, stack in stacks.items():
        if name in environments:
            edits = stack.compose.edits(need, frozenset([name])) if stack.compose and stack.editable else None
            if edits is None or by_source.setdefault(stack.source, edits) != edits:
                return None
    if any(by_source.get(stack.source) for name, stack in stacks.items() if name not in environments):
        return None
    edits = [
        edit if isinstance(source, str) else edit.replace(keys=(*source, *edit.keys))
        for source, edits in by_source.items()
        for edit in edits
    ]
    # YAML doubles a quote, and three in a row would end a TOML string.
    return None if any("'" in word for edit in edits for word in _strings(edit.new)) else edits


def _strings(value: Value | None) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class _Embedded:
    """Compose text in a TOML string."""

    def __init__(self, field: Field, text: str) -> None:
        written = field.value.document.text[field.value.start : field.value.end]
        self._where = field.where
        self._first_line = field.where.line + written.startswith(("\n", "\r\n"), 3)
        self.is_verbatim = written.startswith("'''") or (written.startswith('"""') and "\\" not in written)
        self._keeps_lines = written.count("\n") - (self._first_line - field.where.line) == text.count("\n")

    def locate(self, line: int, column: int) -> Location:
        return Location(self._where.file, self._first_line + line - 1, column) if self._keeps_lines else self._where


def _unreviewed(field: Field, why: str) -> Stack:
    return Stack((Service(field.keys[-1], field.where, (), {}, not_reviewed=Claim(why)),))


def _refusals(component: Service) -> Iterator[Problem]:
    """What Compose would run and NebulaCtrl does not."""
    if component.build:
        message = f"NebulaCtrl refuses a stack that has a `build`. Give `{component.name}` an `image` alone."
        yield Problem("invalid_compose", "error", message, component.where)
    for mount in component.mounts:
        if mount.name.partition("/")[2].startswith((".", "/", "~")) or mount.source is not None:
            message = (
                f"NebulaCtrl refuses a stack that mounts a path of the host at `{mount.target}`, unless the server is "
                "set to Unrestricted. Use a named volume, or a config with `content`."
            )
            yield Problem("invalid_compose", "warning", message, mount.where)
    for replicas in (process.replicas for process in component.processes):
        if replicas.certain and replicas.value > 1:
            message = (
                f"`{component.name}` has {replicas.value} replicas, and NebulaCtrl refuses a stack whose components "
                "have more than one. Run one, or make it a service of its own."
            )
            yield Problem("invalid_compose", "error", message, replicas.where or component.where)


def _component(field: Field, service: Service, own_identities: set[str]) -> Service:
    slug = field.keys[-1]
    return service.replace(
        name=f"{slug}.{service.name}",
        processes=tuple(_as_run(field, process) for process in service.processes),
        variables={
            name: variable.replace(identity=None) if variable.identity in own_identities else variable
            for name, variable in service.variables.items()
        },
        mounts=tuple(mount.replace(name=f"{slug}/{mount.name}") for mount in service.mounts),
    )


def _as_run(field: Field, process: Process) -> Process:
    """With what NebulaCtrl lays over the Compose file."""
    strategy = process.strategy
    if strategy.value is not Strategy.NONE:
        why = "it is part of a stack"
        strategy = Fact(Strategy.STOP_FIRST, Origin.READ, "Strategy", field.place("stack"), "nebula.stacks", why)
        if process.restart.origin is Origin.DEFAULT:
            process = process.replace(restart=default("always", "`restart`", "nebula.stacks", process.main.where))
    waits_for = frozenset(f"{field.keys[-1]}.{name}" for name in process.waits_for)
    return process.replace(rollout=Rollout(ORCHESTRATOR, strategy), waits_for=waits_for)
