import json

import pytest

from tests.support.engine import alarms, read, review
from tests.support.laravel import DOCKERFILE, console, deployment, job, php, questions

PROVIDER = "app/Providers/AppServiceProvider.php"
CACHE = "RUN composer install \\\n && php artisan config:cache\n"


@pytest.mark.parametrize(
    ("files", "step", "codes"),
    [
        ({PROVIDER: php("config(['queue.default' => 'sync']);")}, "", ["config_set_in_code"]),
        ({PROVIDER: php("// config(['queue.default' => 'sync']);\nconfig(['app.url' => $url]);")}, "", []),
        ({}, CACHE, ["config_cached_in_image"]),
        ({"docker/start.sh": "php artisan optimize"}, CACHE, []),
        ({}, "RUN php artisan optimize:clear\n", []),
    ],
)
def test_config_that_differs_from_its_files_is_a_gap(files, step, codes):
    assert [gap.code for gap in read(deployment("queue:work", files=files, dockerfile=DOCKERFILE + step)).gaps] == codes


@pytest.mark.parametrize(("body", "asks"), [("", True), ("public $timeout = 30;", False)])
def test_a_packages_base_class_may_set_a_timeout(body, asks):
    files = job("Hook", body, "extends \\Spatie\\ProcessWebhookJob implements ShouldQueue")
    assert ("laravel-job-timeout" in questions(deployment("queue:work", files=files))) is asks


def test_the_visibility_timeout_of_sqs_is_asked_for_and_judged():
    tree = deployment("queue:work --timeout=60", {"QUEUE_CONNECTION": "sqs"}, {})

    assert "sqs-visibility-timeout" in questions(tree)
    assert "redelivery-too-early" in alarms(review(tree, answers={"sqs-visibility-timeout": 30}))
    assert "redelivery-too-early" not in alarms(review(tree, answers={"sqs-visibility-timeout": 120}))


@pytest.mark.parametrize(
    ("command", "connection", "is_gap"),
    [("octane:start", None, True), ("octane:start", "sync", False), ("queue:work", None, False)],
)
def test_jobs_that_may_be_queued_with_no_worker_are_a_gap(command, connection, is_gap):
    config = {"services": {"app": {"build": ".", "command": f"php artisan {command}", "env_file": ".env"}}}
    tree = {path: text for path, text in deployment(command, files=job("Mail")).items() if path != "services.toml"}
    tree = {
        "compose.yaml": json.dumps(config),
        **tree,
        **({".env": f"QUEUE_CONNECTION={connection}"} if connection else {}),
    }
    assert ("jobs_without_worker" in [gap["code"] for gap in review(tree)["gaps"]]) == is_gap


@pytest.mark.parametrize(("command", "is_gap"), [("octane:start", True), ("schedule:work", False)])
def test_tasks_under_a_condition_with_no_scheduler_are_a_gap(command, is_gap):
    files = console("if (Setup::isDone()) { Schedule::command('invoices:send')->daily(); }")
    assert (
        "conditional_schedule" in [gap["code"] for gap in review(deployment(command, files=files))["gaps"]]
    ) == is_gap


@pytest.mark.parametrize(("name", "is_missed"), [("inspire", False), ("invoices:send", True)])
def test_the_example_task_of_a_new_app_needs_no_scheduler(name, is_missed):
    files = console(f"Artisan::command('{name}', function () {{}})->hourly();")
    assert ("scheduler-missing" in alarms(review(deployment("queue:work", files=files)))) is is_missed
