"""The image's check for its web server, in a container that also runs a command that we do not know."""

import pytest

from tests.support.containers import reviewed
from tests.support.engine import findings

FRANKENPHP = "FROM dunglas/frankenphp:1-php8.4\n"
OWN_CHECK = "FROM php:8.4-cli\nHEALTHCHECK CMD curl -f http://localhost:8000/up\n"


@pytest.mark.parametrize(
    ("dockerfile", "command", "expected"),
    [
        (FRANKENPHP, "sh -c 'php artisan feeds:watch & php artisan horizon'", ["warning"]),
        (FRANKENPHP, "php artisan feeds:watch", ["warning"]),
        (OWN_CHECK, "sh -c 'php artisan feeds:watch & php artisan horizon'", ["warning"]),
        (OWN_CHECK, "php artisan feeds:serve", []),
        (FRANKENPHP, "sh -c './serve & php artisan horizon'", []),
        (FRANKENPHP, "sh -c 'php artisan feeds:watch & frankenphp run'", []),
    ],
)
def test_an_unknown_console_command_is_not_the_images_server(dockerfile, command, expected):
    report = reviewed(dockerfile, command=command)
    assert [finding["severity"] for finding in findings(report, "health-check-mismatch")] == expected
