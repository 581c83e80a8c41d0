"""Evaluates PHP as far as its files decide it. Where a condition is unknown, both of its branches are followed."""

from functools import partial, reduce

from nebula_review.engine.base.facts import Location
from nebula_review.engine.parsers.php import builtins
from nebula_review.engine.parsers.php import nodes as php
from nebula_review.engine.parsers.php.codebase import Codebase
from nebula_review.engine.parsers.php.objects import Arguments, ClassName, Closure, Frame, Instance
from nebula_review.engine.parsers.php.values import UNKNOWN, Entry, Key, Table, Value, either, key_of

MAX_STEPS = 200_000
MAX_DEPTH = 100  # of expressions and calls together; each takes several of Python's own frames
UNNAMED = "?"  # a method whose name we cannot work out

_CASTS = ("intval", "floatval", "strval", "boolval")


class Interpreter:
    """Expressions and statements. What calls and members mean is left to a subclass."""

    def __init__(self, code: Codebase, *, lazy: bool) -> None:
        self.code = code
        self.lazy = lazy  # the elements of an array wait until someone asks for them
        self.doubts = 0  # how many undecided conditions the present code is under
        self.gave_up = 0  # how often a limit cut evaluation short
        self._steps = 0

    def call(self, owner: Value | None, name: str, arguments: Arguments, frame: Frame) -> Value:
        raise NotImplementedError

    def member(self, owner: Value | None, node: php.Member, frame: Frame) -> Value:
        raise NotImplementedError

    def evaluate(self, node: php.Node, frame: Frame) -> Value:
        self._steps += 1
        if self._steps > MAX_STEPS or self.code.depth >= MAX_DEPTH:
            self.gave_up += 1
            return Value(where=frame.at(node.line))
        self.code.depth += 1
        value = self._evaluate(node, frame)
        self.code.depth -= 1
        return value

    def run(self, body: php.Node, frame: Frame) -> Value:
        """What a function's body or a file returns."""
        doubts, gave_up = self.doubts, self.gave_up
        self.evaluate(body, frame)
        self.doubts = doubts
        if self.gave_up > gave_up:
            return Value(where=frame.at(body.line))
        return reduce(either, frame.results if frame.left and frame.results else [*frame.results, Value(None)])

    def derive(self, name: str, operands: list[Value], where: Location | None) -> Value:
        data = builtins.apply(name, operands)
        if name in _CASTS and len(operands) == 1:
            return operands[0].replace(data=data)
        return Value(data, where).doubting(*operands)

    def _evaluate(self, node: php.Node, frame: Frame) -> Value:
        where = frame.at(node.line)
        match node:
            case php.Literal():
                return Value(node.value, where)
            case php.Call():
                owner = None if node.owner is None else self.evaluate(node.owner, frame)
                return self.call(owner, self._name(node, frame), self._arguments(node, frame), frame)
            case php.Array():
                return Value(self._array(node, frame), where)
            case php.Operation():
                return self._operation(node, frame)
            case php.Variable("this"):
                return Value(frame.this or UNKNOWN, where)
            case php.Variable():
                return frame.variables.get(node.name) or Value(where=where)
            case php.Member():
                return self.member(None if node.owner is None else self.evaluate(node.owner, frame), node, frame)
            case php.Name():
                return Value(ClassName(node.name), where)
            case php.Function():
                return Value(Closure(node, frame.copy()), where)
            case php.Branch():
                return self._branch(node, frame)
            case php.Loop():
                self._loop(node, frame)
            case php.Block(understood=False):
                for part in node.parts:
                    self._perhaps(part, frame)
            case php.Block():
                for part in node.parts:
                    if not frame.left:
                        self.evaluate(part, frame)
        return Value(where=where)

    def _name(self, node: php.Call, frame: Frame) -> str:
        if isinstance(node.name, str):
            return node.name
        return (self.evaluate(node.name, frame).text or UNNAMED).lower()

    def _arguments(self, node: php.Call, frame: Frame) -> Arguments:
        values: dict[Key, Value] = {}
        for position, item in enumerate(node.arguments):
            value = self.evaluate(item.value, frame)
            if item.spread:
                elements = value.elements()
                values.update(enumerate([Value()] * 4 if elements is None else elements, position))
            else:
                values[str(item.key.value) if isinstance(item.key, php.Literal) else position] = value
        return Arguments(values, frame.at(node.line))

    def _array(self, node: php.Array, frame: Frame) -> Table:
        table = Table({})
        frame = frame.copy() if self.lazy else frame
        for item in node.items:
            element = partial(self._element, item, frame)
            if item.spread:
                table.merge(element())
                continue
            entry: Entry = element if self.lazy else element()
            if item.key is None:
                table.append(entry)
            elif (key := key_of(self.evaluate(item.key, frame))) is not None:
                table.entries[key] = entry
            else:
                table.open = True
        return table

    def _element(self, item: php.Item, frame: Frame) -> Value:
        """It is located at its own line, which is the one to edit, wherever its value came from."""
        value = self.evaluate(item.value, frame)
        return value.replace(where=frame.at((item.key or item.value).line))

    def _operation(self, node: php.Operation, frame: Frame) -> Value:
        where = frame.at(node.line)
        match node.operator, node.operands:
            case "=", (target, source):
                value = self.evaluate(source, frame)
                self._assign(target, value.replace(where=where), frame)
                return value
            case "return" | "jump", results:
                frame.results += [self.evaluate(result, frame) for result in results]
                frame.left = True
                return Value(None)
            case "??" | "?:" | "&&" | "||", (left, right):
                return self._short_circuit(node.operator, self.evaluate(left, frame), right, frame)
            case "array_shift", (array,):
                old = self.evaluate(array, frame)
                first, *rest = old.elements() or [Value(None if old.truth is False else UNKNOWN)]
                self._assign(array, Value(Table(dict(enumerate(rest)), open=old.elements() is None)), frame)
                return first
            case "[]", (array, index):
                table, key = self.evaluate(array, frame), key_of(self.evaluate(index, frame))
                return Value(where=where) if key is None else table.at(key)
        return self.derive(node.operator, [self.evaluate(operand, frame) for operand in node.operands], where)

    def _short_circuit(self, operator: str, left: Value, right: php.Node, frame: Frame) -> Value:
        holds = (left.data is not None if left.known else None) if operator == "??" else left.truth
        stops_on = operator != "&&"
        if operator in ("??", "?:"):
            if holds is not False:
                return left
            fallback = self.evaluate(right, frame).doubting(left)
            return fallback if fallback.variable else fallback.replace(variable=left.variable)
        if holds is stops_on:
            return Value(holds, left.where, doubt=left.doubt)
        other = self._perhaps(right, frame) if holds is None else self.evaluate(right, frame)
        decided = other.truth is stops_on or (holds is not None and other.truth is not None)
        return Value(other.truth if decided else UNKNOWN, other.where).doubting(left, other)

    def _branch(self, node: php.Branch, frame: Frame) -> Value:
        condition = self.evaluate(node.condition, frame)
        # Only a value can carry the doubt of an assumed condition; an effect cannot.
        if condition.truth is None or (condition.doubt and isinstance(node.then, php.Block)):
            return self._both(node.then, node.otherwise, frame)
        return self.evaluate(node.then if condition.truth else node.otherwise, frame).doubting(condition)

    def _perhaps(self, node: php.Node, frame: Frame) -> Value:
        return self._both(node, None, frame)

    def _both(self, first: php.Node, second: php.Node | None, frame: Frame) -> Value:
        """Follows each from the same state, and keeps what holds either way."""
        stores = [frame.variables, *([frame.this.properties] if frame.this else [])]
        before, doubts, may_have_left = [dict(store) for store in stores], self.doubts, frame.may_have_left
        values, ends = [], []
        for node in (first, second):
            for store, saved in zip(stores, before, strict=True):
                store.clear()
                store.update(saved)
            self.doubts, frame.left = doubts + 1, False
            if node is not None:
                values.append(self.evaluate(node, frame))
            if not frame.left:
                ends.append([dict(store) for store in stores])
        for store, versions in zip(stores, zip(*ends, strict=True), strict=False):
            store.clear()
            store.update(reduce(_common, versions))
        frame.left = not ends
        frame.may_have_left |= len(ends) == 1
        # What follows an undecided `return` is as doubtful as that.
        self.doubts = doubts + (frame.may_have_left and not may_have_left)
        return reduce(either, values)

    def _loop(self, node: php.Loop, frame: Frame) -> None:
        table = self.evaluate(node.over, frame).data
        known = table if isinstance(table, Table) else Table({}, open=True)
        rounds = [(Value(key), element) for key, element in known.items()] + [(Value(), Value())] * known.open
        for key, element in rounds:
            returned, doubts, may_have_left = len(frame.results), self.doubts, frame.may_have_left
            if node.key is not None:
                self._assign(node.key, key, frame)
            self._assign(node.element, element, frame)
            (self.evaluate if key.known else self._perhaps)(node.body, frame)
            if len(frame.results) == returned:
                frame.left, self.doubts, frame.may_have_left = False, doubts, may_have_left
            if frame.left or self._steps > MAX_STEPS:
                return

    def set_property(self, owner: Value, name: str, value: Value) -> None:
        if isinstance(owner.data, Instance):
            owner.data.properties[name] = value

    def _assign(self, target: php.Node, value: Value, frame: Frame) -> None:
        match target:
            case php.Variable(name):
                frame.variables[name] = value
            case php.Member(owner, name) if owner is not None:
                self.set_property(self.evaluate(owner, frame), name, value)
            case php.Operation("[]", (array, *index)):
                old = self.evaluate(array, frame)
                table = Table({}, open=old.data is not None)
                if isinstance(old.data, Table):
                    table = Table(old.data.entries, open=old.data.open)
                if not index:
                    table.append(value)
                elif (key := key_of(self.evaluate(index[0], frame))) is not None:
                    table.entries[key] = value
                else:
                    table.merge(Value())
                self._assign(array, old.replace(data=table), frame)
            case php.Array(items):
                for position, item in enumerate(items):
                    key = key_of(self.evaluate(item.key, frame)) if item.key else position
                    self._assign(item.value, Value() if key is None else value.at(key), frame)


def _common(first: dict[str, Value], second: dict[str, Value]) -> dict[str, Value]:
    """A name that only one branch assigned is unknown."""
    merged = dict(first)
    for name, value in (first | second).items():
        if name not in first or name not in second:
            merged[name] = Value(where=value.where)
        elif first[name] is not value:
            merged[name] = either(first[name], value)
    return merged
