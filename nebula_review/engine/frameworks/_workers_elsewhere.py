"""Queues that a Compose file for the workers' own hosts may serve, where that file is not under review."""

import re

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.jobs import Destination
from nebula_review.engine.model.programs import Framework

_FOR_PRODUCTION = lazy_pattern(r"(?!.*\b(?:ci|dev|local|test)\b)[\w.-]+\.ya?ml")


def with_workers_elsewhere(workspace: Workspace, framework: Framework, names: list[str]) -> Framework:
    """A job on a queue that such a file names may well be taken, so the lack of a worker is a gap and no alarm."""
    words = workspace.cached("words of worker configs", lambda: _words(workspace, names))

    def doubted(destinations: tuple[Destination, ...]) -> tuple[Destination, ...]:
        return tuple(sent.replace(certain=False) if sent.queue.name in words else sent for sent in destinations)

    return framework.replace(
        jobs=tuple(job.replace(destinations=doubted(job.destinations)) for job in framework.jobs),
        other_destinations=doubted(framework.other_destinations),
    )


def _words(workspace: Workspace, names: list[str]) -> set[str]:
    """Those on the lines that speak of queues."""
    deployed = set(filter(_FOR_PRODUCTION.fullmatch, names))
    paths = (path for path in workspace.under("") if path.rpartition("/")[2] in deployed)
    others = (path for path in paths if all(config.name != path for config in workspace.inputs.configs))
    lines = (line.partition("#")[0] for path in others for line in workspace.lines(path))
    return {word for line in lines if re.search(r"(?i)queue|\s-q\b", line) for word in re.findall(r"\w[\w.-]*", line)}
