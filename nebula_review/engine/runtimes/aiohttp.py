"""aiohttp's own server. A script that calls `run_app` comes here too, with its arguments as options."""

from nebula_review.engine.base.facts import default
from nebula_review.engine.model.programs import DRAINS, Drain, Limit, Program
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._options import given, port_in
from nebula_review.engine.runtimes._python_servers import with_timers
from nebula_review.engine.runtimes._shapes import handles, web_server

_STOP = "aiohttp.stop"


@runtime("aiohttp.web")
def aiohttp(launch: Launch) -> Program:
    written = given(launch, "--shutdown-timeout")
    seconds = written.limit(_STOP).seconds if written else default(60.0, "", _STOP, launch.where)
    drain = Drain(Limit(seconds.replace(label="`shutdown_timeout`")))
    signals, port = handles(_STOP, SIGTERM=DRAINS, SIGINT=DRAINS), port_in(given(launch, "--port", "-P"))
    return with_timers(launch, web_server(launch, "aiohttp", "aiohttp", signals, drain, port))
