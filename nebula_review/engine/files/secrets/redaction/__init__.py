"""Finds what people must not see in a file: each variable and argument that is not known to be harmless."""

from collections.abc import Iterator
from functools import partial

from nebula_review.engine.files.secrets.names import CODE_SUFFIXES
from nebula_review.engine.files.secrets.patterns import compiled
from nebula_review.engine.files.secrets.redaction.code import code_spans, sql_spans
from nebula_review.engine.files.secrets.redaction.commands import MAX_DEPTH, script_spans
from nebula_review.engine.files.secrets.redaction.configs import ConfigScanner, Section
from nebula_review.engine.files.secrets.redaction.values import Usage
from nebula_review.engine.files.secrets.spans import Span

_CONFIG_SUFFIXES = (".yaml", ".yml", ".json", ".toml", ".ini", ".env")
_STARTS_LIKE_CONFIG = r"""(?:\s|[#;][^\n]*+)*+(?:[\[{]|---|- |(?:export )?["']?[\w.-]++["']?[ \t]*+(?:=|:\s))"""
_DOTTED_HEADER = r"\n\[[\w-]++\."  # TOML, whatever the file is called
_STARTS_LIKE_DOTENV = r"(?:[\s\ufeff]|#[^\n]*+)*+(?:export )?[\w.-]++="


def is_lock_file(path: str) -> bool:
    """These are large and list only packages. The vault still masks a token in a registry's URL."""
    return path.endswith((".lock", "-lock.json", "-lock.yaml"))


def redacted_spans(path: str, text: str, usage: Usage, depth: int = 0) -> Iterator[Span]:
    name = path.rpartition("/")[2].lower()
    if depth > MAX_DEPTH:
        return iter([Span(0, len(text))])
    text = compiled(r"\r(?!\n)").sub("\n", text)  # YAML also ends a line there. The offsets stay the same.
    if name.endswith(CODE_SUFFIXES):
        return code_spans(text, usage)
    if name.endswith(".sql"):
        return sql_spans(text, usage)
    is_script = text.lstrip().startswith("#!") or name.endswith(".sh") or "cron" in path or "dockerfile" in name
    is_config = name.endswith(_CONFIG_SUFFIXES)
    if not is_config and (is_script or not compiled(_STARTS_LIKE_CONFIG).match(text.lstrip("\ufeff"))):
        return script_spans(text, usage)
    scanner = ConfigScanner(usage, partial(redacted_spans, usage=usage, depth=depth + 1))
    if "procfile" in name:
        return scanner.spans(text, Section.COMMANDS)
    is_toml = name.endswith(".toml") or bool(compiled(_DOTTED_HEADER).search(f"\n{text}"))
    # In a dotenv file and in Helm's values, every key is the team's own.
    is_dotenv = ".env" in name or (not is_toml and compiled(_STARTS_LIKE_DOTENV).match(text))
    is_all_variables = is_dotenv or compiled(r"(?:^|[/._-])values(?:[/._-]|$)").search(path)
    return scanner.spans(text, Section.VARIABLES if is_all_variables else Section.SETTINGS, is_toml=is_toml)
