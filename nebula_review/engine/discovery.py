"""Rules, runtimes and citations register themselves, so that adding one means adding a file."""

import os
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


def modules_of(package: str, folders: Iterable[str]) -> list[ModuleType]:
    # pkgutil would do this, but it imports `inspect`, which costs a tenth of a whole `check`.
    names = sorted(name for folder in folders for name in os.listdir(folder) if name.endswith(".py"))  # noqa: PTH208
    return [import_module(f"{package}.{name.removesuffix('.py')}") for name in names if name != "__init__.py"]
