"""`envs`: plain, secret and encrypted values, and those that App Platform binds to another component."""

import re
from collections.abc import Collection, Iterator

from nebula_review.engine.base.facts import Fact, default, read_at, unknown
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.secrets import is_credential_name
from nebula_review.engine.model.deployment import MASK, UNSEEN, Variable
from nebula_review.engine.parsers.tree import items_of, text_of
from nebula_review.engine.platforms.appplatform.spec import Component, Spec
from nebula_review.engine.platforms.base.checking import MAX_VALUE_LENGTH, too_long
from nebula_review.engine.platforms.base.section import Section

_BINDING = lazy_pattern(r"\$\{([\w.-]+)\}")
_SCHEMES = {"PG": "postgresql", "MYSQL": "mysql", "REDIS": "rediss", "VALKEY": "rediss", "MONGODB": "mongodb+srv"}


class Entry(Record):
    name: str
    value: Section  # or the item, if it has no value
    text: str | None
    secret: bool
    scope: str

    @property
    def encrypted(self) -> bool:
        return self.text is not None and self.text.startswith("EV[")

    @property
    def is_secret(self) -> bool:
        """False for a value that is only a binding, since that reveals nothing."""
        declared = self.secret or self.encrypted or is_credential_name(self.name)
        return declared and not _BINDING.fullmatch(self.text or "")


def entries(holder: Section) -> Iterator[Entry]:
    """Of a component, or of the whole app."""
    for item in holder.items("envs", named_by="key"):
        item.check_keys(("key", "scope", "type", "value"))
        text, secret = text_of(item.node.get("value")), item.word("type").upper() == "SECRET"
        yield Entry(item.name, item.at("value") or item, text, secret, item.word("scope").upper())


def host_of(database: Component) -> str:
    """A cluster can be attached to several apps. A database without one is the app's own."""
    return database.word("cluster_name") or database.name


class VariableReader:
    def __init__(self, spec: Spec, copied_ciphertexts: Collection[str]) -> None:
        """Encrypting a value gives new text each time, so only equal text tells us anything."""
        self.vault = spec.root.vault
        self.copied_ciphertexts = copied_ciphertexts
        self.app_wide = list(entries(spec.root))
        self._literals = {entry.name: entry for entry in self.app_wide if entry.text and "${" not in entry.text}
        self._targets = {component.name: component for component in (*spec.components, *spec.databases)}
        self._variables: dict[tuple[Entry, str], Variable] = {}

    def of(self, component: Component, *, building: bool = False) -> dict[str, Variable]:
        other_scope = "RUN_TIME" if building else "BUILD_TIME"
        component.checker.count_values(len(self.app_wide), component.node)
        variables = {}
        if component.section == "services" and not building:
            port = port_of(component)
            variables["PORT"] = Variable(default(str(port.value), "`PORT`", "do.health", port.where))
        for entry in (*self.app_wide, *entries(component)):
            variable = self._known(entry, component)
            if entry.scope != other_scope:
                variables[entry.name] = variable
        return variables

    def _known(self, entry: Entry, component: Component) -> Variable:
        key = (entry, component.name if "_self." in (entry.text or "") else "")
        if key not in self._variables:
            self._variables[key] = self._variable(entry, component)
        return self._variables[key]

    def _variable(self, entry: Entry, component: Component) -> Variable:
        name, node, text, secret = entry.name, entry.value.node, entry.text, entry.secret
        label, credential = f"`{name}`", secret or is_credential_name(name)
        if text is None or entry.encrypted:
            entry.value.hide()
            identity = self.vault.identity(text) if text and text in self.copied_ciphertexts else None
            if credential or entry.encrypted:
                return Variable(unknown(label, node.where), identity, credential=True)
            return Variable(read_at("", label, node.where))
        if not _BINDING.search(text):
            return entry.value.variable(name, secret=secret)
        bindings = {name: self._bound(name, component) for name in set(_BINDING.findall(text))}
        if sum(len(bindings[match[1]][0]) for match in _BINDING.finditer(text)) > MAX_VALUE_LENGTH:
            raise too_long(node.where)
        resolved = _BINDING.sub(lambda match: bindings[match[1]][0], text)
        shared = all(is_shared for _, is_shared in bindings.values())
        if credential and "://" not in resolved and not _BINDING.fullmatch(text):
            entry.value.hide()
            resolved, shared = MASK, False
        if not resolved.replace(UNSEEN, ""):
            return Variable(unknown(label, node.where), credential=credential)
        # The host and the user tell one managed password from another.
        identity = self.vault.identity(_BINDING.sub(lambda match: self._target_of(match[1]), text)) if shared else None
        return Variable(read_at(self.vault.mask(resolved), label, node.where), identity, MASK in resolved)

    def _bound(self, reference: str, component: Component) -> tuple[str, bool]:
        """Its value, and whether another app that writes the same gets the same."""
        owner, *pool, key = reference.split(".") if "." in reference else ("", reference)
        if not owner and key in self._literals:
            value = self._known(self._literals[key], component).value.value
            return value or UNSEEN, value is not None
        target = component if owner == "_self" else self._targets.get(owner)
        if target is None:
            return UNSEEN, False
        if target.section == "databases":
            value = _database_exports(target, "".join(pool)).get(key.upper(), UNSEEN)
            return value, bool(target.word("cluster_name")) and value != UNSEEN
        port = port_of(target).value
        exports = {
            "PRIVATE_DOMAIN": target.name,
            "PRIVATE_PORT": str(port),
            "PRIVATE_URL": f"http://{target.name}:{port}",
        }
        return exports.get(key.upper(), UNSEEN), False

    def _target_of(self, reference: str) -> str:
        owner, _, key = reference.partition(".")
        if not key:
            return self._literals[owner].text or ""
        database = self._targets[owner]
        named = "" if key.upper() == "PASSWORD" else database.word("db_name")
        return f"<{host_of(database)} {database.word('db_user')} {named} {key.upper()}>"


def port_of(component: Component) -> Fact[int]:
    """A service that has only internal ports listens on those."""
    internal = items_of(component.node.get("internal_ports"))
    first = text_of(internal[0]) if internal else None
    if first and re.fullmatch("[0-9]{1,5}", first) and not component.word("http_port"):
        return read_at(int(first), "`internal_ports`", internal[0].where, "do.health")
    return component.count(("http_port",), 8080, "do.health")


def _database_exports(database: Component, pool: str) -> dict[str, str]:
    scheme = _SCHEMES.get(database.word("engine").upper() or "PG", "unknown")
    host = host_of(database)
    name = "" if scheme == "rediss" else pool or database.word("db_name") or "defaultdb"
    url = f"{scheme}://{MASK}@{host}/{name}".rstrip("/")
    return {
        **dict.fromkeys(("DATABASE_URL", "DATABASE_PRIVATE_URL", "REDIS_URL"), url),
        **dict.fromkeys(("HOSTNAME", "PRIVATE_HOSTNAME"), host),
        "DATABASE": name,
        "USERNAME": database.word("db_user") or UNSEEN,
        "PASSWORD": MASK,
    }
