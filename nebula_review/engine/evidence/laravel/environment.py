"""What `env()` returns in one deployment."""

from collections.abc import Mapping

from nebula_review.engine.deployment import UNSEEN, Variables
from nebula_review.engine.evidence.php.values import UNKNOWN, Value
from nebula_review.engine.secrets import MASK

_WORDS: Mapping[str, bool | str | None] = {"true": True, "false": False, "empty": "", "null": None}


def env(variables: Variables, name: str, default: Value, *, sees_all: bool) -> Value:
    """Without `sees_all`, a variable that we do not see may still be set."""
    if name not in variables:
        doubt = default.doubt or ("" if sees_all or default.set_at else f"`{name}` is not set anywhere else.")
        return default._replace(variable=default.variable if default.set_at else name, doubt=doubt)
    fact = variables[name].value
    doubt = "" if fact.certain else fact.note or f"`{name}` has this value."
    return Value(_converted(fact.value), default.where, name, fact.where, doubt)


def _converted(text: str | None) -> object:
    if text is None or text == MASK or UNSEEN in text:
        return UNKNOWN
    word = text.lower()[1:-1] if text.startswith("(") and text.endswith(")") else text.lower()
    if word in _WORDS:
        return _WORDS[word]
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
