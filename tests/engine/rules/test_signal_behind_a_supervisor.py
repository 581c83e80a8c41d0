import pytest

from tests.support.containers import reviewed
from tests.support.engine import findings

IMAGE = 'FROM debian:12\nWORKDIR /app\nCOPY . .\nCMD ["./start.sh"]\n'
START = "#!/bin/sh\nsupervisord -n -c supervisord.conf\necho done\n"


@pytest.mark.parametrize(("setting", "needs_more"), [("", True), ("stopsignal=QUIT", False)])
def test_the_repair_names_the_signal_that_the_supervisor_must_send(setting, needs_more):
    config = f"[program:proxy]\ncommand=nginx -g 'daemon off;'\n{setting}\n"
    [finding] = findings(reviewed(IMAGE, {"start.sh": START, "supervisord.conf": config}), "signal-not-forwarded")
    assert ("must then send it SIGQUIT, not SIGTERM" in finding["message"]) is needs_more
    assert ("on the stop signal" in finding["message"]) is not needs_more
