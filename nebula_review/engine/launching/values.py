"""The way from an app's raw files into the model."""

from nebula_review.engine.deployment import UNSEEN, Variable
from nebula_review.engine.facts import Location, read_at, unknown
from nebula_review.engine.problems import Problem
from nebula_review.engine.workspace import Workspace


def variable_of(workspace: Workspace, name: str, raw: str, where: Location) -> Variable:
    if UNSEEN in raw and name != "PATH":
        return Variable(unknown(f"`{name}`", where))
    return workspace.vault.variable(name, read_at(raw, f"`{name}`", where))


def note_unread(workspace: Workspace, where: Location, reason: str) -> None:
    workspace.problems.append(Problem("file_skipped", "note", f"{reason} What it would settle stays unknown.", where))
