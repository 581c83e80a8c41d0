"""Renders each environment's sources, and proves edits to them by rendering them again."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.inputs import RENDERED_PREFIX, ConfigFile, Inputs, Rendering
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.base.text import decode, encoding_of
from nebula_review.engine.files.secrets import mask_text
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.edits import Edit, Keys, spliced
from nebula_review.engine.model.findings import Need, Remedy
from nebula_review.engine.parsers import yaml
from nebula_review.engine.parsers.tree import Document
from nebula_review.engine.platforms.base import Platform
from nebula_review.engine.platforms.base.rendering import Renderer, RenderError
from nebula_review.engine.platforms.kubernetes import (
    RELEASE_QUESTION,
    YAML,
    is_chart,
    is_kustomization,
    is_source,
    resource_id,
)
from nebula_review.engine.platforms.kubernetes.platform import Kubernetes, field_of
from nebula_review.engine.platforms.kubernetes.reader import read
from nebula_review.engine.platforms.kubernetes.sources import Source
from nebula_review.engine.platforms.kubernetes.sources.comparing import differing, values_in, without_random_parts
from nebula_review.engine.platforms.kubernetes.sources.helm import DEFAULT_RELEASE, Chart, dependencies_in, local_folder
from nebula_review.engine.platforms.kubernetes.sources.kustomize import Overlay, bases_in

MAX_RENDERED_BYTES = 4 * 1024 * 1024
MAX_PROOFS = 32  # renderings for one environment
_MOST_CANDIDATES = 3
# These can make up most of a rendering, and none of them affects a deploy.
_UNRELATED = lazy_pattern(r"^kind: ['\"]?(CustomResourceDefinition|(Cluster)?Role(Binding)?)['\"]?\s*$", re.MULTILINE)


class Rendered:
    """One environment, rendered. Raises UnreadableError."""

    def __init__(self, source: Source, environment: str, renderer: Renderer) -> None:
        self.source, self._environment, self._renderer = source, environment, renderer
        self._name = rendered_name(source.config, environment)
        self._proofs = 0
        try:
            first = self._render({})
            self._values = values_in(first)
            second = values_in(self._render({})) if source.may_vary else self._values
        except RenderError as error:
            raise source.explain(error) from None
        self._random = differing(self._values, second)
        text = spliced(first.text, without_random_parts(self._values, second))
        self._document = yaml.parse(self._name, text) if self._random else first
        self.rendering = Rendering(source.tool, source.config, self._name, text, tuple(source.files))

    @property
    def files(self) -> Mapping[str, bytes]:
        return self.source.files

    def prove(self, platform: Platform, remedies: Iterable[Remedy], shared: Collection[str]) -> None:
        assert isinstance(platform, Kubernetes)
        proven, refuted = platform.proven[self._environment], set[Need]()
        for remedy in remedies:
            for need in remedy.needs if refuted.isdisjoint(remedy.needs) else ():
                wanted = platform.manifest_edits(need, frozenset({self._environment}))
                if need in proven or wanted == []:
                    continue
                candidates = islice(self.source.candidates(wanted, self._document), _MOST_CANDIDATES) if wanted else ()
                own = (edits for edits in candidates if all(edit.file not in shared for edit in edits))
                if not (edits := next((edits for edits in own if self._meets(need, edits, wanted or [])), None)):
                    refuted.add(need)
                    break
                proven[need] = edits

    def _meets(self, need: Need, edits: Sequence[Edit], wanted: Sequence[Edit]) -> bool:
        """Whether the edits move the wanted fields and nothing else."""
        self._proofs += 1
        if self._proofs > MAX_PROOFS:
            return False
        try:
            after = self._render(dict(self._edited(edits)))
            moved = differing(self._values, values_in(after)) - self._random
            areas = list(map(self._area, wanted))
            if not moved or not all(any(keys[: len(area)] == area for area in areas) for keys in moved):
                return False
            rendering = self.rendering._replace(text=after.text, sources=())
            config = ConfigFile(rendering.config, b"", self._environment)
            workspace = Workspace(Inputs([config], renderings={self._environment: rendering}))
            is_met = read(workspace).manifest_edits(need, frozenset({self._environment})) == []
        except (RenderError, UnreadableError, ValueError):
            return False
        paths = [".".join(edit.keys[:1] + area[1:]) for edit, area in zip(wanted, areas, strict=True)]
        return is_met and not any((problem.path or "").startswith(tuple(paths)) for problem in workspace.problems)

    def _area(self, edit: Edit) -> Keys:
        """A chart may write a hook or a probe in its own way, so all of that key may change."""
        field = field_of(edit)
        index = next(index for index, root in enumerate(self._document.roots) if resource_id(root) == edit.keys[0])
        return (str(index), *edit.keys[1 : -len(field)], *field[: 2 if field[0] == "env" else 1])

    def _edited(self, edits: Sequence[Edit]) -> Iterator[tuple[str, bytes]]:
        for file in {edit.file for edit in edits}:
            data = self.source.files[file]
            text = decode(file, data)
            splices = YAML.editor(text).splices([edit for edit in edits if edit.file == file])
            yield file, spliced(text, splices).encode(encoding_of(data))

    def _render(self, changed: dict[str, bytes]) -> Document:
        parts = re.split(r"(?m)^(?=---)", self.source.render(self._renderer, changed))
        text = "".join(part for part in parts if not _UNRELATED.search(part))
        if len(text) > MAX_RENDERED_BYTES:
            message = f"This renders to more than the limit of {MAX_RENDERED_BYTES >> 20} MiB."
            raise UnreadableError("limit_exceeded", message, Location(self.source.config))
        return yaml.parse(self._name, text)


def render_all(inputs: Inputs, renderer: Renderer) -> tuple[dict[str, Rendering], dict[str, Rendered]]:
    """By environment. One that fails has a rendering that says why, and the rest are not tried."""
    by_environment: dict[str, list[ConfigFile]] = {}
    for config in inputs.configs:
        by_environment.setdefault(config.environment or "production", []).append(config)
    done = {}
    for name, configs in by_environment.items():
        try:
            if source := _source_of(configs, inputs):
                done[name] = Rendered(source, name, renderer)
        except UnreadableError as error:
            failure = error.problem.code, mask_text(error.problem.message), error.problem.where
            first = next(iter(by_environment))
            return {first: Rendering("helm", configs[0].name, "", failure=failure)}, {}
    return {name: result.rendering for name, result in done.items()}, done


def rendered_name(config: str, environment: str) -> str:
    return posixpath.join(
        posixpath.dirname(config), f"{RENDERED_PREFIX}{re.sub(r'[^A-Za-z0-9_.-]', '-', environment)}.yaml"
    )


def folders_named_by(config: ConfigFile) -> list[str]:
    """The bases of an overlay or the local dependencies of a chart, relative to its folder."""
    try:
        document = yaml.parse(config.name, decode(config.name, config.data))
    except UnreadableError:
        return []
    return [*bases_in(document), *filter(None, map(local_folder, dependencies_in(document)))]


def _source_of(configs: Sequence[ConfigFile], inputs: Inputs) -> Source | None:
    """An environment that names only values files has the first chart."""
    first, *others = sorted(configs, key=lambda config: not is_source(config.name))
    if is_kustomization(first.name):
        if others:
            message = f"This cannot be reviewed with {first.name}. List it there, or give it its own environment."
            raise UnreadableError("invalid_value", message, Location(others[0].name))
        return Overlay(first, inputs.tree)
    chart = next((config for config in (first, *inputs.configs) if is_chart(config.name)), None)
    if chart is None:
        return None
    values = [config for config in configs if config is not chart]
    for config in values:
        if is_chart(config.name) or all(
            re.search(key, config.data, re.MULTILINE) for key in (b"^kind:", b"^apiVersion:")
        ):
            if chart not in configs:
                return None
            message = f"This is not a values file, so it cannot be reviewed with {chart.name}. Review it by itself."
            raise UnreadableError("invalid_value", message, Location(config.name))
    names = (str(answer.value) for answer in inputs.answers if answer.question == RELEASE_QUESTION)
    *_, release = DEFAULT_RELEASE, *names  # the latest answer counts
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,52}", release):
        message = f"The answer to `{RELEASE_QUESTION}` must be a release's name: lower-case letters, digits and `-`."
        raise UnreadableError("invalid_value", message, Location(chart.name))
    return Chart(chart, values, inputs.tree, release)
