"""Programs that some tests need. Where one is missing, the test skips and says what to install."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest

# Debian keeps servers off an ordinary user's PATH.
_SERVER_FOLDERS = ["/usr/sbin", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]


def require(*names: str, install: str) -> str:
    """The path of the first of `names` that is installed. `install` names its Debian package."""
    search_path = os.pathsep.join([os.environ["PATH"], *_SERVER_FOLDERS])
    for name in names:
        if found := shutil.which(name, path=search_path):
            return found
    pytest.skip(f"Needs {names[0]}: apt install {install}")


def install_node_packages(folder: Path) -> None:
    """Those in the folder's lock file, on first need or after it has changed. Two test processes take turns."""
    with (folder / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        installed = folder / "node_modules" / ".package-lock.json"
        if not installed.exists() or installed.stat().st_mtime < (folder / "package-lock.json").stat().st_mtime:
            options = ("--ignore-scripts", "--omit=optional", "--no-audit", "--no-fund")
            subprocess.run([require("npm", install="npm"), "ci", *options], cwd=folder, check=True)
