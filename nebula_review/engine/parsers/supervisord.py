"""supervisord's configuration: its programs, and the order in which it stops them."""

import configparser
import posixpath
import re
from collections.abc import Iterator, Mapping

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import whole_number
from nebula_review.engine.files.filesystem import File, FileSystem
from nebula_review.engine.model.deployment import UNSEEN, Lookup

MAX_CONFIG_BYTES = 64 * 1024
MAX_LINE = 4096
MAX_INCLUDES = 256
MAX_SECTIONS = 128
DEFAULT_PRIORITY = 999

_SEARCHED = ("supervisord.conf", "etc/supervisord.conf", "/etc/supervisord.conf", "/etc/supervisor/supervisord.conf")
# What the configs that Debian and Alpine install include.
_STOCK = {
    "/etc/supervisor/supervisord.conf": "/etc/supervisor/conf.d/*.conf",
    "/etc/supervisord.conf": "/etc/supervisor.d/*.ini",
}
_EXPANSION = lazy_pattern(r"%%|%\((\w+)\)[-+ #0-9.]*[sd]")


class ConfigError(Exception):
    def __init__(self, message: str, where: Location) -> None:
        super().__init__(message)
        self.where = where


class Setting(Record):
    value: str
    where: Location


class Section(Record):
    kind: str  # program, group, supervisord
    name: str
    where: Location
    settings: Mapping[str, Setting]
    folder: str = ""

    def get(self, key: str, lookup: Lookup) -> Setting | None:
        """With `%(ENV_X)s` and the like filled in, for the first of its processes."""
        known = {"here": self.folder, "program_name": self.name, "group_name": self.name, "process_num": "0"}

        def fill(match: re.Match[str]) -> str:
            name = match[1] or ""
            value = lookup(name[4:]) if name.startswith("ENV_") else known.get(name)
            return "%" if not name else UNSEEN if value is None else value

        setting = self.settings.get(key)
        return setting and setting.replace(value=_EXPANSION.sub(fill, setting.value))


def read_config(files: FileSystem, path: str | None, lookup: Lookup) -> list[Section]:
    """The sections of the main file and of those that it includes. Empty where we have none of them."""
    candidates = [files.absolute(candidate) for candidate in ([path] if path else _SEARCHED)]
    main = next(filter(files.is_file, candidates), None)
    sections = _sections(files, main) if main else []
    patterns = [_STOCK[candidate] for candidate in candidates if candidate in _STOCK and not main]
    for section in sections:
        if section.kind == "include" and (listed := section.get("files", lookup)):
            patterns += (posixpath.join(section.folder, pattern) for pattern in listed.value.split())
    included = dict.fromkeys(found for pattern in patterns[:MAX_INCLUDES] for found in files.glob(pattern))
    for found in list(included)[:MAX_INCLUDES]:
        sections += _sections(files, found)
    # A section that comes again adds to the first.
    merged: dict[tuple[str, str], Section] = {}
    for section in sections:
        earlier = merged.get((section.kind, section.name), section)
        merged[section.kind, section.name] = earlier.replace(settings={**earlier.settings, **section.settings})
    if len(merged) > MAX_SECTIONS:
        raise ConfigError(f"The config is over the limit of {MAX_SECTIONS} sections.", sections[0].where)
    return list(merged.values())


def in_stop_order(sections: list[Section], lookup: Lookup) -> list[list[Section]]:
    """Groups of programs. A program outside any group is one by itself."""
    programs = {section.name: section for section in sections if section.kind in ("program", "fcgi-program")}
    groups: list[tuple[Section, list[Section]]] = []
    for section in sections:
        if section.kind == "group" and (listed := section.get("programs", lookup)):
            names = (name.strip() for name in listed.value.split(","))
            groups.append((section, [programs.pop(name) for name in names if name in programs]))
    groups += ((program, [program]) for program in programs.values())

    def rank(group: tuple[Section, list[Section]]) -> tuple[int, str]:
        written = group[0].get("priority", lookup)
        priority = whole_number(written.value, signed=True) if written else None
        return DEFAULT_PRIORITY if priority is None else priority, group[0].name

    return [members for _, members in sorted(groups, key=rank, reverse=True)]


def _sections(files: FileSystem, path: str) -> list[Section]:
    file = files.read(path)
    parsed = files.workspace.cached(("supervisord", file), lambda: list(_parse(file))) if file else []
    return [section.replace(folder=posixpath.dirname(path)) for section in parsed]


def _parse(file: File) -> Iterator[Section]:
    if len(file.text) > MAX_CONFIG_BYTES or max(map(len, file.text.split("\n"))) > MAX_LINE:
        limit = f"{MAX_CONFIG_BYTES >> 10} KiB a file or {MAX_LINE >> 10} KiB a line"
        raise ConfigError(f"The file is over the limit of {limit} for supervisord's config.", file.where)
    parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=(";", "#"))
    try:
        parser.read_string(file.text)
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or next(iter(getattr(error, "errors", ())), (1,))[0]
        raise ConfigError("supervisord would not understand this line.", file.at(line)) from None
    lines = _line_numbers(file.text)
    for title in parser.sections():
        header = lines.get((title, ""), 1)
        settings = {key: Setting(value, file.at(lines.get((title, key), header))) for key, value in parser.items(title)}
        kind, _, name = title.partition(":")
        yield Section(kind, name.strip(), file.at(header), settings)


def _line_numbers(text: str) -> dict[tuple[str, str], int]:
    """configparser keeps none."""
    numbers, title = {}, ""
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("["):
            title = line[1:].partition("]")[0]
            numbers[title, ""] = number
        elif key := re.match(r"\w+(?=\s*[=:])", line):
            numbers[title, key[0].lower()] = number
    return numbers
