"""One merged service, in the model's terms."""

import posixpath
from collections.abc import Iterator, Mapping

from nebula_review.engine.base.facts import Claim, Fact, read_at
from nebula_review.engine.files.workspace import Workspace, tree_path
from nebula_review.engine.model.deployment import UNSEEN, Build, Mount, Service, Variable
from nebula_review.engine.parsers.toml.fields import Field
from nebula_review.engine.platforms.nebulactrl.databases import engine_of
from nebula_review.engine.platforms.nebulactrl.processes import Processes
from nebula_review.engine.platforms.nebulactrl.schema import kind_of
from nebula_review.engine.runtimes.images import image_name

_ROUTE = Claim("It is a route to something that runs elsewhere, so a deploy starts no container.", ("nebula.strategy",))
_NO_PROCESS = Claim("This part of the file does not say what the service runs.")


def service_of(workspace: Workspace, slug: str, field: Field, variables: Mapping[str, Variable]) -> Service:
    kind = kind_of(field.children)
    if kind == "route":
        return Service(slug, field.where, (), {}, not_reviewed=_ROUTE, runs_nothing=True)
    processes = workspace.cached(("nebulactrl", id(field)), Processes(slug, field, workspace.vault).in_deploy_order)
    image = _image(workspace, field, kind)
    scopes = {name: _scope(field, name) for name in variables}
    arguments = {name: variable for name, variable in variables.items() if scopes[name] != "runtime"}
    return Service(
        name=slug,
        where=field.where,
        processes=processes,
        variables={name: variable for name, variable in variables.items() if scopes[name] != "build"},
        image=image,
        build=_build(field, arguments) if kind == "git" else None,
        mounts=tuple(_mounts(workspace, slug, field)),
        code=image_name(image.value) if image else _repository(workspace, slug, field),
        sees_all_variables=kind is not None or "variables" in field.children,
        managed=kind == "database",
        not_reviewed=None if processes else _NO_PROCESS,
    )


def attachment(field: Field, *keys: str) -> str | None:
    """The path in the tree of a file that the config names, which lies beside it."""
    path = field.text(*keys)
    return tree_path(posixpath.dirname(field.where.file), path) if path else None


def _scope(field: Field, name: str) -> str:
    declared = field.at("variables", name) or field.at("secrets")
    return (declared and declared.text("scope")) or "runtime"


def _image(workspace: Workspace, field: Field, kind: str | None) -> Fact[str] | None:
    if kind == "database" and (engine := engine_of(field)):
        version = workspace.vault.mask(field.text("database", "version") or "latest")
        return read_at(f"{engine.image}:{version}", "`engine`", field.place("database", "engine"), "nebula.databases")
    image = field.text("image")
    return read_at(workspace.vault.mask(image), "`image`", field.place("image")) if image else None


def _repository(workspace: Workspace, slug: str, field: Field) -> str:
    address = field.text("git", "repo") or field.text("git", "url") or slug
    context = posixpath.normpath(field.text("build", "context") or ".")
    return workspace.vault.mask(f"{address.removesuffix('.git')}#{context}")


def _build(field: Field, arguments: Mapping[str, Variable]) -> Build:
    """The config's folder stands for the repository's root, from which both of the file's paths start."""
    context = posixpath.normpath(field.text("build", "context") or ".")
    dockerfile = posixpath.normpath(field.text("build", "dockerfile") or "Dockerfile")
    folder = tree_path(posixpath.dirname(field.where.file), context)
    uses_dockerfile = field.text("build", "type") in (None, "auto", "dockerfile")
    return Build(
        context=UNSEEN if folder is None else folder,
        dockerfile=dockerfile.removeprefix(f"{context}/") if uses_dockerfile else None,
        args={name: variable.value.value or UNSEEN for name, variable in arguments.items()},
    )


def _mounts(workspace: Workspace, slug: str, field: Field) -> Iterator[Mount]:
    mask = workspace.vault.mask
    for name, volume in field.table("volumes").items():
        yield Mount(f"{slug}/{name}", mask(volume.text() or volume.text("path") or ""), volume.where)
    for path, file in field.tables("files").items():
        content = file.text("content")
        yield Mount(f"{slug}:{path}", path, file.where, attachment(file, "source"), content and mask(content))
