"""Unicorn, which finishes its requests only on SIGQUIT."""

from nebula_review.engine.base.facts import default
from nebula_review.engine.model.programs import ABORTS, DRAINS, Drain, Limit, Program
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._options import given, port_in, text_given, unless_overridden
from nebula_review.engine.runtimes._ruby import settings_in
from nebula_review.engine.runtimes._shapes import handles, web_server, worker_processes

_TIMEOUT = "unicorn.timeout"


@runtime("unicorn", "unicorn_rails")
def unicorn(launch: Launch) -> Program:
    named = text_given(launch, "--config-file", "-c")
    file = launch.context.files.read(named) if named else None
    settings = settings_in(launch, file)
    stock = unless_overridden(default(60.0, "`timeout`", _TIMEOUT, launch.where), None if file else named)
    limit = settings["timeout"].limit(_TIMEOUT) if "timeout" in settings else Limit(stock)
    signals = handles("unicorn.signals", SIGQUIT=DRAINS, SIGTERM=ABORTS, SIGINT=ABORTS)
    # Many configs swap the two signals, as Heroku advises.
    if file and "trap" in file.text and "TERM" in file.text and "QUIT" in file.text:
        swapped = signals.to({"SIGTERM": DRAINS, "SIGQUIT": DRAINS, "SIGINT": ABORTS})
        signals = swapped.assuming(f"The trap in `{named}` turns SIGTERM into SIGQUIT.").replace(where=file.where)
    server = web_server(launch, "unicorn", "Unicorn", signals, Drain(limit), port_in(given(launch, "--port", "-p")))
    preloads = "preload_app" in settings and settings["preload_app"].value
    return server.replace(processes=None if preloads else worker_processes(settings.get("worker_processes")))
