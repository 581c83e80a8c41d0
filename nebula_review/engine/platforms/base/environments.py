"""Formats that hold one environment a file."""

from collections.abc import Collection, Iterable

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.inputs import ConfigFile
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.model.deployment import PRODUCTION_NAMES


def files_by_environment(configs: Iterable[ConfigFile]) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for config in configs:
        files.setdefault(config.environment or "production", []).append(config.name)
    return files


def file_by_environment(configs: Iterable[ConfigFile]) -> dict[str, str]:
    """For a platform whose files do not merge."""
    files = files_by_environment(configs)
    for name, (first, *more) in files.items():
        if more:
            message = (
                f"`{name}` already has {first}, and these files cannot be merged. Give this one its own environment."
            )
            raise UnreadableError("invalid_value", message, Location(more[0]))
    return {name: paths[0] for name, paths in files.items()}


def production_among(names: Collection[str]) -> str | None:
    return next((name for usual in PRODUCTION_NAMES for name in names if name.lower() == usual), None)
