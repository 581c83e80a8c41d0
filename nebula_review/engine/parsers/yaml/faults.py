"""Messages that name the cause of a fault in YAML. They quote nothing from the file, which may hold secrets."""

import re

import yaml

from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.base.text import BOM, misleading_character
from nebula_review.engine.parsers.tree import Document

MAX_DEPTH = 64
TOO_DEEP = f"The YAML is nested deeper than the limit of {MAX_DEPTH} levels."
COLLECTION_AS_KEY = "A key must be text. If this is a `{{ placeholder }}`, render the template first, or quote it."
UNKNOWN_ALIAS = (
    "This `*alias` needs a complete `&anchor` of the same name before it. If it is not an alias, put it in quotes."
)

_CAUSES = (
    (r"^\s*```", "This line is a Markdown code fence. Remove it."),
    (r"^(<{7}|={7}|>{7})", "This line is a merge conflict marker. Resolve the conflict."),
    (r"^ *\t", "This line is indented with a tab, which YAML forbids. Indent with spaces."),
    (r"^\s*(\{\{|\{%|<%)", "This line is a template directive. Render the template first."),
)


def explained(document: Document, error: yaml.YAMLError) -> UnreadableError:
    text = document.text
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        # The reader counts bytes, and was given one in place of a BOM.
        offset = len(re.sub(f"^{BOM}", " ", text).encode()[: getattr(error, "position", 0)].decode(errors="ignore"))
        message = "This line holds a control character, which YAML forbids. Remove it."
        return UnreadableError("invalid_yaml", message, document.location(offset))
    found = min(error.problem_mark.index, len(text.rstrip()))
    began = min(error.context_mark.index, found) if error.context_mark else found
    # libyaml notices a stray character only once the next line makes no sense.
    for offset in (found, began, max(document.line_start(found) - 1, 0)):
        if cause := _cause(text[document.line_start(offset) :].partition("\n")[0]):
            return UnreadableError("invalid_yaml", cause, document.location(offset))
    problem, context = error.problem or "", error.context or ""
    if "nesting depth" in problem:
        return UnreadableError("limit_exceeded", TOO_DEEP, document.location(found))
    if "quoted scalar" in context and "escape" not in problem:
        message, found = "A quote opened on this line is never closed.", began
    elif "simple key" in context:
        message, found = "This line has no `:` after its key, or no space after the `:`.", began
    elif "flow" in context and "did not find expected ','" in problem:
        message, found = "A bracket opened on this line is never closed, or a comma or quote is missing in it.", began
    elif "mapping values are not allowed" in problem:
        message = "This line is indented wrongly, or its value holds `: ` and needs quotes."
    elif "block" in context and "did not find expected" in problem:
        message = "This line's indentation fits none of the lines above it, or text follows a closing quote."
    else:
        message = f"This is not valid YAML: {problem}."
    return UnreadableError("invalid_yaml", message, document.location(found))


def _cause(line: str) -> str | None:
    known = (message for pattern, message in _CAUSES if re.match(pattern, line))
    character = misleading_character(line.partition("#")[0])
    return next(known, character and f"This line holds {character}.")
