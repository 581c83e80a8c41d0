import json
import subprocess
import sys

import pytest

from tests.support import runtimes
from tests.support.engine import findings, read, review
from tests.support.laravel import deployment, job, workload

IMAGE = "registry.example.com/shop:1"
DOTENV = "QUEUE_CONNECTION=redis\nREDIS_QUEUE_RETRY_AFTER=700\nDB_PASSWORD=hunter2hunter2\n"
TARGET = "/var/www/html/.env"


def test_a_job_has_the_name_that_the_queue_knows():
    files = job("Export", "public $queue = 'slow';")
    (laravel,) = workload(deployment("queue:work", files=files)).container.app.frameworks
    (export,) = laravel.jobs
    assert export.name == "App\\Jobs\\Export"
    assert [(sent.queue.connection, sent.queue.name) for sent in export.destinations] == [("redis", "slow")]


@pytest.mark.parametrize(
    ("command", "is_laravel"),
    [("bundle exec puma", False), ("gunicorn w", False), ("node server.js", False), ("php-fpm", True), (None, True)],
)
def test_a_cache_variable_makes_no_laravel_app_of_another_language(command, is_laravel):
    app = runtimes.workload(command, variables={"CACHE_STORE": "redis"}, image=IMAGE).container.app
    assert (app is not None) is is_laravel


def test_a_reader_is_imported_only_for_an_app_that_may_need_it():
    code = f"import sys, tests.support.runtimes as r; r.report('nginx', image={IMAGE!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in loaded if name.endswith(("laravel.app", "python.modules", "tree_sitter"))] == []


def with_mount(service, top=None, files=None):
    app = deployment("queue:work", files=files or {})
    del app["services.toml"]
    worker = {"build": ".", "command": "php artisan queue:work --timeout=600", **service}
    return {"compose.yaml": json.dumps({"services": {"worker": worker}, **(top or {})}), **app}


def as_secret(secret, files=None):
    return with_mount({"secrets": [{"source": "env", "target": TARGET}]}, {"secrets": {"env": secret}}, files)


def test_a_dotenv_file_in_a_secret_is_read_and_masked():
    model = read(as_secret({"file": "secrets/app"}, {"secrets/app": DOTENV}))
    (queue,) = model.workloads[0].programs[0].program.queues
    assert (queue.backend.driver.value, queue.redelivery.seconds.value) == ("redis", 700)
    assert "hunter2" not in str(model.sources)


@pytest.mark.parametrize(
    "tree",
    [
        as_secret({"file": "missing.env"}),
        as_secret({"environment": "DOTENV"}),
        as_secret({"environment": "DOTENV"}, {".env": DOTENV}),
        with_mount({"volumes": [f"/etc/shop/env:{TARGET}"]}),
        with_mount({"volumes": [f"./.env:{TARGET}:ro"]}),
    ],
)
def test_a_mounted_dotenv_file_that_we_cannot_see_makes_its_values_unknown(tree):
    (queue,) = read(tree).workloads[0].programs[0].program.queues
    assert (queue.backend.driver.origin, queue.redelivery.seconds.origin) == ("unknown", "unknown")
    assert review(tree)["summary"]["status"] != "safe"


def test_an_assumed_retry_after_warns_and_is_not_overwritten():
    tree = deployment("queue:work --timeout=600")
    (finding,) = findings(review(tree), "redelivery-too-early")
    assert (finding["severity"], finding["changes"]) == ("warning", [])
    assert not findings(review(tree, answers={"laravel-retry-after": 700}), "redelivery-too-early")


def test_a_question_asks_for_a_file_only_if_it_was_not_given():
    def asked_for(files):
        questions = review(deployment("horizon", files=files), whole_apps=False)["questions"]
        return next(question["settled_by"] for question in questions if question["id"] == "horizon-timeout")

    horizon = "<?php return ['environments' => ['production' => ['a' => ['timeout' => Package::timeout()]]]];"
    assert asked_for({}) == "config/horizon.php"
    assert asked_for({"config/horizon.php": horizon}) == ""
