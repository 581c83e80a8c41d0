"""A deploy that a person or their script describes, for a platform that keeps no history of its own."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from nebula_review.deploys.intake.nebulactrl import Id
from nebula_review.deploys.intake.records import Name, Record, Reporter, Time
from nebula_review.engine import ObservedStop

Status = Literal["succeeded", "failed", "rolled_back", "canceled"]
STATUSES: tuple[Status, ...] = get_args(Status)
COMMIT_PATTERN = r"^[0-9a-fA-F]{0,64}$"

RequiredName = Annotated[Name, Field(min_length=1)]
Commit = Annotated[str, StringConstraints(pattern=COMMIT_PATTERN, to_lower=True)]
RevisionNumber = Annotated[int, Field(ge=1, lt=2**31)]


def key_of(environment: str, service: str, at: datetime) -> str:
    """For a deploy that was given no id."""
    return hashlib.sha256(repr((environment, service, at.isoformat())).encode()).hexdigest()[:32]


class ManualDeploy(BaseModel):
    model_config = ConfigDict(extra="forbid")

    service: RequiredName
    environment: RequiredName = "production"
    at: Time = Field(description="When it started. A time with no zone is UTC.")
    finished_at: Time | None = None
    status: Status = "succeeded"
    revision: RevisionNumber | None = Field(
        None, description="The revision that it shipped, if the commit does not show that."
    )
    title: Name = ""
    commit: Commit = ""
    id: Id | None = Field(None, description="Without one, its environment, service and start identify it.")

    def record(self, actor: str, stops: Sequence[ObservedStop]) -> Record:
        """Holds only the fields that were sent, so that a default does not undo what an earlier request gave."""
        said = self.model_dump(include=ManualDeploy.model_fields.keys() - {"id"}, exclude_unset=True)
        key = (self.id or key_of(self.environment, self.service, self.at)).lower()
        return Record(key=key, reporter=Reporter.PERSON, actor=actor, stops=stops, **said)


class Correction(BaseModel):
    """What it leaves out stays as it was."""

    model_config = ConfigDict(extra="forbid")

    service: RequiredName = ""
    environment: RequiredName = ""
    at: Time = Field(default_factory=datetime.now, description="Its end moves with it, unless `finished_at` is given.")
    finished_at: Time | None = None
    status: Status = "succeeded"
    revision: RevisionNumber | None = Field(default=None, description="Null leaves it to the commit and the settings.")
    title: Name = ""
    commit: Commit = ""
