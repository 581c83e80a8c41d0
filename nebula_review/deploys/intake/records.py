"""The one form in which every source tells of a deploy. All its text is masked."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from enum import IntEnum
from functools import partial
from typing import Annotated, NamedTuple, TypedDict

from pydantic import AfterValidator, ValidationError

from nebula_review.engine.judging.docker import Seen
from nebula_review.engine.judging.documents import YEARS
from nebula_review.engine.secrets import Vault, mask_text

MAX_DEPLOYS = 10_000
ACTIVE = ("created", "queued", "preparing", "building", "releasing", "verifying")
SUCCEEDED = "succeeded"
FAILED = ("failed", "rolled_back", "rollback_failed")


class ProcessSettings(TypedDict):
    """What both a config and a NebulaCtrl release show. A release has neither variables' values nor replicas."""

    command: list[str] | None
    grace: float | None  # None for a hook
    port: int | None
    stop_signal: str | None
    stops_first: bool | None  # None where the config does not choose it


Settings = dict[str, ProcessSettings]  # by process


class Teller(IntEnum):
    """From the least detailed."""

    WEBHOOK = 0
    PERSON = 1
    PLATFORM = 2


class Record(NamedTuple):
    """An empty field is one that this source does not know."""

    key: str
    at: datetime
    status: str = ""
    teller: Teller = Teller.PLATFORM
    environment: str = ""
    service: str = ""
    service_id: str = ""
    title: str = ""
    commit: str = ""
    branch: str = ""
    actor: str = ""
    trigger: str = ""
    message: str = ""
    finished_at: datetime | None = None
    rollout_seconds: float | None = None
    until_healthy: Mapping[str, float] = {}
    log_is_cut: bool = False
    settings: Settings | None = None
    revision: int | None = None
    stops: Sequence[Seen] = ()


def storable(text: str) -> str:
    """PostgreSQL stores neither NUL nor half of a surrogate pair."""
    return text.encode(errors="replace").decode().replace("\0", "")


def masked(text: str, longest: int) -> str:
    # It is cut after masking, since half of a secret has no shape to know it by.
    return mask_text(storable(text[: longest + 4000]))[:longest].strip() if text else ""


def masked_argv(argv: list[str]) -> list[str]:
    return list(Vault().mask_argv(map(storable, argv)))


def in_range(moment: datetime) -> datetime:
    if moment.year not in YEARS:
        raise ValueError(f"the year must be from {YEARS.start} to {YEARS.stop - 1}")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def first_fault(error: ValidationError) -> str:
    """Without the value, which may be a secret."""
    fault = error.errors()[0]
    return f"`{'.'.join(map(str, fault['loc']))}`: {fault['msg']}." if fault["loc"] else f"{fault['msg']}."


Word = Annotated[str, AfterValidator(partial(masked, longest=40))]
Name = Annotated[str, AfterValidator(partial(masked, longest=255))]
Passage = Annotated[str, AfterValidator(partial(masked, longest=8000))]
Argv = Annotated[list[str], AfterValidator(masked_argv)]
Time = Annotated[datetime, AfterValidator(in_range)]
