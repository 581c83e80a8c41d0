"""An app's Dramatiq actors, with their queues and time limits."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from nebula_review.engine.files.options import UNKNOWN, Option, literal
from nebula_review.engine.frameworks.python import DRAMATIQ
from nebula_review.engine.frameworks.python.jobs import Jobs, QueueLimit, destination, job_of, redis_url
from nebula_review.engine.frameworks.python.sources import Sources
from nebula_review.engine.model.jobs import Destination
from nebula_review.engine.parsers.python.calls import Call, calls_around, decorators_of, last_name
from nebula_review.engine.parsers.python.names import Namespace

_GIVEN_OPTIONS = ("actor", "send_with_options", "message_with_options")


class DramatiqCode:
    """Its limits are in seconds, where the code has milliseconds."""

    def __init__(self, code: Sources) -> None:
        self._code = code
        self._actors = list(code.decorated("actor"))

    def jobs(self) -> Jobs:
        jobs = []
        for function, call in self._actors:
            name = self._code.name_in(call.argument("actor_name")) or function.name.rpartition(".")[2]
            sent_to = destination(self._code, DRAMATIQ, self._queue(call), call.where, not self._is_optional(function))
            jobs.append(job_of(DRAMATIQ, name, function, [sent_to]))
        return Jobs(tuple(jobs), tuple(self._other_destinations()))

    def actors(self) -> list[tuple[Namespace, str | None]]:
        """Each with its queue."""
        return [(function, self._code.name_in(self._queue(call))) for function, call in self._actors]

    def _is_optional(self, actor: Namespace) -> bool:
        """Whether each call that sends it is under a setting that we cannot work out."""
        sends = self._sends.get(actor.name.rpartition(".")[2], ())
        if all(call.certain for call in sends):
            return False
        return not any(call.certain and self._is_surely_called(call.namespace) for call in sends)

    @cached_property
    def _sends(self) -> dict[str, list[Call]]:
        """By the name of the actor."""
        names = sorted({function.name.rpartition(".")[2] for function, _ in self._actors})
        sends: defaultdict[str, list[Call]] = defaultdict(list)
        for top in self._code.holding(".send", matching=rf"\b(?:{'|'.join(names)})\.send"):
            for call in calls_around(top, [".send"]):
                if call.receiver and call.name.startswith("send"):
                    sends[last_name(call.receiver)].append(call)
        return sends

    def _is_surely_called(self, function: Namespace) -> bool:
        """Its callers may test the setting instead. With none, a public function may be a view or a command."""
        if function.node is None or function.node.decorator_list:
            return True
        name = function.node.name
        callers = [call.certain for call in self._code.calls(name)]
        return any(callers) if callers else not name.startswith("_") or name.endswith("__")

    def _other_destinations(self) -> Iterator[Destination]:
        """Of an actor that is made by a call or a class, and of a message that is copied to another queue."""
        for call in self._code.calls_given("queue_name", matching=r"\b(?:actor|copy|Message)[(,]"):
            if call.name in ("actor", "copy", "Message"):
                yield destination(
                    self._code, DRAMATIQ, self._queue(call), call.where, call.certain and call.name == "actor"
                )
        for top in self._code.holding("GenericActor", matching="queue_name"):
            for meta in (inner for actor in top.definitions() if actor.bases for inner in actor.definitions()):
                if meta.node and meta.node.name == "Meta" and "queue_name" in meta.bindings:
                    yield destination(self._code, DRAMATIQ, meta.value_of("queue_name"), top.at(meta.node), False)

    def limits(self) -> Iterator[QueueLimit]:
        """The time limits of actors and of single messages."""
        for _, call in self._actors:
            if limit := _limit(call):
                yield QueueLimit(self._code.name_in(self._queue(call)), limit)
        for call, options in self._code.calls_passing(_GIVEN_OPTIONS, ["time_limit"]):
            yield QueueLimit(self._queue_of_message(call), _in_seconds(options["time_limit"]))
        if self._has_no_time_limits():
            yield QueueLimit(None, UNKNOWN)

    def _has_no_time_limits(self) -> bool:
        """A list of middleware replaces the default one, which has `TimeLimit`."""
        middleware = (self._django_broker.entries.get("MIDDLEWARE") or UNKNOWN).value
        return isinstance(middleware, tuple) and not any("TimeLimit" in str(name) for name in middleware)

    @property
    def _django_broker(self) -> Option:
        return self._code.django_setting("DRAMATIQ_BROKER") or UNKNOWN

    def default_limits(self) -> list[Option]:
        return [_limit(call) or UNKNOWN for call in self._code.calls_given("time_limit") if call.name == "TimeLimit"]

    def queues_without_a_limit(self) -> set[str | None] | None:
        """The queues of actors that set no time limit. None where there may be actors that we have not seen."""
        if not self._actors or any(self._code.calls("actor")) or any(self._code.holding("GenericActor")):
            return None
        return {self._code.name_in(self._queue(call)) for _, call in self._actors if not _limit(call)}

    def broker_url(self) -> Option | None:
        calls = list(self._code.calls("RedisBroker", "RabbitmqBroker"))
        if len(calls) == 1:
            options = calls[0].options("url", "host", "port", "db")
            return redis_url(options) if calls[0].name == "RedisBroker" else options.get("url")
        return self._django_broker.entries.get("OPTIONS", UNKNOWN).entries.get("url")

    def _queue_of_message(self, call: Call) -> str | None:
        actor = call.receiver and call.namespace.resolve(call.receiver).inside
        decorators = (
            (decorator for decorator in decorators_of(actor) if decorator.imported_name == "actor") if actor else ()
        )
        return next((self._code.name_in(self._queue(decorator)) for decorator in decorators), None)

    def _queue(self, call: Call) -> Option:
        return self._code.options_of(call, ["queue_name"]).get("queue_name") or literal("default")


def _limit(call: Call) -> Option | None:
    written = call.argument("time_limit")
    return written and _in_seconds(written)


def _in_seconds(limit: Option) -> Option:
    return limit.cast(lambda milliseconds: float(milliseconds) / 1000)
