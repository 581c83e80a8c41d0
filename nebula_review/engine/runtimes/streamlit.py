"""Streamlit, whose sessions end when it stops."""

from nebula_review.engine.model.programs import ABORTS, Drain, Program
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._options import given, port_in
from nebula_review.engine.runtimes._python_servers import with_timers
from nebula_review.engine.runtimes._shapes import handles, web_server


@runtime("streamlit")
def streamlit(launch: Launch) -> Program | None:
    if "run" not in launch.argv:
        return None
    signals = handles("streamlit.stop", SIGTERM=ABORTS, SIGINT=ABORTS, SIGQUIT=ABORTS)
    port = port_in(given(launch, "--server.port"))
    server = web_server(launch, "streamlit", "Streamlit", signals, Drain(clean_exit_proves=False), port)
    return with_timers(launch, server)
