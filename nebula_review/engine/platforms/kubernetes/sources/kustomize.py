"""A Kustomize overlay with its bases."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.inputs import ConfigFile, Tree
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.files.workspace import tree_path
from nebula_review.engine.model.edits import Edit
from nebula_review.engine.parsers.tree import Document, Node, Scalar, dig, item_name, items_of, pairs_of, text_of
from nebula_review.engine.parsers.yaml import rendering
from nebula_review.engine.parsers.yaml.overrides import Overrides, nested
from nebula_review.engine.platforms.base.rendering import Renderer, RenderError, RenderJob
from nebula_review.engine.platforms.kubernetes import KUSTOMIZATION_NAMES, NAMED_LISTS, resource_id, resources_by_id
from nebula_review.engine.platforms.kubernetes.origins import Originals
from nebula_review.engine.platforms.kubernetes.platform import field_of
from nebula_review.engine.platforms.kubernetes.sources import Source
from nebula_review.engine.platforms.kubernetes.sources.values import RECREATE

_BASES = ("resources", "bases", "components")
_PLUGINS = ("generators", "transformers", "validators")
# These hold text for the manifests. Any other word of a kustomization is taken for a path, so none is missed.
_DATA = frozenset(
    """annotations apiversion commonannotations commonlabels fieldspecs images labels literals metadata options patch
    generatoroptions replicas source target targets vars""".split()  # noqa: SIM905
)
_REMOTE = re.compile(r"(?i)://|^(git::|github\.com[/:]|[a-z][a-z0-9-]*@)")
# Kustomize prints its own structures in some errors, and an address differs with each run.
_GO_ADDRESS = re.compile(r" &\{0x[^}]*\}")
_GO_RESOURCE = re.compile(r'(?:id )?resid\.ResId\{[^}]*Kind:"(\w+)"[^}]*\}, Name:"([^"]*)"[^}]*\}')
_MOST_NESTED = 16

_resources_in = lru_cache(maxsize=1)(resources_by_id)  # each need asks about the same rendering


class Overlay(Source):
    tool = "kustomize"

    def __init__(self, config: ConfigFile, tree: Tree) -> None:
        super().__init__(config, tree)
        self._seen: set[str] = set()
        self._add_kustomization(config.name, 0)

    def render(self, renderer: Renderer, changed: Mapping[str, bytes]) -> str:
        return renderer(RenderJob(self.tool, {**self.files, **changed}, self.folder))

    def explain(self, error: RenderError) -> UnreadableError:
        said = " ".join(line for line in str(error).splitlines() if not line.startswith("# Warning"))
        said = _GO_RESOURCE.sub(r"the \1 `\2`", _GO_ADDRESS.sub("", said))
        message = f"Kustomize could not render the overlay: {re.sub('(?i)^error: ', '', said)[-400:].rstrip('.')}."
        if outside := re.search(r"file '([^']+)' is not in or below '([^']+)'", said):
            message = (
                f"Kustomize refuses `{outside[1]}`, since it lies outside `{outside[2]}`, which lists it."
                " If you deploy it with `--load-restrictor`, render it with that option and pipe it to "
                "`nebula-review check -`."
            )
        return UnreadableError("not_rendered", message, Location(self.config))

    def candidates(self, edits: Sequence[Edit], rendered: Document) -> Iterator[list[Edit]]:
        by_resource: defaultdict[str, list[Edit]] = defaultdict(list)
        for edit in edits:
            by_resource[edit.keys[0]].append(edit)
        resources = _resources_in(rendered)
        options = [list(self._ways(resources[name], changes)) for name, changes in by_resource.items()]
        for index in range(max(map(len, options))):
            yield [edit for option in options for edit in option[min(index, len(option) - 1)]]

    def _ways(self, resource: Node, edits: list[Edit]) -> Iterator[list[Edit]]:
        """In the overlay's own file for the resource if it has one, else as a new patch."""
        kind, name = text_of(resource.get("kind")) or "", text_of(dig(resource, "metadata", "name")) or ""
        originals = self._originals.of(kind, name)
        name = originals[-1].name if originals else name
        counts = items_of(dig(self.parsed(self.config).root, "replicas"))
        if field_of(edits[0]) == ("replicas",) and name in map(item_name, counts):
            yield [edits[0].replace(file=self.config, keys=("replicas", name, "count"))]
        as_patch = edits
        if len(edits) > 1 and field_of(edits[0])[0] == "strategy":
            as_patch = [edits[0].replace(keys=edits[0].keys[:-1], old=None, new=RECREATE)]
        for original in originals:
            if self._is_own(original.file):
                own = edits if original is originals[-1] else as_patch
                yield [_moved(edit, original.file, original.node) for edit in own]
                break
        body = Overrides(resource.document, NAMED_LISTS).content("", None, nested(as_patch)[edits[0].keys[0]] or {})
        assert isinstance(body, dict)
        metadata: dict[str, rendering.Content] = {"name": name}
        heading: dict[str, rendering.Content] = {
            "apiVersion": text_of(resource.get("apiVersion")) or "",
            "kind": kind,
            "metadata": metadata,
        }
        patch = "\n".join(rendering.block({**heading, **body}, 2))
        container = [key for before, key in pairwise(edits[0].keys) if before == "containers"]
        label = " ".join((f"{kind}/{name}", *container, ".".join(field_of(as_patch[0]))))
        yield [Edit(self.config, ("patches", label), None, {"target": {"kind": kind, "name": name}, "patch": patch})]

    @cached_property
    def _originals(self) -> Originals:
        return Originals((path, self.text(path)) for path in self.files if path.endswith((".yaml", ".yml", ".json")))

    def _is_own(self, path: str) -> bool:
        """Other overlays may share a base, even one that lies inside this folder."""
        folders = (
            posixpath.dirname(seen)
            for seen in self._seen
            if path.startswith(posixpath.join(posixpath.dirname(seen), ""))
        )
        return max(folders, key=len, default=None) == self.folder

    def _add_kustomization(self, path: str, depth: int) -> None:
        self._seen.add(path)
        folder, bases = posixpath.dirname(path), []
        for key, word in _words(self._checked(path)):
            if key == "helmcharts":
                raise UnreadableError(
                    "not_rendered", f"We do not run Helm for an overlay. {self.pipe_hint}", word.where
                )
            if key in _BASES:
                bases.append(word)
            elif key in _PLUGINS:
                self._add_plugin(folder, word)
            elif "\n" not in word.value:
                self.add(self._path_of(folder, word))
        # Patches come first in `files`, then the resources that they change.
        for word in bases:
            base = self._path_of(folder, word)
            names = (posixpath.join(base, name) for name in KUSTOMIZATION_NAMES)
            if inner := next((name for name in names if self.add(name) is not None), None):
                if inner not in self._seen and depth < _MOST_NESTED:
                    self._add_kustomization(inner, depth + 1)
                elif inner not in self._seen:
                    message = f"The bases are nested deeper than the limit of {_MOST_NESTED}."
                    raise UnreadableError("limit_exceeded", message, word.where)
            elif self.add(base) is None:
                raise UnreadableError(
                    "not_rendered", f"`{word.value}` is not among the files that we have.", word.where
                )

    def _add_plugin(self, folder: str, word: Scalar) -> None:
        """Kustomize's own plugins can name more files, so their settings must be in a file that we can check."""
        path = "" if "\n" in word.value else self._path_of(folder, word)
        document = self._checked(path) if self.add(path) is not None else None
        if document is None or any(text_of(root.get("apiVersion")) != "builtin" for root in document.roots):
            message = (
                "We run only Kustomize's built-in plugins, and only if each is set up in its own file. "
                f"{self.pipe_hint}"
            )
            raise UnreadableError("not_rendered", message, word.where)
        for _, inner in _words(document):
            if "\n" not in inner.value:
                self.add(self._path_of(folder, inner))

    def _checked(self, path: str) -> Document:
        document = self.parsed(path)
        if problem := next(iter(document.problems), None):
            raise UnreadableError(problem.code, problem.message, problem.where)
        return document

    def _path_of(self, folder: str, word: Scalar) -> str:
        written = word.value.partition("=")[2] or word.value  # a generator's file can be `key=path`
        if word.tag or _REMOTE.search(word.value) or _REMOTE.search(written):
            message = f"This refers to a remote file or base, which we do not download. {self.pipe_hint}"
        elif (path := tree_path(folder, written)) is None or tree_path(folder, word.value) is None:
            message = "This path is outside the files that we have. Send its folder too."
        else:
            return path
        raise UnreadableError("not_rendered", message, word.where)


def bases_in(document: Document) -> list[str]:
    return [word.value for key, word in _words(document) if key in _BASES]


def _words(document: Document) -> Iterator[tuple[str, Scalar]]:
    """Each word that may be a path, with the top-level key that it is under. Kustomize ignores the case of keys."""

    def below(node: Node) -> Iterator[Scalar]:
        if isinstance(node, Scalar) and not node.is_null:
            yield node
        for child in (
            *items_of(node),
            *(pair.value for key, pair in pairs_of(node).items() if key.casefold() not in _DATA),
        ):
            yield from below(child)

    for root in document.roots:
        for key, pair in pairs_of(root).items():
            if key.casefold() not in _DATA:
                yield from ((key.casefold(), word) for word in below(pair.value))


def _moved(edit: Edit, file: str, resource: Node) -> Edit:
    node: Node | None = resource
    for key in edit.keys[1:]:
        node = dig(node, key) or next((item for item in items_of(node) if item_name(item) == key), None)
    return edit.replace(file=file, keys=(resource_id(resource), *edit.keys[1:]), old=edit.old if node else None)
