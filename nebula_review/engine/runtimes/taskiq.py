"""Taskiq's worker and its scheduler."""

from nebula_review.engine.base.facts import Claim, default
from nebula_review.engine.model.programs import DRAINS, LOCKED, Drain, Fate, Program, Role, Schedule, Work
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._options import given, optional_limit
from nebula_review.engine.runtimes._python import unread_jobs
from nebula_review.engine.runtimes._shapes import ask_longest, handles

_SCHEDULER = "taskiq.scheduler"
_KILLED = Claim("A killed task is lost, unless its broker waits for an acknowledgement.")


@runtime("taskiq")
def taskiq(launch: Launch) -> Program | None:
    if launch.argv[1:2] == ("scheduler",):
        return _scheduler(launch)
    if launch.argv[1:2] != ("worker",):
        return None
    longest = ask_longest(launch, "task", "Taskiq has no general time limit for tasks.")
    limit = optional_limit(given(launch, "--wait-tasks-timeout"), "taskiq.drain")
    return Program(
        runtime="taskiq-worker",
        name="taskiq worker",
        role=Role.WORKER,
        where=launch.where,
        signals=handles("taskiq.signals", SIGTERM=DRAINS, SIGINT=DRAINS),
        overlap=Claim("A queue gives each task to one worker, so old and new ones can share it."),
        work=Work("task", longest, Fate.LOST, _KILLED),
        drain=Drain(limit, clean_exit_proves=limit is None),
        gaps=unread_jobs(launch, "taskiq"),
    )


def _scheduler(launch: Launch) -> Program:
    # Schedulers that are given different objects fire different tasks.
    name = " ".join(("Taskiq", *[word for word in launch.argv[2:] if ":" in word][:1]))
    return Program(
        runtime="taskiq-scheduler",
        name="taskiq scheduler",
        role=Role.SCHEDULER,
        where=launch.where,
        signals=handles("python.signals"),
        overlap=Claim("Each scheduler sends every task, so two send each task twice.", (_SCHEDULER,)),
        schedule=Schedule(name, default(False, LOCKED, _SCHEDULER, launch.where), (_SCHEDULER,)),
    )
