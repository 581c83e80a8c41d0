"""Laravel's helper functions and facades, for any of the app's code that we evaluate."""

from typing import Protocol

from nebula_review.engine.frameworks.laravel.helpers import enum_value, matches, slug
from nebula_review.engine.parsers.php import nodes as php
from nebula_review.engine.parsers.php.calls import NO_ARGUMENTS, CodeInterpreter
from nebula_review.engine.parsers.php.codebase import Codebase
from nebula_review.engine.parsers.php.objects import Arguments, Closure, Frame, Instance, Native
from nebula_review.engine.parsers.php.values import UNKNOWN, Table, Value

_FOLDERS = {"app_path": "app", "database_path": "database", "storage_path": "storage"}


class Settings(Protocol):
    code: Codebase
    lookups: int  # how often it has been asked

    def get(self, name: str, *keys: str) -> Value: ...

    def env(self, name: str, default: Value) -> Value: ...


def is_facade(class_name: str, facade: str) -> bool:
    return class_name in (facade, f"Illuminate\\Support\\Facades\\{facade}")


def strings_in(arguments: Arguments) -> list[str] | None:
    """Names that are given either as one array or one by one. None if any is unknown."""
    values = arguments(0).elements() if isinstance(arguments(0).data, Table) else list(arguments.values.values())
    texts = [enum_value(value).text for value in values or ()]
    return None if values is None or None in texts else [text or "" for text in texts]


class LaravelInterpreter(CodeInterpreter):
    def __init__(self, settings: Settings, *, lazy: bool = False) -> None:
        super().__init__(settings.code, lazy=lazy)
        self.settings = settings

    def native(self, class_name: str) -> Native | None:
        if class_name in ("Str", "Illuminate\\Support\\Str"):
            return _Str()
        if is_facade(class_name, "App"):
            return _Application(self)
        return _Repository(self.settings) if is_facade(class_name, "Config") else None

    def function(self, name: str, arguments: Arguments, frame: Frame) -> Value:
        first = arguments(0, "key")
        match name:
            case "env" | "getenv" if first.text:
                default = self.unwrapped(arguments(1, "default")).replace(where=arguments.where)
                return self.settings.env(first.text, default)
            case "config":
                repository = _Repository(self.settings)
                return (repository.call("get", arguments) or Value()) if arguments.values else Value(repository)
            case "app" | "resolve":
                return self.make(first) if arguments.values else Value(_Application(self))
            case "value":
                return self.unwrapped(first)
            case "collect":
                return Value(_Collection(self, first))
            case "str_slug":
                return _Str().call("slug", arguments) or Value()
            case "base_path" if first.text is not None:
                return first.replace(data=self.code.path(first.text) or first.text, variable=None)
            case _ if name in _FOLDERS and first.text is not None:
                return first.replace(data=f"{_FOLDERS[name]}/{first.text}", variable=None)
        return super().function(name, arguments, frame)

    def property(self, instance: Instance, name: str) -> Value | None:
        return super().property(instance, name) or (Value(_Application(self)) if name == "app" else None)

    def make(self, abstract: Value) -> Value:
        """What the service container would build."""
        if native := self.native(abstract.text or ""):
            return Value(native)
        found: php.Class | None = self.code.find(abstract.text) if abstract.text else None
        return Value(self.construct(found, NO_ARGUMENTS) if found and found.concrete else UNKNOWN)

    def unwrapped(self, value: Value, *arguments: Value) -> Value:
        """What a closure returns; any other value as it is."""
        if not isinstance(value.data, Closure):
            return value
        return self.invoke(value.data.function, value.data.frame.copy(), Arguments(dict(enumerate(arguments)), None))


class _Str(Native):
    def call(self, method: str, arguments: Arguments) -> Value | None:
        title, separator = arguments(0), (arguments.get(1, "separator") or Value("-")).text
        if method != "slug" or title.text is None or separator is None:
            return None
        return title.replace(data=slug(title.text, separator), variable=None)


class _Repository(Native):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def call(self, method: str, arguments: Arguments) -> Value | None:
        key = arguments(0, "key").text
        if method not in ("get", "integer", "string", "boolean", "array") or not key:
            return None
        value = self._settings.get(*key.split("."))
        return arguments(1, "default").doubting(value) if value.data is None and not value.variable else value


class _Application(Native):
    def __init__(self, interpreter: LaravelInterpreter) -> None:
        self._interpreter = interpreter

    def call(self, method: str, arguments: Arguments) -> Value | None:
        match method:
            case "environment" if not arguments.values:
                return self._interpreter.settings.get("app", "env")
            case "environment":
                return self._is_one_of(strings_in(arguments))
            case "isproduction" | "islocal":
                return self._is_one_of([method.removeprefix("is")])
            case "runninginconsole" | "runningunittests":
                return Value(method == "runninginconsole")
            case "make" | "get":
                return self._interpreter.make(arguments(0))
        return None

    def _is_one_of(self, patterns: list[str] | None) -> Value:
        current = self._interpreter.settings.get("app", "env")
        if patterns is None or current.text is None:
            return Value()
        return current.replace(data=any(matches(pattern, current.text) for pattern in patterns), variable=None)


class _Collection(Native):
    def __init__(self, interpreter: LaravelInterpreter, items: Value) -> None:
        self._interpreter = interpreter
        self._items = items

    def call(self, method: str, arguments: Arguments) -> Value | None:
        table = self._items.data
        if method in ("all", "toarray"):
            return self._items
        if method not in ("each", "map") or not isinstance(table, Table) or table.open:
            return None
        mapped = {key: self._interpreter.unwrapped(arguments(0), item, Value(key)) for key, item in table.items()}
        return Value(self if method == "each" else _Collection(self._interpreter, Value(Table(mapped))))
