"""What a Laravel app's files say, evaluated against the variables of one deployment."""

from itertools import chain

from nebula_review.engine.files.context import ServiceContext
from nebula_review.engine.frameworks import framework, languages_in

_VARIABLES = ("AUTORUN_ENABLED", "CACHE_DRIVER", "CACHE_STORE", "INERTIA_SSR_URL", "QUEUE_CONNECTION")
_FILES = ("artisan", "composer.json", "composer.lock")
_FILES_OF_OTHERS = ("Gemfile", "manage.py")


@framework(reader=".laravel.description")
def may_be_laravel(context: ServiceContext) -> bool:
    workspace = context.workspace
    has_php = workspace.cached(
        "has-php", lambda: any(name in _FILES or name.endswith(".php") for name in workspace.base_names)
    )
    return has_php or is_deployed_like_laravel(context)


def is_deployed_like_laravel(context: ServiceContext) -> bool:
    """For an app whose code we lack. Other languages use names such as `CACHE_STORE` too."""
    commands = [spec.command.value for spec in context.service.containers if spec.command]
    words = [*chain(*commands, context.image.command.value or ())]
    if "artisan" in (line := " ".join(words)):
        return True
    if context.variables.keys().isdisjoint(_VARIABLES):
        return False
    languages = languages_in([*words, context.image.base.value or ""])
    if "php" in languages or "bootstrap/ssr/" in line:
        return True
    return not languages and not any(map(context.files.is_file, _FILES_OF_OTHERS))
