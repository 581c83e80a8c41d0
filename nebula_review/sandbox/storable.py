"""An escape in TOML, YAML or PHP can spell a NUL or half of a surrogate pair, and PostgreSQL stores neither."""

import json
import re
from typing import TypeVar, cast

T = TypeVar("T")

# The first branch steps over an escaped backslash, so that the text after it is not taken for an escape.
_UNSTORABLE = re.compile(r"(\\\\)|\\u0000|[\ud800-\udfff]")


def storable_json(value: object) -> str:
    return _UNSTORABLE.sub(lambda found: found[1] or "\ufffd", json.dumps(value, ensure_ascii=False))


def storable(value: T) -> T:
    """For a value that JSON gives back as it was."""
    return cast(T, json.loads(storable_json(value)))
