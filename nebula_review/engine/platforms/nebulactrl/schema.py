"""The keys of the format. Tables that play no part in a deploy or a stop are `OPEN`: anything may be inside."""

from collections.abc import Mapping
from typing import Literal

from nebula_review.engine.base.records import Record
from nebula_review.engine.platforms.nebulactrl import MAX_GRACE, SOURCES
from nebula_review.engine.platforms.nebulactrl.databases import ENGINES

RESERVED_SLUGS = ("shared", "team", "vault", "doppler")
STOP_SIGNALS = ("SIGTERM", "SIGINT", "SIGQUIT", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGKILL")
# Unknown keys that get a code of their own.
CREDENTIAL_KEYS = frozenset(
    {"token", "password", "passwd", "secret", "secrets_value", "credentials", "basic_auth_users", "webhook_url"}
    | {f"{kind}_token" for kind in ("registry", "git", "access", "auth", "cloudflare")}
    | {f"{kind}_key" for kind in ("deploy", "ssh", "private", "api")}
    | {"registry_auth", "registry_password"}
)
MAX_ENVIRONMENTS = 32
MAX_VARIABLES = 500
MAX_REPLICAS = 10
MAX_WORDS = 64
MAX_WORD_BYTES = 4096
MAX_STRING_BYTES = 64 * 1024

Type = Literal["a string", "a whole number", "a number", "true or false", "an array of strings", "an array", "a table"]


class Naming(Record):
    pattern: str
    described: str
    code: str = "invalid_value"


class Spec(Record):
    type: Type
    low: int | None = None
    high: int | None = None  # of a number; of the length of a string; of the size of an array or table
    choices: tuple[str, ...] = ()
    naming: Naming | None = None  # of a string, or of the names in a table that has `entries`
    keys: Mapping[str, "Spec"] | None = None
    required: tuple[str, ...] = ()
    entries: "Spec | None" = None
    shorthand: bool = False  # a plain string may stand for the table


def whole(low: int = 0, high: int | None = None) -> Spec:
    return Spec("a whole number", low, high)


def one_of(*choices: str) -> Spec:
    return Spec("a string", choices=choices)


def table(*required: str, **keys: Spec) -> Spec:
    return Spec("a table", keys=keys, required=required)


def named(entries: Spec, most: int | None = None, naming: Naming | None = None) -> Spec:
    return Spec("a table", high=most, naming=naming, entries=entries)


SLUG = Naming(r"[a-z0-9][a-z0-9-]{0,62}", "up to 63 lower-case letters, digits and hyphens", "invalid_slug")
VARIABLE_NAME = Naming(r"[A-Za-z_][A-Za-z0-9_]{0,254}", "letters, digits and underscores, with no digit first")
_PROCESS_NAME = Naming(r"[a-z0-9]([a-z0-9-]{0,29}[a-z0-9])?", "up to 31 lower-case letters, digits and inner hyphens")
_TASK_NAME = Naming(r"[a-z0-9][a-z0-9_-]{0,62}", "up to 63 lower-case letters, digits, hyphens and underscores")
_VOLUME_NAME = Naming(
    r"[a-z0-9][a-z0-9_.-]{0,62}", "up to 63 lower-case letters, digits, dots, hyphens and underscores"
)
_ABSOLUTE = Naming(r"/.*", "an absolute path")
_SCHEDULE = Naming(
    r"\s*(@(hourly|daily|weekly|monthly|yearly)|(\S+\s+){4}\S+)\s*", "five cron fields, or a word such as `@daily`"
)

TEXT = Spec("a string")
FLAG = Spec("true or false")
WORDS = Spec("an array of strings")
ARRAY = Spec("an array")
OPEN = Spec("a table")
ARGV = Spec("an array of strings", high=MAX_WORDS)

_PORT = whole(0, 65535)
_GRACE = whole(1, MAX_GRACE)
_CPUS = Spec("a number", 0)
_SERVER = Spec("a string", 1, 200)
_SCOPE = one_of("runtime", "build", "both")
_VARIABLE = table("value", value=TEXT, scope=_SCOPE, comment=TEXT, rotate_every_days=whole(), public=FLAG)
_VARIABLES = named(_VARIABLE.replace(shorthand=True), MAX_VARIABLES, VARIABLE_NAME)
_SECRETS = table(keys=Spec("an array of strings", high=MAX_VARIABLES, naming=VARIABLE_NAME), scope=_SCOPE)
_REPLICAS = whole(1, MAX_REPLICAS)
_SCALE = table(
    replicas=_REPLICAS, autoscaling=table(enabled=FLAG, min=_REPLICAS, max=_REPLICAS, target_cpu_percent=whole(20, 95))
)
_HEALTH_CHECK = table(
    type=one_of("http", "tcp", "docker", "exec", "none"),
    path=TEXT,
    port=_PORT,
    interval_seconds=whole(1),
    timeout_seconds=whole(1),
    success_threshold=whole(1),
    start_period_seconds=whole(),
    deadline_seconds=whole(1, 3600),
    command=WORDS,
)
_HOOK = table("command", command=ARGV, timeout_seconds=whole(1, 3600))
_CRON = {
    "schedule": Spec("a string", naming=_SCHEDULE),
    "timezone": TEXT,
    "timeout_seconds": whole(1, 86400),
    "concurrency": one_of("forbid", "allow"),
}
_PROCESS = table(
    command=ARGV,
    port=_PORT,
    singleton=FLAG,
    stop_grace_seconds=_GRACE,
    memory_mb=whole(),
    cpus=_CPUS,
    health_check=_HEALTH_CHECK,
    scale=_SCALE,
)
_DOCKER = table(
    stop_signal=one_of(*STOP_SIGNALS),
    entrypoint=Spec("an array of strings", 1, 32),
    pids_limit=whole(0, 4194304),
    shm_size_mb=whole(0, 65536),
    devices=ARRAY,
    **dict.fromkeys(("init", "no_new_privileges", "read_only_rootfs", "privileged", "pid_host"), FLAG),
    **dict.fromkeys(("seccomp_unconfined", "apparmor_unconfined"), FLAG),
    **dict.fromkeys(("cap_add", "cap_drop", "dns", "group_add", "extra_hosts"), WORDS),
    **dict.fromkeys(("hostname", "user", "runtime"), TEXT),
    **dict.fromkeys(("sysctls", "labels", "host_sysctls", "ulimits", "tmpfs", "gpus"), OPEN),
)
_GIT = table(
    "branch",
    **dict.fromkeys(("url", "connection", "repo", "branch"), TEXT),
    **dict.fromkeys(("poll_deploy", "auto_deploy", "wait_for_ci"), FLAG),
    submodules=one_of("auto", "on", "off"),
    poll=one_of("off", "1m", "5m", "15m", "60m"),
    watch_paths=Spec("an array of strings", high=50),
)
_STARTERS = (f"starter:{language}" for language in ("node", "python", "go", "ruby", "php", "static"))
_BUILD = table(
    type=one_of("auto", "dockerfile", "railpack", *_STARTERS),
    location=one_of("inherit", "target", "build_server"),
    **dict.fromkeys(("dockerfile", "context", "server", "registry"), TEXT),
)
_DATABASE = table(
    "engine",
    engine=one_of(*ENGINES),
    accept_license=FLAG,
    **dict.fromkeys(("version", "flavor", "name", "username"), TEXT),
)
_VOLUME = table("path", path=Spec("a string", naming=_ABSOLUTE), owner=TEXT).replace(shorthand=True, naming=_ABSOLUTE)
_TASK = table("schedule", **_CRON, enabled=FLAG, action=one_of("command", "restart"), command=ARGV)
_RESOURCES = named(table(memory_mb=whole(), cpus=_CPUS))

_APP = ("image", "git")
# By the kinds of service that take them.
SERVICE_KEYS: dict[tuple[str, ...], dict[str, Spec]] = {
    SOURCES: {
        "image": Spec("a string", 1, 512, naming=Naming(r"\S*", "an image reference, with no space in it")),
        "git": _GIT,
        "database": _DATABASE,
        "route": OPEN.replace(required=("protocol", "upstreams")),
        "stack": table(compose=TEXT, compose_file=TEXT, wait_seconds=whole(1, 3600), resources=_RESOURCES),
        "name": Spec("a string", 1, 120),
        "server": _SERVER,
        "only_in": WORDS.replace(naming=SLUG),
        "unset": WORDS.replace(high=200),
        "depends_on": WORDS.replace(naming=SLUG),
        "uptime": OPEN,
    },
    _APP: {
        "port": _PORT,
        "command": ARGV,
        "one_shot": FLAG,
        "process_name": TEXT.replace(naming=_PROCESS_NAME),
        "singleton": FLAG,
        "restart_policy": one_of("always", "on-failure", "never"),
        "restart_max_retries": whole(1, 100),
        "generate_domain": FLAG,
        "processes": named(_PROCESS, 9, _PROCESS_NAME),
        "scale": _SCALE,
        "health_check": _HEALTH_CHECK,
        "pre_deploy": _HOOK,
        "post_deploy": _HOOK,
        "cron": table("schedule", **_CRON),
        "volumes": named(_VOLUME, 32, _VOLUME_NAME),
        "files": named(table(mode=TEXT, content=TEXT, source=TEXT), 16, _ABSOLUTE),
    },
    (*_APP, "database"): {
        "memory_mb": whole(),
        "cpus": _CPUS,
        "image_retention": whole(1, 50),
        "tasks": named(_TASK, 20, _TASK_NAME),
        "docker": _DOCKER,
        "tailnet": OPEN,
    },
    (*_APP, "database", "stack"): {
        "stop_grace_seconds": _GRACE,
        "block_egress": FLAG,
        "networks": WORDS,
        "variables": _VARIABLES,
        "secrets": _SECRETS,
    },
    (*_APP, "route", "stack"): {"domains": named(OPEN, 50)},
    (*_APP, "route"): {"firewall": OPEN, "maintenance": OPEN},
    ("git",): {"build": _BUILD},
    ("database",): {"backups": named(OPEN, 20)},
}
KINDS_TAKING = {key: kinds for kinds, keys in SERVICE_KEYS.items() for key in keys}
DERIVED_FOR_DATABASES = ("port", "command", "one_shot", "health_check", "volumes")

SERVICE = table(**{key: spec for keys in SERVICE_KEYS.values() for key, spec in keys.items()})

# Services are checked apart from the rest, once each environment has been laid over the base.
_LAYER = {"server": _SERVER, "variables": _VARIABLES, "secrets": _SECRETS, "services": named(OPEN, 64, SLUG)}
ROOT = table(
    **_LAYER,
    **{"$schema": TEXT},
    schema=Spec("a whole number"),
    project=TEXT.replace(naming=SLUG),
    environments=named(table(**_LAYER), MAX_ENVIRONMENTS, SLUG),
)


def kind_of(source_keys: Mapping[str, object]) -> str | None:
    return next((source for source in SOURCES if source in source_keys), None)


def is_reserved(variable: str) -> bool:
    """NebulaCtrl sets it itself."""
    return variable == "PORT" or variable.startswith("NEBULA_")
