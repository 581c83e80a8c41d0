"""Hides from people every value that the review did not use and that is not plainly harmless.

Rules never see the result, so this cannot change a finding. The files are masked first; whatever was hidden in them is
then masked wherever a report quotes it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar, cast

from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import decode
from nebula_review.engine.containers.wrappers import is_wrapper
from nebula_review.engine.files.secrets import Vault
from nebula_review.engine.files.secrets.redaction.commands import argv_spans
from nebula_review.engine.files.secrets.redaction.values import Usage
from nebula_review.engine.files.secrets.spans import Span, with_masks
from nebula_review.engine.model.deployment import MASK, Argv, Variable
from nebula_review.engine.model.workload import Workload
from nebula_review.engine.review.masked_edits import Excerpt
from nebula_review.engine.review.masked_files import WORD, Hidden, MaskedFiles
from nebula_review.engine.runtimes import has_runtime

T = TypeVar("T")

# Fields of the model that hold a command as it was written, whether or not we understood it.
_UNREAD_FIELDS = frozenset({"command", "repair"})
# A runtime knows a few of their commands. The others take credentials, or pass their arguments to the team's scripts.
_PACKAGE_MANAGERS = frozenset({"composer", "npm", "pnpm", "yarn"})
# Keys of a report that hold the team's text and none of our prose.
_QUOTING_KEYS = frozenset(
    {"command", "entrypoint", "old", "new", "settings", "value", "name", "fingerprint", "lines", "moved"}
)


class Redaction:
    """The values that were hidden in the files."""

    def __init__(self, hidden: Hidden | None = None) -> None:
        self._hidden = {} if hidden is None else hidden
        self._masked_text = cache(self._mask_text)

    def __reduce__(self) -> tuple[object, ...]:
        return Redaction, (self._hidden,)

    def applied_to(self, rows: T) -> T:
        """A copy of a report, or of any part of one, without those values."""
        return cast(T, self._masked(rows, is_quoted=False)) if self._may_hide_values() else rows

    def _may_hide_values(self) -> bool:
        return bool(self._hidden)

    def _find(self, text: str, is_quoted: bool) -> Iterator[tuple[Span, Sequence[Excerpt]]]:
        if self._hidden.keys().isdisjoint(WORD.findall(text)):
            return
        end = 0
        for word in WORD.finditer(text):
            values = self._hidden.get(word[0], {})
            for value in sorted(values, key=len, reverse=True):
                start = word.start() - value.index(word[0])
                if start < end or not text.startswith(value, start):
                    continue
                # Our sentences may use an ordinary word that is also hidden, but quote the team's text in backticks.
                is_ordinary = value.rstrip(".,").isalpha() and len(value) < 20
                is_ours = is_ordinary and not is_quoted and not text.count("`", 0, start) % 2
                if not is_ours and self._is_secret(value):
                    end = start + len(value)
                    yield Span(start, end), values[value]

    def _is_secret(self, value: str) -> bool:
        return True

    def _masked(self, row: Any, is_quoted: bool) -> Any:
        if isinstance(row, str):
            # Unless it is quoted, a text without a space is an id or one of our own terms.
            return self._masked_text(row, is_quoted) if is_quoted or " " in row else row
        if isinstance(row, list):
            return [self._masked(item, is_quoted) for item in row]
        if not isinstance(row, dict):
            return row
        if not is_quoted and "claim" in row and "url" in row:  # a citation holds only our own words
            return row
        if "keys" in row and "new" in row:
            return self._masked_edit(row)
        if is_quoted and "kind" in row and "text" in row:  # a line of a diff
            return {**row, "text": self._masked_text(row["text"], True)}
        return {key: self._masked(value, is_quoted or key in _QUOTING_KEYS) for key, value in row.items()}

    def _mask_text(self, text: str, is_quoted: bool) -> str:
        return with_masks(text, [span for span, _ in self._find(text, is_quoted)])

    def _masked_edit(self, edit: dict[str, Any]) -> dict[str, Any]:
        """It says where each masked value stands, so that it can still be applied to the original files."""
        excerpts: list[Excerpt] = []

        def masked(value: Any) -> Any:
            if isinstance(value, list):
                return [masked(item) for item in value]
            if isinstance(value, dict):
                return value | {key: masked(value[key]) for key in sorted(value)}
            if not isinstance(value, str):
                return value
            pieces, end = [], 0
            for span, places in self._find(value, is_quoted=True):
                excerpts.append(next((place for place in places if place["file"] == edit["file"]), places[0]))
                pieces.append(value[end : span.start])
                end = span.end
            return MASK.join((*pieces, value[end:]))

        row = {**edit, "old": self._masked(edit["old"], True), "new": masked(edit["new"])}
        return {**row, "masked": excerpts} if excerpts else row


class _RedactionOnDemand(Redaction):
    """It judges only the code that a report can give away. It is pickled as the finished `Redaction`."""

    def __init__(self, files: MaskedFiles) -> None:
        super().__init__(files.hidden)
        self._files = files

    def __reduce__(self) -> tuple[object, ...]:
        return Redaction, (self._files.all_hidden(),)

    def _may_hide_values(self) -> bool:
        return self._files.may_hide_values

    def _find(self, text: str, is_quoted: bool) -> Iterator[tuple[Span, Sequence[Excerpt]]]:
        self._files.look_for(text, quoted=text if is_quoted else " ".join(text.split("`")[1::2]))
        return super()._find(text, is_quoted)

    def _is_secret(self, value: str) -> bool:
        return not self._files.is_readable(value)


def redact_files(texts: Mapping[str, str], vault: Vault, used: Callable[[], set[str]]) -> tuple[MaskedFiles, Redaction]:
    """The copies that people may see. `used` is only called if some value needs it, since it is slow."""
    used = cache(used)
    files = MaskedFiles(texts, vault, _usage(lambda text: text in used()))
    return files, _RedactionOnDemand(files)


def used_by(workloads: Iterable[Workload]) -> set[str]:
    """Every name and value that the runtimes and frameworks put into the model, so none of them has to list its own."""
    found: set[str] = set()
    seen: set[int] = set()
    pending: list[object] = []
    for workload in workloads:
        found.update((workload.environment.name, workload.service.name, workload.name))
        pending += (workload.programs, workload.backends, workload.container.app, workload.container.image.base)
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            found.add(item.strip("`"))
        elif item and id(item) not in seen and not isinstance(item, Variable):
            seen.add(id(item))
            if isinstance(item, Record):
                pending += (getattr(item, name) for name in item.__struct_fields__ if name not in _UNREAD_FIELDS)
            elif isinstance(item, Mapping):
                pending += (*item, *item.values())
            elif isinstance(item, tuple | list | frozenset):
                pending += item
    return found


def mask_command(argv: Iterable[str]) -> Argv:
    """For a command that is stored outside a report. Equal commands give equal results, so they can be compared."""
    words = Vault().mask_argv(argv)
    found = list(argv_spans(words, _usage(lambda _: False)))
    return tuple(with_masks(word, [span for at, span in found if at == index]) for index, word in enumerate(words))


def mask_again(
    originals: Mapping[str, bytes], copies: Mapping[str, str], report: object, rows: T
) -> tuple[dict[str, str], T]:
    """The masked copies and rows that an earlier release stored, as this one would show them.

    The files are not reviewed again: the stored report says what was used.
    """
    used = set(_named_in(report))
    texts = {path: decode(path, data) for path, data in originals.items()}
    _, redaction = redact_files(texts, Vault(), lambda: used)
    # The old copies are the start, since they also hide what only the platform marked as secret.
    return redact_files(copies, Vault(), lambda: used)[0].copy(), redaction.applied_to(rows)


def _named_in(rows: object) -> Iterator[str]:
    if isinstance(rows, dict):
        names = (rows.get(key) for key in ("label", "value", "service", "process", "environment"))
        yield from (name.strip("`") for name in names if isinstance(name, str))
    for row in rows.values() if isinstance(rows, dict) else rows if isinstance(rows, list) else ():
        yield from _named_in(row)


def _usage(is_used: Callable[[str], bool]) -> Usage:
    return Usage(is_used, _is_known_program, lambda name: is_wrapper(name) and not _is_known_program(name))


def _is_known_program(name: str) -> bool:
    return name not in _PACKAGE_MANAGERS and has_runtime(name)
