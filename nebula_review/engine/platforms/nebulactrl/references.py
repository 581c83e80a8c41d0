"""Follows the references between variables, within one environment. All text here is raw."""

from binascii import b2a_base64
from collections.abc import Iterable, Sequence
from itertools import islice
from urllib.parse import quote

from nebula_review.engine.base.records import Record
from nebula_review.engine.base.text import nearest
from nebula_review.engine.files.secrets import is_credential_name
from nebula_review.engine.model.deployment import MASK, UNSEEN, is_hidden
from nebula_review.engine.model.edits import Keys
from nebula_review.engine.parsers.toml.fields import Field
from nebula_review.engine.parsers.tree import Scalar
from nebula_review.engine.platforms.nebulactrl.databases import engine_of, exports
from nebula_review.engine.platforms.nebulactrl.layers import View
from nebula_review.engine.platforms.nebulactrl.schema import MAX_STRING_BYTES, is_reserved
from nebula_review.engine.platforms.nebulactrl.schema_checks import Fault
from nebula_review.engine.platforms.nebulactrl.templates import (
    External,
    Generator,
    Part,
    Reference,
    TemplateError,
    Transform,
    parse_template,
)

MAX_CHAIN = 64
MAX_EXPANDED = 16 * 1024 * 1024


class Resolved(Record):
    text: str  # UNSEEN stands for each part that the file does not hold
    # Equal in two environments only if both get the same value. Values that we cannot see go by their names.
    sameness: str | None
    secret: bool = False
    literals: frozenset[Keys] = frozenset()  # the entries whose own text went into it


_UNKNOWN = Resolved(UNSEEN, None)
_OWN_SECRET = Resolved(UNSEEN, None, secret=True)


class Common:
    """What the resolvers of all environments share."""

    def __init__(self) -> None:
        self.room = MAX_EXPANDED  # references can double a value at each step
        self.literals: dict[Keys, Resolved] = {}


def written_text(entry: Field) -> Scalar | None:
    """The string of `NAME = "…"` or of `NAME = { value = "…" }`."""
    node = entry.value.get("value") or entry.value
    return node if isinstance(node, Scalar) and node.style else None


def literal_text(entry: Field) -> str | None:
    """The entry's value, if it holds no expression."""
    written = written_text(entry)
    if written is None or "${{" in written.value.replace("$${{", ""):
        return None
    return written.value.replace("$${{", "${{")


class Resolver:
    def __init__(self, root: Field, view: View, common: Common) -> None:
        self.faults: list[Fault] = []
        self._root = root
        self._view = view
        self._common = common
        self._done: dict[Keys, Resolved] = {}
        self._chain: list[Field] = []
        self._secrets: dict[Keys, frozenset[str]] = {}

    def table(self, layer: Field, slug: str | None) -> dict[str, Resolved]:
        return {name: self.entry(entry, slug) for name, entry in layer.table("variables").items()}

    def composed(self) -> Iterable[tuple[Keys, Resolved]]:
        """Resolves every variable of the environment, and gives those that hold an expression."""
        if layer := self._view.block or (self._root if self._view.name is None else None):
            self.table(layer, None)
        for slug, service in self._view.services.items():
            self.table(service, slug)
        return [(keys, value) for keys, value in self._done.items() if keys not in self._common.literals]

    def entry(self, entry: Field, slug: str | None) -> Resolved:
        """`slug` is the service that has this variable; None is for a shared one."""
        if done := self._common.literals.get(entry.keys) or self._done.get(entry.keys):
            return done
        name = entry.keys[-1]
        if any(link is entry for link in self._chain):
            loop = " → ".join(f"`{link.keys[-1]}`" for link in (*self._chain[self._chain.index(entry) :], entry))
            return self._fault("reference_cycle", entry, f"These variables refer to each other: {loop}.")
        if len(self._chain) >= MAX_CHAIN:
            return self._fault("limit_exceeded", entry, f"References are followed {MAX_CHAIN} deep, and no further.")
        written = written_text(entry)
        try:
            parts = parse_template(written.value) if written else None
        except TemplateError as error:
            return self._fault("invalid_template", entry, f"`{name}` {error}.")
        self._chain.append(entry)
        self._done[entry.keys] = _UNKNOWN if parts is None else self._joined(entry, slug, parts)
        self._chain.pop()
        return self._done[entry.keys]

    def _joined(self, entry: Field, slug: str | None, parts: Sequence[Part]) -> Resolved:
        if all(isinstance(part, str) for part in parts):
            text = "".join(map(str, parts))
            self._common.literals[entry.keys] = Resolved(text, text, literals=frozenset([entry.keys] if text else []))
            return self._common.literals[entry.keys]
        pieces = [self._part(part, entry, slug) for part in parts]
        size = sum(len(piece.sameness or piece.text) + len(piece.literals) for piece in pieces)
        self._common.room -= min(size, MAX_STRING_BYTES)
        if size > MAX_STRING_BYTES or self._common.room < 0:
            limit = f"{MAX_STRING_BYTES >> 10} KiB for one value, or {MAX_EXPANDED >> 20} MiB for all"
            return self._fault(
                "limit_exceeded", entry, f"With its references filled in, it passes the limit of {limit}."
            )
        sameness = [piece.sameness for piece in pieces]
        return Resolved(
            "".join(piece.text for piece in pieces),
            None if None in sameness else "".join(filter(None, sameness)),
            any(piece.secret for piece in pieces),
            frozenset().union(*(piece.literals for piece in pieces)),
        )

    def _part(self, part: Part, entry: Field, slug: str | None) -> Resolved:
        match part:
            case Reference("team", name):
                return _everywhere(f"team.{name}", is_credential_name(name))
            case Reference(owner, name) if owner == "shared" or owner is slug is None:
                return self._shared(name, entry)
            case Reference(owner, name) if slug is not None:
                return self._of_service(owner or slug, name, entry)
            case Reference():
                return self._fault("invalid_reference", entry, "A shared variable cannot refer to a service.")
            case External(address, name):
                return _everywhere(address, is_credential_name(name))
            case Generator(secret):
                # It is generated once for the layer that holds it.
                in_root = entry.keys[0] == "variables"
                return _everywhere(f"drawn.{entry.keys[-1]}", secret) if in_root else Resolved(UNSEEN, None, secret)
            case Transform(function, argument):
                return _transformed(function, self._part(argument, entry, slug))
            case _:
                return Resolved(part, part)

    def _shared(self, name: str, entry: Field) -> Resolved:
        if block := self._view.block:
            own = block.at("variables", name)
            if (own or name in self._secret_names(block)) and entry.keys[0] == "variables":
                return _UNKNOWN  # whether a project-wide variable sees the environment's value is not documented
            if own:
                return self.entry(own, None)
            if name in self._secret_names(block):
                return _OWN_SECRET
        if shared := self._root.at("variables", name):
            return self.entry(shared, None)
        if name in self._secret_names(self._root):
            return _everywhere(f"shared.{name}", secret=True)
        return self._unresolved(entry, f"shared.{name}", (f"shared.{known}" for known in self._root.table("variables")))

    def _of_service(self, slug: str, name: str, entry: Field) -> Resolved:
        service = self._view.services.get(slug)
        if service is None:
            return self._unresolved(entry, f"{slug}.{name}", (f"{known}.{name}" for known in self._view.services))
        if target := service.at("variables", name):
            return self.entry(target, slug)
        if name in self._secret_names(service):
            return _OWN_SECRET
        if is_reserved(name):
            return self._platform_variable(slug, service, name)
        exported = exports(slug, service)
        if name not in exported:
            return self._unresolved(entry, f"{slug}.{name}", (f"{slug}.{known}" for known in exported))
        text = exported[name] or UNSEEN
        return Resolved(text, None, secret=MASK in text or is_credential_name(name))

    def _platform_variable(self, slug: str, service: Field, name: str) -> Resolved:
        engine = engine_of(service)
        port = engine.port if engine else service.number("port")
        if name == "PORT" and port:
            return Resolved(str(port), str(port))
        if name == "NEBULA_PRIVATE_HOST":
            return Resolved(slug, None)
        # Without a block in the file, the environment's name is only our guess.
        if name == "NEBULA_ENVIRONMENT" and self._view.block and self._view.name:
            return Resolved(self._view.name, None)
        return _UNKNOWN

    def _secret_names(self, layer: Field) -> frozenset[str]:
        if layer.keys not in self._secrets:
            self._secrets[layer.keys] = frozenset(layer.words("secrets", "keys") or ())
        return self._secrets[layer.keys]

    def _unresolved(self, entry: Field, target: str, known: Iterable[str]) -> Resolved:
        # The base alone is never deployed, and each environment may supply the target.
        if self._view.name is not None:
            hint = nearest(target, islice(known, 64)) if len(self.faults) < 20 else ""
            message = f"`{target}` is not in this file, so its value is unknown.{hint} A deploy fails if it is not set."
            self.faults.append(Fault("unresolved_reference", entry, message, "warning"))
        return _UNKNOWN

    def _fault(self, code: str, entry: Field, message: str) -> Resolved:
        self.faults.append(Fault(code, entry, message))
        return _UNKNOWN


def _everywhere(name: str, secret: bool) -> Resolved:
    return Resolved(UNSEEN, f"\0{name}\0", secret)


def _transformed(function: str, inner: Resolved) -> Resolved:
    if is_hidden(inner.text):
        return inner.replace(text=UNSEEN, sameness=inner.sameness and f"\0{function}({inner.sameness})\0")
    if function == "base64":
        text = b2a_base64(inner.text.encode(), newline=False).decode()
    else:
        text = quote(inner.text, safe="")
    return inner.replace(text=text, sameness=inner.sameness and text)
