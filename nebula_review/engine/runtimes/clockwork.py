"""Clockwork, which fires every event however many others do."""

from nebula_review.engine.base.facts import Claim, assumed
from nebula_review.engine.model.programs import ABORTS, DRAINS, LOCKED, Program, Role, Schedule
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._ruby import UNTRAPPED, unread_jobs
from nebula_review.engine.runtimes._shapes import handles

_EVENTS = "clockwork.events"


@runtime("clockwork")
def clockwork(launch: Launch) -> Program:
    locked = assumed(False, LOCKED, "The app's events take no lock.", _EVENTS, launch.where)
    return Program(
        runtime="clockwork",
        name="Clockwork",
        role=Role.SCHEDULER,
        where=launch.where,
        signals=handles("clockwork.signals", SIGTERM=DRAINS, SIGHUP=DRAINS, SIGINT=ABORTS, SIGQUIT=UNTRAPPED),
        overlap=Claim("Clockwork takes no lock, so while two run, each fires every event.", (_EVENTS,), (locked,)),
        schedule=Schedule(" ".join(("Clockwork", *launch.argv[1:2])), locked, (_EVENTS,)),
        costs=(Claim("Events with no `at` fire whenever Clockwork starts, so every deploy runs them.", (_EVENTS,)),),
        gaps=unread_jobs(launch, "clockwork"),
    )
