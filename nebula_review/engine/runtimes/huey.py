"""Huey's consumer, which finishes its tasks on SIGINT, drops them on SIGTERM, and also enqueues the periodic ones."""

from nebula_review.engine.base.facts import YES_OR_NO, Claim, Fact, Question, assumed, is_yes, read_at
from nebula_review.engine.files.options import UNKNOWN, Option, literal
from nebula_review.engine.frameworks.backends import backend_of
from nebula_review.engine.frameworks.python import HUEY, HUEY_PERIODIC, has_whole_app
from nebula_review.engine.model.programs import (
    ABORTS,
    DRAINS,
    IGNORES,
    LOCKED,
    Drain,
    Fate,
    Program,
    Queue,
    Role,
    Schedule,
    Work,
)
from nebula_review.engine.runtimes import Launch, executable_of, runtime
from nebula_review.engine.runtimes._options import given, optional_limit
from nebula_review.engine.runtimes._python import consumer_of, python_code
from nebula_review.engine.runtimes._shapes import ask_longest, handles

_CONSUMER = "huey_consumer"
_DJANGO = ("manage.py", "django-admin")
_SIGNALS, _OPTIONS, _PERIODIC, _LOST = "huey.signals", "huey.options", "huey.periodic", "huey.lost"
_KILLED = Claim("A task that is cut is lost, unless the app has its own way to enqueue it again.", (_LOST,))
_SHARED = Claim("Each task goes to one consumer, so old and new ones can share a queue.", (_PERIODIC,))
_TWICE = "Every consumer enqueues each periodic task, so while two run, it is enqueued twice."
_AT_START = Claim(
    "A consumer looks for periodic tasks as soon as it starts, so even a deploy that stops first can repeat those of "
    "that minute.",
    ("huey.start",),
)
_APART = Claim("With `--no-periodic` on all consumers but one, those can scale, and deploy rolling.", (_PERIODIC,))
_ON_TERM = Claim("From Huey 3.4, `--graceful-signal=TERM` makes it finish its tasks on SIGTERM.", (_OPTIONS,))
_HAS_PERIODIC = Question(
    "huey-periodic",
    "Does the app have periodic Huey tasks?",
    "Every consumer without `--no-periodic` enqueues them, so two at once run them twice.",
    "choice",
    YES_OR_NO,
)


@runtime(_CONSUMER, f"{_CONSUMER}.py", f"huey.bin.{_CONSUMER}", *_DJANGO)
def huey(launch: Launch) -> Program | None:
    under_django = executable_of(launch.argv) in _DJANGO
    if under_django and launch.argv[1:2] != ("run_huey",):
        return None
    written = _in_django_settings(launch) if under_django else {}
    settings = written or {}
    chosen = given(launch, "--graceful-signal", "-g") or settings.get("graceful_signal")
    if chosen and chosen.text == "TERM":
        signals = handles(_OPTIONS, SIGTERM=DRAINS, SIGINT=ABORTS, SIGHUP=IGNORES)
    else:
        signals = handles(_SIGNALS, SIGINT=DRAINS, SIGTERM=ABORTS, SIGHUP=IGNORES)
    if not (chosen.known if chosen else written is not None):
        signals = signals.assuming("Huey's `graceful_signal` is INT, its default.")
    limit = optional_limit(given(launch, "--shutdown-timeout", "-t") or settings.get("shutdown_timeout"), _OPTIONS)
    periodic = UNKNOWN if written is None else settings.get("periodic", literal(True))
    is_off = launch.flag("--no-periodic", "-n") or (periodic.known and not periodic.value)
    schedule = None if is_off else _schedule(launch, is_surely_on=periodic.known)
    longest = ask_longest(launch, "task", "Huey has no time limit by default.")
    queue = None if under_django else python_code(launch).huey().queue_of(_instance(launch))
    url = python_code(launch).huey().redis_url(None if under_django else _instance(launch))
    return Program(
        runtime="huey",
        name="run_huey" if under_django else _CONSUMER,
        role=Role.WORKER,
        where=launch.where,
        signals=signals,
        overlap=Claim(_TWICE, (_PERIODIC,)) if schedule else _SHARED,
        work=Work("task", longest, Fate.LOST, _KILLED),
        drain=Drain(limit, clean_exit_proves=limit is None and written is not None),
        queues=(Queue(backend_of(launch.context, "queue", url), longest),) if url else (),
        consumer=consumer_of(HUEY, (queue or "*",)),
        schedule=schedule,
        costs=(_AT_START,) if schedule else (),
        alternatives=(*([_APART] if schedule else []), *([] if chosen else [_ON_TERM])),
    )


def _in_django_settings(launch: Launch) -> dict[str, Option] | None:
    """The consumer's options in `HUEY`. None where we cannot see them."""
    settings = python_code(launch).django_settings()
    if settings is None or "HUEY" not in settings.names:
        return {} if settings and settings.complete else None
    written = settings.value_of("HUEY")
    consumer = written.entries.get("consumer")
    if not isinstance((consumer or written).value, dict):
        return None
    return consumer.entries if consumer else {}


def _schedule(launch: Launch, is_surely_on: bool) -> Schedule | None:
    has_tasks = launch.context.apply_answer(_has_periodic_tasks(launch), _HAS_PERIODIC, is_yes)
    if not has_tasks.value:
        return None
    locked: Fact[bool | None] = has_tasks.to(False, LOCKED)
    if not is_surely_on and locked.certain:
        locked = locked.assuming("Django's settings leave the consumer's `periodic` on.")
    instance = _instance(launch)
    is_only_one = not instance or python_code(launch).huey().has_one_instance()
    return Schedule(HUEY_PERIODIC if is_only_one else f"{HUEY_PERIODIC} {instance}", locked, (_PERIODIC,))


def _instance(launch: Launch) -> str:
    return next((word for word in launch.argv[1:] if "." in word and word.replace(".", "").isidentifier()), "")


def _has_periodic_tasks(launch: Launch) -> Fact[bool]:
    label = "The app has periodic tasks"
    if (found := python_code(launch).huey().has_periodic_tasks()) or has_whole_app(launch.context):
        return read_at(found, label, launch.where, _PERIODIC)
    return assumed(True, label, f"{label}.", _PERIODIC, launch.where)
