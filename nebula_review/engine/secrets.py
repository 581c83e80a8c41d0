"""Credentials become opaque here: they can be compared, and nothing else."""

import re
from collections import defaultdict
from collections.abc import Iterable

from nebula_review.engine.deployment import Argv, Variable
from nebula_review.engine.facts import Fact

# Legal in a TOML string and a plain YAML scalar, so that a masked config still parses.
MASK = "••••••"

_CREDENTIAL_NAME = re.compile(r"PASSW(OR)?D|SECRET|TOKEN|SALT|CREDENTIAL|(^|[_-])(KEY|PASS|PWD)$", re.IGNORECASE)
_USERINFO = re.compile(r"(?<=://)[^\s/\"']+(?=@)")


def is_credential_name(name: str) -> bool:
    return _CREDENTIAL_NAME.search(name) is not None


class Vault:
    """The secrets of one reading. It never leaves the workspace."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._known: set[str] = set()
        self._spans: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)

    def variable(self, name: str, raw: Fact[str], *, secret: bool = False) -> Variable:
        """A variable whose whole text is known. `secret` is for one that its platform declares a secret."""
        if "://" in raw.value and _USERINFO.search(raw.value):
            return Variable(raw.to(self.mask(raw.value)), self.identity(raw.value), credential=True)
        if raw.value and (secret or is_credential_name(name)):
            self._known.add(raw.value)
            return Variable(raw.to(MASK), self.identity(raw.value), credential=True)
        return Variable(raw, self.identity(raw.value))

    def identity(self, text: str) -> str:
        """A serial number: equal for equal text, and no digest of it."""
        return f"#{self._numbers.setdefault(text, len(self._numbers))}"

    def hide(self, file: str, start: int, end: int) -> None:
        """Marks characters of a file as secret, where its reader knows better than a pattern could."""
        self._spans[file].append((start, end))

    def mask(self, text: str) -> str:
        """Text from any file, fit for the model."""
        text = _USERINFO.sub(MASK, text)
        for secret in self._known:
            text = text.replace(secret, MASK)
        return text

    def mask_argv(self, argv: Iterable[str]) -> Argv:
        return tuple(self.mask(word) for word in argv)

    def mask_file(self, file: str, text: str) -> str:
        """The one copy that people see. It has the same lines, and a config in it still parses with the same keys."""
        for start, end in sorted(set(self._spans[file]), reverse=True):
            text = text[:start] + MASK + "\n" * text.count("\n", start, end) + text[end:]
        return self.mask(text)


def mask_text(text: str) -> str:
    """For a line of a log, or any other text that belongs to no reading."""
    return Vault().mask(text)
