"""Finds the app's scheduled tasks by following the code that declares them."""

import re
from collections.abc import Iterator
from functools import cached_property

from nebula_review.engine.frameworks.laravel.evaluation.events import FREQUENCIES, ClosureCommand, Event, Scheduler
from nebula_review.engine.frameworks.laravel.evaluation.interpreter import LaravelInterpreter, Settings, is_facade
from nebula_review.engine.parsers.php import nodes as php
from nebula_review.engine.parsers.php.calls import NO_ARGUMENTS
from nebula_review.engine.parsers.php.objects import Arguments, ClassName, Closure, Frame, Instance, Native
from nebula_review.engine.parsers.php.values import Value

_SCHEDULE = "Illuminate\\Console\\Scheduling\\Schedule"
_MARKS = ("Console\\Scheduling", "Facades\\Schedule", "Facades\\{", "use Schedule;", " \\Schedule::")
_LOADED = ("bootstrap/app.php", "routes/console.php")
_KERNEL = "app/Console/Kernel.php"
# The framework calls the closure that is given to each of these.
_CALLERS = ("withschedule", "booted", "booting", "callafterresolving", "afterresolving", "resolving")


def read_schedule(settings: Settings) -> Scheduler:
    return _Reader(settings).read()


class _Reader(LaravelInterpreter):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.scheduler = Scheduler(self)
        self._entered: set[php.Part] = set()

    def read(self) -> Scheduler:
        """Reads the code that Laravel runs first. Tasks in other code are uncertain, as we saw no caller for it."""
        known = filter(None, (self.code.file(self.code.path(name)) for name in (*_LOADED, _KERNEL)))
        files = {file.path: file for file in (*known, *self.code.containing(*_MARKS))}
        starts = [start for file in files.values() for start in self._starts(file)]
        for is_run, part, frame in sorted(starts, key=lambda start: not start[0]):
            if part not in self._entered and (is_run or self._mentions_schedule(part)):
                self.doubts = 0 if is_run else 1
                if frame.this:
                    frame.this = self.construct(frame.this.of, NO_ARGUMENTS)
                # An untyped parameter of `schedule()` is the schedule all the same.
                self.enter(part, frame, Arguments({"schedule": Value(self.scheduler)}, None))
        self.scheduler.complete &= not self.gave_up
        return self.scheduler

    def is_macro(self, method: str) -> bool:
        return any(f"macro('{method}'" in text for text in self._macros)

    def native(self, class_name: str) -> Native | None:
        if class_name == _SCHEDULE or is_facade(class_name, "Schedule"):
            return self.scheduler
        return super().native(class_name)

    def enter(self, part: php.Part, frame: Frame, arguments: Arguments = NO_ARGUMENTS) -> Value:
        self._entered.add(part)
        return super().enter(part, frame, arguments)

    def static_call(self, class_name: str, name: str, arguments: Arguments, frame: Frame) -> Value | None:
        if is_facade(class_name, "Artisan") and name == "command":
            return Value(ClosureCommand(self.scheduler, arguments))
        if name == "new" and class_name not in ("self", "static") and not self._is_involved(class_name, arguments):
            # Most are jobs, of which only the name matters here.
            return Value(ClassName(class_name))
        return super().static_call(class_name, name, arguments, frame)

    def unfollowed(self, name: str, arguments: Arguments) -> Value:
        if name == "ononeserver":
            # We cannot tell which task it was called on, so any of them may be locked.
            for event in self.scheduler.events:
                event.mark_lock_unknown()
        if name in ("ononeserver", "withoutoverlapping") or (name in FREQUENCIES and name.startswith("every")):
            self.scheduler.complete = False
        for value in arguments.values.values():
            match value.data:
                case Scheduler():
                    self.scheduler.complete = False
                case Event() as event:
                    event.mark_lock_unknown()
                case Closure() as closure if _may_schedule(closure):
                    self.doubts += name not in _CALLERS
                    self.invoke(closure.function, closure.frame.copy(), self._given_to(name, arguments))
                    self.doubts -= name not in _CALLERS
        return Value(where=arguments.where)

    def _given_to(self, caller: str, arguments: Arguments) -> Arguments:
        is_about_schedule = caller == "withschedule" or arguments(0).data == _SCHEDULE
        return Arguments({0: Value(self.scheduler)}, None) if is_about_schedule else NO_ARGUMENTS

    def _starts(self, file: php.File) -> Iterator[tuple[bool, php.Part, Frame]]:
        yield file.path in map(self.code.path, _LOADED), file.code, Frame(file.path)
        yield from ((False, function, Frame(file.path)) for function in file.functions.values())
        for php_class in file.classes:
            ancestry = " ".join(self.code.ancestry(php_class))
            run = ("boot", "register") if "ServiceProvider" in ancestry else ("schedule",) * ("Kernel" in ancestry)
            for name, method in php_class.methods.items():
                yield name in run and php_class.concrete, method, Frame(file.path, php_class, Instance(php_class))

    def _mentions_schedule(self, part: php.Part) -> bool:
        return re.search(rb"Schedule\w*(::| \$)|\$schedule->", part.source) is not None

    def _is_involved(self, class_name: str, arguments: Arguments) -> bool:
        given = any(isinstance(value.data, Scheduler | Event) for value in arguments.values.values())
        return given or class_name in self._involved

    @cached_property
    def _involved(self) -> set[str]:
        return {php_class.name for file in self.code.containing(*_MARKS) for php_class in file.classes}

    @cached_property
    def _macros(self) -> list[str]:
        texts = (self.code.workspace.texts[file.path] for file in self.code.containing(*_MARKS))
        return [text.lower().replace('"', "'") for text in texts if "::macro(" in text]


def _may_schedule(closure: Closure) -> bool:
    held = (value.data for value in closure.frame.variables.values())
    words = (b"chedul", b"onOneServer")
    return any(word in closure.function.source for word in words) or any(
        isinstance(element, Scheduler) for element in held
    )
