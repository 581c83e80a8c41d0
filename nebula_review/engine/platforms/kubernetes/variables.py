"""A container's variables, from `env`, ConfigMaps and Secrets."""

import re
from base64 import b64decode
from collections.abc import Iterator

from nebula_review.engine.base.facts import read_at, unknown
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.secrets import is_credential_name
from nebula_review.engine.model.deployment import UNSEEN, Variable, Variables, is_hidden
from nebula_review.engine.platforms.base.checking import MAX_VALUE_LENGTH, too_long
from nebula_review.engine.platforms.base.section import Section
from nebula_review.engine.platforms.kubernetes.resources import Resource, Resources, listed_in

_REFERENCE = lazy_pattern(r"\$\$|\$\(([^()$]*)\)")
# Too common to be masked wherever they stand, and a finding would quote them. In a Secret, they count as unknown.
_COMMON = lazy_pattern(r"(?i)\d{1,5}|true|false|production|staging|redis|database|sqs|sync|file|array|pgsql|mysql")


class Env(Record):
    variables: Variables
    is_complete: bool  # False where a ConfigMap or Secret that it loads whole is not in the files

    def expand(self, text: str, section: Section) -> str:
        """Fills in `$(NAME)`. A name that is not set stays as it is, since a shell may then run it."""
        if "$" not in text:
            return text
        size = len(text)

        def value(match: re.Match[str]) -> str:
            nonlocal size
            name = match[1]
            if name not in self.variables:
                return "$" if name is None else match[0] if self.is_complete or not name.isupper() else UNSEEN
            found = self.variables[name].value.value
            if (size := size + len(found or "")) > MAX_VALUE_LENGTH:
                raise too_long(section.where)
            return UNSEEN if found is None else found

        return _REFERENCE.sub(value, text)


class VariableReader:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._data: dict[tuple[str, str, str], dict[str, Variable]] = {}
        # First, so that the vault knows their values wherever else they stand.
        for secret in resources.of_kind("Secret"):
            self._data_of("Secret", secret.namespace, secret.name)

    def of(self, container: Section, namespace: str) -> Env:
        variables: dict[str, Variable] = {}
        is_complete = True
        for source in listed_in(container, "envFrom"):
            kind, key = ("Secret", "secretRef") if source.at("secretRef") else ("ConfigMap", "configMapRef")
            data, prefix = self._data_of(kind, namespace, source.word(key, "name")), source.word("prefix")
            is_complete &= data is not None
            container.checker.count_values(len(data or ()), source.node)
            if data:
                variables |= {prefix + name: variable for name, variable in data.items()} if prefix else data
        env = Env(variables, is_complete)
        for entry in container.items("env", named_by="name"):
            variables[entry.name] = self._referred(entry, namespace) if entry.at("valueFrom") else _written(entry, env)
        return env

    def _referred(self, entry: Section, namespace: str) -> Variable:
        for kind, key in (("Secret", "secretKeyRef"), ("ConfigMap", "configMapKeyRef")):
            if reference := entry.at("valueFrom", key):
                data = self._data_of(kind, namespace, reference.word("name")) or {}
                if found := data.get(reference.word("key")):
                    return found.replace(value=found.value.replace(label=f"`{entry.name}`"))
        return _unseen(entry.name, entry)

    def _data_of(self, kind: str, namespace: str, name: str) -> dict[str, Variable] | None:
        key = kind, namespace, name
        if key not in self._data:
            resource = self._resources.get(*key)
            if resource is None or resource.body.at("sops"):
                return None
            self._data[key] = dict(_secret_data(resource) if kind == "Secret" else _config_data(resource))
        return self._data[key]


def _written(entry: Section, env: Env) -> Variable:
    value = entry.at("value") or entry
    text = env.expand(written := value.word(), value)
    if text == written and "${" not in text and UNSEEN not in text:
        return value.variable(entry.name)
    # `${NAME}` is for a tool such as `envsubst`, which runs before Kubernetes sees the file.
    text = re.sub(r"\$\{\w+\}", UNSEEN, text)
    if not text.replace(UNSEEN, ""):
        return _unseen(entry.name, value)
    variable = value.vault.variable(entry.name, read_at(text, f"`{entry.name}`", value.where))
    return variable.replace(identity=None) if is_hidden(text) else variable


def _config_data(config_map: Resource) -> Iterator[tuple[str, Variable]]:
    no_references = Env({}, is_complete=True)
    return ((entry.name, _written(entry, no_references)) for entry in config_map.body.entries("data"))


def _secret_data(secret: Resource) -> Iterator[tuple[str, Variable]]:
    for key in ("data", "stringData"):
        for entry in secret.body.entries(key):
            text = decoded(entry.word()) if key == "data" else entry.word()
            if text is None or UNSEEN in text or "${" in text or _COMMON.fullmatch(text):
                yield entry.name, _unseen(entry.name, entry)
                continue
            fact = read_at(text, f"`{entry.name}`", entry.where)
            variable = entry.vault.variable(entry.name, fact, secret=True)
            # A host or a user name is hidden here too, but two environments that share it share no credential.
            has_password = "://" in text and "@" in text
            yield (
                entry.name,
                variable.replace(credential=bool(text) and (has_password or is_credential_name(entry.name))),
            )


def decoded(text: str) -> str | None:
    try:
        return b64decode("".join(text.split()), validate=True).decode().removesuffix("\n")
    except ValueError:
        return None


def _unseen(name: str, section: Section) -> Variable:
    return Variable(unknown(f"`{name}`", section.where), credential=is_credential_name(name))
