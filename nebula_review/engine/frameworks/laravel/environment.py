"""What `env()` returns in one deployment."""

from collections.abc import Mapping

from nebula_review.engine.base.facts import Fact
from nebula_review.engine.base.records import Record
from nebula_review.engine.model.deployment import MASK, UNSEEN, Variables
from nebula_review.engine.parsers.php.values import UNKNOWN, Value

_WORDS: Mapping[str, bool | str | None] = {"true": True, "false": False, "empty": "", "null": None}


class Given(Record):
    """A variable without its file and line, so that services with the same values share one evaluation."""

    text: str | None
    is_written: bool  # False for an image's default
    doubt: str


class Environment(Record):
    given: Mapping[str, Given]
    sees_all: bool  # otherwise a variable that we do not see may still be set
    has_hidden_file: bool  # a dotenv file that we cannot read, which makes every other variable unknown
    asked: dict[str, Given | None]  # each name that was looked up, and what was found

    def get(self, name: str, default: Value) -> Value:
        given = self.asked[name] = self.given.get(name)
        if given:
            return Value(_converted(given.text), default.where, name, given.is_written, given.doubt)
        if default.is_set:
            return default
        if self.has_hidden_file:
            return Value(UNKNOWN, default.where, name)
        doubt = default.doubt or ("" if self.sees_all else f"`{name}` is not set anywhere else.")
        return Value(default.data, default.where, name, False, doubt)

    def agrees_with(self, other: "Environment") -> bool:
        sees_the_same = (self.sees_all, self.has_hidden_file) == (other.sees_all, other.has_hidden_file)
        return sees_the_same and all(self.given.get(name) == given for name, given in other.asked.items())


def given_by(variables: Variables) -> dict[str, Given]:
    return {name: _given(name, variable.value) for name, variable in variables.items()}


def _given(name: str, fact: Fact[str | None]) -> Given:
    return Given(fact.value, bool(fact.where), "" if fact.certain else fact.note or f"`{name}` has this value.")


def _converted(text: str | None) -> object:
    if text is None or text == MASK or UNSEEN in text:
        return UNKNOWN
    word = text.lower()[1:-1] if text.startswith("(") and text.endswith(")") else text.lower()
    if word in _WORDS:
        return _WORDS[word]
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
