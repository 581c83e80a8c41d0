"""`qcluster`, the worker and scheduler of Django Q2."""

from nebula_review.engine.base.facts import Claim
from nebula_review.engine.files.options import UNKNOWN
from nebula_review.engine.model.programs import DRAINS, Fate, Program, Role, Work
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._groups import with_workers_signalled
from nebula_review.engine.runtimes._python import python_code, unread_jobs
from nebula_review.engine.runtimes._shapes import ask_longest, handles

_RECEIPTS = ("djangoq.receipts",)
_WITH_RECEIPTS = ("orm", "sqs", "mongo", "iron_mq")
_RERUN = Claim("A killed task is offered again after `retry`, and runs from the start.", _RECEIPTS)
_LOST = Claim("With Redis, the default broker, a killed task is lost, and so are those fetched with it.", _RECEIPTS)
_OVERLAP = Claim(
    "Each task goes to one cluster, and schedules are locked in the database, so old and new ones can overlap.",
    ("djangoq.schedules",),
)
_BACKLOG = Claim("Before it exits it also runs the tasks that it has fetched, up to `queue_limit`.", ("djangoq.drain",))
_SENTINEL_DIES = Claim(
    "That kills it and the running tasks. `qcluster` itself may then hang until it is killed.",
    ("djangoq.sentinel",),
)


@runtime("manage.py", "django-admin")
def qcluster(launch: Launch) -> Program | None:
    if launch.argv[1:2] != ("qcluster",):
        return None
    cluster = (python_code(launch).django_setting("Q_CLUSTER") or UNKNOWN).entries
    has_receipts = any(broker in cluster for broker in _WITH_RECEIPTS)
    longest = ask_longest(launch, "task", "`qcluster` does not enforce `timeout` while it stops.")
    program = Program(
        runtime="django-q",
        name="qcluster",
        role=Role.WORKER,
        where=launch.where,
        signals=handles("djangoq.signals", SIGTERM=DRAINS, SIGINT=DRAINS),
        overlap=_OVERLAP,
        work=Work("task", longest, Fate.RERUN, _RERUN) if has_receipts else Work("task", longest, Fate.LOST, _LOST),
        costs=(_BACKLOG,),
        gaps=unread_jobs(launch, "django_q"),
    )
    return with_workers_signalled(launch, program, _SENTINEL_DIES, whom="sentinel process")
