"""However an app hands a queue or a time limit to its library, the review finds it or says that it cannot."""

import pytest

from tests.engine.frameworks.python.test_python_jobs import WORKER, celery, django, gaps, jobs, rq, unserved
from tests.support.runtimes import longest, report, severities

TASK = "from functools import partial\nfrom shop.tasks import export\n"


@pytest.mark.parametrize(
    "code",
    [
        "def view(): export.apply_async(queue = 'slow')",
        "SLOW = {'queue': 'slow'}\ndef view(): export.apply_async((1,), **SLOW)",
        "def view(): on_commit(partial(export.apply_async, queue='slow'))",
        "def view(): export.signature((), options={'queue': 'slow'}).delay()",
        "def later(task, **more): task.apply_async(**more)\ndef view(): later(export, queue='slow')",
        "def run(self): raise self.retry(queue='slow')",
        "export.queue = 'slow'",
    ],
)
def test_a_celery_queue_is_found_however_it_is_passed(code):
    assert unserved(WORKER, celery(views=TASK + code)) == ["slow"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def view(big):\n  more = {}\n  if big: more['queue'] = big\n  export.apply_async(**more)", True),
        ("def of(name): return {'queue': name}\ndef view(name): export.apply_async(**of(name))", True),
        ("def view(order): export.apply_async(**order.options)", False),
        ("ROUTE = {'queue': 1}\ndef later(task, **more): task.apply_async(countdown=3, **more)", False),
        ("ROUTE = {'queue': 1}\ndef view(more): retry(**more)", False),
    ],
)
def test_options_that_cannot_be_worked_out_are_a_gap_if_they_may_name_a_queue(code, expected):
    assert ("job_queue_unknown" in gaps(WORKER, celery(views=TASK + code))) is expected


@pytest.mark.parametrize(
    "code",
    [
        "from celery import shared_task as job\n@job(time_limit=900)\ndef more(): ...",
        "from celery import shared_task\nclass A:\n  @staticmethod\n  @shared_task(time_limit=900)\n  def more(): ...",
        "def register(app):\n  @app.task(time_limit=900)\n  def more(): ...",
        "from celery import shared_task\nslow = partial(shared_task, time_limit=900)",
        "export.time_limit=900",
    ],
)
def test_a_celery_time_limit_is_found_however_the_task_is_declared(code):
    assert longest(WORKER, celery(views=TASK + code))[0] == 900


def test_a_task_inside_a_function_is_named_as_celery_names_it():
    assert "shop.views.more" in jobs(celery(views="def register(app):\n  @app.task\n  def more(): ..."))


@pytest.mark.parametrize(
    "code",
    [
        "from rq.decorators import job as rq_job\n@rq_job('default', timeout=900)\ndef more(): ...",
        "class A:\n  @staticmethod\n  @django_rq.job('default', timeout=900)\n  def more(): ...",
        "Queue().enqueue_many([Queue.prepare_data(export, timeout=900)])",
        "from rq.job import Job\nQueue().enqueue_job(Job.create(export, timeout=900))",
    ],
)
def test_an_rq_timeout_is_found_however_the_job_is_made(code):
    assert longest("rq worker", rq(code))[0] == 900


@pytest.mark.parametrize(
    ("command", "interval", "expected"),
    [("rq worker", 60, ["warning"]), ("rq worker --with-scheduler", 60, []), ("rq worker", 0, [])],
)
def test_an_rq_retry_with_an_interval_needs_the_scheduler(command, interval, expected):
    files = rq(f"from rq import Retry\nQueue().enqueue(export, retry=Retry(3, interval={interval}))")
    assert severities(report(command, files), "scheduler-missing") == expected


def dramatiq(code):
    return django(tasks=f"import dramatiq\n@dramatiq.actor(time_limit=1000)\ndef export(): ...\n{code}")


@pytest.mark.parametrize(
    "code",
    [
        "from dramatiq import actor as job\n@job(time_limit=900_000)\ndef more(): ...",
        "SLOW = {'time_limit': 900_000}\ndef view(): export.send_with_options(**SLOW)",
    ],
)
def test_a_dramatiq_time_limit_is_found_however_it_is_passed(code):
    assert longest("dramatiq shop.tasks", dramatiq(code))[0] == 900


@pytest.mark.parametrize(
    "code",
    [
        "def view(broker): broker.enqueue(export.message().copy(queue_name='slow'))",
        "class More(dramatiq.GenericActor):\n  class Meta:\n    queue_name = 'slow'",
    ],
)
def test_a_dramatiq_queue_that_no_decorator_names_is_not_passed_over(code):
    assert "queue_may_lack_worker" in gaps("dramatiq shop.tasks -Q default", dramatiq(code))
    assert "queue_may_lack_worker" not in gaps("dramatiq shop.tasks", dramatiq(code))


@pytest.mark.parametrize(
    "code",
    ["def later(any_task): any_task.using(queue_name='slow').enqueue()", "more = task(queue_name='slow')(print)"],
)
def test_a_django_task_that_we_cannot_name_still_needs_a_worker(code):
    settings = "TASKS = {'default': {'BACKEND': 'django_tasks_db.DatabaseBackend'}}"
    assert unserved("python manage.py db_worker", django(settings, tasks=f"from django.tasks import task\n{code}")) == [
        "slow"
    ]


def test_a_huey_consumer_takes_only_its_own_instance():
    instances = (f"{name} = RedisHuey('{name}')\n@{name}.task()\ndef on_{name}(): ...\n" for name in ("fast", "slow"))
    files = django(tasks="from huey import RedisHuey\n" + "".join(instances))
    assert unserved("huey_consumer shop.tasks.fast", files) == ["slow"]


def test_of_two_celery_apps_a_web_server_has_the_one_beside_its_settings():
    files = celery("CELERY_TASK_DEFAULT_QUEUE = 'shop'")
    files |= {"tools/__init__.py": "", "tools/celery.py": "from celery import Celery\napp = Celery('tools')"}
    assert [sent.queue.name for sent in jobs(files)["shop.tasks.export"].destinations] == ["shop"]


@pytest.mark.parametrize(("variables", "expected"), [({"LIMIT": "90"}, 90), ({}, 30)])
def test_cfenv_falls_back_on_the_variable(variables, expected):
    files = celery("CELERY_TASK_TIME_LIMIT = int(env.get_credential('LIMIT', 30))")
    assert longest("celery -A shop worker", files, variables)[0] == expected


@pytest.mark.parametrize(("options", "expected"), [("{}", []), ("{'queue': 'slow'}", ["queue_may_lack_worker"])])
def test_a_periodic_task_under_a_condition_keeps_its_queue(options, expected):
    settings = (
        "CELERY_BEAT_SCHEDULE = {'a': {'task': 'shop.tasks.export', 'schedule': 60}}\n"
        "if is_large():\n"
        f"    CELERY_BEAT_SCHEDULE['b'] = {{'task': 'shop.tasks.export', 'schedule': 5, 'options': {options}}}"
    )
    assert [gap for gap in gaps(WORKER, celery(settings)) if "queue" in gap] == expected
    assert unserved(WORKER, celery(settings)) == []
