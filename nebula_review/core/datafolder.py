"""The data folder: its keys, its database and its lock. Settings import this module, so it imports no model."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

from nebula_review.core import environment

ADDRESS_FILE = "address"
DATABASE_FILE = "db.sqlite3"
KEY_FILE = "keys"
LOCK_FILE = "lock"

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the templates and styles inside the package. In a checkout they are beside it.
INSTALLED = (_PACKAGE / "_assets").is_dir()
ASSETS = _PACKAGE / "_assets" if INSTALLED else _PACKAGE.parent


def open_folder() -> Path:
    """The data folder, made if need be, and open to its owner alone."""
    default = Path.home() / ".nebula-review" if INSTALLED else ASSETS / ".data"
    folder = environment.read("REVIEW_DATA", environment.folder, default)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"REVIEW_DATA: cannot use {folder}: {error.strerror}.") from None
    return folder


def last_address(folder: Path) -> str:
    """Where `serve` last listened, so that a link printed by another command leads there."""
    path = folder / ADDRESS_FILE
    return (path.exists() and path.read_text()) or "http://127.0.0.1:8000"


@contextmanager
def lock(folder: Path) -> Iterator[None]:
    """Keep other servers out of the folder. SQLite's lock is portable, and even SIGKILL releases it."""
    with closing(sqlite3.connect(folder / LOCK_FILE, timeout=0)) as holder:
        try:
            holder.execute("PRAGMA journal_mode=OFF")
            holder.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise ImproperlyConfigured(f"Another Nebula Review is using {folder}. Stop it first.") from None
        yield


def new_key() -> str:
    return Fernet.generate_key().decode()


def load_keys(folder: Path) -> list[str]:
    """The folder's keys, newest first. Only a folder with no database yet gets a new one."""
    path = folder / KEY_FILE
    if not (folder / DATABASE_FILE).exists() and not path.exists():
        draft = _draft(folder, [new_key()])
        # A link appears whole and never replaces a file, so processes that start together agree on one key.
        with suppress(FileExistsError):
            os.link(draft, path)
        draft.unlink()
    try:
        return environment.keys(path.read_text())
    except (OSError, ValueError):
        raise ImproperlyConfigured(
            f"The key file {path} is missing or damaged. Restore it, or set REVIEW_KEYS. "
            "If the key is lost for good, run `nebula-review admin reset-key`."
        ) from None


def replace_lost_keys(folder: Path) -> None:
    try:
        load_keys(folder)
    except ImproperlyConfigured:
        save_keys(folder, [new_key()])


def save_keys(folder: Path, keys: list[str]) -> None:
    _draft(folder, keys).replace(folder / KEY_FILE)


def _draft(folder: Path, keys: list[str]) -> Path:
    """A new file that only its owner can read, safely on disk."""
    with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
        file.write("\n".join(keys) + "\n")
        file.flush()
        os.fsync(file.fileno())
    return Path(file.name)
