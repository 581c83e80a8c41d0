"""uWSGI's options, which come from `UWSGI_*` variables, then from its command, and from ini files that either names."""

import re
from collections.abc import Iterator

from nebula_review.engine.base.facts import Fact, Location, read_at, unknown
from nebula_review.engine.files.options import Option
from nebula_review.engine.model.deployment import UNSEEN
from nebula_review.engine.runtimes import Launch
from nebula_review.engine.runtimes._options import environ_of

_SHORT = {"-M": "master", "-d": "daemonize", "-Q": "spooler", "-x": "xml", "-y": "yaml", "-j": "json", "-S": "set"}
_LOADS = ("ini", "include", "inherit")
_OTHER_FORMATS = ("config", "js", "json", "xml", "xmlconfig", "yaml", "yml")
_MAX_FILES = 16


class UwsgiOptions:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._environ = environ_of(launch.context)
        self._files_left = _MAX_FILES
        self._last_path = ""
        self.written: list[tuple[str, Option]] = []
        self.complete = True  # False where it loads a file that we cannot read
        self.ini_end: Location | None = None  # where one more option could be written
        for name in launch.context.variables:
            if name.startswith("UWSGI_") and (found := self._environ.get(name)):
                self._add(name.removeprefix("UWSGI_").lower().replace("_", "-"), found.fact)
        for name, value in self._in_command():
            self._add(name, self._fact(name, value, launch.where))

    def every(self, *names: str) -> list[Option]:
        return [option for name, option in self.written if name in names]

    def last(self, *names: str) -> Option | None:
        return next(reversed(self.every(*names)), None)

    def is_on(self, name: str) -> bool:
        option = self.last(name)
        return option is not None and (option.text or "").lower() not in ("false", "off", "no", "0")

    def _in_command(self) -> Iterator[tuple[str, str]]:
        words = list(self._launch.argv[1:])
        while words:
            word = words.pop(0)
            if not word.startswith("-"):
                yield "include", word
                continue
            option, equals, value = word.partition("=")
            name = _SHORT.get(option[:2], option.removeprefix("--"))
            # Only uWSGI knows which of its thousand options take a value. After a switch, a word is a config file.
            is_file = words and name not in _LOADS and words[0].endswith((".ini", ".yaml", ".yml", ".xml", ".json"))
            if words and not (equals or is_file or words[0].startswith("-")):
                value = words.pop(0)
            yield name, value

    def _add(self, name: str, fact: Fact[object]) -> None:
        self.written.append((name, Option(fact)))
        if name in _LOADS:
            self._load(fact.value if isinstance(fact.value, str) else "", is_ini=name == "ini")
        elif name in _OTHER_FORMATS or UNSEEN in name:
            self.complete = False

    def _load(self, named: str, is_ini: bool) -> None:
        path, _, section = named.partition(":")
        path = path or (self._last_path if section else "")  # `ini = :name` is a section of the last file
        self._files_left -= 1
        is_readable = path and (is_ini or path.endswith(".ini")) and self._files_left >= 0
        if not (file := self._launch.context.files.read(path) if is_readable else None):
            self.complete = False
            return
        self._last_path = path
        is_wanted, is_conditional, end = False, False, None
        for number, line in enumerate(map(str.strip, file.text.split("\n")), 1):
            name, _, value = (part.strip() for part in line.partition("="))
            if line.startswith("["):
                is_wanted = line[1:-1] == (section or "uwsgi")
            elif is_wanted and line and not line.startswith(("#", ";")):
                end = file.at(number)
                if name.startswith(("if", "for-", "endif", "endfor", "end-")) or name == "for":
                    is_conditional = not name.startswith("end")
                else:
                    self._add(name, unknown(f"`{name}`", end) if is_conditional else self._fact(name, value, end))
        if end and not file.embedded:
            self.ini_end = end

    def _fact(self, name: str, value: str, where: Location) -> Fact[object]:
        if variable := re.fullmatch(r"\$\((\w+)\)", value):
            value = self._environ.text(variable[1]) or UNSEEN
        is_plain = UNSEEN not in value and not re.search(r"[$@]\(|%", value)
        return read_at(value, f"`{name}`", where) if is_plain else unknown(f"`{name}`", where)
