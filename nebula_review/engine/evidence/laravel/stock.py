"""The config that Laravel and its packages ship, as far as it bears on a deploy. It is evaluated like an app's own."""

from collections.abc import Mapping
from functools import cache
from typing import Literal, TypeAlias

from nebula_review.engine.evidence.php import nodes as php

# Laravel 11 renamed some variables. Where we see neither the version nor the file, we believe both names.
Era = Literal["old", "new", "either"]
Setting: TypeAlias = "php.Scalar | php.Call | php.Operation | Mapping[str, Setting]"


@cache
def stock(name: str, era: Era) -> php.Node | None:
    settings = _FILES[name](era) if name in _FILES else None
    return None if settings is None else _node(settings)


def _node(setting: Setting) -> php.Node:
    if isinstance(setting, Mapping):
        return php.Array(tuple(php.Item(php.Literal(key), _node(value)) for key, value in setting.items()))
    return setting if isinstance(setting, php.Call | php.Operation) else php.Literal(setting)


def _call(name: str, *arguments: Setting, owner: php.Name | None = None) -> php.Call:
    return php.Call(owner, name, tuple(php.Item(None, _node(argument)) for argument in arguments))


def _env(name: str, default: Setting = None) -> php.Call:
    return _call("env", name, default)


def _renamed(era: Era, new: str, old: str, default: Setting = None) -> php.Call:
    return _env(old, default) if era == "old" else _env(new, _env(old, default) if era == "either" else default)


def _prefix(variable: str, suffix: str) -> php.Call:
    slug = _call("slug", _env("APP_NAME", "laravel"), owner=php.Name("Str"))
    return _env(variable, php.Operation(".", (slug, php.Literal(suffix))))


def _queue(era: Era) -> Setting:
    def connection(driver: str, prefix: str, **more: Setting) -> Setting:
        retry_after = 90 if era == "old" else _env(f"{prefix}_QUEUE_RETRY_AFTER", 90)
        return {"driver": driver, "queue": _env(f"{prefix}_QUEUE", "default"), "retry_after": retry_after, **more}

    return {
        "default": _env("QUEUE_CONNECTION", "sync" if era == "old" else "database"),
        "connections": {
            "sync": {"driver": "sync"},
            "deferred": {"driver": "deferred"},
            "background": {"driver": "background"},
            "database": connection(
                "database", "DB", connection=_env("DB_QUEUE_CONNECTION"), table=_env("DB_QUEUE_TABLE", "jobs")
            ),
            "redis": connection("redis", "REDIS", connection=_env("REDIS_QUEUE_CONNECTION", "default")),
            "beanstalkd": connection("beanstalkd", "BEANSTALKD", host=_env("BEANSTALKD_QUEUE_HOST", "localhost")),
            "sqs": {"driver": "sqs", "prefix": _env("SQS_PREFIX"), "queue": _env("SQS_QUEUE", "default")},
        },
    }


def _cache(era: Era) -> Setting:
    return {
        "default": _renamed(era, "CACHE_STORE", "CACHE_DRIVER", "file" if era == "old" else "database"),
        "prefix": _prefix("CACHE_PREFIX", "-cache-"),
        "stores": {
            **{driver: {"driver": driver} for driver in ("apc", "array", "dynamodb", "file", "octane")},
            "database": {
                "driver": "database",
                "connection": _env("DB_CACHE_CONNECTION"),
                "lock_connection": _env("DB_CACHE_LOCK_CONNECTION"),
            },
            "memcached": {
                "driver": "memcached",
                "servers": {"0": {"host": _env("MEMCACHED_HOST"), "port": _env("MEMCACHED_PORT")}},
            },
            "redis": {
                "driver": "redis",
                "connection": _env("REDIS_CACHE_CONNECTION", "cache"),
                "lock_connection": _env("REDIS_CACHE_LOCK_CONNECTION", "default"),
            },
        },
    }


def _database(era: Era) -> Setting:
    url = _renamed(era, "DB_URL", "DATABASE_URL")
    address = {"url": url, "host": _env("DB_HOST"), "port": _env("DB_PORT"), "database": _env("DB_DATABASE", "laravel")}
    redis = {"url": _env("REDIS_URL"), "host": _env("REDIS_HOST"), "port": _env("REDIS_PORT")}
    return {
        "default": _env("DB_CONNECTION", "mysql" if era == "old" else "sqlite"),
        "connections": {
            "sqlite": {"driver": "sqlite", "url": url, "database": _env("DB_DATABASE", "database/database.sqlite")},
            **{driver: {"driver": driver, **address} for driver in ("mariadb", "mysql", "pgsql", "sqlsrv")},
        },
        "redis": {
            "options": {"prefix": _prefix("REDIS_PREFIX", "-database-")},
            "default": {**redis, "database": _env("REDIS_DB", 0)},
            "cache": {**redis, "database": _env("REDIS_CACHE_DB", 1)},
        },
    }


def _logging(_: Era) -> Setting:
    return {
        "default": _env("LOG_CHANNEL", "stack"),
        "channels": {
            "stack": {"driver": "stack", "channels": _call("explode", ",", _env("LOG_STACK", "single"))},
            "slack": {"driver": "slack", "url": _env("LOG_SLACK_WEBHOOK_URL")},
            "papertrail": {"handler_with": {"host": _env("PAPERTRAIL_URL"), "port": _env("PAPERTRAIL_PORT")}},
        },
    }


def _horizon(_: Era) -> Setting:
    supervisor: Setting = {"connection": "redis", "queue": {"0": "default"}, "timeout": 60, "tries": 1}
    return {
        "fast_termination": False,
        "defaults": {"supervisor-1": supervisor},
        "environments": {"production": {"supervisor-1": {}}, "local": {"supervisor-1": {}}},
    }


def _app(_: Era) -> Setting:
    return {"name": _env("APP_NAME", "Laravel"), "env": _env("APP_ENV", "production")}


def _inertia(_: Era) -> Setting:
    url = _env("INERTIA_SSR_URL", "http://127.0.0.1:13714")
    return {"ssr": {"enabled": _env("INERTIA_SSR_ENABLED", True), "url": url}}


_FILES = {build.__name__[1:]: build for build in (_app, _cache, _database, _horizon, _inertia, _logging, _queue)}
