"""The Node.js packages in a container."""

import posixpath
import re
from itertools import islice

from nebula_review.engine.files.filesystem import File, FileSystem
from nebula_review.engine.frameworks._sources import files_matching
from nebula_review.engine.parsers.package_json import Package, read_package

MAX_PACKAGES = 200


def package_of(files: FileSystem, manifest: File) -> Package | None:
    return files.workspace.cached(("package", manifest), lambda: read_package(files.workspace, manifest))


def package_folder(files: FileSystem, name: str) -> str | None:
    """Where a monorepo's package is, given its name or its folder."""
    if files.is_file(f"{name}/package.json"):
        return name
    pattern = re.compile(rf'"name"\s*:\s*"(@[^"/]+/)?{re.escape(name)}"'.encode())
    for found in islice(files_matching(files.workspace, "", ("package.json",), pattern), MAX_PACKAGES):
        package, parts = package_of(files, found), found.where.file.split("/")
        # A manager knows every package of a workspace from inside any of them.
        paths = ("/".join((top, *parts[start:])) for top in (".", "..", "../..") for start in range(len(parts)))
        is_named = package is not None and name in (package.name, package.name.partition("/")[2])
        if is_named and (path := next((path for path in paths if files.read(path) == found), None)):
            return posixpath.dirname(path)
    return None
