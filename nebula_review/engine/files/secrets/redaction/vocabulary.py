"""What a name or a value suggests, before we look at how the review uses it.

No framework or platform has to extend these lists: a value that its reader puts into the model is shown anyway, and
one that is missing here is only masked.
"""

from functools import lru_cache

from nebula_review.engine.files.secrets.names import DESCRIBING, HARMLESS_BEFORE, SWITCHES, words_of
from nebula_review.engine.files.secrets.patterns import compiled

_SECRET_STARTS = ("passw", "passphr", "passcode", "secret", "credential", "apikey", "licen")
_SECRET_ENDS = ("pass", "passwd", "password", "pwd", "pw", "secret", "token", "key", "salt", "pepper", "auth", "hmac")
_SECRET_WORDS = frozenset({"pin", "otp", "totp", "psk", "creds", "keys", "tokens", "seed", "mnemonic", "cookie"})
_INNOCENT_WORDS = frozenset({"bypass", "compass", "monkey", "oauth", "license", "licence", "licenses"})
# In configs, these keys list secrets or point at one.
_POINTERS = frozenset({"key", "keys", "secrets", "topologyKey", "imagePullSecrets", "PWD"})


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SETTINGS = _set_of(
    """adapter addr address algorithm app apps arch backend bind branch broker bucket cache channel charset class
    classes cluster collation column comment commit concurrency connection context cron database db description
    digest dir directory disk domain domains driver encoding encryption engine env environment file format generator
    group handler host hostname hosts image key kind label lang language level locale mailer method middleware mode
    model module name names namespace network origins path platform policy pool port prefix process profile profiles
    property protocol provider queue queues ref region release repository restart revision role root rule schedule
    scheduler schema scheme scope server service services settings sha signal stack stage storage store strategy table
    tag target timezone title topic transport type tz user username version worker workers zone
    application dirs urlconf"""
)
_RUN_TOGETHER = ("host", "user", "database", "name", "path", "mode", "level", "queue", "dir", "file")
_COMMAND_KEYS = _set_of("command commands cmd args entrypoint test run script exec shell system opts options flags")
_COMMON_WORDS = _set_of(
    """true false yes no on off null none nil auto all always never default enabled disabled production prod staging
    development dev local test testing debug info notice warn warning error critical json text stdout stderr sync async
    redis valkey database file array memcached sqlite mysql mariadb pgsql postgres postgresql sqs s3 smtp http https tcp
    utc utf8 utf-8 latest localhost root www-data high low noninteractive get post put head term int quit hup kill exit
    add agent api app backup beat build check cleanup clear consume consumer create cron daemon delete deploy down exec
    export health healthcheck import init install job jobs list login migrate ping prepare queue ready reload restore
    report warm pre-install post-install pre-delete post-delete pre-rollback post-rollback
    run scheduler seed send serve server set setup start status stop up update upgrade wait watch web work worker"""
)
_HOST = r"(?:[a-z0-9*_-]*+\.)+(?:[a-z]{2,3}|internal|local|localhost|cloud|test|example|lan|site|tech|online|invalid)"
_URL = r"[a-z][a-z0-9+.-]*+://\S*"  # its user, path and query are judged separately
_HARMLESS = "|".join(
    (
        r"[-+v^~]?(?:\d{1,10}+(?:[.:/-]|[mun]?s|[mhdw%]|[kKMGT]i?[bB]?|[mg]b?)?(?!(?<=\d)\d)){1,8}",  # 90, 1m30s, 8.4
        r"[\W\d]{0,6}|SIG[A-Z12]{3,5}|sha\d+:[0-9a-f]+",
        rf"(?:[\w.+-]++@)?{_HOST}(?::\d+)?|(?:[a-z][a-z0-9_-]*+|\[[0-9a-f:]++\]):\d{{2,5}}",
        r"(?:\.{0,2}|~|0)/[a-z0-9._*-][\w./*%-]*+|[\w./-]+\.(?:ya?ml|json|toml|conf|html|sock)",
        r"(?:[a-z_]++\.){2,}+[A-Z][A-Za-z]++",  # a Python class
    )
)


@lru_cache(maxsize=4096)
def may_name_secret(name: str) -> bool:
    """Wider than `is_credential_name`, since a mistake here only hides a value: `DBPASS`, `DB_PASS_PROD`, `PIN`."""
    words = [word for word in words_of(name) if not word.isdigit()]
    if not words or name in _POINTERS or words[-1] in DESCRIBING:
        return False
    if words[0] in SWITCHES and not name[0].islower():  # `--no-password`, but not a call of `withToken`
        return False
    return any(
        (word in _SECRET_WORDS or word.endswith(_SECRET_ENDS) or word.startswith(_SECRET_STARTS))
        and word not in _INNOCENT_WORDS
        and before not in HARMLESS_BEFORE
        for before, word in zip(("", *words), words, strict=False)
    )


@lru_cache(maxsize=4096)
def is_setting_name(name: str) -> bool:
    """`QUEUE_CONNECTION`, `--log-level`, `PGHOST`: its value is a name."""
    last = "".join(words_of(name)[-1:])
    return (last in _SETTINGS or last.endswith(_RUN_TOGETHER)) and not may_name_secret(name)


@lru_cache(maxsize=4096)
def is_command_name(name: str) -> bool:
    """`command`, `ExecStartPre`, `GUNICORN_CMD_ARGS`."""
    words = words_of(name)
    return bool(words) and (words[-1] in _COMMAND_KEYS or words[0] == "exec") and not may_name_secret(name)


def is_variable_name(name: str) -> bool:
    return name.isupper() and name.isidentifier() and name not in ("NOTE", "TODO", "FIXME", "WARNING", "IMPORTANT")


def is_common_word(word: str) -> bool:
    return word.lower() in _COMMON_WORDS


def is_harmless(value: str) -> bool:
    """A number, a boolean, a host, a path, an everyday word, or a list of those."""
    parts = compiled(r"""[^\s,"']+""").findall(value.removeprefix("[").removesuffix("]") if '"' in value else value)
    return all(map(_is_harmless_part, parts))


def _is_harmless_part(part: str) -> bool:
    return is_common_word(part) or bool(compiled(_URL).fullmatch(part) or compiled(_HARMLESS).fullmatch(part))


def looks_like_password(word: str) -> bool:
    """`Summer2024` and `k3j9x0q2m7`, but not `worker2`, `S3Boto3Storage` or a host."""
    is_punctuated = compiled(r"[A-Za-z0-9][!#^*&]").search(word)
    if is_punctuated and any(map(str.isdigit, word)) and sum(map(str.isalpha, word)) > 3:
        return True
    parts = compiled(r"[A-Za-z0-9]{8,}").findall(word)
    return any(map(_is_irregular, parts)) and not compiled(_HOST).fullmatch(word)


def _is_irregular(part: str) -> bool:
    if part.isalpha() or part.isdigit():
        return False
    if part.islower() or part.isupper():
        return len(compiled(r"\d+").findall(part)) >= 3
    return not compiled(r"[a-z]*+(?:[A-Z]{1,4}+[a-z]*+\d{0,3}+){0,9}[A-Z][a-z]{3,}").fullmatch(part)
