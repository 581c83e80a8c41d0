"""A row says as fact only what was read."""

import pytest

from tests.engine.review.test_imported_files import APP
from tests.support.engine import review

SUPERVISED = APP | {
    "Dockerfile": 'FROM node:22\nWORKDIR /app\nCOPY . .\nCMD ["supervisord", "-n", "-c", "supervisord.conf"]\n',
    "supervisord.conf": (
        "[program:proxy]\ncommand=nginx -g 'daemon off;'\nstopsignal=QUIT\n[program:app]\ncommand=node server.js\n"
    ),
}


@pytest.mark.parametrize(
    ("routes", "start"),
    [("", "It only serves requests"), ('require("./missing-worker");', "Overlap is safe if it only serves requests")],
)
def test_a_proxy_does_not_speak_for_the_server_behind_it(routes, start):
    [row] = review(SUPERVISED | {"routes.js": routes})["verdicts"]
    assert row["why"].startswith(start)
