"""The app's queued classes: how long each may run, and where it is sent."""

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.records import Record
from nebula_review.engine.parsers.php import nodes as php
from nebula_review.engine.parsers.php.values import Value


class Route(Record):
    """Null stands for the default connection, and for that connection's default queue."""

    connection: Value
    queue: Value
    where: Location
    certain: bool = True  # False where perhaps no job takes this route

    def over(self, other: "Route") -> "Route":
        connection = other.connection if self.connection.data is None else self.connection
        if self.queue.data is None:
            return other.replace(connection=connection, certain=self.certain)
        return self.replace(connection=connection)


class QueuedClass(Record):
    full_name: str
    where: Location
    timeout: Value  # null where it sets none
    tries: Value  # 0 is without limit
    backoff: Value  # seconds, or a list of them
    routes: tuple[Route, ...]

    @property
    def name(self) -> str:
        return php.short_name(self.full_name)


class Jobs(Record):
    jobs: list[QueuedClass]
    strays: list[Route]  # routes whose job we cannot name
    complete: bool
