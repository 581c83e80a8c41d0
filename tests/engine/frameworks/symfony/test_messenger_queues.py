"""`--queues` limits a worker to some of its transport's queues."""

import pytest

from tests.engine.frameworks.symfony.test_messenger import CONSUME, app
from tests.support.runtimes import report

CONFIG = """\
framework:
    messenger:
        transports:
            async: {{dsn: 'amqp://rabbit/%2f/shop', options: {}}}
        routing:
            App\\Message\\Mail: async
"""
TWO = "{queues: {high: {binding_keys: [high]}, low: {binding_keys: [low]}}}"


@pytest.mark.parametrize(
    ("options", "words", "other", "expected"),
    [
        (TWO, "async --queues=high", "", ["queue_may_lack_worker"]),
        (TWO, "async --queues=high --queues low", "", []),
        (TWO, "async --queues=high", "async --queues=low", []),
        (TWO, "async --queues=high", "async", []),
        (TWO, "async", "", []),
        (TWO, "--all", "", []),
        ("{}", "async --queues=high", "", ["worker_queues_unknown"]),
        ("{}", "async", "", []),
    ],
)
def test_each_queue_of_a_transport_needs_a_worker(options, words, other, expected):
    files = app(files={"config/packages/messenger.yaml": CONFIG.format(options)})
    others = {"other": {"build": ".", "command": f"{CONSUME} {other}"}} if other else None
    found = report(f"{CONSUME} {words}", files, None, others)
    assert [gap["code"] for gap in found["gaps"] if gap["code"] != "open_question"] == expected
