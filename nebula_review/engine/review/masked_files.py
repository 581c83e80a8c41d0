"""The copies of the files that people may see, and the values that are hidden in them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import filterfalse

from nebula_review.engine.files.secrets import Vault
from nebula_review.engine.files.secrets.known import is_distinctive
from nebula_review.engine.files.secrets.names import CODE_SUFFIXES, looks_generated
from nebula_review.engine.files.secrets.redaction import is_lock_file, redacted_spans
from nebula_review.engine.files.secrets.redaction.passages import Passage, UnjudgedCode
from nebula_review.engine.files.secrets.redaction.values import Usage
from nebula_review.engine.files.secrets.spans import Span, apart_from, with_masks
from nebula_review.engine.files.secrets.vault import credential_spans, placed_credential_spans
from nebula_review.engine.review.masked_edits import Excerpt, excerpts_at

WORD = re.compile(r"[\w-]+")
_SHORTEST = 4  # anything shorter also occurs by chance
_NAME_OR_RULES = r"[a-z]*+[A-Z_|][A-Za-z_|:,]*+"  # `AUDIT_KEY = 'auditContext'`, `'password' => 'required|string'`

Hidden = Mapping[str, Mapping[str, list[Excerpt]]]  # the places of each value, under the value's first word


class MaskedFiles(Mapping[str, str]):
    """Configs and scripts are judged at once. Code is judged when it is shown, or shares a value with what is shown.

    It holds the originals, so it is pickled as a plain `dict` of the finished copies.
    """

    def __init__(self, texts: Mapping[str, str], vault: Vault, usage: Usage) -> None:
        self.hidden: defaultdict[str, dict[str, list[Excerpt]]] = defaultdict(dict)
        self._texts, self._vault, self._usage = dict(texts), vault, usage
        self._code = UnjudgedCode({path: text for path, text in texts.items() if path.endswith(CODE_SUFFIXES)})
        # Once the texts that are shown come to a good part of the code's size, it is faster to judge all of the code.
        self._budget = sum(map(len, self._code.texts.values())) // 4
        self._suspects = Vault()  # what code holds, and what only its name suggests to be a secret
        self._credentials: set[str] = set()  # those of `hidden` that the vault would have masked, had it known them
        self._spans: dict[str, list[Span]] = {}
        self._copies: dict[str, str] = {}
        self._judged: list[tuple[str, list[Span]]] = []
        self._readable: set[str] = set()  # the words that are not masked in so many of `_judged`:
        self._counted = 0
        self._settled: set[str] = set()
        credentials = {path: self._learn(path) for path in texts if path not in self._code.texts}
        for path in filterfalse(is_lock_file, credentials):
            found = set(redacted_spans(path, texts[path], usage))
            self._spans[path] = self._record(
                Passage(path, 0, texts[path]), credentials[path] + vault.marked(path), found
            )

    def __getitem__(self, path: str) -> str:
        if path not in self._copies:
            text, spans = self._texts[path], self._spans_of(path)
            self.look_for(text)
            self._copies[path] = self._masked(text, spans)
        return self._copies[path]

    def __contains__(self, path: object) -> bool:
        return path in self._texts

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (self.copy(),)

    @property
    def may_hide_values(self) -> bool:
        return bool(self.hidden or self._code.texts)

    def copy(self) -> dict[str, str]:
        """Finishes all of them, which is faster than asking for each."""
        for path in self:
            self._spans_of(path)
        return dict(self)

    def all_hidden(self) -> Hidden:
        """For keeping with the model. A credential that has not entered the model must not enter it here."""
        self.copy()
        entered = self._vault.let_through() if self._credentials else ""
        kept: defaultdict[str, dict[str, list[Excerpt]]] = defaultdict(dict)
        for word, values in self.hidden.items():
            for value, places in values.items():
                if (value not in self._credentials or value in entered) and not self.is_readable(value):
                    kept[word][value] = places
        return dict(kept)

    def look_for(self, text: str, quoted: str | None = None) -> None:
        """Judges the code that may hide a part of a file, or of a report's text, of which `quoted` is the team's."""
        self._budget -= len(text)
        for path in list(self._code.texts) if self._budget < 0 else ():
            self._spans_of(path)
        if not self._code.texts:
            return
        all_words = set(WORD.findall(text)) if quoted is not None else set()
        quoted_words = set(WORD.findall(quoted or ""))
        for value in sorted(self._code.values_in(text) - self._settled):
            words = WORD.findall(value)
            if is_distinctive(value) or looks_generated(
                value, _SHORTEST
            ):  # such a secret is masked however it is quoted
                self._judge_code(self._code.take_value(value))
            elif words and words[0] in (quoted_words if value.isalpha() else all_words):
                self._judge_until_readable(words, self._code.take_value(value))
            else:
                continue
            self._settled.add(value)

    def is_readable(self, value: str) -> bool:
        """A value that is readable elsewhere in the files is no secret, and a report may need it."""
        return all(self._judge_until_readable([word], self._code.take_word(word)) for word in WORD.findall(value))

    def _learn(self, path: str) -> list[Span]:
        text = self._texts[path]
        # A token is known by its shape wherever it recurs, so a lock file need not be searched for one yet.
        found = placed_credential_spans(text) if is_lock_file(path) else credential_spans(text)
        self._hide_credentials(Passage(path, 0, text), self._vault.learn_generated(text, found))
        return found

    def _spans_of(self, path: str) -> list[Span]:
        if path not in self._spans:
            text = self._texts[path]
            if is_lock_file(path):
                self._spans[path] = self._vault.file_spans(path, text)
            else:
                del self._code.texts[path]
                self._judge_code([Passage(path, 0, text)])
                self._spans[path] = [*self._judged[-1][1], *self._vault.marked(path)]
        return self._spans[path]

    def _judge_code(self, passages: Iterable[Passage]) -> None:
        for passage in passages:
            text = passage.text
            credentials = credential_spans(text, is_code=True)
            found = set(redacted_spans(passage.file, text, self._usage))
            named = (
                span
                for span in credentials
                if span.replace(named=True) in found and not re.fullmatch(_NAME_OR_RULES, span.of(text))
            )
            learned = self._suspects.learn_generated(text, credentials) + self._suspects.learn(text, named)
            self._hide_credentials(passage, learned)
            self._recount_without(text, learned)
            self._record(passage, credentials, found)

    def _record(self, passage: Passage, credentials: list[Span], found: set[Span]) -> list[Span]:
        text = passage.text
        credentials = [*credentials, *self._vault.repeats_in(text, credentials)]
        unmasked = apart_from(found, credentials)
        self._recount_without(text, self._suspects.learn(text, (span for span in unmasked if span.named)))
        self._hide(passage, unmasked)
        self._judged.append((text, spans := [*credentials, *found]))
        return spans

    def _hide(self, passage: Passage, spans: Iterable[Span]) -> None:
        placed = [span.shifted(passage.start) for span in spans]
        for value, excerpt in excerpts_at(passage.file, self._texts[passage.file], placed).items():
            if len(value) >= _SHORTEST and (word := WORD.search(value)):
                self.hidden[word[0]].setdefault(value, []).append(excerpt)

    def _hide_credentials(self, passage: Passage, spans: list[Span]) -> None:
        self._credentials.update(line.strip() for span in spans for line in span.of(passage.text).split("\n"))
        self._hide(passage, spans)

    def _masked(self, text: str, spans: list[Span]) -> str:
        return with_masks(text, [*spans, *self._suspects.repeats_in(text, spans)])

    def _judge_until_readable(self, words: list[str], passages: Iterator[Passage]) -> bool:
        while not self._readable_words().issuperset(words):
            if (passage := next(passages, None)) is None:
                return False
            self._judge_code([passage])
        return True

    def _readable_words(self) -> set[str]:
        for text, spans in self._judged[self._counted :]:
            # Splitting is much faster than the pattern, and leaves it far less to read.
            self._readable.update(WORD.findall(" ".join(set(self._masked(text, spans).split()))))
        self._counted = len(self._judged)
        return self._readable

    def _recount_without(self, text: str, secrets: list[Span]) -> None:
        """The words of a new secret are no longer readable where it recurs."""
        if any(span.of(text) in counted for span in secrets for counted, _ in self._judged[: self._counted]):
            self._readable, self._counted = set(), 0
