"""What a Python app's code says. This module imports no parser."""

from nebula_review.engine.files.context import ServiceContext
from nebula_review.engine.model.jobs import JobLibrary

# The programs that load a Python app, as in `Framework.runtimes`.
RUNTIMES = (
    "aiohttp",
    "arq",
    "celery",
    "daphne",
    "django",
    "dramatiq",
    "flask",
    "granian",
    "gunicorn",
    "huey",
    "hypercorn",
    "procrastinate",
    "python",
    "rq",
    "streamlit",
    "taskiq",
    "uvicorn",
    "uwsgi",
    "waitress",
)

CELERY = JobLibrary("Celery", "Add a process that runs `celery worker -Q {queue}`.", ("celery.worker.queues",))
RQ = JobLibrary("RQ", "Add a process that runs `rq worker {queue}`.", ("rq.queues",))
DRAMATIQ = JobLibrary("Dramatiq", "Add a process that runs `dramatiq --queues {queue}`.", ("dramatiq.queues",))
HUEY = JobLibrary("Huey", "Add a process that runs `huey_consumer`, or `manage.py run_huey`.", ("huey.consumer",))
DJANGO_TASKS = JobLibrary(
    "django-tasks",
    "Add a process that runs `manage.py db_worker --queue-name {queue}`.",
    ("django.tasks.queues",),
    ("django.tasks.queues",),
)

# The management commands that libraries add for their workers and schedulers.
WORKER_COMMANDS = ("db_worker", "qcluster", "rqscheduler", "rqworker", "run_huey", "rundramatiq")

# The names of schedules, on which an app and its scheduler must agree.
RQ_DELAYED = "RQ's delayed jobs"
RQ_SCHEDULER = "rq-scheduler"
RQ_CRON = "rq cron"
HUEY_PERIODIC = "Huey"


def has_python_files(context: ServiceContext) -> bool:
    workspace, app = context.workspace, context.image.app
    if app is None:
        return False
    return workspace.cached(("has python", app), lambda: any(path.endswith(".py") for path in workspace.under(app)))


def has_whole_app(context: ServiceContext) -> bool:
    """Whether we have all of its Python files, so that a setting which they lack is really unset."""
    return context.workspace.inputs.whole_apps and has_python_files(context)
