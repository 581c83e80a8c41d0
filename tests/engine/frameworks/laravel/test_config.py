import pytest

from nebula_review.engine.base.facts import Origin
from tests.support.engine import read, review
from tests.support.laravel import DOCKERFILE, config, deployment, php, program, questions, redis_queue, workload

LIMITS = {
    "app/Support/Limits.php": php("""
        namespace App\\Support;
        class Limits extends Base {
            const LONG = self::MINUTE * 5;
            public static function padded(int $seconds, int $margin = 30): int { return $seconds + $margin; }
        }"""),
    "app/Support/Base.php": php("namespace App\\Support; class Base { const MINUTE = 60; }"),
    "app/helpers.php": php("if (! function_exists('setting')) {\n    function setting($a, $b) { return $a ?: $b; }\n}"),
    **config("limits", "['job' => 200]"),
}


def retry_after(files, variables=None, version="v12.41.1", **options):
    return program(deployment("queue:work", variables, files, version), **options).queues[0].redelivery


def backends(variables, files=None, **options):
    app = workload(deployment("queue:work", variables, files, **options)).container.app
    return {backend.purpose: backend for backend in app.backends}


@pytest.mark.parametrize(
    ("code", "seconds", "variable"),
    [
        ("15 * 60", 900, None),
        ("(int) env('UNSET', 1_200)", 1200, "UNSET"),
        ("env('SET', 5)", 300, "SET"),
        ("env('UNSET', env('SET'))", 300, "SET"),
        ("env('UNSET') ?: 120", 120, "UNSET"),
        ("env(key: 'UNSET', default: fn () => 7)", 7, "UNSET"),
        ("env('SET', 60) + 30", 330, None),
        ("max(90, (int) env('SET'))", 300, None),
        ("env('APP_ENV') === 'production' ? 600 : 30", 600, None),
        ("match (env('APP_ENV')) { default => 1, 'staging', 'production' => 45 }", 45, None),
        ("\\App\\Support\\Limits::LONG", 300, None),
        ("\\App\\Support\\Limits::padded(100)", 130, None),
        ("setting(env('SET'), 90)", 300, "SET"),
        ("config('limits.job') + 1", 201, None),
        ("null", 60, None),
    ],
)
def test_retry_after_is_evaluated_and_names_only_a_variable_that_sets_it(code, seconds, variable):
    limit = retry_after(redis_queue(f"'retry_after' => {code}") | LIMITS, {"SET": "300"})
    assert limit.seconds.value == seconds
    assert limit.seconds.certain is True
    assert limit.variable == variable


@pytest.mark.parametrize(
    "settings",
    [
        "'retry_after' => Vendor\\Package::seconds()",
        "'retry_after' => rand(0, 1) ? 90 : 900",
        "'retry_after' => config('queue.connections.redis.retry_after')",
        "'retry_after' => 1 / 0",
        "'retry_after' => 90, ...overrides()",
    ],
)
def test_what_cannot_be_evaluated_is_unknown_and_asks(settings):
    assert retry_after(redis_queue(settings)).seconds.origin is Origin.UNKNOWN
    assert "laravel-retry-after" in questions(deployment("queue:work", files=redis_queue(settings)))


def test_statements_before_the_return_are_followed():
    code = """
        $config = require __DIR__ . '/../shared/queue.php';
        $margin = 30;
        if (env('APP_ENV') == 'local') { $margin = 0; } elseif (env('SLOW')) { $margin *= 2; }
        $config['connections']['redis']['retry_after'] = 100 + $margin;
        return $config;"""
    files = {"config/queue.php": php(code), "shared/queue.php": redis_queue("")["config/queue.php"]}
    assert retry_after(files, {"SLOW": "true"}).seconds.value == 160
    assert retry_after(files, {"SLOW": "(false)"}).seconds.value == 130


def test_a_missing_key_has_the_connectors_default():
    fact = retry_after(redis_queue("")).seconds
    assert (fact.value, fact.origin, fact.where.file) == (60, Origin.DEFAULT, "config/queue.php")


@pytest.mark.parametrize("files", [{}, config("queue", "['connections' => ['other' => []]]")])
def test_the_framework_supplies_a_missing_file_or_connection(files):
    limit = retry_after(files)
    assert (limit.seconds.value, limit.seconds.origin, limit.variable) == (
        90,
        Origin.DEFAULT,
        "REDIS_QUEUE_RETRY_AFTER",
    )


def test_absence_proves_nothing_among_single_files():
    assert retry_after({}, whole_apps=False).seconds.origin is Origin.ASSUMED
    assert retry_after(redis_queue("'retry_after' => 70"), whole_apps=False).seconds.origin is Origin.READ


def test_laravel_10_does_not_read_the_variable():
    limit = retry_after({}, {"REDIS_QUEUE_RETRY_AFTER": "400"}, "v10.48.0")
    assert (limit.seconds.value, limit.seconds.origin, limit.variable) == (90, Origin.ASSUMED, None)


def test_a_config_with_a_syntax_error_is_unknown_and_names_its_line():
    files = {"config/queue.php": "<?php\n\nreturn ['default' => => 1];\n"}
    assert retry_after(files).seconds.origin is Origin.UNKNOWN
    (gap,) = read(deployment("queue:work", files=files)).gaps
    assert gap.message.startswith("We could not read `config/queue.php`. Line 3 ")


@pytest.mark.parametrize("lock", ["{", "[]", '{"packages": [1]}', "[" * 100_000])
def test_a_broken_lock_file_leaves_the_version_unknown(lock):
    tree = deployment("schedule:work", files={"artisan": php("use Illuminate\\Foundation\\Application;")})
    assert "laravel-version" in questions(tree | {"composer.lock": lock})


def test_the_queue_and_the_locks_share_a_redis_database_and_the_cache_has_another():
    found = backends({"APP_NAME": "My Shop"})
    assert {purpose: (backend.host, backend.database) for purpose, backend in found.items()} == {
        "database": ("db", "shop"),
        "queue": ("cache", "0"),
        "locks": ("cache", "0"),
        "cache": ("cache", "1"),
    }
    assert found["queue"].namespace == "my-shop-database-default"


def test_a_database_number_in_the_url_replaces_both():
    found = backends({"REDIS_URL": "redis://cache:6379/4"})
    assert (found["queue"].database, found["cache"].database) == ("4", "4")


def test_the_old_name_of_the_cache_variable_counts_only_where_it_may_be_read():
    variables = {"CACHE_STORE": None, "CACHE_DRIVER": "file"}
    assert backends(variables)["locks"].driver.value == "file"
    assert backends(variables, {})["locks"].driver.value == "postgres"


def test_a_database_cache_on_sqlite_belongs_to_one_container():
    locks = backends({"CACHE_STORE": "database", "DB_CONNECTION": "sqlite", "DB_URL": None})["locks"]
    assert locks.driver.value == "sqlite"
    assert locks.per_container is True


def test_a_file_cache_on_a_volume_is_shared():
    compose = """
        services:
          worker:
            image: serversideup/php:8.4-cli
            command: php artisan queue:work
            environment: {CACHE_STORE: file}
            volumes: ["storage:/var/www/html/storage"]
        volumes: {storage: {}}"""
    assert not any(backend.per_container for backend in workload({"compose.yaml": compose}).container.app.backends[2:])


def test_a_log_channel_in_the_stack_is_a_sink():
    sink = backends({"LOG_STACK": "single,papertrail", "PAPERTRAIL_URL": "logs.example.com", "PAPERTRAIL_PORT": "514"})
    assert (sink["logs"].host, sink["logs"].port) == ("logs.example.com", 514)


DOTENV = "BASE=400\nREDIS_QUEUE_RETRY_AFTER=${BASE}\n"


@pytest.mark.parametrize(
    ("files", "seconds"),
    [
        ({".env": DOTENV}, 400),
        ({".env.production": DOTENV, ".env": "REDIS_QUEUE_RETRY_AFTER=1"}, 400),
        ({"docker/env": DOTENV, ".gitignore": ".env", "Dockerfile": f"{DOCKERFILE}COPY docker/env .env"}, 400),
        ({".env": DOTENV, ".gitignore": "/.env\n"}, 90),
        ({".env": DOTENV, ".dockerignore": "**/.env*\r\n"}, 90),
        ({".env": DOTENV, ".dockerignore": ".env*\n!.env\n"}, 400),
        ({".env.example": DOTENV, ".env.staging": DOTENV}, 90),
        ({".env.example": DOTENV, "Dockerfile": f"{DOCKERFILE}RUN cp .env.example .env"}, 400),
    ],
)
def test_only_a_dotenv_file_that_reaches_the_container_counts(files, seconds):
    assert retry_after(files).seconds.value == seconds


def test_a_variable_of_the_container_wins_over_the_dotenv_file():
    assert retry_after({".env": DOTENV}, {"REDIS_QUEUE_RETRY_AFTER": "77"}).seconds.value == 77


def test_an_app_in_a_subfolder_is_found_through_copy():
    app = deployment("queue:work", files=redis_queue("'retry_after' => 33"))
    tree = {"services.toml": app.pop("services.toml"), **{f"src/{path}": text for path, text in app.items()}}
    tree["Dockerfile"] = DOCKERFILE.replace("COPY .", "COPY src")
    assert program(tree).queues[0].redelivery.seconds.where.file == "src/config/queue.php"


def test_no_secret_in_a_php_file_reaches_the_model():
    connection = "['driver' => 'pgsql', 'url' => 'postgres://shop:example-first@pg.example.com/shop']"
    redis = "['default' => ['password' => env('REDIS_PASSWORD', 'example-second')]]"
    files = config("database", f"['connections' => ['pgsql' => {connection}], 'redis' => {redis}]")
    tree = deployment("queue:work", files=files)
    shown = f"{read(tree)!r} {review(tree)}"
    assert "pg.example.com" in shown
    assert "example-first" not in shown
    assert "example-second" not in shown


@pytest.mark.parametrize(
    ("volumes", "is_sure"), [("./storage:/var/www/html/storage", True), (".:/var/www/html", False)]
)
def test_an_app_that_is_mounted_from_the_host_may_have_a_dotenv_file_there(volumes, is_sure):
    app = deployment("queue:work", files={})
    del app["services.toml"]
    service = f"build: ., command: php artisan queue:work redis, volumes: ['{volumes}']"
    found = program({"compose.yaml": f"services:\n  worker: {{{service}}}\n", **app})
    assert found.queues[0].redelivery.seconds.certain is is_sure
