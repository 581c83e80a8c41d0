"""An app's background jobs, the queues that they wait on, and which of those a worker takes."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from nebula_review.engine.base.facts import Claim, Location
from nebula_review.engine.base.inputs import Severity
from nebula_review.engine.base.records import Record
from nebula_review.engine.model.findings import Advice


class JobLibrary(Record):
    """The library whose workers take a job. For an adapter such as Active Job, the library behind it."""

    name: str
    start_worker: str  # advice for a queue with no worker at all; may hold `{queue}` and `{connection}`
    citations: tuple[str, ...]  # the source for: a worker takes only the queues that it is given
    sqlite_citations: tuple[str, ...] = ()  # the source for: its queue can end up in a SQLite file


class QueueAddress(Record):
    """One list of waiting jobs. None is a part that we cannot tell."""

    library: JobLibrary
    name: str | None
    connection: str | None = None  # the app's own name for the backend, where the library has such names
    driver: str | None = ""  # this and `store` stay empty where an app has only one backend
    store: str | None = ""  # equal for backends of one driver that hold the same data
    is_pattern: bool = False  # a worker's `name` is a glob, so that `*` is all queues

    @property
    def backend(self) -> tuple[str | None, ...]:
        return self.library.name, self.connection, self.driver, self.store

    def takes(self, sent: "QueueAddress") -> bool | None:
        """Whether a worker on this queue gets a job that is sent there. None where we cannot tell."""
        same_name = self._has_name(sent.name)
        if same_name is False or self.library.name != sent.library.name:
            return False
        if self.connection is None or self.connection != sent.connection:
            pairs = ((self.driver, sent.driver), (self.store, sent.store))
            if any(None not in pair and pair[0] != pair[1] for pair in pairs):
                return False
            if any(None in pair for pair in pairs):
                return None
        return same_name

    def _has_name(self, name: str | None) -> bool | None:
        if self.is_pattern and self.name == "*":
            return True
        if self.name is None or name is None:
            return None
        return fnmatchcase(name, self.name) if self.is_pattern else name == self.name


def unknown_queue(library: JobLibrary) -> QueueAddress:
    return QueueAddress(library, None, None, None, None)


class Destination(Record):
    """A queue that the app's code sends a job to."""

    queue: QueueAddress
    where: Location  # the line that chooses the queue, else the job's
    certain: bool = True  # False under a condition that we cannot decide, or on an assumed value


class Parameter(Record):
    """One value in a job's payload."""

    name: str
    required: bool  # the job fails on a payload that lacks it
    positional: bool = True
    variadic: bool = False  # it takes any further values: `*args` if positional, else `**kwargs`
    kinds: frozenset[str] = frozenset()  # what its type accepts: scalar, array, object; empty is any


class Retries(Record):
    """What happens to a job that fails. None is what is not set, or what we cannot tell."""

    tries: float | None = None  # 0 is without limit
    backoff: float | None = None  # seconds between two tries


class Job(Record):
    name: str  # as the queue knows it: `App\Jobs\SendMail`, `shop.tasks.send_mail`
    label: str  # as a message calls it: `SendMail`
    where: Location
    library: JobLibrary
    destinations: tuple[Destination, ...] = ()
    parameters: tuple[Parameter, ...] | None = None  # in order; None where they were not read
    aliases: tuple[str, ...] = ()  # other names under which a queued job still reaches this code
    enqueued_at: tuple[Location, ...] | None = None  # the lines that enqueue it by name; None where they were not read


class IdleCause(Record):
    """Why a worker takes no jobs at all."""

    reason: Claim  # with the next step; its first fact is the setting at fault
    severity: Severity = "warning"
    advice: tuple[Advice, ...] = ()


class Consumer(Record):
    """The queues that a worker takes."""

    library: JobLibrary
    queues: tuple[QueueAddress, ...]  # `unknown_queue` where we cannot tell
    # Advice for one more queue. It may hold `{process}`, `{queue}`, and `{queues}`: its own and the new one.
    add_queue: str = "Add `{queue}` to the queues of `{process}`."
    idle: IdleCause | None = None
    retries: Mapping[QueueAddress, Retries] = {}  # the worker's setting, for jobs that have none of their own
    is_guess: bool = False  # we saw no worker of this library, but code that we cannot see may hold one
