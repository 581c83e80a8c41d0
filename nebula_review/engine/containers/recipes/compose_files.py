"""The builds in a Compose file other than the one that is deployed."""

from collections.abc import Iterator

from nebula_review.engine.containers.recipes.recipe import Recipe, arguments_in, expanded
from nebula_review.engine.model.deployment import Build
from nebula_review.engine.parsers.tree import Node, dig, items_of, pairs_of, text_of


def recipes_in(file: str, root: Node | None) -> Iterator[Recipe]:
    for name, pair in pairs_of(dig(root, "services")).items():
        if (build := pair.value.get("build")) is None:
            continue
        context, args = _text(build) or _text(build.get("context")) or ".", build.get("args")
        listed = (*map(_text, items_of(args)), *(f"{key}={_text(arg.value)}" for key, arg in pairs_of(args).items()))
        dockerfile = f"{context}/{_text(build.get('dockerfile')) or 'Dockerfile'}"
        images = filter(None, map(_text, (pair.value.get("image"), *items_of(build.get("tags")))))
        target = _text(build.get("target")) or None
        yield Recipe(file, Build(context, dockerfile, target, arguments_in(listed)), tuple(images), name)


def _text(node: Node | None) -> str:
    return expanded(text_of(node) or "", {})
