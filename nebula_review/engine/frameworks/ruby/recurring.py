"""Scheduled jobs in a YAML file, which Solid Queue and Sidekiq's cron gems write in much the same way."""

from collections.abc import Iterator, Sequence

from nebula_review.engine.base.facts import Claim, Fact, Location, default, read_at, unknown
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.options import UNKNOWN, Option, literal
from nebula_review.engine.frameworks.ruby.app import RubyApp, entries_of
from nebula_review.engine.model.programs import Schedule, Task
from nebula_review.engine.parsers.tree import Node, items_of, pairs_of, text_of

_HOUSEKEEPING = "SolidQueue::Job.clear_finished"


class Entry(Record):
    task: Task
    kind: str  # the key that says when it is due
    job: str | None  # None for a command
    queue: Fact[str | None] | None


def entries_in(app: RubyApp, schedule: Node | None, kinds: Sequence[str]) -> Iterator[Entry]:
    named: list[tuple[Node, Node]] = [(pair.key, pair.value) for pair in pairs_of(schedule).values()]
    for key, node in named or [(item.get("name") or item, item) for item in items_of(schedule)]:
        values = entries_of(node)
        kind = next((kind for kind in kinds if kind in values), None)
        environments = text_of(values.get("rails_env")) or app.environment or ""
        is_off = text_of(values.get("enabled")) == "false" or text_of(values.get("status")) == "disabled"
        if kind is None or is_off or (app.environment or "") not in environments:
            continue
        name, due, command = app.name_in(key) or "a task", values[kind], text_of(values.get("command"))
        frequency = app.name_in(next(iter(items_of(due)), due)) or "unknown"
        # Every new Rails app has this task, whether or not it ever enqueues a job.
        task = Task(name, key.where, frequency, True, certain=_HOUSEKEEPING not in (command or ""))
        job = None if command else app.name_in(values.get("class") or values.get("klass")) or name
        queue = None
        if written := values.get("queue"):
            text = app.name_in(written)
            queue = read_at(text, "Queue", written.where) if text else unknown("Queue", written.where)
        yield Entry(task, kind, job, queue)


def solid_queue_entries(app: RubyApp, path: str | None = None) -> list[Entry]:
    path = path or app.environ.text("SOLID_QUEUE_RECURRING_SCHEDULE") or "config/recurring.yml"
    root = app.document(app.files.read(path))
    return list(entries_in(app, entries_of(root).get(app.environment or "", root), ("schedule",)))


def solid_queue_schedule(app: RubyApp, path: str | None = None) -> Schedule | None:
    keeps_records = app.settings("solid_queue").get("preserve_finished_jobs")
    advice = Claim("Run `bin/jobs` without `--skip-recurring` in one process.", ("solid.recurring",))
    return _schedule("Solid Queue", solid_queue_entries(app, path), keeps_records, advice)


def good_job_entries(app: RubyApp) -> Iterator[Entry]:
    """They are only sure to be left out where we see every way to switch `enable_cron` on."""
    settings = app.settings("good_job")
    switch = settings.get("enable_cron") or app.environ.lookup("GOOD_JOB_ENABLE_CRON", literal(False))
    cron = settings.get("cron", literal({}))
    if not cron.known and cron.fact.where:
        yield Entry(Task("config.good_job.cron", cron.fact.where, "unknown", True, certain=False), "cron", None, None)
    for name, entry in (cron.entries | app.settings("good_job.cron")).items():
        if where := entry.fact.where:
            job, due = (entry.entries.get(key, UNKNOWN).text for key in ("class", "cron"))
            chosen = entry.entries.get("set", UNKNOWN).entries.get("queue")
            queue = chosen and (read_at(chosen.text, "Queue", where) if chosen.text else unknown("Queue", where))
            mask = app.workspace.vault.mask
            yield Entry(
                Task(mask(name), where, mask(due or "unknown"), True, certain=switch.fact.certain), "cron", job, queue
            )


def good_job_schedule(app: RubyApp) -> Schedule | None:
    keeps_records = app.settings("good_job").get("preserve_job_records")
    advice = Claim("Set `config.good_job.enable_cron`, or give a worker `--enable-cron`.", ("goodjob.cron",))
    return _schedule("GoodJob", list(good_job_entries(app)), keeps_records, advice)


def _schedule(name: str, entries: Sequence[Entry], keeps_records: Option | None, how_to_run: Claim) -> Schedule | None:
    if not entries:
        return None
    schedule = guarded_by_index(name, entries[0].task.where, keeps_records, how_to_run.citations[0])
    tasks = tuple(entry.task.replace(one_server=schedule.locked.value) for entry in entries)
    return schedule.replace(tasks=tasks, start_advice=how_to_run)


def guarded_by_index(name: str, where: Location, keeps_records: Option | None, source: str) -> Schedule:
    """A unique index stops a task from being enqueued twice, but only if finished jobs are kept."""
    label = "A unique index guards each recurring task"
    locked: Fact[bool | None] = default(True, label, source, where)
    if keeps_records and keeps_records.value is False:
        locked = keeps_records.fact.to(False, label)
    return Schedule(name, locked, (source,))
