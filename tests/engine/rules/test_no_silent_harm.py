"""Whatever stands in front of whichever worker, a verdict that has its job cut comes with an alarm."""

import json

import pytest

from tests.support.containers import CELERY, QUEUE, reviewed
from tests.support.engine import alarms

WORKERS = {
    "celery": CELERY,
    "queue:work": QUEUE,
    "queue:work --once": f"{QUEUE} --once",
    "horizon": "php artisan horizon",
    "rq": "rq worker",
    "dramatiq": "dramatiq jobs",
    "huey": "huey_consumer jobs.huey",
    "sidekiq": "sidekiq",
    "solid queue": "bin/jobs",
    "good job": "good_job start",
    "resque": "rake resque:work",
    "bullmq": "node handled.js",
    "bullmq with no handler": "node bare.js",
}
BARE = 'import { Worker } from "bullmq";\nconst worker = new Worker("photos", resize);\n'
STARTS = (
    "{}",
    "tini -g -- {}",
    "sh -c '{}'",
    "bash -c '{} & wait'",
    "bash -c 'while true; do {}; done'",
    "bash -c '{} | cat'",
    "su -c '{}' app",
    "npm start",
    "yarn start",
    "supervisord -n -c sv.conf",
    "foreman start",
    "honcho start",
    "cron -f",
    "/init",
)


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("worker", WORKERS)
def test_a_job_that_the_model_cuts_is_never_green(worker, start):
    command = WORKERS[worker]
    files = {
        "bare.js": BARE,
        "handled.js": BARE + 'process.on("SIGTERM", () => worker.close());',
        "package.json": json.dumps({"scripts": {"start": command}}),
        "sv.conf": f"[program:w]\ncommand={command}\nautorestart=true\n",
        "Procfile": f"w: {command}\n",
        "table": f"* * * * * root cd /app && {command}\n",
        "run": f"#!/bin/sh\nexec {command}\n",
    }
    dockerfile = (
        "FROM php:8.4-cli\nRUN docker-php-ext-install pcntl\nWORKDIR /app\nCOPY . .\n"
        "COPY table /etc/cron.d/app\nCOPY run /etc/services.d/w/run\n"
    )
    silent = []
    for signal, init in (("SIGTERM", False), ("SIGTERM", True), ("SIGQUIT", False)):
        settings = {"stop_signal": signal, "init": init, "stop_grace_period": "1h", "restart": "always"}
        report = reviewed(dockerfile, files, command=start.format(command), **settings)
        (verdict,) = report["verdicts"]
        assert verdict["role"] == "worker"
        if verdict["stop"]["fate"] in ("lost", "failed", "rerun later") and not alarms(report):
            silent.append((signal, init, verdict["why"]))
    assert silent == []


@pytest.mark.parametrize(
    ("command", "advice"),
    [(f"{QUEUE} --once", "Remove `--once`"), ("php artisan queue:listen", "`queue:work` finishes its job")],
)
def test_a_worker_that_no_signal_drains_is_told_its_own_repair(command, advice):
    report = reviewed("FROM php:8.4-cli\nRUN docker-php-ext-install pcntl\n", command=command, init=True)
    (message,) = [finding["message"] for finding in report["findings"] if finding["rule"] == "stop-signal-mismatch"]
    assert advice in message
