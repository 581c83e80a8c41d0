"""Charts and overlays are rendered before they are read. Nothing here is loaded for any other config."""

import posixpath
from importlib import import_module
from typing import cast

from nebula_review.engine import platforms
from nebula_review.engine.base.inputs import ConfigFile, Inputs
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.platforms.base.rendering import Renderer, RenderError, RenderingModule, RenderJob
from nebula_review.engine.review.analysis import analyse
from nebula_review.engine.review.model import Model
from nebula_review.engine.review.reading import check_limits, read
from nebula_review.engine.review.report.findings import merged_findings, results_by_environment

__all__ = ["RenderError", "RenderJob", "folders_named_by", "read_rendered"]


def read_rendered(inputs: Inputs, renderer: Renderer, *, with_changes: bool) -> tuple[Model, dict[str, bytes]]:
    """The model, and the sources with what they rendered to. Each change costs one more rendering."""
    try:
        check_limits(inputs.configs)
    except UnreadableError:
        return read(inputs), {}
    source = next(config for config in inputs.configs if platforms.is_source(config.name))
    renderings, rendered = _module_for(source).render_all(inputs, renderer)
    model = read(inputs._replace(renderings=renderings))
    if with_changes and model.platform:
        analyses = [analyse(model, index) for index in range(len(model.workloads))]
        found = merged_findings(model, results_by_environment(model, analyses))
        for name, result in rendered.items():
            remedies = (merged.finding.remedy for merged in found if name in merged.environments)
            shared = {path for other in rendered.values() if other is not result for path in other.files}
            result.prove(model.platform, filter(None, remedies), shared)
    files = {path: data for result in rendered.values() for path, data in result.files.items()}
    return model, files | {renderings[name].name: renderings[name].text.encode() for name in rendered}


def folders_named_by(source: ConfigFile) -> list[str]:
    """The folders that it builds on, relative to its own."""
    return _module_for(source).folders_named_by(source)


def _module_for(source: ConfigFile) -> RenderingModule:
    kind = platforms.source_kinds()[posixpath.basename(source.name)]
    platform = next(platform for platform in platforms.all_platforms() if kind in platform.sources)
    return cast(RenderingModule, import_module(f"{platforms.__name__}.{platform.id}.rendering"))
