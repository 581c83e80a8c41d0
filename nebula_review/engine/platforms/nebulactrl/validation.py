"""The faults for which NebulaCtrl would refuse the file, under its own codes."""

import re
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from nebula_review.engine.base.text import nearest
from nebula_review.engine.base.wording import named
from nebula_review.engine.files.secrets import Vault
from nebula_review.engine.model.edits import Keys
from nebula_review.engine.parsers.toml.fields import Field
from nebula_review.engine.parsers.toml.spans import parse_dotted
from nebula_review.engine.platforms.nebulactrl import SOURCES, schema
from nebula_review.engine.platforms.nebulactrl.combinations import combination_faults
from nebula_review.engine.platforms.nebulactrl.layers import View, overridden
from nebula_review.engine.platforms.nebulactrl.references import literal_text
from nebula_review.engine.platforms.nebulactrl.schema_checks import Fault, schema_faults, type_of

# NebulaCtrl's own test, which is narrower than ours for masking.
REFUSED_LITERAL = r"(?i)PASSWORD|PASSWD|SECRET|TOKEN|SALT|(PRIVATE|API|ADMIN|MASTER|ENCRYPTION)_KEY"
_REFUSED_TOKEN = (
    r"(?<![A-Za-z0-9])(gh[pousr]_[A-Za-z0-9]{20}|github_pat_\w{20}|glpat-[\w-]{20}|xox[baprs]-[A-Za-z0-9-]{10}"
    r"|[sr]k_live_[A-Za-z0-9]{10}|AIza[\w-]{35}|npm_[A-Za-z0-9]{36}|A[KS]IA[A-Z2-7]{16}\b|SG\.[\w-]{22}\.[\w-]{43}"
    r"|eyJ[\w-]{5,999}\.[\w-]{8,9999}\.[\w-]{8})"
    r"|-----BEGIN [A-Z ]{0,30}PRIVATE KEY|https://hooks\.slack\.com/services/T[A-Z0-9]+/B[A-Z0-9]+/[A-Za-z0-9]{8}"
)


def is_fragment(root: Field) -> bool:
    return "schema" not in root.children


class Validator:
    def __init__(self, root: Field, vault: Vault) -> None:
        self._root = root
        self._vault = vault
        self._checked: set[int] = set()
        self._services: set[int] = set()

    def faults(self, view: View) -> Iterator[Fault]:
        """Problems that an earlier environment already reported may be left out."""
        if view.name is None:
            yield from self._root_faults()
        if layer := view.block or (self._root if view.name is None else None):
            yield from _variable_faults(layer)
        for slug, service in view.services.items():
            if id(service) not in self._services:
                self._services.add(id(service))
                yield from self._service_faults(slug, service)
        for slug, override in view.block.tables("services").items() if view.block else ():
            yield from _override_faults(self._root.at("services", slug), override)
        yield from _dependency_faults(view)
        yield from _hostname_faults(view.services)

    def _root_faults(self) -> Iterator[Fault]:
        root = self._root
        if is_fragment(root):
            message = (
                "There is no `schema = 1`, so we reviewed this as part of a file. NebulaCtrl needs the whole file."
            )
            yield Fault("missing_required", root.replace(keys=("schema",)), message, "warning")
        elif type_of(root.children["schema"].value) == "a whole number" and root.number("schema") != 1:
            message = "NebulaCtrl knows only `schema = 1`, so we reviewed the file as schema 1."
            yield Fault("schema_unsupported", root.children["schema"], message)
        yield from schema_faults(root, schema.ROOT, set())
        yield from self._token_faults(root)
        for service in root.tables("services").values():
            if unset := service.at("unset"):
                yield Fault("unset_in_base", unset, "`unset` belongs in an environment's block, not in the base.")

    def _token_faults(self, root: Field) -> Iterator[Fault]:
        for field in root.leaves():
            text = field.text() or " ".join(field.words() or ())
            if self._vault.mask(text) != text and re.search(_REFUSED_TOKEN, text):
                message = "This holds a token or a private key. Rotate it, and name it in `secrets.keys` instead."
                yield Fault("secret_in_file", field, message)

    def _service_faults(self, slug: str, service: Field) -> Iterator[Fault]:
        if slug in schema.RESERVED_SLUGS:
            yield Fault(
                "reserved_slug", service, f"`{slug}` is reserved for references, so a service cannot have that name."
            )
        yield from schema_faults(service, schema.SERVICE, self._checked)
        yield from _variable_faults(service)
        children = service.children
        sources = [source for source in SOURCES if source in children]
        if len(sources) > 1:
            message = f"`{slug}` has {named(sources)}. A service takes one source; this review takes the first."
            yield Fault("conflicting_source", children[sources[1]], message)
        if not sources:
            message = f"`{slug}` has no `image`, `git`, `database`, `route` or `stack`, so its image is unknown."
            yield Fault("missing_source", service, message, "warning" if is_fragment(self._root) else "error")
        for key, field in children.items():
            if sources == ["database"] and key in schema.DERIVED_FOR_DATABASES:
                message = f"NebulaCtrl derives `{key}` from the database's engine. Remove it."
                yield Fault("derived_field", field, message)
            elif len(sources) == 1 and sources[0] not in schema.KINDS_TAKING.get(key, SOURCES):
                yield Fault("not_allowed_for_kind", field, f"A service with `{sources[0]}` does not take `{key}`.")
        yield from combination_faults(service)


def _variable_faults(layer: Field) -> Iterator[Fault]:
    secrets = frozenset(layer.words("secrets", "keys") or ())
    in_service = layer.keys[-2:-1] == ("services",)
    for name, entry in layer.table("variables").items():
        literal = literal_text(entry)
        if in_service and schema.is_reserved(name):
            yield Fault("reserved_variable", entry, f"NebulaCtrl sets `{name}` itself. Remove it, or rename it.")
        elif literal and name in secrets:
            message = f"`{name}` is listed in `secrets.keys`, so its value belongs in the dashboard. Remove it here."
            yield Fault("secret_has_value", entry, message)
        elif literal and not entry.flag("public") and re.search(REFUSED_LITERAL, name):
            message = (
                f"NebulaCtrl refuses a literal value for `{name}`. List the name in `secrets.keys` and set it in the "
                "dashboard, or write `public = true` if it is no credential."
            )
            yield Fault("literal_secret", entry, message)


def _override_faults(base: Field | None, override: Field) -> Iterator[Fault]:
    if only_in := override.at("only_in"):
        yield Fault("invalid_value", only_in, "`only_in` belongs in the base, not in an environment's block.")
    paths = override.words("unset") or ()
    service = overridden(base, override) if base and paths else override
    for path in paths[:200]:
        keys, unset = parse_dotted(path), override.children["unset"]
        if keys is None or not _can_unset(keys):
            hint = nearest(path, schema.KINDS_TAKING)
            yield Fault("invalid_unset_path", unset, f"`unset` cannot remove `{path[:80]}`.{hint}")
        elif service.at(*keys) is None:
            yield Fault(
                "invalid_unset_path", unset, f"`{path[:80]}` is not set, so there is nothing to remove.", "warning"
            )


def _can_unset(keys: Keys) -> bool:
    if keys[0] in ("unset", "only_in") or (keys[0] in ("variables", "volumes") and len(keys) > 2):
        return False
    spec = schema.SERVICE
    for key in keys:
        if spec.type == "a table" and not spec.keys and not spec.entries:
            return True
        inner = spec.entries or (spec.keys or {}).get(key)
        if inner is None:
            return False
        spec = inner
    return True


def _dependency_faults(view: View) -> Iterator[Fault]:
    waiting = {slug: set(service.words("depends_on") or ()) for slug, service in view.services.items()}
    waiting = {slug: wanted for slug, wanted in waiting.items() if wanted}
    for slug, wanted in waiting.items():
        if missing := sorted(wanted - view.services.keys()) if view.name else []:
            message = f"`{slug}` depends on {named(missing)}, which this file does not have here."
            yield Fault("unresolved_reference", view.services[slug].children["depends_on"], message, "warning")
    if len(waiting) > 1 or any(slug in wanted for slug, wanted in waiting.items()):
        try:
            TopologicalSorter({slug: sorted(wanted) for slug, wanted in waiting.items()}).prepare()
        except CycleError as error:
            loop = error.args[1]
            message = f"These services wait for each other: {' → '.join(f'`{slug}`' for slug in reversed(loop))}."
            yield Fault("reference_cycle", view.services[loop[0]].children["depends_on"], message)


def _hostname_faults(services: Mapping[str, Field]) -> Iterator[Fault]:
    owners: dict[str, str] = {}
    for slug, service in services.items():
        for host, domain in service.table("domains").items():
            if owners.setdefault(host.lower(), slug) != slug:
                yield Fault("hostname_in_use", domain, f"`{owners[host.lower()]}` has the domain `{host}` already.")
