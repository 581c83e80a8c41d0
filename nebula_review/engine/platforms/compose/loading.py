"""Follows override files, `extends` and `include` to every service's definition."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.problems import Problem, UnreadableError
from nebula_review.engine.base.records import Record
from nebula_review.engine.model.deployment import UNSEEN
from nebula_review.engine.parsers.dotenv import read_dotenv
from nebula_review.engine.parsers.tree import Document, Mapping, Scalar, dig, pairs_of
from nebula_review.engine.platforms.base.checking import Checker
from nebula_review.engine.platforms.compose.definition import Context, Definition, Field, Layer
from nebula_review.engine.platforms.compose.interpolation import Scope
from nebula_review.engine.platforms.compose.keys import TOP_LEVEL

MAX_DEPTH = 16
MAX_LOADS = 256


class Project(Record):
    services: dict[str, Definition]
    roots: list[Field]  # of every file but the extended ones, the one that wins last
    unseen: list[Field]  # the paths of included files that we do not have

    def resource(self, kind: str, name: str) -> Field | None:
        """A top-level volume, config, network or secret."""
        tables = (root.get(kind) for root in reversed(self.roots))
        return next((resource for table in tables if table and (resource := table.get(name))), None)


class Loader:
    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        self.workspace = checker.workspace
        self._homes = tuple(posixpath.join(posixpath.dirname(file.name), "") for file in self.workspace.inputs.configs)
        self._loads = 0
        self._extended: dict[str | None, Document | None] = {}

    def scope(self, dotenv_paths: Iterable[str | None], outer: Scope | None = None) -> Scope:
        scope = Scope(self.workspace, outer)
        for path in dotenv_paths:
            assignments = read_dotenv(self.workspace, path)
            scope.assign(assignments or ())
            scope.has_dotenv |= assignments is not None
            if path and path in self.workspace.skipped:
                self.report_unreadable(path)
        return scope

    def report_unreadable(self, path: str) -> None:
        """For a file that Compose reads although no config names it."""
        message = f"`{path}` cannot be read, so we do not know the values that it sets."
        self.workspace.problems.append(Problem("file_missing", "error", message, Location(path), incomplete=True))

    def project(self, documents: Sequence[Document], context: Context, trail: tuple[str, ...] = ()) -> Project:
        project = Project({}, [], [])
        for document in documents:
            for node in document.roots:
                root = Field(node, "", context)
                self.checker.keys(node, TOP_LEVEL, "")
                for entry in includes.items() if (includes := root.get("include")) else ():
                    self._include(project, entry.replace(path="include"), (*trail, document.file))
                project.roots.append(root)
                self._add_services(project, root)
        return project

    def _add_services(self, project: Project, root: Field) -> None:
        services = root.get("services")
        if services and not isinstance(services.node, Mapping):
            services.replace(path="services").report("wrong_type", "`services` must map names to services.")
        if (table := root.node.get("services")) and table.tag in ("!reset", "!override"):
            project.services.clear()
        for name, pair in pairs_of(services and services.node).items():
            key, node = pair.key, pair.value
            field = Field(node, f"services.{name}", root.context)
            if node.tag in ("!reset", "!override"):
                project.services.pop(name, None)
            is_empty = isinstance(node, Scalar) and node.is_null and name in project.services
            if node.tag == "!reset" or is_empty:
                continue
            if not isinstance(node, Mapping):
                self.checker.report("wrong_type", "A service must have keys and values.", key, field.path)
                continue
            if name not in project.services:
                project.services[name] = Definition(name, key.where)
            definition = project.services[name]
            self.checker.count_values(node.size, key)
            for base in reversed(list(self._bases(definition, field, root))):
                definition.lay_over(base)
            # The editor knows a file's first document only.
            editable = root.node is node.document.root
            definition.lay_over(Layer(field, name, editable))

    def _bases(self, definition: Definition, service: Field, root: Field) -> Iterator[Layer]:
        """What a service extends, the nearest first."""
        trail = {service.node: definition.name}
        while extends := service.get("extends"):
            name = extends.word("service") if isinstance(extends.node, Mapping) else extends.word()
            if file := extends.get("file"):
                document = self._extended_file(file)
                if document is None or document.root is None:
                    definition.complete = False
                    return
                root = Field(document.root, "", root.context.replace(folder=posixpath.dirname(document.file)))
            node = dig(root.node, "services", name)
            if node is None or node in trail:
                names = " -> ".join(f"`{link}`" for link in (*trail.values(), name))
                if node:
                    extends.report("reference_cycle", f"These services extend each other: {names}.")
                elif UNSEEN not in name:
                    extends.report("invalid_reference", f"That file has no service `{name}` to extend.")
                definition.complete = False
                return
            if len(trail) > MAX_DEPTH:
                raise _too_far(extends)
            trail[node] = name
            self.checker.count_values(node.size, extends.node)
            service = Field(node, f"services.{name}", root.context)
            yield Layer(service, name, editable=False)

    def _extended_file(self, field: Field) -> Document | None:
        path = field.file(field.word())
        if path not in self._extended:
            self._extended[path] = self._load(field, 0)
        return self._extended[path]

    def _include(self, project: Project, entry: Field, trail: tuple[str, ...]) -> None:
        long_form = isinstance(entry.node, Mapping)
        paths = _listed(entry, "path") if long_form else [entry]
        documents = []
        for field in paths:
            path = field.file(field.word())
            if path in trail:
                cycle = " -> ".join(f"`{file}`" for file in (*trail[trail.index(path) :], path))
                field.report("reference_cycle", f"These files include each other: {cycle}.")
                return
            if document := self._load(field, len(trail)):
                documents.append(document)
            else:
                project.unseen.append(field)
        if not documents:
            return
        folder = posixpath.dirname(documents[0].file)
        if entry.get("project_directory"):
            folder = UNSEEN if (chosen := entry.file(entry.word("project_directory"))) is None else chosen
        dotenv_paths = [item.file(item.word()) for item in _listed(entry, "env_file")]
        scope = self.scope(dotenv_paths or [posixpath.join(folder, ".env")], entry.context.scope)
        included = self.project(documents, Context(folder, scope, self.checker), trail)
        for name, definition in included.services.items():
            project.services.setdefault(name, definition).lay_under(definition)
        project.roots.extend(included.roots)
        project.unseen.extend(included.unseen)

    def _load(self, field: Field, depth: int) -> Document | None:
        """Another Compose file, which is reported if it cannot be had."""
        self._loads += 1
        if depth > MAX_DEPTH or self._loads > MAX_LOADS:
            raise _too_far(field)
        path = field.file(field.word())
        text = self.workspace.text(path, "strict")
        if path is None or text is None:
            name = self.workspace.vault.mask(field.word())
            if path in self.workspace.skipped:
                field.report_incomplete(f"`{name}` is there but cannot be read.")
            elif path is None or not path.startswith(self._homes):
                field.report_incomplete(f"`{name}` lies outside the config's folder. Upload both, or add `--app`.")
            else:
                field.report_incomplete(f"`{name}` is not among the files. Add it.")
            return None
        return self.checker.document(path, text)


def _listed(entry: Field, key: str) -> list[Field]:
    field = entry.get(key)
    return field.items() if field else []


def _too_far(field: Field) -> UnreadableError:
    message = f"`include` and `extends` go past the limit of {MAX_DEPTH} levels or {MAX_LOADS} files."
    return UnreadableError("limit_exceeded", message, field.where)
