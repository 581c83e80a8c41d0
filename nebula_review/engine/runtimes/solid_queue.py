"""Solid Queue, which returns unfinished jobs to the queue after `shutdown_timeout`."""

from collections.abc import Iterator, Mapping

from nebula_review.engine.base.facts import Claim, default
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.files.options import UNKNOWN, Option
from nebula_review.engine.frameworks._sources import files_matching
from nebula_review.engine.frameworks.ruby.app import RubyApp, entries_of
from nebula_review.engine.frameworks.ruby.libraries import SOLID_QUEUE
from nebula_review.engine.frameworks.ruby.recurring import solid_queue_schedule
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.model.jobs import Consumer
from nebula_review.engine.model.programs import ABORTS, DRAINS, Drain, Fate, Limit, Program, Role, Work
from nebula_review.engine.parsers.tree import Node, items_of
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._ruby import addresses, schedulers_inside, thor_option
from nebula_review.engine.runtimes._shapes import handles, unknown_length

_SIGNALS = "solid.signals"
_KILLED = Claim(
    "A killed job is marked failed with `ProcessPrunedError` about five minutes later, and is not run again.",
    ("solid.killed",),
)
_RETURNED = Claim(
    "A job that outlasts `shutdown_timeout` returns to the queue and runs again from the start. A longer grace does "
    "not change that.",
    (_SIGNALS,),
)
_LONGER = Claim(
    "To let long jobs finish, raise `config.solid_queue.shutdown_timeout` and the grace together.", (_SIGNALS,)
)
_DELAYS_A_JOB = lazy_pattern(rb"(?m)^[ \t]*+retry_on\b|(?:\bset|deliver_later)\([^()]{0,200}\bwait(?:_until)?:")
_ADD_QUEUE = "Add `{queue}` to the `queues` of a worker in `config/queue.yml`."


@runtime("jobs", "rake", "rails")
def solid_queue(launch: Launch) -> Program | None:
    is_binstub = launch.argv[0].endswith("bin/jobs") and "check" not in launch.argv
    if not is_binstub and "solid_queue:start" not in launch.argv:
        return None
    return supervisor(launch).replace(embedded=schedulers_inside(launch))


def supervisor(launch: Launch) -> Program:
    app = RubyApp(launch.context)
    written = app.settings("solid_queue").get("shutdown_timeout")
    limit = written.limit(_SIGNALS) if written else Limit(default(5.0, "`shutdown_timeout`", _SIGNALS, launch.where))
    schedule = None
    skips = app.environ.text("SOLID_QUEUE_SKIP_RECURRING") not in (None, "", "false", "0")
    if not skips and not launch.flag("--skip-recurring", "--skip_recurring"):
        schedule = solid_queue_schedule(app, (thor_option(launch, "recurring-schedule-file") or UNKNOWN).text)
    text = "The database gives each job to one worker, and a unique index enqueues each recurring task once."
    if schedule and not schedule.locked.value:
        text = "Finished jobs are not kept, so two schedulers can both enqueue a recurring task."
    named = thor_option(launch, "config-file", "-c") or app.environ.get("SOLID_QUEUE_CONFIG")
    config = _config(app, named)
    return Program(
        runtime="solid-queue",
        name="Solid Queue",
        role=Role.WORKER,
        where=launch.where,
        signals=handles(_SIGNALS, SIGTERM=DRAINS, SIGINT=DRAINS, SIGQUIT=ABORTS),
        overlap=Claim(text, ("solid.recurring",)),
        work=Work("job", unknown_length(launch, "job"), Fate.FAILED, _KILLED, if_aborted=Fate.REQUEUED),
        drain=Drain(limit, Fate.REQUEUED, clean_exit_proves=False),
        consumer=Consumer(SOLID_QUEUE, addresses(SOLID_QUEUE, _queues(app, config)), _ADD_QUEUE),
        schedule=schedule,
        costs=(_RETURNED,),
        alternatives=(_LONGER,),
        # With several files, another process may have the dispatcher.
        gaps=() if named else tuple(_without_dispatcher(app, config)),
    )


def _config(app: RubyApp, named: Option | None) -> dict[str, Node]:
    paths = [named.text or ""] if named else ["config/queue.yml", "config/solid_queue.yml"]
    config = entries_of(app.document(app.files.read_first(*paths)))
    return entries_of(config.get(app.environment or "")) or config


def _queues(app: RubyApp, config: Mapping[str, Node]) -> Iterator[str | None]:
    # With none of these it starts one worker for all queues. A file that we cannot see may do the same.
    if config.keys().isdisjoint(("workers", "dispatchers", "scheduler")):
        yield "*"
    for worker in items_of(config.get("workers")):
        queues = entries_of(worker).get("queues")
        names = map(app.name_in, items_of(queues) or [queues]) if queues else ["*"]
        # It ignores a pattern that does not end in `*`.
        yield from (name for name in names if name is None or "*" not in name or name.endswith("*"))


def _without_dispatcher(app: RubyApp, config: Mapping[str, Node]) -> Iterator[Gap]:
    if app.root is None or "workers" not in config or "dispatchers" in config:
        return
    if file := next(files_matching(app.workspace, app.root, (".rb",), _DELAYS_A_JOB, (b"retry_on", b"wait")), None):
        message = f"Solid Queue has no `dispatchers`, so a job that `{file.where.file}` delays or retries never runs."
        yield Gap("no_dispatcher", message, "Add `dispatchers` beside `workers`.", config["workers"].where)
