"""What a target in the `project.json` of an Nx workspace runs."""

import json
import posixpath
import re
import shlex
from itertools import islice

from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import encodable
from nebula_review.engine.files.filesystem import File, FileSystem
from nebula_review.engine.frameworks._sources import files_matching

_MAX_PROJECTS = 200


class Target(Record):
    command: File
    folder: str  # where it runs, from the top of the workspace


def target_of(files: FileSystem, project: str, name: str) -> Target | None:
    pattern = re.compile(rf'"name"\s*:\s*"{re.escape(project)}"'.encode())
    for file in islice(files_matching(files.workspace, "", ("project.json",), pattern), _MAX_PROJECTS):
        try:
            document = json.loads(file.text)
        except (ValueError, RecursionError):
            continue
        if _at(document, "name") == project and (command := _command(document, name)):
            folder = _text(document, "targets", name, "options", "cwd")
            folder = folder.replace("{projectRoot}", posixpath.dirname(file.where.file))
            return Target(File(command, file.where, embedded=True), folder or ".")
    return None


def _command(project: object, name: str) -> str:
    """Empty for an executor that we do not know."""
    target = _at(project, "targets", name)
    executor = _text(target, "executor")
    if executor.endswith("/js:node"):
        owner, _, build = _text(target, "options", "buildTarget").partition(":")
        main = _text(project, "targets", build.partition(":")[0], "options", "main")
        return shlex.join(("node", main)) if main and owner == _at(project, "name") else ""
    is_shell = executor in ("", "nx:run-commands")
    return (_text(target, "command") or _text(target, "options", "command")) if is_shell else ""


def _at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: object, *keys: str) -> str:
    found = _at(value, *keys)
    return encodable(found) if isinstance(found, str) else ""
