"""What nodemon, concurrently and tsx do to a stop. The stop lab shows each of these."""

import pytest

from tests.support.runtimes import report, severities, stopped

ALPINE = {"Dockerfile": "FROM node:24-alpine\nWORKDIR /app\nCOPY . .\n"}


def server(*signals):
    handlers = "".join(f"process.on('{signal}', () => server.close());\n" for signal in signals)
    return {"a.js": f"const server = express().listen(80);\n{handlers}"}


BOTH = server("SIGTERM", "SIGINT")


@pytest.mark.parametrize(
    ("command", "files", "signal", "fate", "exit_code"),
    [
        ("nodemon a.js", BOTH, "SIGTERM", "finished", 143),
        ("nodemon a.js", server("SIGINT"), "SIGTERM", "failed", 143),
        ("nodemon a.js", server("SIGTERM"), "SIGTERM", "failed", 143),
        ("nodemon a.js", server("SIGINT"), "SIGINT", "finished", 130),
        ("nodemon --exec 'node a.js'", BOTH, "SIGTERM", "failed", 143),
        ("nodemon -r dotenv/config a.js", BOTH, "SIGTERM", "failed", 143),
        ("nodemon --exec 'node a.js'", BOTH | ALPINE, "SIGTERM", "finished", 143),
        ("nodemon --exec 'node a.js'", BOTH, "SIGINT", "finished", 130),
        ("concurrently 'node a.js'", BOTH, "SIGTERM", "finished", 1),
        ("concurrently 'exec node a.js'", BOTH, "SIGTERM", "finished", 0),
        ("concurrently 'exec node a.js'", server(), "SIGTERM", "failed", 1),
        ("concurrently 'node a.js'", server(), "SIGINT", "failed", 0),
        ("tsx watch a.js", server(), "SIGTERM", "failed", 143),
    ],
)
def test_the_fate_of_a_request_and_the_exit_code(command, files, signal, fate, exit_code):
    stop = stopped(command, files, remaining=2, stop_signal=signal)

    assert ([outcome.fate for outcome in stop.outcomes], stop.exit_code) == ([fate], exit_code)


def test_tsx_watch_exits_0_after_it_has_killed_its_program():
    stop = stopped("tsx watch a.js", BOTH, remaining=8)

    assert (stop.outcomes[0].fate, stop.seconds, stop.exit_code) == ("failed", 5, 0)


def test_the_cure_for_nodemons_shell_is_to_drop_nodemon():
    found = report("nodemon --exec 'node a.js'", BOTH)

    assert severities(found, "signal-not-forwarded")
    assert "Start the program without `nodemon`" in [advice["title"] for advice in found["advice"]]


@pytest.mark.parametrize(
    ("pattern", "roles"),
    [("serve:*", ["web", "web"]), ("*:a", ["web"]), ("watch:*", ["unknown"]), ("serve:*(!b)", ["unknown"])],
)
def test_a_wildcard_of_concurrently_stands_for_the_scripts_that_match(pattern, roles):
    package = {"package.json": '{"scripts": {"serve:a": "node a.js", "serve:b": "node a.js", "test": "jest"}}'}
    stop = stopped(f"concurrently 'npm:{pattern}'", ALPINE | server("SIGTERM") | package)
    assert [outcome.program.role for outcome in stop.outcomes] == roles
