"""Programs that some tests need. Where one is missing, the test skips and says what to install."""

import os
import shutil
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
