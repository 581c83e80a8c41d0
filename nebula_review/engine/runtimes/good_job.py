"""GoodJob, which by default waits for its jobs without limit."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from nebula_review.engine.base.facts import Claim, read_at
from nebula_review.engine.files.options import UNKNOWN, Option, literal
from nebula_review.engine.frameworks.ruby.app import RubyApp
from nebula_review.engine.frameworks.ruby.libraries import GOOD_JOB
from nebula_review.engine.frameworks.ruby.recurring import guarded_by_index
from nebula_review.engine.model.jobs import Consumer
from nebula_review.engine.model.programs import DRAINS, Drain, Fate, Program, Role, Work
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._options import optional_limit, port_in
from nebula_review.engine.runtimes._ruby import UNTRAPPED, addresses, schedulers_inside, starts_server, thor_option
from nebula_review.engine.runtimes._shapes import ask_longest, handles, one_off, unknown_length

_DRAIN = "goodjob.drain"
_KILLED = Claim("A killed job loses its lock, and another process runs it again from the start.", (_DRAIN,))
_BOUND = Claim("`--shutdown-timeout` bounds the wait. Jobs that outlast it run again from the start.", (_DRAIN,))
_ADD_QUEUE = "Add `{queue}` to the `--queues` or `GOOD_JOB_QUEUES` of `{process}`."


@runtime("good_job")
def good_job(launch: Launch) -> Program:
    if "cleanup_preserved_jobs" in launch.argv:
        return one_off(launch, "good-job", "good_job cleanup_preserved_jobs")
    app = RubyApp(launch.context)
    limit = optional_limit(setting(launch, app, "shutdown-timeout"), _DRAIN, -1)
    probe = thor_option(launch, "probe-port") or app.environ.get("GOOD_JOB_PROBE_PORT")
    idles_out = thor_option(launch, "idle-timeout")
    return job_runner(launch, app, Drain(limit, clean_exit_proves=limit is None)).replace(
        listens=probe is not None or starts_server(launch, "good_job"),
        port=port_in(probe),
        embedded=schedulers_inside(launch),
        exits_by_design=idles_out and read_at("--idle-timeout", idles_out.fact.label, launch.where),
        alternatives=() if limit else (_BOUND,),
    )


def job_runner(launch: Launch, app: RubyApp, drain: Drain) -> Program:
    """GoodJob, as its own process or inside a web server."""
    if drain.limit and drain.limit.seconds.value is not None:
        longest = unknown_length(launch, "job")
    else:
        longest = ask_longest(launch, "job", "GoodJob waits for its jobs without limit.")
    cron = setting(launch, app, "enable-cron") or UNKNOWN
    schedule = None
    if launch.flag("--enable-cron", "--enable_cron") or cron.value not in (None, False, "", "false", "0"):
        keeps_records = app.settings("good_job").get("preserve_job_records")
        schedule = guarded_by_index("GoodJob", launch.where, keeps_records, "goodjob.cron")
    text = "A database lock gives each job to one process, and a unique index enqueues each cron job once."
    if schedule and not schedule.locked.value:
        text = "Job records are not kept, so two processes can both enqueue a cron job."
    return Program(
        runtime="good-job",
        name="GoodJob",
        role=Role.WORKER,
        where=launch.where,
        signals=handles(_DRAIN, SIGTERM=DRAINS, SIGINT=DRAINS, SIGQUIT=UNTRAPPED),
        overlap=Claim(text, ("goodjob.cron",)),
        work=Work("job", longest, Fate.RERUN, _KILLED),
        drain=drain,
        consumer=Consumer(GOOD_JOB, addresses(GOOD_JOB, _queues(launch, app)), _ADD_QUEUE),
        schedule=schedule,
    )


def setting(launch: Launch, app: RubyApp, name: str) -> Option | None:
    """The command wins over the app's config, and that over a variable."""
    key = name.replace("-", "_")
    return thor_option(launch, name) or app.settings("good_job").get(key) or app.environ.get(f"GOOD_JOB_{key.upper()}")


def _queues(launch: Launch, app: RubyApp) -> Iterator[str | None]:
    """The queues in `mail,sms:2;-reports`: pools with their threads, where a minus means all other queues."""
    written = setting(launch, app, "queues") or literal("*")
    if not written.known:
        yield None
        return
    frameworks = launch.app.frameworks if launch.app else ()
    sent = {destination.queue.name or "" for framework in frameworks for _, destination in framework.destinations()}
    for pool in app.workspace.vault.mask(written.text or "*").replace(" ", "").split(";"):
        names = pool.partition(":")[0].lstrip("+-").split(",")
        if pool.startswith("-"):
            names = [queue for queue in sorted(sent) if not any(fnmatchcase(queue, name) for name in names)]
        yield from filter(None, names)
