"""What the simplest commands print and do to files: enough to find a crontab or config that a script puts there."""

import posixpath
import re

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.filesystem import File, FileSystem, Layer
from nebula_review.engine.model.deployment import UNSEEN, Argv
from nebula_review.engine.parsers.shell.words import MAX_VALUE

CRONTAB = "/var/spool/cron/crontabs/root"


class Effect(Record):
    files: FileSystem
    output: str = ""


def effect_of(argv: Argv, stdin: str, files: FileSystem, where: Location) -> Effect | None:
    """None for a command that is not one of these."""
    operands = [word for word in argv[1:] if word == "-" or not word.startswith("-")]
    match posixpath.basename(argv[0]), operands:
        case "echo", _:
            words = argv[2:] if argv[1:2] in (("-e",), ("-n",), ("-ne",)) else argv[1:]
            return Effect(files, _unescaped(" ".join(words)) + "\n")
        case "printf", [template, *values]:
            return Effect(files, _formatted(_unescaped(template), values))
        case "cat", []:
            return Effect(files, stdin)
        case "tr", ["[:upper:]", "[:lower:]"] | ["A-Z", "a-z"] if UNSEEN not in stdin:
            return Effect(files, stdin.lower())
        case "tee", [path]:
            return Effect(written(files, path, stdin, where, append="-a" in argv), stdin)
        case "crontab", _ if "-l" in argv:
            table = files.read(CRONTAB)
            return Effect(files, table.text if table else "")
        case "crontab", [*_, "-"] | []:
            return Effect(written(files, CRONTAB, stdin, where))
        case "crontab", [*_, path]:
            return Effect(files.with_copy(files, path, CRONTAB))
        case "cp" | "mv" | "ln" | "install", [*sources, target] if UNSEEN not in target:
            for source in sources:
                files = files.with_copy(files, source, target)
            return Effect(files)
        case "touch", _:
            empty = File("", where, embedded=True)
            new = (path for path in operands if _is_marker(files, path) and not files.is_file(path))
            return Effect(files.with_layers(*(Layer(files.absolute(path), empty) for path in new)))
        case "rm", _:
            return Effect(files.without(*operands))
        case "cd", [path]:
            return Effect(files.inside(path))
        case "pwd", []:
            return Effect(files, files.workdir)
        case "dirname", [path]:
            return Effect(files, UNSEEN if UNSEEN in path else posixpath.dirname(path) or ".")
        case "basename", [path]:
            return Effect(files, posixpath.basename(path))
        case "realpath" | "readlink", [path]:
            return Effect(files, UNSEEN if UNSEEN in path else files.absolute(path))
    return None


def _is_marker(files: FileSystem, path: str) -> bool:
    """Whether a file counts only by being there. Any other may come from the base image, with its content."""
    folder, name = posixpath.split(files.absolute(path))
    return "contents.d" in folder or (folder == files.workdir != "/" and name.isidentifier())


def written(files: FileSystem, path: str, text: str, where: Location, *, append: bool = False) -> FileSystem:
    if path.startswith(("/dev/", "/proc/")) or path.isdigit() or UNSEEN in path:
        return files
    earlier = files.read_code(path) if append else None
    text = (earlier.text.removesuffix("\n") + "\n" if earlier else "") + text
    file = File(text if len(text) <= MAX_VALUE else UNSEEN, where, embedded=True)
    if earlier and not earlier.embedded:
        file = file.replace(where=earlier.where, embedded=False)
    return files.with_layers(Layer(files.absolute(path), file))


def _unescaped(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\t", "\t")


def _formatted(template: str, values: list[str]) -> str:
    pieces = re.split(r"%[sdb]", template)
    if len(pieces) == 1:
        return template.replace("%%", "%")
    if len(template) * len(values) > MAX_VALUE:
        return UNSEEN
    remaining = iter(values)
    turns = range(0, max(len(values), 1), len(pieces) - 1)
    return "".join("".join(piece + next(remaining, "") for piece in pieces[:-1]) + pieces[-1] for _ in turns)
