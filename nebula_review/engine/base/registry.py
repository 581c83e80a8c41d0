"""Functions that register themselves under names, such as the executables that they recognise."""

import json
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, TypeVar

from nebula_review.engine.base.discovery import modules_of

Function = TypeVar("Function", bound=Callable[..., Any])

ANY_NAME = "*"


class Registry(Generic[Function]):
    """A run imports only the modules for the names that it meets, which the package's `index.json` lists.

    `python -m docs.generate` writes that file, so run it after you register a function.
    """

    def __init__(self, package: str) -> None:
        self._package = package
        self._registered: list[tuple[int, str, tuple[str, ...]]] = []  # each function's turn, place and names
        self._functions: dict[str, Function] = {}  # by place

    def __call__(self, *names: str, first: bool = False, last: bool = False) -> Callable[[Function], Function]:
        """`first` is for a special case of what another function would take, and `last` for what they all leave."""

        def register(function: Function) -> Function:
            place = f"{function.__module__.removeprefix(self._package)}:{function.__name__}"
            self._registered.append((last - first, place, names))
            self._functions[place] = function
            return function

        return register

    def __contains__(self, name: str) -> bool:
        return name in self._index

    def functions_for(self, name: str) -> Iterator[Function]:
        """In their turn, and then those for any name."""
        for place in (*self._index.get(name, ()), *self._index.get(ANY_NAME, ())):
            if place not in self._functions:
                import_module(self._package + place.partition(":")[0])
            yield self._functions[place]

    @property
    def index_path(self) -> Path:
        return Path(import_module(self._package).__path__[0], "index.json")

    def current_index(self) -> str:
        """What that file should hold."""
        modules_of(self._package)
        index: dict[str, list[str]] = {}
        for _, place, names in sorted(self._registered):
            for name in names:
                index.setdefault(name, []).append(place)
        return (
            "{\n" + ",\n".join(f"  {json.dumps(name)}: {json.dumps(index[name])}" for name in sorted(index)) + "\n}\n"
        )

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        return dict(json.loads(self.index_path.read_bytes()))
