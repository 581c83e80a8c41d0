"""A script's condition in words, so that a question can name it."""

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.parsers.shell.statements import Block, Command, Statement

_VARIABLE = r"\$\{?(?P<name>[A-Za-z_]\w*)(?::?-\w*)?\}?"
# Only these values are repeated in a report, since any other could be a secret.
_COMPARISON = lazy_pattern(rf"{_VARIABLE} (?P<test>==?|!=|-eq|-ne) (?P<value>(?i:true|false|yes|no|on|off|[01]))")
_PRESENCE = lazy_pattern(rf"(?:(?P<test>-[nz]) )?{_VARIABLE}")


def clauses_of(condition: Statement) -> tuple[str, str]:
    """What holds when it succeeds, and when it fails. Both are empty unless it is a simple test of one variable."""
    while isinstance(condition, Block) and condition.kind == "group" and len(condition.parts) == 1:
        condition = condition.parts[0]
    if not isinstance(condition, Command) or condition.words[:1] not in (("[",), ("[[",), ("test",)):
        return "", ""
    test = " ".join(word.strip("\"'") for word in condition.words[1:] if word not in ("]", "]]"))
    if found := _COMPARISON.fullmatch(test):
        value = found["value"]
    elif found := _PRESENCE.fullmatch(test):
        value = "set"
    else:
        return "", ""
    holds, fails = f"`{found['name']}` is {value}", f"`{found['name']}` is not {value}"
    return (fails, holds) if found["test"] in ("!=", "-ne", "-z") else (holds, fails)
