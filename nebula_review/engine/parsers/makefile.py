"""A Makefile's plain rules and variables. Nothing is run, and a function's value is unseen."""

import re
from collections.abc import Iterator

from nebula_review.engine.base.records import Record
from nebula_review.engine.files.filesystem import File
from nebula_review.engine.model.deployment import UNSEEN, Lookup

_MAX_DEPTH = 4  # of variables inside variables
_MAX_LENGTH = 4096
_MAX_VALUE = 500
_MAX_LINES = 2000
_MAX_TARGETS = 20  # of one rule


class Rule(Record):
    prerequisites: tuple[str, ...]
    recipe: tuple[File, ...] = ()
    is_conditional: bool = False  # part of it is under `ifeq` or the like


class Makefile(Record):
    rules: dict[str, Rule]  # the first is the default
    variables: dict[str, str]
    defaults: dict[str, str]  # set with `?=`, so the container's variables come first

    def expand(self, text: str, environment: Lookup) -> str:
        def value(reference: re.Match[str]) -> str:
            name = reference[1] or reference[2] or ""
            if reference[0] == "$$" or name == "MAKE":
                return "make" if name else "$$"
            inherited = environment(name) if name.isidentifier() else UNSEEN
            if name in self.defaults and inherited in (None, UNSEEN):
                inherited = self.defaults[name]
            return self.variables.get(name, inherited or "")

        for _ in range(_MAX_DEPTH):
            text = re.sub(r"\$\$|\$\(([^()]*)\)|\$\{([^{}]*)\}|\$[^({]", value, text)
            if len(text) > _MAX_LENGTH:
                return UNSEEN
        return text.replace("$$", "$")


def read_makefile(file: File) -> Makefile:
    """One that is over the limit has no rules."""
    makefile, targets, depth = Makefile({}, {}, {}), list[str](), 0
    for number, line in _joined_lines(file.text) if file.text.count("\n") <= _MAX_LINES else ():
        if line.startswith("\t"):
            for target in targets if line.strip() else ():
                rule = makefile.rules[target]
                recipe = (*rule.recipe, File(line.strip().lstrip("@+- "), file.at(number)))
                makefile.rules[target] = Rule(rule.prerequisites, recipe, rule.is_conditional or depth > 0)
            continue
        line = line.partition("#")[0].strip()
        if directive := re.match(r"(ifn?(eq|def)|endif)\b", line):
            depth += -1 if directive[1] == "endif" else 1
        elif assignment := re.fullmatch(r"(?:export +)?([\w.]+) *([:?+!]*)= *(.*)", line):
            name, kind, value = assignment.groups()
            is_plain = depth == 0 and kind not in ("+", "!") and len(value) <= _MAX_VALUE
            (makefile.defaults if kind == "?" else makefile.variables)[name] = value if is_plain else UNSEEN
        elif header := re.fullmatch(r"([^:=]+):([^:=]*)", line):
            targets = header[1].split()[:_MAX_TARGETS]
            for target in targets:
                rule = makefile.rules.get(target, Rule(()))
                makefile.rules[target] = rule.replace(prerequisites=(*rule.prerequisites, *header[2].split()))
    return makefile


def _joined_lines(text: str) -> Iterator[tuple[int, str]]:
    number = 1
    for line in re.split(r"(?<!\\)\n", text):
        yield number, line.replace("\\\n", " ")
        number += line.count("\n") + 1
