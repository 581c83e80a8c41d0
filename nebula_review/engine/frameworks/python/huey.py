"""An app's Huey tasks. Huey has one queue for each instance."""

from collections.abc import Iterator
from functools import cached_property

from nebula_review.engine.base.facts import Claim
from nebula_review.engine.files.options import UNKNOWN, Option, literal
from nebula_review.engine.frameworks.python import HUEY, HUEY_PERIODIC
from nebula_review.engine.frameworks.python.jobs import Jobs, destination, job_of, periodic, redis_url, schedules
from nebula_review.engine.frameworks.python.sources import Sources
from nebula_review.engine.model.jobs import Destination
from nebula_review.engine.parsers.python.calls import Call, maker_of
from nebula_review.engine.parsers.python.names import Namespace

_PERIODIC = ("periodic_task", "db_periodic_task")
_TASKS = ("task", "db_task", "on_commit_task", *_PERIODIC)
_RUN_ONE = Claim("Run one consumer without `--no-periodic`, and make it stop first.", ("huey.periodic",))


class HueyCode:
    def __init__(self, code: Sources) -> None:
        self._code = code

    def has_periodic_tasks(self) -> bool:
        return any(self._code.decorated(*_PERIODIC)) or any(self._code.calls(*_PERIODIC))

    def has_one_instance(self) -> bool:
        """Among those that have periodic tasks."""
        decorators = [call for _, call in self._code.decorated(*_PERIODIC)]
        made = (call for call in self._calls if call.imported_name in _PERIODIC)
        makers = (maker_of(call.target) for call in (*decorators, *made))
        return len({maker and maker.node for maker in makers}) == 1

    def jobs(self) -> Jobs:
        jobs, tasks, has_one_instance = [], [], self.has_one_instance()
        declared = list(self._tasks())
        for function, call in declared:
            is_queued = self._is_queued(call)
            own_name = self._code.name_in(call.argument("name"))
            name = f"{function.module.name}.{own_name}" if own_name else function.name
            job = job_of(HUEY, name, function, [self._destination(call, is_queued)])
            if job.parameters and (call.argument("context") or UNKNOWN).value:
                job = job.replace(parameters=tuple(given for given in job.parameters if given.name != "task"))
            jobs.append(job)
            if call.imported_name in _PERIODIC and has_one_instance:
                tasks.append(periodic(job.label, job.where, is_queued))
        others, decorators = [], {call.node for _, call in declared}
        for call in (call for call in self._calls if call.node not in decorators):
            # As in `huey.task()(export)`. A function that does this may never be called.
            is_queued = call.certain and call.namespace.node is None and self._is_queued(call)
            others.append(self._destination(call, is_queued))
            if call.imported_name in _PERIODIC and has_one_instance:
                tasks.append(periodic("a task", call.where, is_queued))
        return Jobs(tuple(jobs), tuple(others), schedules(HUEY_PERIODIC, tasks, _RUN_ONE))

    def redis_url(self, instance: str | None) -> Option | None:
        """The Redis of the Huey instance with this full name. None means the one in Django's `HUEY` setting."""
        if instance is None:
            options = (self._code.django_setting("HUEY") or UNKNOWN).entries
            return redis_url(options | options.get("connection", UNKNOWN).entries)
        maker = maker_of(self._code.resolve(instance))
        return maker and redis_url(maker.options("url", "host", "port", "db"))

    def queue_of(self, instance: str) -> str | None:
        """The name of the Huey instance with this full name."""
        maker = maker_of(self._code.resolve(instance))
        return maker and self._code.name_in(maker.argument("name", 0) or literal("huey"))

    @cached_property
    def _calls(self) -> list[Call]:
        """Of Huey's decorators, where they are not written with `@`."""
        return list(filter(_is_hueys, self._code.calls(*_TASKS)))

    def _destination(self, decorator: Call, is_queued: bool) -> Destination:
        name = self._instance(decorator).get("name", literal("huey"))
        return destination(self._code, HUEY, name, decorator.where, is_queued)

    def _tasks(self) -> Iterator[tuple[Namespace, Call]]:
        """Each with Huey's decorator, which a decorator of the app's own may apply."""
        applied = {_outermost(call.namespace): call for call in self._calls}
        names = {decorator.node.name for decorator in applied if decorator.node}
        for function, call in self._code.decorated(*sorted({*_TASKS, *names})):
            if _is_hueys(call):
                if call.imported_name in _TASKS:
                    yield function, call
            elif (own := call.target.inside) and own in applied:
                yield function, applied[own]

    def _instance(self, decorator: Call) -> dict[str, Option]:
        if maker := maker_of(decorator.target):
            name = maker.argument("name", 0)
            return maker.options("immediate") | ({"name": name} if name else {})
        written = self._code.django_setting("HUEY") or literal({})
        if not isinstance(written.value, dict):
            return {"immediate": UNKNOWN}
        return {"immediate": self._code.django_setting("DEBUG") or literal(False), **written.entries}

    def _is_queued(self, decorator: Call) -> bool:
        immediate = self._instance(decorator).get("immediate", literal(False))
        return immediate.fact.certain and not immediate.value


def _is_hueys(call: Call) -> bool:
    return call.target.package == "huey"


def _outermost(namespace: Namespace) -> Namespace:
    while namespace.outer and namespace.outer.node:
        namespace = namespace.outer
    return namespace
