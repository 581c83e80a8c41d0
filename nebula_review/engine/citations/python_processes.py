"""What runs around a Python app: Celery's pool and daemons, Flower, schedulers, and Django's commands."""

from nebula_review.engine.citations import Repository
from nebula_review.engine.citations.python import CELERY, DJANGO

BILLIARD = Repository("celery/billiard", "bd2f803b78f9f2a7fce62ed6d846333270f29e07", "billiard 4.3")
RQ_SCHEDULER = Repository("rq/rq-scheduler", "134c2eb1b8c65510bc1b8fdfdbe787decef890f2", "rq-scheduler 0.14")
FLOWER = Repository("mher/flower", "e6cf8ef78776098bf8d3f1674056fc00dd62e388", "Flower 2")
DJANGO_TASKS = Repository("RealOrangeOne/django-tasks", "37dfb4c30da96dcaf5cc4f2c7aae0ea0cde75b3c", "django-tasks 0.9")
APSCHEDULER = Repository("agronholm/apscheduler", "6c72a51416893eb0eebbe63d0f2a0151952cab59", "APScheduler 3.11")
SCHEDULE = Repository("dbader/schedule", "82a43db1b938d8fdf60103bd41f329e06c8d3651", "schedule 1.2")
FASTAPI_UTILS = Repository("fastapiutils/fastapi-utils", "e9e7e2c834d703503a3bf5d5605db6232dd853b9")
CPYTHON = Repository("python/cpython", "5fb7c2ad0b59b670898c8b1622ddc37331b5cb9e")

_DB_WORKER = "django_tasks/backends/database/management/commands/db_worker.py"

SOURCES = {
    "python.signals": CPYTHON.cite(
        "Python turns SIGINT into `KeyboardInterrupt`. It handles SIGTERM only if the program installs a handler.",
        "Doc/library/signal.rst",
        "34-37",
        "docs",
    ),
    "python.apscheduler": APSCHEDULER.cite(
        "APScheduler does not coordinate between processes, so two that share a job store can both run a job.",
        "docs/faq.rst",
        "74-83",
        "measured",
    ),
    "python.schedule": SCHEDULE.cite(
        "`schedule` keeps its jobs in the memory of one process, so each process runs its own.",
        "docs/index.rst",
        "53-62",
        "derived",
    ),
    "python.repeat_every": FASTAPI_UTILS.cite(
        "`repeat_every` starts a loop in the process that calls the function, and takes no lock.",
        "fastapi_utils/tasks.py",
        "76-114",
    ),
    "django.tasks.signals": DJANGO_TASKS.cite(
        "On SIGTERM, SIGINT or SIGQUIT `db_worker` finishes its task and exits. A second signal ends the task.",
        _DB_WORKER,
        "57-80",
        "measured",
    ),
    "django.tasks.queues": DJANGO_TASKS.cite(
        "`db_worker` locks and claims a task of the queues that `--queue-name` gives it.", _DB_WORKER, "99-119"
    ),
    "django.tasks.killed": DJANGO_TASKS.cite(
        "A worker takes only tasks that are ready, so one that was claimed and never finished is not taken again.",
        "django_tasks/backends/database/models.py",
        "60-68",
        "measured",
    ),
    "celery.pool.signals": BILLIARD.cite(
        "A process of the prefork pool exits on SIGTERM, in the middle of its task. It ignores SIGINT.",
        "billiard/common.py",
        "98-106",
        "measured",
    ),
    "celery.pool.lost": CELERY.cite(
        "A task whose pool process dies is acknowledged, even with late acks, unless `task_reject_on_worker_lost` "
        "is set.",
        "docs/userguide/configuration.rst",
        "703-714",
        "docs",
    ),
    "celery.multi": CELERY.cite("`celery multi` starts each worker with `--detach`.", "celery/apps/multi.py", "128"),
    "flower.stop": FLOWER.cite("Flower exits at once on SIGTERM or SIGINT.", "flower/command.py", "27-59"),
    "rqscheduler.lock": RQ_SCHEDULER.cite(
        "A scheduler enqueues only while it holds a lock in Redis. On SIGTERM or SIGINT it frees the lock and exits.",
        "rq_scheduler/scheduler.py",
        "87-129",
    ),
    "django.runserver": DJANGO.cite(
        "The development server's reloader exits at once on SIGTERM, and waits for no request.",
        "django/utils/autoreload.py",
        "662-663",
    ),
}
