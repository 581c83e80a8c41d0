"""What every source's report of a deploy is turned into. All its text is masked."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from enum import IntEnum
from functools import lru_cache, partial
from typing import Annotated, NamedTuple, TypedDict

from pydantic import AfterValidator, ValidationError

from nebula_review.engine import PLAUSIBLE_YEARS, ObservedStop, encodable, mask_command, mask_text

MAX_DEPLOYS = 10_000
ACTIVE = ("created", "queued", "preparing", "building", "releasing", "verifying")
SUCCEEDED = "succeeded"
FAILED = ("failed", "rolled_back", "rollback_failed")


class ProcessSettings(TypedDict):
    """What both a config and every NebulaCtrl release show, so that they can be matched by a digest."""

    command: list[str] | None
    grace: float | None  # None for a hook
    port: int | None
    stop_signal: str | None
    stops_first: bool | None  # None where the config does not choose it


Settings = dict[str, ProcessSettings]  # by process


class Details(TypedDict, total=False):
    """The rest of what a verdict depends on and a deploy may show. What either side lacks is no difference."""

    image: str  # without its tag
    entrypoint: list[str]
    init: bool
    restart: str
    variables: list[str]  # their names
    secrets: list[str]  # variables that a config names and gives no value
    health: dict[str, list[str]]  # by process
    replicas: dict[str, int]  # by process: the most that a config allows, or how many a deploy started


def health_check(kind: str, port: int | None, command: Sequence[str]) -> list[str]:
    """Its type, and what it probes."""
    return (
        [kind, str(port)] if kind in ("http", "tcp") else [kind, *mask_command(command)] if kind == "exec" else [kind]
    )


class Reporter(IntEnum):
    """Who reported a deploy. Where two disagree, the higher one wins."""

    WEBHOOK = 0
    PERSON = 1
    PLATFORM = 2


class Record(NamedTuple):
    """An empty field is one that this source does not know."""

    key: str
    at: datetime
    status: str = ""
    reporter: Reporter = Reporter.PLATFORM
    environment: str = ""
    service: str = ""
    service_id: str = ""
    title: str = ""
    commit: str = ""
    branch: str = ""
    image: str = ""
    actor: str = ""
    trigger: str = ""
    message: str = ""
    finished_at: datetime | None = None
    rollout_seconds: float | None = None
    until_healthy: Mapping[str, float] = {}
    log_is_cut: bool = False
    settings: Settings | None = None
    details: Details = {}
    revision: int | None = None
    stops: Sequence[ObservedStop] = ()


def storable(text: str) -> str:
    """PostgreSQL stores neither NUL nor half of a surrogate pair."""
    return encodable(text).replace("\0", "")


def masked(text: str, longest: int) -> str:
    # It is cut after masking, since half of a secret has no shape to know it by.
    return mask_text(storable(text[: longest + 4000]))[:longest].strip() if text else ""


# A history says the same few things over and over: statuses, names, branches and commands.
_cached_masked = lru_cache(maxsize=256)(masked)


@lru_cache(maxsize=256)
def _masked_argv(argv: tuple[str, ...]) -> tuple[str, ...]:
    return mask_command(map(storable, argv))


def in_range(moment: datetime) -> datetime:
    if moment.year not in PLAUSIBLE_YEARS:
        raise ValueError(f"the year must be from {PLAUSIBLE_YEARS.start} to {PLAUSIBLE_YEARS.stop - 1}")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def first_fault(error: ValidationError) -> str:
    """Without the value, which may be a secret."""
    fault = error.errors()[0]
    return f"`{'.'.join(map(str, fault['loc']))}`: {fault['msg']}." if fault["loc"] else f"{fault['msg']}."


Word = Annotated[str, AfterValidator(partial(_cached_masked, longest=40))]
Name = Annotated[str, AfterValidator(partial(_cached_masked, longest=255))]
Passage = Annotated[str, AfterValidator(partial(masked, longest=8000))]
Argv = Annotated[tuple[str, ...], AfterValidator(_masked_argv)]
Time = Annotated[datetime, AfterValidator(in_range)]
