"""The modules that a Dramatiq worker imports as it starts. It knows no actor in any other."""

from collections.abc import Iterator, Sequence

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.options import literal
from nebula_review.engine.frameworks.python.dramatiq import DramatiqCode
from nebula_review.engine.frameworks.python.sources import Sources
from nebula_review.engine.parsers.python.expressions import items_of
from nebula_review.engine.parsers.python.modules import Module
from nebula_review.engine.parsers.python.names import Namespace
from nebula_review.engine.parsers.python.tracing import Trace


class Actor(Record):
    queue: str | None
    where: Location
    is_imported: bool  # by this worker, as far as we see


def actors_of(code: Sources, app: DramatiqCode, entries: Sequence[str] | None) -> list[Actor]:
    """`entries` are the words that may name a module, as `shop.tasks:broker`. None stands for `rundramatiq`."""
    actors = app.actors()
    missing = _not_imported(code, {function.module for function, _ in actors}, entries)
    return [Actor(queue, function.file.where, function.module not in missing) for function, queue in actors]


def _not_imported(code: Sources, wanted: set[Module], entries: Sequence[str] | None) -> set[Module]:
    trace = Trace(code, follows_imports=True)
    if entries is None:
        trace.add(*_discovered(code))
    if (entries is None or "django_dramatiq.setup" in entries) and not wanted <= trace.modules:
        trace.add(*_loaded_by_django(code))
    for path, _, attribute in (entry.partition(":") for entry in entries or ()):
        trace.add_import(path)
        if attribute and (factory := code.resolve(f"{path}.{attribute}")).function:
            trace.add(factory.inside)
    for _, target in trace.calls():
        if wanted <= trace.modules:
            break
        if target.name == "django.setup":
            trace.add(*_loaded_by_django(code))
    return wanted - trace.modules


def _discovered(code: Sources) -> Iterator[Namespace]:
    """django-dramatiq imports these modules of each app, and all that are in a package of that name."""
    for name in items_of(code.django_setting("DRAMATIQ_AUTODISCOVER_MODULES") or literal("tasks")):
        path = (name.text or "tasks").replace(".", "/")
        yield from (*code.at_paths(f"/{path}.py"), *code.in_folders(path))


def _loaded_by_django(code: Sources) -> Iterator[Namespace | None]:
    yield from (*code.at_paths("/models.py"), *code.at_paths("/models/__init__.py"))
    for top in code.holding("def ready(", matching="AppConfig"):
        yield from (config.member("ready").inside for config in top.definitions())
