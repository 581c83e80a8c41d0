"""Django's own tasks, where their backend is the database or RQ."""

import ast

from nebula_review.engine.files.options import UNKNOWN, literal
from nebula_review.engine.frameworks.python import DJANGO_TASKS, RQ
from nebula_review.engine.frameworks.python.jobs import Jobs, destination, job_of, with_aliases
from nebula_review.engine.frameworks.python.sources import Sources
from nebula_review.engine.model.jobs import Destination, JobLibrary
from nebula_review.engine.parsers.python.calls import Call

_BACKENDS = {"DatabaseBackend": DJANGO_TASKS, "RQBackend": RQ}
_DECORATORS = (("django", "tasks", "task"), ("django_tasks", "task"))


def django_tasks(code: Sources) -> Jobs:
    is_imported = code.imports("django_tasks") or code.mentions("django.tasks", "django import tasks")
    if not is_imported or code.django_setting("TASKS") is None:
        return Jobs()
    jobs = []
    chosen = [call for call in code.calls_given("queue_name", matching=r"\.using\(") if call.name == "using"]
    for function, call in code.decorated("task"):
        if _is_decorator(call) and (library := _library(code, call)):
            own = [use for use in chosen if use.receiver and use.namespace.resolve(use.receiver).inside is function]
            destinations = [_destination(code, library, call, certain=not own)]
            destinations += (_destination(code, library, use, use.certain) for use in own)
            skipped = int(bool((call.argument("takes_context") or UNKNOWN).value))
            jobs.append(job_of(library, function.name, function, destinations, skipped=skipped))
    # A task may also be made by a call, or reach `using` in a variable.
    others = [call for call in code.calls_given("queue_name", matching=r"\btask\(") if _is_decorator(call)]
    others += (use for use in chosen if use.receiver and not use.namespace.resolve(use.receiver).function)
    sent = (_destination(code, library, call, call.certain) for call in others if (library := _library(code, call)))
    return Jobs(with_aliases(code, jobs), tuple(sent))


def _is_decorator(call: Call) -> bool:
    return not isinstance(call.node.func, ast.Call) and tuple(call.target.name.split(".")) in _DECORATORS


def _library(code: Sources, decorator: Call) -> JobLibrary | None:
    """None where the task runs at once, or in a backend that we do not know."""
    alias = (decorator.argument("backend") or literal("default")).text
    backend = (
        (code.django_setting("TASKS") or UNKNOWN).entries.get(alias or "", UNKNOWN).entries.get("BACKEND", UNKNOWN)
    )
    return _BACKENDS.get((backend.text or "").rpartition(".")[2]) if backend.fact.certain else None


def _destination(code: Sources, library: JobLibrary, call: Call, certain: bool) -> Destination:
    return destination(code, library, call.argument("queue_name") or literal("default"), call.where, certain)
