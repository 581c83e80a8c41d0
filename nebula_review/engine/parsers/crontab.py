"""The lines of a crontab."""

import re
from collections.abc import Iterator

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.filesystem import File

# Five fields, or up to seven for supercronic, or a nickname.
_LINE = lazy_pattern(
    r"(@every\s+\S+|@\w+|[0-9*]\S*(?:\s+\S+){4}(?:\s+[0-9*?][0-9*?,/-]*(?=\s)){0,2})\s+(?P<command>\S.*)"
)


class Entry(Record):
    frequency: str
    command: str
    where: Location


def entries(file: File, *, names_users: bool) -> Iterator[Entry]:
    """`names_users` is for the system's tables, which have a column for that."""
    for number, line in enumerate(file.text.split("\n"), 1):
        if match := _LINE.fullmatch(line.strip()):
            command = match["command"]
            first, rest = (*command.split(None, 1), "")[:2]
            # People install one file in either place, so the column is told by what it holds too.
            if first in ("root", "www-data") or (names_users and _is_user(first) and rest):
                command = rest
            yield Entry(" ".join(match[1].split()), command, file.at(number))


def _is_user(word: str) -> bool:
    return re.fullmatch(r"[\w-]+", word) is not None and word not in ("php", "cd", "python", "sh", "bash")
