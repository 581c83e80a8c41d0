"""Log lines that say which instance, request and review they belong to, and hold no secret."""

import logging
import os
import socket
from contextvars import ContextVar

from django.http import HttpRequest

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
task_id: ContextVar[str | None] = ContextVar("task_id", default=None)
HOST = socket.gethostname()


def route_of(request: HttpRequest) -> str:
    """The URL's pattern. The URL itself can hold an invitation or a password link."""
    return f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"


class AddContext(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        fields = vars(record)
        fields["instance"] = f"{HOST}:{os.getpid()}"
        # Celery attaches each task's arguments and result.
        fields.pop("data", None)
        for variable in (request_id, task_id):
            if value := variable.get():
                fields[variable.name] = value
        request = fields.pop("request", None)
        if isinstance(request, HttpRequest) and isinstance(record.args, tuple):
            route = route_of(request)
            record.args = tuple(route if str(arg).startswith("/") else arg for arg in record.args)
        return True
