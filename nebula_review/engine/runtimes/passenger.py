"""Passenger Standalone, which runs the app behind an nginx of its own."""

from nebula_review.engine.base.facts import default
from nebula_review.engine.model.programs import DRAINS, Drain, Limit, Program
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._options import given, port_in
from nebula_review.engine.runtimes._shapes import handles, web_server

_STOP = "passenger.stop"


@runtime("passenger")
def passenger(launch: Launch) -> Program | None:
    if launch.argv[1:2] != ("start",) or launch.flag("--engine", "-d"):
        return None
    stops = DRAINS.replace(exit_code=2)
    wait = default(60.0, "Passenger's fixed wait", _STOP, launch.where)
    drain = Drain(Limit(wait, instead="Passenger has no setting for this, so keep its requests shorter."))
    signals, port = handles(_STOP, SIGTERM=stops, SIGINT=stops), port_in(given(launch, "--port", "-p"))
    return web_server(launch, "passenger", "Passenger", signals, drain, port)
