"""What `env()` returns in one deployment."""

from collections.abc import Mapping
from typing import NamedTuple

from nebula_review.engine.deployment import UNSEEN, Variables
from nebula_review.engine.evidence.php.values import UNKNOWN, Value
from nebula_review.engine.facts import Fact
from nebula_review.engine.secrets import MASK

_WORDS: Mapping[str, bool | str | None] = {"true": True, "false": False, "empty": "", "null": None}


class Environment(NamedTuple):
    variables: Variables
    sees_all: bool  # otherwise a variable that we do not see may still be set
    asked: dict[str, Fact[str | None] | None]  # each name that was looked up, and what was found

    def get(self, name: str, default: Value) -> Value:
        fact = self.asked[name] = self._find(name)
        if fact is None:
            doubt = default.doubt or ("" if self.sees_all or default.set_at else f"`{name}` is not set anywhere else.")
            return Value(
                default.data, default.where, default.variable if default.set_at else name, default.set_at, doubt
            )
        doubt = "" if fact.certain else fact.note or f"`{name}` has this value."
        return Value(_converted(fact.value), default.where, name, fact.where, doubt)

    def would_answer_as(self, other: "Environment") -> bool:
        return self.sees_all == other.sees_all and all(self._find(name) == fact for name, fact in other.asked.items())

    def _find(self, name: str) -> Fact[str | None] | None:
        variable = self.variables.get(name)
        return variable and variable.value


def _converted(text: str | None) -> object:
    if text is None or text == MASK or UNSEEN in text:
        return UNKNOWN
    word = text.lower()[1:-1] if text.startswith("(") and text.endswith(")") else text.lower()
    if word in _WORDS:
        return _WORDS[word]
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
