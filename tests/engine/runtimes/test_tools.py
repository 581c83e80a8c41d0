"""Tools that run to their end, or only rebuild files."""

import pytest

from tests.support.runtimes import program


@pytest.mark.parametrize(
    ("command", "role"),
    [
        ("flake8", "one-off"),
        ("ckan -c ckan.ini db upgrade", "one-off"),
        ("ckan -c ckan.ini db clean", "unknown"),
        ("wp --allow-root plugin install akismet", "one-off"),
        ("wp cron event run --due-now", "unknown"),
        ("php bin/magento setup:upgrade", "one-off"),
        ("php -d memory_limit=-1 composer.phar install", "one-off"),
        ("php vendor/bin/phpunit", "one-off"),
        ("rake searchkick:reindex:all RAILS_ENV=production", "one-off"),
        ("rake webpacker:compile shop:consume", "unknown"),
        ("jekyll build -w", "unknown"),
        ("ruff check --watch", "unknown"),
        ("ng build", "one-off"),
        ("ng build --watch", "helper"),
        ("parcel watch index.html", "helper"),
        ("php bin/console tailwind:build --watch", "helper"),
        ("tsup --watch --onSuccess ./consume", "unknown"),
    ],
)
def test_a_tool_ends_only_with_a_command_that_we_know(command, role):
    assert program(command).role == role
