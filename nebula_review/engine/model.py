"""The result of reading: all that analysis needs, and no secret. It can be pickled."""

from collections.abc import Mapping
from typing import NamedTuple

from nebula_review.engine.container import Container, Placed
from nebula_review.engine.deployment import Environment, Process, Service
from nebula_review.engine.inputs import Answer, Policy
from nebula_review.engine.platforms.base import Platform
from nebula_review.engine.problems import Problem


class Workload(NamedTuple):
    """One process in one environment: the unit of analysis."""

    environment: Environment
    service: Service
    process: Process
    container: Container
    programs: tuple[Placed, ...]


class Model(NamedTuple):
    platform: Platform | None  # None where the config was unreadable
    workloads: tuple[Workload, ...]
    problems: tuple[Problem, ...]
    configs: tuple[str, ...]
    sources: Mapping[str, str]  # the masked copy of each config, and of each app file that a reader asked for
    policy: Policy
    answers: tuple[Answer, ...]
    challenges: Mapping[Answer, str]  # answers that a file contradicts, and how
