"""The places that send a job to another queue or connection than its own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.records import Record
from nebula_review.engine.frameworks.laravel.evaluation.interpreter import LaravelInterpreter, Settings, is_facade
from nebula_review.engine.frameworks.laravel.evaluation.senders import Sender, Senders
from nebula_review.engine.frameworks.laravel.helpers import enum_value
from nebula_review.engine.frameworks.laravel.jobs import Route
from nebula_review.engine.parsers.php import nodes as php
from nebula_review.engine.parsers.php.calls import NO_ARGUMENTS, UNSEEN_ARGUMENTS
from nebula_review.engine.parsers.php.objects import Arguments, ClassName, Closure, Frame, Instance
from nebula_review.engine.parsers.php.values import UNKNOWN, Table, Value

_STARTS = ("new", "dispatch", "dispatchif", "dispatchunless", "withchain")
_AT_ONCE = ("dispatchsync", "dispatch_sync", "dispatchnow", "dispatch_now", "dispatchafterresponse", "afterresponse")
_SETTERS = {"onqueue": "queue", "allonqueue": "queue", "onconnection": "connection", "allonconnection": "connection"}
# Where each method takes the job and its queue, by position.
_BY_ARGUMENTS = {"job": (0, 1), "pushon": (1, 0), "lateron": (2, 0)}
_OF_THE_FACADE = {"push": (0, 2), "bulk": (0, 2), "later": (1, 3), "pushon": (1, 0), "lateron": (2, 0)}
_NOT_SET = Value(None)
_MAX_ROUTES = 16
_SHORT = 500  # bytes of source


class _Sending:
    """One dispatch of a job, and the routes that it may take."""

    def __init__(self, job: str | None, where: Location, doubts: int) -> None:
        self.job = job
        self.doubts = doubts
        self.routes = [Route(_NOT_SET, _NOT_SET, where)]
        self.timeout: Value | None = None  # one that the sender gives it
        self.own_wins = False  # in a chain, a job keeps a queue of its own


class Dispatches(LaravelInterpreter):
    """Reads each method that routes a job on its own, without following what it calls."""

    def __init__(self, settings: Settings, jobs: Sequence[php.Class]) -> None:
        super().__init__(settings)
        self.strays: list[Route] = []
        self._jobs = {job.name for job in jobs}
        self._sendings: defaultdict[str | None, list[_Sending]] = defaultdict(list)
        self._in_method: list[_Sending] = []
        self._registered: dict[str, Route] = {}
        self._forwarded: dict[str, Route] = {}
        senders = self.code.workspace.cached((Senders, self.code), lambda: Senders(self.code, jobs))
        for sender in senders.that_route:
            self._read(sender)
        # A job that one place sends elsewhere may be sent to its own queue by another.
        rerouted = frozenset(job for job in self._sendings if job and self._is_only_rerouted(job))
        for sender in senders.that_only_send(rerouted):
            if any(sender.may_start(job) and self._is_only_rerouted(job) for job in rerouted):
                self._read(sender)
        self.strays += (route for sending in self._sendings[None] if _is_routed([sending]) for route in sending.routes)

    def routes(self, job: php.Class, own: Route) -> list[Route]:
        names = (job.name, *sorted(self.code.ancestry(job)))
        if registered := next((self._registered[name] for name in names if name in self._registered), None):
            own = own.over(registered)
        sendings = self._sendings[job.name]
        sent = [
            own.over(route) if sending.own_wins else route.over(own) for sending in sendings for route in sending.routes
        ]
        routes = sent if _is_routed(sendings) else [own]
        return [self._forwarded.get(route.queue.text or "", route).over(route) for route in routes]

    def timeouts(self, job: php.Class) -> list[Value]:
        return [sending.timeout for sending in self._sendings[job.name] if sending.timeout]

    def set_property(self, owner: Value, name: str, value: Value) -> None:
        sendings = list(_sendings_in([owner], depth=0))
        if name in ("queue", "connection") and sendings:
            self._route(sendings, name, value, value.where or sendings[0].routes[0].where)
        for sending in sendings if name == "timeout" else ():
            sending.timeout = value
        super().set_property(owner, name, value)

    def call(self, owner: Value | None, name: str, arguments: Arguments, frame: Frame) -> Value:
        where = arguments.where or Location("")
        target = None if owner is None else owner.data
        if isinstance(target, ClassName) and is_facade(target.name, "Queue") and name not in ("route", "forward"):
            target = _Connection(_NOT_SET)
        if isinstance(target, _Connection) and name == "connection":
            return Value(_Connection(arguments(0, "name")))
        if isinstance(target, _Connection) and name in _OF_THE_FACADE:
            self._send_by_arguments(_OF_THE_FACADE[name], target.name, arguments, frame)
        elif name in _AT_ONCE:
            for sending in _sendings_in([owner or _NOT_SET, *arguments.values.values()]):
                sending.routes = []
        elif isinstance(target, ClassName) and name in _STARTS and not is_facade(target.name, "Bus"):
            return self._start(target.name, where, frame)
        elif isinstance(target, ClassName) and is_facade(target.name, "Queue") and name in ("route", "forward"):
            self._register(name, arguments, where)
        elif name in ("dispatch", "batch", "chain") and not isinstance(target, _Pending):
            return self._gather(arguments(0), where, is_chain=name == "chain")
        elif name in _BY_ARGUMENTS:
            connection = arguments(2, "connection") if name == "job" else _NOT_SET
            self._send_by_arguments(_BY_ARGUMENTS[name], connection, arguments, frame)
        elif name in _SETTERS and not isinstance(target, Instance):
            pending = target if isinstance(target, _Pending) else _Pending([self._hold(None, where)])
            self._route(pending.sendings, _SETTERS[name], arguments(0, _SETTERS[name]), where)
            return Value(pending)
        elif isinstance(target, _Pending) and owner:
            self.unfollowed(name, arguments)
            return owner
        return super().call(owner, name, arguments, frame)

    def enter(self, part: php.Part, frame: Frame, arguments: Arguments = NO_ARGUMENTS) -> Value:
        """Follows only short helpers, which may name a queue. `_read` takes the long ones that route jobs."""
        return super().enter(part, frame, arguments) if len(part.source) < _SHORT else Value(where=arguments.where)

    def method(self, of: php.Class, this: Instance | None, name: str, arguments: Arguments) -> Value | None:
        return None

    def static_call(self, class_name: str, name: str, arguments: Arguments, frame: Frame) -> Value | None:
        native = self.native(class_name)
        return native.call(name, arguments) if native else None

    def unfollowed(self, name: str, arguments: Arguments) -> Value:
        for value in arguments.values.values():
            if isinstance(value.data, Closure):
                self.unwrapped(value, *[Value()] * len(value.data.function.parameters))
        return Value(where=arguments.where)

    def _read(self, sender: Sender) -> None:
        """What a method does without asking for a setting, it does in every service."""
        settled: dict[Sender, list[_Sending]] = self.code.workspace.cached((Dispatches, self.code), dict)
        if sender in settled:
            for sending in settled[sender]:
                self._sendings[sending.job].append(sending)
            return
        self._in_method, lookups, within = [], self.settings.lookups, sender.within
        super().enter(sender.excerpt, Frame(sender.file.path, within, within and Instance(within)), UNSEEN_ARGUMENTS)
        if self.settings.lookups == lookups and not (self._registered or self._forwarded or self.gave_up):
            settled[sender] = self._in_method

    def _is_only_rerouted(self, job: str) -> bool:
        sendings = self._sendings[job]
        return _is_routed(sendings) and all(_is_routed([sending]) for sending in sendings if sending.routes)

    def _register(self, name: str, arguments: Arguments, where: Location) -> None:
        """`Queue::route()` sends a class's jobs elsewhere, and `Queue::forward()` a queue's."""
        subject = enum_value(arguments(0, "class" if name == "route" else "queue"))
        routes = self._registered if name == "route" else self._forwarded
        if isinstance(subject.data, Table):
            routes.update(dict.fromkeys(map(str, subject.data.entries), Route(Value(), Value(), where)))
        elif subject.text:
            queue = arguments(1, "queue" if name == "route" else "to")
            routes[subject.text] = Route(enum_value(arguments(2, "connection")), enum_value(queue), where)

    def _start(self, class_name: str, where: Location, frame: Frame) -> Value:
        if class_name in ("self", "static") and frame.within:
            class_name = frame.within.name
        return Value(_Pending([self._hold(class_name, where)]) if class_name in self._jobs else UNKNOWN)

    def _hold(self, job: str | None, where: Location) -> _Sending:
        sending = _Sending(job, where, self.doubts)
        self._sendings[job].append(sending)
        self._in_method.append(sending)
        return sending

    def _gather(self, jobs: Value, where: Location, *, is_chain: bool) -> Value:
        sendings = list(_sendings_in([jobs]))
        if not sendings:
            # The list was built in a way that we cannot follow, most likely of the jobs that this method made.
            sendings = [sending for sending in self._in_method if not _is_routed([sending])] or [
                self._hold(None, where)
            ]
        for sending in sendings:
            sending.own_wins, sending.doubts = is_chain, max(sending.doubts, self.doubts)
        return Value(_Pending(sendings))

    def _send_by_arguments(
        self, places: tuple[int, int], connection: Value, arguments: Arguments, frame: Frame
    ) -> None:
        where = arguments.where or Location("")
        job, queue = arguments(places[0], "job"), arguments(places[1], "queue")
        sendings = list(_sendings_in([self._start(job.text, where, frame) if job.text else job]))
        # Other objects have a method `job` too.
        if not sendings and places != _BY_ARGUMENTS["job"]:
            sendings = [self._hold(None, where)]
        self._route(sendings, "queue", queue, where)
        self._route(sendings, "connection", connection, where)

    def _route(self, sendings: Iterable[_Sending], part: str, value: Value, where: Location) -> None:
        change = Route(*((_NOT_SET, enum_value(value)) if part == "queue" else (enum_value(value), _NOT_SET)), where)
        for sending in sendings:
            kept = sending.routes if self.doubts > sending.doubts else []
            sending.routes = [*kept, *(change.over(route) for route in sending.routes)][:_MAX_ROUTES]


class _Pending(Record):
    """A dispatch, a batch or a chain."""

    sendings: list[_Sending]


class _Connection(Record):
    """The `Queue` facade, or what its `connection()` returns."""

    name: Value


def _sendings_in(values: Iterable[Value], depth: int = 2) -> Iterator[_Sending]:
    for value in values:
        if isinstance(value.data, _Pending):
            yield from value.data.sendings
        elif isinstance(value.data, Table) and depth:
            yield from _sendings_in((element for _, element in value.data.items()), depth - 1)


def _is_routed(sendings: Iterable[_Sending]) -> bool:
    routes = (route for sending in sendings for route in sending.routes)
    return any(route.queue.data is not None or route.connection.data is not None for route in routes)
