"""PHP's built-in server, and the scripts and console commands that an app writes itself."""

import pytest

from tests.support.engine import alarms
from tests.support.runtimes import program, report, workload

POLLS = "while (true) { $this->next(); sleep(5); }"
TRAPS = "$this->trap([SIGTERM], fn () => $this->stop = true);"


def command(body, declares="protected $signature = 'mail:poll {--once}';", parent="Command"):
    return {
        "artisan": "<?php // Illuminate",
        "bin/console": "<?php",
        "app/Poll.php": f"<?php\nclass Poll extends {parent} {{\n{declares}\nfunction handle() {{\n{body}\n}} }}",
    }


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("php artisan mail:poll", command(POLLS)),
        ("bin/console mail:poll -v", command("$channel->basic_consume('a');", "#[AsCommand(name: 'mail:poll')]")),
        ("php bin/poll", {"bin/poll": f"<?php {POLLS}"}),
        ("php bin/cli mail:poll", command(POLLS) | {"bin/cli": "<?php"}),
        ("php -d memory_limit=1G jobs/poll.php", {"jobs/poll.php": f"<?php {POLLS}"}),
    ],
)
def test_a_loop_with_no_handler_is_a_worker_that_a_stop_cuts_off(line, files):
    found = program(line, files)
    assert (found.role, found.signals.value, found.signals.certain) == ("worker", {}, True)
    assert any("stop-signal-mismatch" in alarm for alarm in map(str, alarms(report(line, files, init=True))))


def test_a_handler_is_taken_to_finish_the_job():
    assert program("php artisan mail:poll", command(TRAPS + POLLS)).draining_signals == ["SIGTERM"]


def test_a_handler_that_may_be_inherited_is_a_gap():
    found = report("php artisan mail:poll", command(POLLS, parent="Daemon"))
    assert (found["verdicts"][0]["role"], found["summary"]["status"]) == ("worker", "unverified")


@pytest.mark.parametrize(
    ("line", "body"),
    [
        ("mail:poll", "$this->service->run();"),
        ("mail:poll", f"// {POLLS}"),
        ("mail:poll", "while (true) { if (!$page = $this->next()) break; }"),
        ("mail:po", POLLS),
    ],
)
def test_without_a_loop_in_its_own_file_a_command_stays_unknown(line, body):
    assert program(f"php artisan {line}", command(body)).role == "unknown"


@pytest.mark.parametrize(
    ("line", "role"),
    [
        ("php -S 0.0.0.0:80 -t public", "web"),
        ("php import.php -S", "unknown"),
        ("php bin/console doctrine:migrations:migrate -n", "one-off"),
        ("composer install --no-dev", "one-off"),
        ("composer run dev", "unknown"),
    ],
)
def test_other_commands(line, role):
    assert program(line).role == role


@pytest.mark.parametrize(("fpm", "runtimes"), [("php-fpm8.3", ["nginx", "php-fpm"]), ("php-fpm8.3 -F", ["php-fpm"])])
def test_a_systems_php_fpm_goes_into_the_background(fpm, runtimes):
    found = workload(["sh", "-c", f"{fpm}; exec nginx -g 'daemon off;'"])
    assert [placed.program.runtime for placed in found.programs] == runtimes


@pytest.mark.parametrize("line", ["heroku-php-apache2 public/", "vendor/bin/heroku-php-nginx -C nginx.conf public/"])
def test_herokus_start_script_is_a_web_server(line):
    found = program(line)
    assert (found.role, found.draining_signals, found.signals.certain) == ("web", ["SIGTERM"], True)
    assert not program(line, variables={"HEROKU_PHP_GRACEFUL_SIGTERM": "0"}).signals.certain


RETRIES = "while (true) { try { $this->db->ping(); return 0; } catch (Refused) { sleep(1); } }"
AWAITS = "while (true) { if ($this->isReady()) { break; } sleep(1); }"


def test_a_loop_that_only_retries_is_no_worker():
    assert program("php artisan mail:poll", command(RETRIES)).role == "unknown"
    assert program("php artisan mail:poll", command(RETRIES + POLLS)).role == "worker"


@pytest.mark.parametrize(("body", "main"), [(RETRIES, "web"), (AWAITS, "web"), (f"{POLLS} return 0;", "worker")])
def test_a_script_gets_past_a_loop_that_can_end(body, main):
    assert program("sh -c 'php artisan mail:poll; exec php-fpm'", command(body)).role == main


def test_a_loop_that_can_end_is_still_a_worker_where_nothing_follows():
    assert program("sh -c 'php artisan mail:poll'", command(AWAITS)).role == "worker"


@pytest.mark.parametrize(
    ("body", "rest", "main"),
    [
        (RETRIES, "exec php-fpm", "web"),
        (AWAITS, "exec php-fpm", "web"),
        (POLLS, "exec php-fpm", "worker"),
        (AWAITS, "echo done", "worker"),
    ],
)
def test_a_step_may_be_awaited_in_the_background(body, rest, main):
    script = f"php artisan mail:poll &\npid=$!\nwait $pid || exit 1\n{rest}\n"
    assert program("sh start.sh", command(body) | {"start.sh": script}).role == main


@pytest.mark.parametrize(
    ("step", "replicas", "expected"),
    [
        ("doctrine:migrations:migrate -n", 1, ["migration-at-start"]),
        ("d:m:m -n", 2, ["migration-race"]),
        ("doctrine:migrations:migrate --dry-run", 2, []),
        ("doctrine:migrations:status", 2, []),
    ],
)
def test_doctrine_migrates_without_a_lock(step, replicas, expected):
    found = report(f"sh -c 'php bin/console {step} && exec php-fpm'", command(""), deploy={"replicas": replicas})
    assert [finding["rule"] for finding in found["findings"] if "migration" in finding["rule"]] == expected
