"""Celery, RQ, gunicorn, uvicorn and Django."""

from nebula_review.engine.sources import Repository

CELERY = Repository("celery/celery", "5dc781f0bd5f36186bfcc74e0a4f9f654452c69b", "Celery 5.6")
KOMBU = Repository("celery/kombu", "9ee8595b835c77b4f04cfb54b40b5d446f985a35", "Kombu 5.6")
REDBEAT = Repository("sibson/redbeat", "a7fd9e9a7b7aaa6f07a62a952ce4a02924e273a8", "RedBeat 2.4")
GUNICORN = Repository("benoitc/gunicorn", "65ac1a3a4c0aa00960968c720d6e6bd2ac32f1b9", "gunicorn 26.1")
UVICORN = Repository("Kludex/uvicorn", "d26c85c27bb8ea66237ff43f90ca23b774a3c1ce", "uvicorn 0.51")
RQ = Repository("rq/rq", "aa666a8a60dbc5e8bb43f166cda869c67426a11a", "RQ 2.10")
DAPHNE = Repository("django/daphne", "c19f2f4301cc0c26fbf7ed2080eace9e76aec3b6", "Daphne 4.2")
DJANGO = Repository("django/django", "5.2.20", "Django 5.2")

SOURCES = {
    "celery.worker.signals": CELERY.cite(
        "On SIGTERM or SIGINT a worker finishes its running tasks, however long they take. SIGQUIT cancels them, "
        "and so does SIGTERM under `REMAP_SIGTERM=SIGQUIT`.",
        "docs/userguide/workers.rst",
        "119-154",
        "measured",
    ),
    "celery.worker.soft": CELERY.cite(
        "`worker_soft_shutdown_timeout` puts off the cancelling in a cold stop. It sets no limit on a warm one.",
        "celery/apps/worker.py",
        "406-441",
        "measured",
        "Celery 5.5 and later",
    ),
    "celery.worker.limits": CELERY.cite(
        "Only the hard time limit ends a task for certain. There is none by default, and only the prefork and gevent "
        "pools enforce one.",
        "docs/userguide/workers.rst",
        "737-783",
        "docs",
    ),
    "celery.worker.env": CELERY.cite(
        "Variables that begin with `CELERY_`, such as `CELERY_WORKER_TIME_LIMIT`, stand in for the command's options.",
        "celery/bin/celery.py",
        "227",
    ),
    "celery.worker.acks": CELERY.cite(
        "A task is acknowledged just before it runs, so the broker has no copy to deliver again. `task_acks_late` "
        "acknowledges it afterwards.",
        "docs/userguide/configuration.rst",
        "640-646",
        "measured",
    ),
    "celery.visibility": KOMBU.cite(
        "Redis offers an unacknowledged message again after `visibility_timeout`, which is 3600 s by default.",
        "kombu/transport/redis.py",
        "726",
        "measured",
    ),
    "celery.visibility.sqs": KOMBU.cite(
        "Celery creates SQS queues with a visibility timeout of 1800 s. A queue that exists keeps its own.",
        "kombu/transport/SQS/__init__.py",
        "326",
    ),
    "celery.visibility.rule": CELERY.cite(
        "A task that stays unacknowledged past the visibility timeout goes to another worker and runs again.",
        "docs/getting-started/backends-and-brokers/redis.rst",
        "207-239",
        "measured",
    ),
    "celery.rabbitmq": CELERY.cite(
        "RabbitMQ closes the channel of a delivery that stays unacknowledged past `consumer_timeout`, by default 30 "
        "minutes.",
        "docs/userguide/calling.rst",
        "288-292",
        "docs",
        "RabbitMQ 3.8.17 and later",
    ),
    "celery.beat.single": CELERY.cite(
        "Beat takes no lock, so every beat that runs a schedule sends each of its tasks.",
        "docs/userguide/periodic-tasks.rst",
        "19-22",
        "measured",
    ),
    "celery.beat.signals": CELERY.cite(
        "On SIGTERM or SIGINT beat saves its schedule and exits.", "celery/apps/beat.py", "155-160", "measured"
    ),
    "celery.redbeat": REDBEAT.cite(
        "RedBeat waits for a lock in Redis before it sends anything, and frees the lock when it stops cleanly. An "
        "empty `redbeat_lock_key` turns the lock off.",
        "redbeat/schedulers.py",
        "642-694",
    ),
    "gunicorn.signals": GUNICORN.cite(
        "SIGTERM gives requests the graceful timeout and then kills the workers. SIGINT and SIGQUIT drop requests at "
        "once.",
        "gunicorn/arbiter.py",
        "319-331",
        "measured",
    ),
    "gunicorn.config": GUNICORN.cite(
        "`graceful_timeout` is 30 s by default. The command line beats `GUNICORN_CMD_ARGS`, which beats the config "
        "file.",
        "gunicorn/app/base.py",
        "170-195",
        "measured",
    ),
    "uvicorn.drain": UVICORN.cite(
        "On SIGTERM or SIGINT uvicorn waits for its requests, up to `--timeout-graceful-shutdown` if that is set, and "
        "then raises the signal again.",
        "uvicorn/server.py",
        "269-344",
        "measured",
    ),
    "rq.signals": RQ.cite(
        "The first SIGTERM or SIGINT lets the current job finish. SIGQUIT has no handler.",
        "rq/worker/base.py",
        "522-588",
        "measured",
    ),
    "rq.timeout": RQ.cite(
        "A job's timeout is fixed when it is enqueued, and is 180 s by default.", "rq/queue.py", "108"
    ),
    "rq.killed": RQ.cite(
        "The job of a killed worker is later failed with `AbandonedJobError`, unless it has retries left.",
        "rq/registry.py",
        "296-315",
        "measured",
    ),
    "rq.scheduler": RQ.cite(
        "`--with-scheduler` takes a lock for each queue, so only one worker enqueues its scheduled jobs.",
        "rq/scheduler.py",
        "121-128",
    ),
    "rq.cron": RQ.cite(
        "`rq cron` takes no lock, exits on SIGTERM or SIGINT, and enqueues its interval jobs each time it starts.",
        "rq/cron.py",
        "386-414",
    ),
    "daphne.stop": DAPHNE.cite(
        "When Daphne shuts down, it cancels every request that is still running.", "daphne/server.py", "317-332"
    ),
    "django.migrate": DJANGO.cite(
        "`migrate` takes no lock. Two at once both apply, and both record, the same migration.",
        "django/db/migrations/executor.py",
        "239-272",
        "measured",
    ),
    "django.flush": DJANGO.cite(
        "`flush` removes all data from the database, and with `--noinput` it does not ask first.",
        "django/core/management/commands/flush.py",
        "11-71",
    ),
}
