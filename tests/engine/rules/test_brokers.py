"""A sender and a worker that a variable gives different brokers."""

import json

import pytest

from tests.support.containers import CELERY, QUEUE
from tests.support.engine import findings, review

STORES = {"redis": {"image": "redis:7"}, "cache": {"image": "redis:7"}, "mq": {"image": "rabbitmq:4"}}


def service(command, broker, image="team/shop", **variables):
    return {"image": image, "command": command, "environment": {"CELERY_BROKER_URL": broker, **variables}}


def stranded(**services):
    report = review({"compose.yaml": json.dumps({"services": STORES | services})})
    return [finding["process"] for finding in findings(report, "queue-not-consumed")]


@pytest.mark.parametrize(
    ("sent", "taken", "differ"),
    [
        ("redis://redis/0", "redis://redis/1", True),
        ("redis://redis/0", "redis://cache/0", True),
        ("amqp://mq", "redis://redis", True),
        ("amqp://mq/shop", "amqp://mq/", True),
        ("redis://redis", "redis://:pw@redis:6379/0", False),
        ("amqp://mq//", "pyamqp://mq/%2F", False),
        ("redis://a.example.com", "redis://b.example.com", False),
        ("redis://redis", "redis://host.docker.internal", False),
        ("redis://redis/0", "${BROKER}", False),
        ("redis://redis/${NUMBER}", "redis://redis/1", False),
    ],
)
def test_only_a_certain_difference_counts(sent, taken, differ):
    assert stranded(web=service("gunicorn shop.wsgi", sent), worker=service(CELERY, taken)) == ["web"] * differ


WEB, WORKER = service("gunicorn shop.wsgi", "redis://redis/0"), service(CELERY, "redis://redis/1")


def test_a_beat_is_a_sender_too():
    assert stranded(beat=service("celery -A shop beat", "redis://redis/0"), worker=WORKER) == ["beat"]


@pytest.mark.parametrize(
    "other",
    [
        service(CELERY, "redis://redis/0"),
        service(CELERY, "redis://redis/0", image="team/reports"),
        service(CELERY, "${BROKER}"),
        service("./consume", "redis://redis/0"),
    ],
)
def test_another_process_may_take_the_jobs(other):
    assert stranded(web=WEB, worker=WORKER, other=other) == []


def test_another_app_or_tenant_has_its_own_broker():
    assert stranded(web=WEB, worker=WORKER | {"image": "team/reports"}) == []
    web = service("gunicorn shop.wsgi", "redis://redis/0", DATABASE_URL="postgres://db/north")
    assert stranded(web=web, worker=service(CELERY, "redis://redis/1", DATABASE_URL="postgres://db/south")) == []


@pytest.mark.parametrize(("host", "expected"), [("cache", ["web"]), ("redis", [])])
def test_laravels_queue_follows_its_redis_host(host, expected):
    def laravel(command, redis):
        variables = {"QUEUE_CONNECTION": "redis", "CACHE_STORE": "redis", "REDIS_HOST": redis}
        return {"image": "team/shop", "command": command, "environment": variables}

    assert stranded(web=laravel("php artisan octane:start", "redis"), worker=laravel(QUEUE, host)) == expected
