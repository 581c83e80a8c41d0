"""The files on disk that a review may read."""

import os
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from nebula_review.cli import say
from nebula_review.engine import MAX_APP_FILE_BYTES, SKIPPED_FOLDERS, UNREADABLE

MAX_LISTED = 200_000


class DirectoryTree:
    """Names start at `root`. Only what really lies inside one of `folders` is seen, so no symlink leads out."""

    def __init__(self, root: Path, folders: Sequence[Path]) -> None:
        self.root = root
        self._folders = [folder for folder in dict.fromkeys(folders) if not set(folder.parents) & set(folders)]
        self._real = [Path(os.path.realpath(folder)) for folder in folders]
        self._plain: set[str] = set()  # the listed files that no symlink leads to, which need no second look

    def covers(self, root: Path, folders: Sequence[Path]) -> bool:
        """Whether a tree of these would hold the same files under the same names."""
        is_whole = self._folders == [self.root] == [root] and root in folders
        return is_whole and all(folder.resolve().is_relative_to(root) for folder in folders)

    def paths(self) -> Collection[str]:
        return self._listing

    @cached_property
    def _listing(self) -> list[str]:
        paths = list(islice(self._walk(), MAX_LISTED))
        if len(paths) == MAX_LISTED:
            say(f"Only the first {MAX_LISTED:,} files were listed. Put the config in the app's own folder.")
        return paths

    def read(self, path: str) -> bytes | None:
        try:
            if real := f"{self.root}/{path}" if path in self._plain else self._inside(self.root / path):
                with open(real, "rb", buffering=0) as file:  # noqa: PTH123 (making a Path takes longer than the read)
                    return file.read(min(os.fstat(file.fileno()).st_size, MAX_APP_FILE_BYTES) + 1)
            named = self.root / path
            is_ours = any(named.is_relative_to(folder) for folder in self._folders)
            return UNREADABLE if is_ours and os.path.lexists(named) and not named.is_dir() else None
        except PermissionError:
            return UNREADABLE
        except (OSError, ValueError):  # a config can name any path, even one with a NUL in it
            return None

    def _inside(self, path: Path) -> Path | None:
        if not path.is_file():
            return None
        real = path.resolve()
        return real if any(real.is_relative_to(folder) for folder in self._real) else None

    def _walk(self) -> Iterator[str]:
        """Shallow files first."""
        waiting = deque((str(folder), folder.relative_to(self.root).as_posix()) for folder in self._folders)
        while waiting:
            folder, name = waiting.popleft()
            prefix = "" if name == "." else f"{name}/"
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    path = prefix + entry.name
                    if not path.isascii() and entry.name != portable(entry.name):
                        continue
                    if entry.is_file(follow_symlinks=False):
                        self._plain.add(path)
                        yield path
                    elif entry.is_dir(follow_symlinks=False):
                        waiting += [] if entry.name in SKIPPED_FOLDERS else [(entry.path, path)]
                    elif entry.is_symlink() and not os.path.isdir(entry.path):  # noqa: PTH112 (never raises)
                        yield path


def portable(name: str) -> str:
    """A file's name as text that can be encoded, even if its bytes are not UTF-8."""
    return name if name.isascii() else os.fsencode(name).decode(errors="replace")
