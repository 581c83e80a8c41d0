"""Which strings of PHP, Python, Ruby or JavaScript to hide. Each is judged by the name that comes before it."""

import re
from collections.abc import Iterator
from functools import lru_cache

from nebula_review.engine.files.secrets.redaction.commands import comment_spans, script_spans, setting_spans
from nebula_review.engine.files.secrets.redaction.values import Usage, secret_spans, text_spans, variable_spans
from nebula_review.engine.files.secrets.redaction.vocabulary import is_command_name, is_variable_name, may_name_secret
from nebula_review.engine.files.secrets.spans import Span

_TOKEN = (
    # Skipping to the next character that can open a token is much faster than trying each kind at every place.
    r"""(?s)(?P<between>(?:[^#/"'<`%]++|.)*?)"""
    r"""(?:\Z|(?P<comment>(?<!\S)(?:#(?![\[{])|//)[^\n]*+|/\*.*?(?:\*/|\Z))"""
    r"""|(?P<quote>\"\"\"|''')(?P<block>.*?)(?P=quote)|<<[<~-]['"]?(?P<tag>[A-Z]+)['"]?(?P<heredoc>.*?)(?:(?P=tag)|\Z)"""
    r"""|"(?P<double>(?:\\.|[^"\\\n])*+)"?|'(?P<single>(?:\\.|[^'\\\n])*+)'?|`(?P<template>[^`]*+)`"""
    r"|%[qQ]\((?P<percent>[^)\n]*+))"
)
_NAME = r"(?<!\w)(\w++)(?:: ?\w+(?= =))?\s*+(?:[(:]|=(?!=)|\|\||\?[?:]|(?<=[a-z] )$)"
_END_OF_STATEMENT = r";|[)\]}],|[)\]}\w][ \t]*\r?\n(?=\s*[\w$@])|^[ \t]*\r?\n(?=\s*[\w$@])"
_IS_KEY = re.compile(r"\s*+(?:=>|:(?!:)|\]\s*+=(?!=))")
_OPENS_LOOKUP = re.compile(r"(?:[\w\]]\[|(?:get|fetch|config)\()$")
# These pass a value on, so the name before them still counts.
_LOOKUPS = frozenset(
    {"env", "getenv", "get", "fetch", "setdefault", "default", "str", "config", "define", "from", "or"}
)
_TAKES_CREDENTIALS = r"(?i)(?:login|connect|authenticate|pdo|mysqli|client|credentials|cipher|fernet|crypt|sign|new)$"


def code_spans(text: str, usage: Usage, in_comment: bool = False) -> Iterator[Span]:
    names: list[str] = []  # what the next string is a value of, as in `'password' => env('DB_PASS', …`
    for token in re.finditer(_TOKEN, text):
        between, end, kind = token["between"], token.end(), token.lastgroup or ""
        value = token[kind]
        if kind == "between":
            return
        if kind == "comment":
            names, body = _names_after(between, names), value[1:].lstrip("/*")
            spans = () if in_comment else (*comment_spans(body, usage), *code_spans(body, usage, in_comment=True))
            yield from (span.shifted(end - len(body)) for span in spans)
            continue
        if "?" not in between and _IS_KEY.match(text, end):
            names, found = [value], text_spans(value, usage)
        elif _is_looked_up(between, value):
            names, found = [*_names_after(between, names)[-3:], value], text_spans(value, usage)
        else:
            names = _names_after(between, names)
            found = _string_spans(names, value, usage)
        for span in found:
            yield span.shifted(token.start(kind))


def sql_spans(text: str, usage: Usage) -> Iterator[Span]:
    """In SQL no name tells what a string is, so each is hidden. Tables and columns stay."""
    for token in re.finditer(r"(?s)--(?P<comment>[^\n]*+)|/\*(?P<block>.*?)(?:\*/|\Z)|'(?P<string>[^']*+)'?", text):
        kind = token.lastgroup or ""
        found = secret_spans(token[kind]) if kind == "string" else comment_spans(token[kind], usage)
        yield from (span.replace(named=False).shifted(token.start(kind)) for span in found)


def _is_looked_up(before: str, value: str) -> bool:
    if is_variable_name(value) and before.rstrip().endswith(("(", "[")):
        return True
    return " " not in value and _OPENS_LOOKUP.search(before[-8:]) is not None


def _names_after(code: str, names: list[str]) -> list[str]:
    """`code` lies between two strings."""
    found = _names_in(code[max(code.rfind(";"), len(code) - 300, 0) :])
    return names if found is None else list(found)


@lru_cache(maxsize=4096)
def _names_in(code: str) -> tuple[str, ...] | None:
    """The names that the code's last statement assigns to. None if the previous statement simply continues."""
    *earlier, last = re.split(_END_OF_STATEMENT, code)
    found = tuple(name for name in re.findall(_NAME, last) if name not in _LOOKUPS)
    return (found[-2:] if "env." in last else found[-1:]) if found or earlier else None


@lru_cache(maxsize=4096)
def _takes_credentials(name: str) -> bool:
    return re.search(_TAKES_CREDENTIALS, name) is not None


def _string_spans(names: list[str], value: str, usage: Usage) -> Iterator[Span]:
    name = names[-1] if names else ""
    if any(map(may_name_secret, names)):
        return secret_spans(value)
    if is_variable_name(name):
        return setting_spans(name, value, usage)
    if is_command_name(name) and " " in value:
        return script_spans(value, usage)
    if _takes_credentials(name) or (name[:1].isupper() and " " not in value):  # a constructor, or a header
        return variable_spans(name, value, usage)
    return text_spans(value, usage, name)
