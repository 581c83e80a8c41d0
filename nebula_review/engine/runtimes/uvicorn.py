"""uvicorn, which waits for its requests without limit unless it is given one."""

from nebula_review.engine.base.facts import Claim
from nebula_review.engine.files.options import UNKNOWN
from nebula_review.engine.model.programs import DRAINS, IGNORES, Drain, Program
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._options import environ_of, given, optional_limit, port_in, text_given
from nebula_review.engine.runtimes._python_servers import with_timers
from nebula_review.engine.runtimes._shapes import handles, web_server, worker_processes

_TIMEOUT = "--timeout-graceful-shutdown"
_USUAL_APPS = ("main", "app.main", "app", "api", "app.app", "app.api")  # where `fastapi` looks for one


@runtime("fastapi")
def fastapi(launch: Launch) -> Program | None:
    """FastAPI's command calls `uvicorn.run`, with no limit on its wait."""
    if launch.argv[1:2] not in (("run",), ("dev",)):
        return None
    reloads = ("--reload",) if launch.argv[1] == "dev" else ()
    program = _server(launch.replace(argv=("uvicorn", *launch.argv[2:], *reloads, *_USUAL_APPS)))
    bound = f"`fastapi` waits for its requests without limit. Run `uvicorn` with `{_TIMEOUT}` to bound that."
    return program.replace(alternatives=(Claim(bound, ("uvicorn.drain",)),))


@runtime("uvicorn")
def uvicorn(launch: Launch) -> Program:
    return _server(launch)


def _server(launch: Launch) -> Program:
    environ = environ_of(launch.context)
    timeout = given(launch, _TIMEOUT) or environ.get("UVICORN_TIMEOUT_GRACEFUL_SHUTDOWN")
    workers = given(launch, "--workers") or environ.get("UVICORN_WORKERS") or environ.get("WEB_CONCURRENCY")
    if launch.flag("--reload"):
        signals = handles("uvicorn.drain", SIGTERM=DRAINS, SIGINT=DRAINS)
    elif ((workers or UNKNOWN).seconds or 1) > 1:
        signals = handles("uvicorn.drain", SIGTERM=DRAINS, SIGINT=DRAINS, SIGQUIT=IGNORES, SIGHUP=IGNORES)
    else:
        signals = handles("uvicorn.drain", SIGTERM=DRAINS.replace(reraises=True), SIGINT=DRAINS)
    port = port_in(given(launch, "--port") or environ.get("UVICORN_PORT"))
    program = web_server(launch, "uvicorn", "uvicorn", signals, Drain(optional_limit(timeout, "uvicorn.drain")), port)
    program = program.replace(processes=None if launch.flag("--reload") else worker_processes(workers))
    program = with_timers(launch, program, entry=environ.text("UVICORN_APP"), folder=text_given(launch, "--app-dir"))
    if timeout:
        return program
    bound = (
        f"One open stream holds uvicorn until SIGKILL, which skips the app's shutdown code. `{_TIMEOUT}` bounds that."
    )
    return program.replace(alternatives=(Claim(bound, ("uvicorn.drain",)),))
