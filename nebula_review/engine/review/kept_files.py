"""Which files of a release must be kept, for a comparison that is made later or elsewhere."""

from collections.abc import Collection, Iterable

from nebula_review.engine.frameworks.schema.layout import files_to_compare, layout_of
from nebula_review.engine.review.model import Model


def app_folders(model: Model) -> list[str]:
    folders = {workload.container.image.app for workload in model.workloads}
    return sorted(folder for folder in folders if folder is not None)


def files_to_keep(folders: Iterable[str], paths: Collection[str]) -> list[str]:
    """The apps' source files, and any migration outside the apps. Empty if no app has source code."""
    kept: set[str] = set()
    outside, has_source = set(paths), False
    for folder in folders:
        prefix = f"{folder}/" if folder else ""
        inside = [path for path in paths if path.startswith(prefix)]
        layout = layout_of(inside, folder)
        has_source |= bool(layout.code or layout.migrations)
        kept.update(prefix + path for path in files_to_compare(path.removeprefix(prefix) for path in inside))
        outside.difference_update(inside)
    return sorted(kept.union(file.path for file in layout_of(outside).migrations)) if has_source else []
