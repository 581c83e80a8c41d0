"""Functions of Laravel's own that settings pass through."""

import re
import unicodedata
from fnmatch import fnmatchcase

from nebula_review.engine.parsers.php.objects import Case
from nebula_review.engine.parsers.php.values import Value


def matches(pattern: str, text: str) -> bool:
    """`Str::is`, in which only `*` is special."""
    return fnmatchcase(text, re.sub(r"[?[]", r"[\g<0>]", pattern))


def slug(title: str, separator: str) -> str:
    letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    return separator.join(re.findall("[a-z0-9]+", re.sub(r"[^\w\s-]", "", letters)))


def enum_value(value: Value) -> Value:
    """Laravel takes a case of an enum wherever it takes a name."""
    return value.replace(data=value.data.value.data) if isinstance(value.data, Case) else value
