"""The data folder and the keys in it. Settings import this module, so it imports no model."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet

KEY_FILE = "keys"


def new_key() -> str:
    return Fernet.generate_key().decode()


def load_keys(folder: Path) -> list[str]:
    """The folder's keys, newest first. The first caller generates one."""
    path = folder / KEY_FILE
    if not path.exists():
        draft = _draft(folder, [new_key()])
        # A link appears whole and never replaces a file, so processes that start together agree on one key.
        with suppress(FileExistsError):
            os.link(draft, path)
        draft.unlink()
    return path.read_text().split()


def save_keys(folder: Path, keys: list[str]) -> None:
    _draft(folder, keys).replace(folder / KEY_FILE)


def _draft(folder: Path, keys: list[str]) -> Path:
    """A new file that only its owner can read, safely on disk."""
    with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
        file.write("\n".join(keys) + "\n")
        file.flush()
        os.fsync(file.fileno())
    return Path(file.name)
