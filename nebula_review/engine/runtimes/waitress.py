"""Waitress, which waits for its requests only on SIGINT, and briefly."""

from nebula_review.engine.base.facts import default
from nebula_review.engine.model.programs import DRAINS, Drain, Limit, Program
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._options import given, port_in
from nebula_review.engine.runtimes._python_servers import with_timers
from nebula_review.engine.runtimes._shapes import handles, web_server

_STOP = "waitress.stop"
_DRAINERS = "Nothing makes Waitress wait longer. gunicorn has `--graceful-timeout`."


@runtime("waitress-serve", "waitress")
def waitress(launch: Launch) -> Program:
    signals, port = handles(_STOP, SIGINT=DRAINS), port_in(given(launch, "--port"))
    wait = Limit(default(5.0, "Waitress's wait", _STOP, launch.where), instead=_DRAINERS)
    return with_timers(launch, web_server(launch, "waitress", "Waitress", signals, Drain(wait), port))
