"""A worker of Temporal's Python SDK. The SDK handles no signal, so the app's script decides when it stops."""

from collections.abc import Mapping

from nebula_review.engine.base.facts import Claim, Fact, default
from nebula_review.engine.files.options import Option
from nebula_review.engine.model.programs import Drain, Fate, Limit, Program, Role, Signals, Work
from nebula_review.engine.runtimes import Launch
from nebula_review.engine.runtimes._python import unread_jobs
from nebula_review.engine.runtimes._shapes import unknown_length

_STOP = "temporal.stop"
_KILLED = Claim("Temporal tries a killed activity again after its timeout, if its retry policy allows.")
_CANCELLED = Claim("An activity that outlasts `graceful_shutdown_timeout` is cancelled.", (_STOP,))


def temporal_worker(launch: Launch, name: str, signals: Fact[Signals], options: Mapping[str, Option]) -> Program:
    written = options.get("graceful_shutdown_timeout")
    limit = written.limit(_STOP) if written else Limit(default(0.0, "`graceful_shutdown_timeout`", _STOP, launch.where))
    return Program(
        runtime="python-temporal",
        name=name,
        role=Role.WORKER,
        where=launch.where,
        signals=signals,
        overlap=Claim("Temporal gives each task to one worker, so old and new ones can share a task queue."),
        work=Work("task", unknown_length(launch, "task"), Fate.RERUN, _KILLED),
        drain=Drain(limit, Fate.REQUEUED, clean_exit_proves=False),
        costs=(_CANCELLED,),
        gaps=unread_jobs(launch, "temporalio"),
    )
