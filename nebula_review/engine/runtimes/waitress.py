"""Waitress, which has no graceful stop."""

from nebula_review.engine.base.facts import Claim
from nebula_review.engine.model.programs import ABORTS, Drain, Program
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._options import given, port_in
from nebula_review.engine.runtimes._python_servers import with_timers
from nebula_review.engine.runtimes._shapes import handles, web_server

_STOP = "waitress.stop"
_DRAINERS = Claim("Waitress cuts its requests when it stops, whatever the grace. gunicorn finishes them.", (_STOP,))


@runtime("waitress-serve", "waitress")
def waitress(launch: Launch) -> Program:
    signals, port = handles(_STOP, SIGINT=ABORTS), port_in(given(launch, "--port"))
    server = web_server(launch, "waitress", "Waitress", signals, Drain(clean_exit_proves=False), port)
    return with_timers(launch, server.replace(alternatives=(_DRAINERS,)))
