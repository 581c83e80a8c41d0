"""Flask's development server."""

from nebula_review.engine.base.facts import Claim
from nebula_review.engine.model.programs import ABORTS, Drain, Program
from nebula_review.engine.runtimes import Launch, operands, runtime
from nebula_review.engine.runtimes._options import environ_of, given, port_in, text_given
from nebula_review.engine.runtimes._python import FLASK_OPTIONS
from nebula_review.engine.runtimes._python_servers import with_timers
from nebula_review.engine.runtimes._shapes import handles, web_server

_STOP = "werkzeug.stop"
_DRAINERS = Claim("Flask's own server cuts its requests when it stops. gunicorn finishes them.", (_STOP,))


@runtime("flask")
def flask(launch: Launch) -> Program | None:
    if operands(launch.argv[1:], FLASK_OPTIONS)[:1] != ("run",):
        return None
    environ = environ_of(launch.context)
    debugs = launch.flag("--debug", "--reload") or (environ.text("FLASK_DEBUG") or "").lower() in ("1", "true")
    reloader = {"SIGTERM": ABORTS} if debugs and not launch.flag("--no-reload") else {}
    signals = handles(_STOP, **reloader, SIGINT=ABORTS)
    port = port_in(given(launch, "--port", "-p") or environ.get("FLASK_RUN_PORT"))
    server = web_server(launch, "flask", "flask run", signals, Drain(clean_exit_proves=False), port)
    entry = text_given(launch, "--app", "-A") or environ.text("FLASK_APP") or "app"
    return with_timers(launch, server.replace(alternatives=(_DRAINERS,)), entry=entry)
