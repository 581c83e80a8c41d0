"""Que, which takes its jobs from PostgreSQL."""

from nebula_review.engine.base.facts import Claim
from nebula_review.engine.model.programs import DRAINS, Fate, Program, Role, Work
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._ruby import schedulers_inside, unread_jobs
from nebula_review.engine.runtimes._shapes import ask_longest, handles

_KILLED = Claim("A killed job loses its lock, and another worker runs it again from the start.", ("que.killed",))


@runtime("que")
def que(launch: Launch) -> Program:
    return Program(
        runtime="que",
        name="Que",
        role=Role.WORKER,
        where=launch.where,
        signals=handles("que.signals", SIGTERM=DRAINS, SIGINT=DRAINS),
        overlap=Claim(
            "A database lock gives each job to one worker, so old and new ones can overlap.", ("que.killed",)
        ),
        work=Work("job", ask_longest(launch, "job", "Que waits for its jobs without limit."), Fate.RERUN, _KILLED),
        embedded=schedulers_inside(launch),
        gaps=unread_jobs(launch, "que"),
    )
