"""Which names surely mean a credential, and which values are too plain to be one."""

import re
from functools import lru_cache

from nebula_review.engine.files.secrets.patterns import compiled

CODE_SUFFIXES = (".php", ".py", ".rb", ".rake", ".ru", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".exs")

# Every name that can count holds one of these, in lower case. Text without them is not looked at further.
HINTS = ("pass", "pw", "secret", "token", "key", "salt", "pepper", "credential", "auth", "cookie", "sig")
HINT = re.compile("|".join(HINTS))

_ENDINGS = ("password", "passwd", "passphrase", "secret", "token", "apikey", "secretkey", "accesskey", "privatekey")
_WORDS = frozenset({"salt", "pepper", "credential", "credentials", "requirepass", "masterauth", "authorization"})
_LAST_WORDS = frozenset({"pass", "pw", "pwd", "auth", "authkey", "appkey", "sshpass", "passwords", "secrets", "tokens"})
_NOT_ALONE = frozenset({"key", "keys", "pwd", "auth", "passwords", "secrets", "tokens"})
# `TOKEN_TTL` and `PASSWORD_FILE` describe a credential but are not one.
DESCRIBING = frozenset(
    """age algo algorithm at audience backend broker bytes cache class cmd command connection count days dir directory
    disabled domain driver enabled encryption endpoint env expiration expire expires expiry field file filename format
    guard header host hours id in interval issuer len length lifetime limit location manager method min max minutes
    mode model ms name path policy port prefix provider queue region required rounds scheme seconds size stdin storage
    store table throttle timeout ttl type uri url user username validators version""".split()  # noqa: SIM905
)
# `CACHE_KEY` and `PUBLIC_KEY` are not secret, and `MAX_TOKENS` is a count.
HARMLESS_BEFORE = frozenset(
    """allkeys binding cache dedup foreign group hash host id idempotency index input lock max message meta min object
    output partition prefix primary proxy fastcgi pub public publishable queue range redbeat route routing schedule
    shard site sort state tag translation unique uwsgi""".split()  # noqa: SIM905
)
SWITCHES = frozenset({"no", "ask", "skip", "use", "with", "without", "allow", "enable", "disable", "prompt", "show"})
_PATH = r"[.~]?/[a-z._-]+(/[\w.-]+)+|\./[\w.-]+"
_PLAIN_VALUES = frozenset(
    {"", "true", "false", "yes", "no", "on", "off", "null", "none", "nil", "~", "0", "1", "(null)"}
)


@lru_cache(maxsize=4096)
def is_credential_name(name: str) -> bool:
    if not HINT.search(name.lower()):
        return False
    words = [word for word in words_of(name) if not word.isdigit()]
    if not words or words[-1] in DESCRIBING or words[0] in SWITCHES:
        return False
    *before, last = words
    if any(word.endswith(_ENDINGS) or word in _WORDS for word in words) or words[-2:] == ["erlang", "cookie"]:
        return True
    if last in _LAST_WORDS or last in ("key", "keys"):
        return before[-1] not in HARMLESS_BEFORE if before else last not in _NOT_ALONE
    return "key" in words[1:] and not HARMLESS_BEFORE.intersection(words) and last != "hash"


def is_doubtful_name(name: str) -> bool:
    """It names a credential only if its value looks like one."""
    return name.lower().rpartition("-")[2] in ("key", "sig", "signature", "auth", "pwd")


def is_plain_value(value: str) -> bool:
    """A switch, or the path of the file that holds the secret."""
    if value.lower() in _PLAIN_VALUES:
        return True
    return value.startswith(("/", "./", "~/")) and bool(compiled(_PATH).fullmatch(value))


def looks_generated(value: str, shortest: int = 8) -> bool:
    """Letters and digits mixed, as in no word."""
    return len(value) >= shortest and any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def words_of(name: str) -> list[str]:
    return list(map(str.lower, compiled(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+").findall(name)))
