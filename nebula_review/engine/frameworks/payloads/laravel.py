"""A Laravel job's payload is the object itself. No constructor runs on the worker, so only its properties count."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.wording import named, seconds
from nebula_review.engine.frameworks.laravel.app import laravel_at
from nebula_review.engine.frameworks.laravel.queues import LIBRARY, jobs_of
from nebula_review.engine.frameworks.payloads.reader import Fault, JobReader, Payload, Send
from nebula_review.engine.model.jobs import Job, Parameter, Retries
from nebula_review.engine.model.release import Fate, Misfit
from nebula_review.engine.parsers.php import nodes as php
from nebula_review.engine.parsers.php.codebase import Codebase

_STARTS = ("new", "dispatch", "dispatchif", "dispatchunless", "withchain", "broadcast")
_AT_ONCE = ("dispatchsync", "dispatch_sync", "dispatchnow", "dispatch_now", "sendnow", "notifynow", "handle", "render")
_SERIALIZES_MODELS = {"Illuminate\\Queue\\SerializesModels", "Illuminate\\Foundation\\Queue\\Queueable"}
_KINDS = {
    **dict.fromkeys(("int", "float", "string", "bool", "true", "false"), "scalar"),
    **dict.fromkeys(("mixed", "iterable", "callable"), ""),
    "array": "array",
}


class LaravelJobs(JobReader):
    @cached_property
    def _code(self) -> Codebase:
        return laravel_at(self.context).project.code

    def handler(self, name: str) -> Job | None:
        if (found := self._code.find(name) or self._aliased(name)) is None:
            return None
        job = self.jobs.get(name) or Job(name, php.short_name(name), Location(found.file, found.line), LIBRARY)
        return job.replace(parameters=None if self._is_built_by_worker(found) else tuple(self._properties(found)))

    def sends(self, job: Job) -> Iterator[Send]:
        own = self._code.find(job.name)
        payload = Payload(keywords=frozenset(self._held(own))) if own else None
        for file in self._code.containing(job.label):
            names = {job.name, *(("self", "static") if file.path == job.where.file else ())}
            aliases = re.findall(rf"\b{job.label} as (\w+)", self._code.workspace.text(file.path) or "")
            words = [word.encode() for word in (job.label, *aliases, *names)]
            for part in file.parts:
                if any(word in part.source for word in words):
                    yield from _sends_in(part.tree(), names, file.path, payload)
        if own and "Listeners" in job.name.split("\\"):  # Laravel finds these by itself
            yield Send(job.where, certain=False)

    def fault(self, payload: Payload, sent: Sequence[Parameter], taken: Sequence[Parameter]) -> Fault | None:
        if missing := [needed.name for needed in taken if needed.required and needed.name not in payload.keywords]:
            names = tuple(map(_variable, missing))
            if payload.keywords.issuperset(names):
                return Fault(f"cannot restore {named(names)}, whose visibility or private class has changed", names)
            return Fault(f"reads {named(names)}, which that payload lacks", names)
        kinds = {_variable(parameter.name): parameter.kinds for parameter in sent}
        for parameter in taken:
            name = _variable(parameter.name)
            if parameter.kinds and kinds.get(name) and parameter.kinds.isdisjoint(kinds[name]):
                return Fault(f"gives `{name}` a type that cannot hold that payload's value", (name,))
        return None

    def fate(self, job: Job, misfit: Misfit, worker: Retries) -> Fate:
        queued = next(queued for queued in jobs_of(laravel_at(self.context)).jobs if queued.full_name == job.name)
        tries = worker.tries if queued.tries.number is None else queued.tries.number
        waits = [wait.seconds or 0 for wait in queued.backoff.elements() or [queued.backoff]]
        if queued.backoff.data is None:
            waits = [worker.backoff or 0]
        cites = ("laravel.job.payload", "laravel.worker.tries")
        if tries == 0:
            return Fate("The job fails, and Laravel tries it again without limit.", cites, math.inf)
        if tries is None or tries <= 1:
            return Fate("The job fails, and with one try it goes straight to `failed_jobs`.", cites)
        span = sum(waits[: int(tries) - 1]) + waits[-1] * max(tries - 1 - len(waits), 0)
        how = f"take {seconds(span)}" if span else "follow at once, with no backoff"
        return Fate(f"The job fails. Its {tries:.0f} tries {how}, and then it goes to `failed_jobs`.", cites, span)

    def _aliased(self, name: str) -> php.Class | None:
        parts = (part for file in self._code.containing("class_alias") for part in file.parts)
        for node in (node for part in parts if b"class_alias" in part.source for node in php.walk(part.tree())):
            match node:
                case php.Call(None, "class_alias", (real, alias, *_)) if _class_in(alias.value) == name:
                    return self._code.find(_class_in(real.value))
        return None

    def _is_built_by_worker(self, of: php.Class) -> bool:
        """The queue holds only the name of a listener or an action, and the arguments of its `handle`."""
        traits = {php.short_name(name) for name in self._code.ancestry(of)}
        return "Listeners" in of.name.split("\\") or bool(traits & {"AsAction", "AsJob"})

    def _declarations(self, of: php.Class) -> dict[str, php.Class]:
        """The class or trait that declares each property."""
        lineage = reversed(self._code.lineage(of))
        return {name: owner for owner in lineage for name, field in owner.fields.items() if not field.is_static}

    def _held(self, of: php.Class) -> Iterator[str]:
        """Under both of the keys that `_properties` may ask for."""
        declarations = self._declarations(of)
        for name, owner in declarations.items():
            yield from (f"${name}", _stored_key(name, owner))
        for name in self._assigned(self._methods(of)[0]) - declarations.keys():
            yield from (f"${name}", f"public ${name}")

    def _properties(self, of: php.Class) -> Iterator[Parameter]:
        serializes_models = not _SERIALIZES_MODELS.isdisjoint(self._code.ancestry(of))
        constructors, others = self._methods(of)
        given, set_later = self._assigned(constructors), self._assigned(others)
        for name, owner in sorted(self._declarations(of).items()):
            field = owner.fields[name]
            # The default of a promoted property belongs to the constructor, so it is not among `properties`.
            is_needed = (field.is_promoted or name in given) and name not in owner.properties and name not in set_later
            key = _stored_key(name, owner) if serializes_models else f"${name}"
            yield Parameter(key, is_needed and _fails_unset(name, field, others), False, kinds=_kinds(field.type))

    def _methods(self, of: php.Class) -> tuple[str, str]:
        """The source of its constructors, and of its other methods."""
        methods = [item for ancestor in self._code.lineage(of) for item in ancestor.methods.items()]
        constructors = b"\n".join(part.source for name, part in methods if name == "__construct")
        others = b"\n".join(part.source for name, part in methods if name not in ("__construct", "uniqueid", "tags"))
        return constructors.decode(), re.sub(r"(?m)^\s*(//|\*|#).*", "", others.decode())

    @staticmethod
    def _assigned(source: str) -> set[str]:
        """The properties that this code assigns, except those whose new value is made from the old one."""
        return set(re.findall(r"\$this->(\w+)\s*(?:\?\?)?=(?![=>])(?![^;]{0,200}\$this->\1\b)", source))


def _stored_key(name: str, owner: php.Class) -> str:
    """`SerializesModels` stores a property under its visibility too, and a private one under its class."""
    visibility = owner.fields[name].visibility
    return f"{owner.name if visibility == 'private' else visibility} ${name}"


def _fails_unset(name: str, field: php.Field, source: str) -> bool:
    """PHP throws on any read of a typed property that was never set. One with no type is null."""
    read = rf"\$this->{re.escape(name)}\b"
    if field.type:
        guarded = re.search(rf"(?:isset|empty)\(\s*{read}", source)
        return not guarded and bool(re.search(rf"{read}(?!\s*\(|(?:\??->\w+|\[[^\]]*\])*\s*\?\?)", source))
    guarded = re.search(
        rf"(?:isset|empty|is_null|if|optional)\s*\(\s*!?\s*{read}(?!->)|{read}\s*(?:[?&]|[!=]=)", source
    )
    return not guarded and bool(re.search(rf"{read}->\w+\b(?!\s*\?\?)", source))


def _kinds(written: str) -> frozenset[str]:
    kinds = {_KINDS.get(name, "object") for name in re.findall(r"[\w\\]+", written.lower()) if name != "null"}
    return frozenset() if "" in kinds else frozenset(kinds)


def _variable(key: str) -> str:
    return key.rpartition(" ")[2]


def _class_in(node: php.Node) -> str:
    match node:
        case php.Member(php.Name(name), "class") | php.Literal(str() as name):
            return name.lstrip("\\")
    return ""


def _sends_in(tree: php.Node, names: set[str], path: str, payload: Payload | None) -> Iterator[Send]:
    not_queued: set[int] = set()
    for node in php.walk(tree):
        match node:
            case php.Call(owner, method, arguments) if method in (*_AT_ONCE, "class_alias"):
                not_queued |= {id(owner), *(id(argument.value) for argument in arguments)}
            case php.Call(php.Name(name), method, _, line) if name in names and method in _STARTS:
                yield from () if id(node) in not_queued else [Send(Location(path, line), payload)]
            case php.Member(php.Name(name), "class", _, line) if name in names - {"self", "static"}:
                yield from () if id(node) in not_queued else [Send(Location(path, line), payload, certain=False)]
