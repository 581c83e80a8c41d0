import pytest

from nebula_review.engine.base.facts import Origin
from nebula_review.engine.model.programs import FOREVER, Fate, Role
from tests.support.engine import alarms, review
from tests.support.laravel import deployment, program, questions, redis_queue, workload


@pytest.mark.parametrize(
    ("command", "runtime", "role"),
    [
        ("queue:work", "laravel-queue", Role.WORKER),
        ("php -d memory_limit=1G /app/artisan --no-ansi --env production queue:work", "laravel-queue", Role.WORKER),
        ("./artisan queue:listen", "laravel-queue-listen", Role.WORKER),
        ("horizon", "laravel-horizon", Role.WORKER),
        ("schedule:work", "laravel-scheduler", Role.SCHEDULER),
        ("schedule:run", "laravel-schedule-run", Role.SCHEDULER),
        ("octane:start", "laravel-octane", Role.WEB),
        ("reverb:start", "laravel-reverb", Role.WEB),
        ("serve", "laravel-serve", Role.WEB),
        ("pulse:check", "laravel-pulse", Role.WORKER),
        ("inertia:start-ssr", "inertia-ssr", Role.RENDERER),
        ("bun /var/www/html/bootstrap/ssr/ssr.mjs", "inertia-ssr", Role.RENDERER),
        ("migrate --force", "laravel-migrate", Role.ONE_OFF),
        ("config:cache", "laravel-artisan", Role.ONE_OFF),
        ("orders:listen", "unknown", Role.UNKNOWN),
        ("php script.php artisan queue:work", "unknown", Role.UNKNOWN),
    ],
)
def test_a_command_is_recognised_with_its_role(command, runtime, role):
    found = program(deployment(command))
    assert (found.runtime, found.role) == (runtime, role)


@pytest.mark.parametrize(
    ("options", "longest"),
    [("", 60), ("--timeout=90", 90), ("--timeout 45 redis", 45), ("--timeout=0", FOREVER), ("--once", FOREVER)],
)
def test_the_longest_job_follows_the_options(options, longest):
    assert program(deployment(f"queue:work {options}")).work.longest.value == longest


def test_a_timeout_that_is_no_number_asks_and_leaves_the_default_grace_in_doubt():
    tree = deployment("queue:work --timeout=soon")
    assert "longest-work:shop/worker" in questions(tree)
    assert alarms(review(tree)) == ["stop-deadline-unset"]


def test_the_value_of_an_option_is_not_the_connection():
    (queue,) = program(deployment("queue:work --queue high,low --force database")).queues
    assert (queue.names, queue.backend.driver.value) == (("high", "low"), "postgres")


@pytest.mark.parametrize(
    ("options", "fate", "killed", "redelivered"),
    [
        ("", Fate.FAILED, "With one try (the default), a killed job is marked failed", "marks it failed"),
        ("--tries=3", Fate.RERUN, "With `--tries=3`, a killed job runs again", "a second time"),
        ("--tries=0", Fate.RERUN, "With `--tries=0`, a killed job runs again", "a second time"),
    ],
)
def test_the_tries_decide_what_happens_to_a_job(options, fate, killed, redelivered):
    found = program(deployment(f"queue:work {options}"))
    assert found.work.if_killed is fate
    assert found.work.consequence.text.startswith(killed)
    assert redelivered in found.queues[0].if_redelivered.text


def test_an_absent_retry_after_warns_and_asks_without_the_app():
    tree = deployment("queue:work --timeout=300")
    assert "laravel-retry-after" in questions(tree)
    assert "redelivery-too-early" in alarms(review(tree))
    assert "redelivery-too-early" not in alarms(review(tree, answers={"laravel-retry-after": 400}))


def test_a_retry_after_variable_is_believed_without_the_app():
    limit = program(deployment("queue:work", {"REDIS_QUEUE_RETRY_AFTER": "400"})).queues[0].redelivery
    assert (limit.seconds.value, limit.seconds.origin, limit.variable) == (400, Origin.READ, "REDIS_QUEUE_RETRY_AFTER")


def test_sqs_has_no_retry_after():
    assert program(deployment("queue:work sqs")).queues[0].redelivery is None


def test_unseen_jobs_leave_the_timeout_firm_and_ask():
    tree = deployment("queue:work")
    assert program(tree).work.longest.certain
    assert "laravel-job-timeout" in questions(tree)
    assert program(tree, answers={"laravel-job-timeout": 500}).work.longest.value == 500
    assert program(tree, answers={"laravel-job-timeout": 0}).work.longest.value == 60


@pytest.mark.parametrize(("written", "lag"), [("null", None), ("5", 5), ("0", FOREVER)])
def test_block_for_is_how_long_an_idle_worker_is_deaf(written, lag):
    drain = program(deployment("queue:work", files=redis_queue(f"'block_for' => {written}"))).drain
    assert (drain.lag and drain.lag.seconds.value) == lag


@pytest.mark.parametrize(
    ("command", "version", "signals"),
    [
        ("queue:work", "v9.23.0", {"SIGTERM"}),
        ("queue:work", "v9.24.0", {"SIGTERM", "SIGQUIT"}),
        ("queue:work", "12.x-dev", {"SIGTERM", "SIGQUIT", "SIGINT"}),
        ("schedule:work", "v13.17.9", set()),
        ("schedule:work", "v13.18.0", {"SIGTERM", "SIGQUIT", "SIGINT"}),
    ],
)
def test_handlers_depend_on_the_locked_version(command, version, signals):
    fact = program(deployment(command, files={}, version=version)).signals
    assert set(fact.value) == signals
    assert fact.certain is True


def test_an_unknown_version_is_the_condition_of_a_shorter_grace():
    tree = deployment("schedule:work")
    assert "The app runs Laravel older than 13.18." in [change["condition"] for change in review(tree)["changes"]]
    assert program(tree, answers={"laravel-version": "13.20"}).signals.value


@pytest.mark.parametrize(
    ("options", "exits"), [("--max-time=3600", True), ("--max-jobs=0", False), ("--stop-when-empty", True)]
)
def test_a_worker_may_exit_by_design(options, exits):
    assert bool(program(deployment(f"queue:work {options}")).exits_by_design) is exits


@pytest.mark.parametrize(
    ("command", "lock", "wipes"),
    [
        ("migrate --force", "none", False),
        ("migrate --isolated", "skips", False),
        ("migrate --isolated=0", "skips", False),
        ("migrate --isolated=12", "fails", False),
        ("migrate:fresh --seed", "none", True),
        ("db:wipe", "none", True),
    ],
)
def test_a_migration_has_its_lock_and_may_wipe(command, lock, wipes):
    migration = program(deployment(command)).migration
    assert migration.lock == lock
    assert bool(migration.wipes) == wipes
    assert bool(migration.lock_store) == (lock != "none")
    assert migration.command[:4] == ("php", "artisan", "migrate", "--force")


def test_a_pretended_migration_is_none():
    assert program(deployment("migrate --pretend")).migration is None


@pytest.mark.parametrize(
    ("command", "url", "erases_queue"),
    [
        ("cache:clear", "redis://cache:6379/0", True),
        ("optimize:clear", "redis://cache:6379/0", True),
        ("cache:clear", "redis://cache:6379", False),
        ("cache:clear file", "redis://cache:6379/0", False),
        ("optimize:clear --except=cache", "redis://cache:6379/0", False),
    ],
)
def test_clearing_the_cache_erases_a_queue_in_the_same_database(command, url, erases_queue):
    assert ("queue-can-be-erased" in alarms(review(deployment(command, {"REDIS_URL": url})))) is erases_queue


@pytest.mark.parametrize(
    ("variables", "lock"),
    [
        ({}, None),
        ({"AUTORUN_ENABLED": "false"}, None),
        ({"AUTORUN_ENABLED": "0"}, "none"),
        ({"AUTORUN_ENABLED": "true", "DISABLE_DEFAULT_CONFIG": "true"}, None),
        ({"AUTORUN_ENABLED": "true", "AUTORUN_LARAVEL_MIGRATION": "1"}, None),
        ({"AUTORUN_ENABLED": "true", "AUTORUN_LARAVEL_MIGRATION_ISOLATION": "true"}, "skips"),
    ],
)
def test_autorun_compares_its_switches_as_text(variables, lock):
    steps = workload(deployment("queue:work", variables)).container.start_up
    assert next((step.migration.lock for step in steps), None) == lock


@pytest.mark.parametrize("mode", ["fresh", "refresh"])
def test_autorun_refuses_to_start_with_a_wiping_mode_and_isolation(mode):
    variables = {"AUTORUN_LARAVEL_MIGRATION_ISOLATION": "true", "AUTORUN_LARAVEL_MIGRATION_MODE": mode}
    report = review(deployment("queue:work", {"AUTORUN_ENABLED": "true", **variables}))
    (problem,) = report["problems"]
    assert problem["severity"] == "error"
    assert "no container of `shop` starts" in problem["message"]
    assert not [finding for finding in report["findings"] if finding["rule"].startswith("migration-")]
    assert review(deployment("queue:work", variables))["problems"] == []
