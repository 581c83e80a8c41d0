"""Follows calls, constants and properties into the app's own classes."""

import posixpath
from collections.abc import Callable, Mapping

from nebula_review.engine.files.workspace import tree_path
from nebula_review.engine.parsers.php import builtins
from nebula_review.engine.parsers.php import nodes as php
from nebula_review.engine.parsers.php.codebase import Codebase
from nebula_review.engine.parsers.php.interpreter import Interpreter
from nebula_review.engine.parsers.php.objects import Arguments, Case, ClassName, Closure, Frame, Instance, Native
from nebula_review.engine.parsers.php.values import Table, Value

NO_ARGUMENTS = Arguments({}, None)
# For a function whose callers we do not see: they may pass anything in place of a default.
UNSEEN_ARGUMENTS = Arguments(dict.fromkeys(range(32), Value()), None)

Found = tuple[php.Class, php.Part]


class CodeInterpreter(Interpreter):
    def __init__(self, code: Codebase, *, lazy: bool = False) -> None:
        super().__init__(code, lazy=lazy)
        self._running: set[tuple[str, int, bytes]] = set()

    def native(self, class_name: str) -> Native | None:
        """Our model of a framework's class."""
        return None

    def unfollowed(self, name: str, arguments: Arguments) -> Value:
        """A call that leads out of what we can read."""
        return Value(where=arguments.where)

    def function(self, name: str, arguments: Arguments, frame: Frame) -> Value:
        if name in builtins.BUILTINS:
            return self.derive(name, list(arguments.values.values()), arguments.where)
        if name == "require" and (file := self.code.file(tree_path((arguments(0).text or "..").lstrip("/")))):
            included = Frame(file.path)
            included.variables = dict(frame.variables)
            return self.enter(file.code, included)
        if found := self.code.function(name, frame.file):
            return self.enter(found[1], Frame(found[0].path), arguments)
        return self.unfollowed(name, arguments)

    def call(self, owner: Value | None, name: str, arguments: Arguments, frame: Frame) -> Value:
        if owner is None:
            return self.function(name, arguments, frame)
        result = None
        match owner.data:
            case Native() as native:
                result = native.call(name, arguments)
            case Closure() as closure if name == "__invoke":
                result = self.invoke(closure.function, closure.frame.copy(), arguments)
            case Instance() as instance:
                result = self.method(instance.of, instance, name, arguments)
            case ClassName(class_name) | str(class_name):
                result = self.static_call(class_name, name, arguments, frame)
        return result or self.unfollowed(name, arguments)

    def static_call(self, class_name: str, name: str, arguments: Arguments, frame: Frame) -> Value | None:
        if native := self.native(class_name):
            return native.call(name, arguments)
        target = self.resolve(class_name, frame)
        if target is None:
            return None
        if name == "new":
            return Value(self.construct(target, arguments), arguments.where)
        return self.method(target, frame.this if class_name in ("self", "static", "parent") else None, name, arguments)

    def construct(self, of: php.Class, arguments: Arguments) -> Instance:
        instance = Instance(of)
        self.method(of, instance, "__construct", arguments)
        return instance

    def method(self, of: php.Class, this: Instance | None, name: str, arguments: Arguments) -> Value | None:
        found = self.lookup(of, name, lambda ancestor: ancestor.methods)
        if found is None and not name.startswith("__"):
            found = self.lookup(of, "__call" if this else "__callstatic", lambda ancestor: ancestor.methods)
            arguments = arguments.replace(values={0: Value(name), 1: Value(Table(arguments.values))})
        if found is None:
            return None
        frame = Frame(found[0].file, found[0], this)
        frame.called = this.of if this else of
        return self.enter(found[1], frame, arguments)

    def enter(self, part: php.Part, frame: Frame, arguments: Arguments = NO_ARGUMENTS) -> Value:
        """Runs a function or a file. One that calls itself is unknown."""
        key = (frame.file, part.line, part.source)
        if key in self._running:
            return Value(where=arguments.where)
        self._running.add(key)
        tree = part.tree()
        value = self.invoke(tree, frame, arguments) if isinstance(tree, php.Function) else self.run(tree, frame)
        self._running.remove(key)
        return value

    def invoke(self, function: php.Function, frame: Frame, arguments: Arguments) -> Value:
        for position, parameter in enumerate(function.parameters):
            value = arguments.get(position, parameter.name)
            if value is None and parameter.default is not None:
                value = self.evaluate(parameter.default, frame)
            if (value is None or not value.known) and parameter.type and (native := self.native(parameter.type)):
                value = Value(native)
            value = frame.variables[parameter.name] = value or Value(where=frame.at(function.line))
            if parameter.promoted and frame.this:
                frame.this.properties[parameter.name] = value
        return self.run(function.body, frame)

    def member(self, owner: Value | None, node: php.Member, frame: Frame) -> Value:
        where = frame.at(node.line)
        match None if owner is None else owner.data:
            case None if owner is None and node.name == "__DIR__":
                return Value(posixpath.dirname(f"/{frame.file}"), where)
            case None if owner is None and node.name in builtins.CONSTANTS:
                return Value(builtins.CONSTANTS[node.name], where)
            case ClassName(name) if node.name == "class" and name not in ("self", "static", "parent"):
                return Value(name, where)
            case ClassName(name) if target := self.resolve(name, frame):
                return self._static(target, node) or Value(where=where)
            case Instance() as instance:
                found = self._static(instance.of, node) if node.is_constant else self.property(instance, node.name)
                return found or Value(where=where)
            case Case(name, value):
                return value if node.name == "value" else Value(name, where)
        return Value(where=where)

    def property(self, instance: Instance, name: str) -> Value | None:
        return instance.properties.get(name) or self.declared(instance.of, name, lambda ancestor: ancestor.properties)

    def declared(self, of: php.Class, name: str, kind: Callable[[php.Class], Mapping[str, php.Part]]) -> Value | None:
        """The value that a class, or the nearest that it inherits from, declares."""
        found = self.lookup(of, name, kind)
        if found is None:
            return None
        frame = Frame(found[0].file, found[0])
        frame.called = of
        return self.enter(found[1], frame).replace(where=frame.at(found[1].line))

    def lookup(self, of: php.Class, name: str, kind: Callable[[php.Class], Mapping[str, php.Part]]) -> Found | None:
        for ancestor in self.code.lineage(of):
            if part := kind(ancestor).get(name):
                return ancestor, part
        return None

    def resolve(self, name: str, frame: Frame) -> php.Class | None:
        if name == "parent":
            parent = frame.within and frame.within.parent
            return self.code.find(parent) if parent else None
        # In a trait, `self` is the class that uses it.
        if name == "static" or (name == "self" and frame.within and frame.within.name in self._traits(frame.called)):
            return frame.called
        return frame.within if name == "self" else self.code.find(name)

    def _traits(self, of: php.Class | None) -> set[str]:
        return {trait for ancestor in self.code.lineage(of) for trait in ancestor.traits} if of else set()

    def _static(self, of: php.Class, node: php.Member) -> Value | None:
        if node.name == "class":
            return Value(of.name)
        if not node.is_constant:
            return self.declared(of, node.name, lambda ancestor: ancestor.properties)
        if case := self.declared(of, node.name, lambda ancestor: ancestor.cases):
            return case.replace(data=Case(node.name, case))
        return self.declared(of, node.name, lambda ancestor: ancestor.constants)
