"""Python's smaller job libraries: arq, Django Q2, Procrastinate and Taskiq."""

from nebula_review.engine.citations import Repository

ARQ = Repository("python-arq/arq", "3914e48c530f0e5acf02cb340b1f8f3e201ba895", "arq 0.26")
DJANGO_Q = Repository("django-q2/django-q2", "fa935f89ab271bafd52eb87ff276e0521b5eb949", "Django Q2 1.11")
PROCRASTINATE = Repository("procrastinate-org/procrastinate", "f099a753730d5492bdebdc1c1f2796ffa5cf5671")
TASKIQ = Repository("taskiq-python/taskiq", "ae2b788007a4c985394dda913f4df875ec79711a")

SOURCES = {
    "arq.signals": ARQ.cite(
        "On SIGTERM or SIGINT arq waits `job_completion_wait`, 0 by default, and then cancels its jobs. With "
        "`handle_signals` off it handles neither.",
        "arq/worker.py",
        "278-286",
        "measured",
    ),
    "arq.cancelled": ARQ.cite(
        "A cancelled job is run again, unless `retry_jobs` is off.", "arq/worker.py", "606-625", "measured"
    ),
    "arq.lock": ARQ.cite(
        "A worker marks its job as in progress. Others pass over the job until that mark expires.",
        "arq/worker.py",
        "445-458",
    ),
    "djangoq.signals": DJANGO_Q.cite(
        "On SIGTERM or SIGINT `qcluster` stops its sentinel process and waits for it.",
        "django_q/cluster.py",
        "108-127",
        "measured",
    ),
    "djangoq.drain": DJANGO_Q.cite(
        "A stopping cluster runs every task that it has fetched, and no longer enforces `timeout`.",
        "django_q/cluster.py",
        "346-396",
    ),
    "djangoq.sentinel": DJANGO_Q.cite(
        "The sentinel process dies of SIGTERM.", "django_q/cluster.py", "171-173", "measured"
    ),
    "djangoq.receipts": DJANGO_Q.cite(
        "The default Redis broker has no receipts. The others offer an unfinished task again after `retry`.",
        "docs/brokers.rst",
        "7-14",
        "docs",
    ),
    "djangoq.schedules": DJANGO_Q.cite(
        "A cluster locks the schedules that it fires.", "django_q/scheduler.py", "39-45"
    ),
    "procrastinate.signals": PROCRASTINATE.cite(
        "On SIGTERM or SIGINT a worker waits for its jobs. Its graceful timeout only asks them to abort.",
        "docs/howto/advanced/shutdown.md",
        "3-19",
        "measured",
    ),
    "procrastinate.killed": PROCRASTINATE.cite(
        "A killed job stays in `doing` until the app retries stalled jobs.",
        "docs/howto/production/retry_stalled_jobs.md",
        "3-8",
        "measured",
    ),
    "procrastinate.periodic": PROCRASTINATE.cite(
        "A periodic task is deferred once per period, however many workers run.",
        "docs/howto/advanced/cron.md",
        "20-23",
        "docs",
    ),
    "taskiq.signals": TASKIQ.cite(
        "SIGTERM and SIGINT both shut the worker down.", "taskiq/cli/worker/process_manager.py", "182-184", "measured"
    ),
    "taskiq.drain": TASKIQ.cite(
        "A stopping worker waits for its tasks, for at most `--wait-tasks-timeout` if that is given.",
        "docs/guide/cli.md",
        "144-149",
        "measured",
    ),
    "taskiq.scheduler": TASKIQ.cite(
        "Each running scheduler may send every task.", "docs/guide/scheduling-tasks.md", "40-42", "docs"
    ),
}
