"""Some programs take a deadline from a file, cut their work when it comes, and exit as they do after a drain."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from nebula_review.engine.base.facts import Origin
from nebula_review.engine.files.context import ServiceContext
from nebula_review.engine.model.programs import Program
from nebula_review.engine.runtimes.images import public_image


class _Config(NamedTuple):
    paths: tuple[str, ...]  # a relative one is among the app's own files
    options: tuple[str, ...] = ()  # each names another file, or with `-` none
    overruled_by: tuple[str, ...] = ()  # with one of these words in the command, no config file applies


_CADDY = _Config(("Caddyfile",), ("--config", "-c"), ("file-server", "php-server", "reverse-proxy"))
_BY_RUNTIME = {
    "apache": _Config(("/usr/local/apache2/conf/httpd.conf", "/etc/apache2"), ("-f",)),
    "caddy": _CADDY,
    "delayed-job": _Config(("config/application.rb",)),
    "frankenphp": _CADDY,
    "good-job": _Config(("config/application.rb",), overruled_by=("--shutdown-timeout",)),
    "nginx": _Config(("/etc/nginx/nginx.conf",), ("-c",)),
    "php-fpm": _Config(("/usr/local/etc/php-fpm.conf", "/usr/local/etc/php-fpm.d"), ("--fpm-config", "-y")),
    "puma": _Config(("config/puma.rb",), ("--config", "-C")),
}


class VisibleFiles(NamedTuple):
    """Which of a container's config files we can read."""

    context: ServiceContext
    argv: Sequence[str]
    mounts: Sequence[str]  # their paths inside

    @property
    def has_app(self) -> bool:
        return self.context.workspace.inputs.whole_apps

    def unseen_config(self, program: Program) -> str | None:
        """A file that we lack, and that may give this program a deadline or shorten the one that it has."""
        config, limit = _BY_RUNTIME.get(program.runtime), program.drain.limit
        # A variable does not settle it, since a file may ignore or override the variable.
        is_written = limit and limit.seconds.origin is Origin.READ and not limit.variable
        if config is None or is_written:
            return None
        words = [word for argument in self.argv for word in argument.replace("=", " ").split()]
        if words[1:2] == ["-c"] and words[0].endswith("sh"):
            del words[:2]
        named = next((value for option, value in pairwise(words) if option in config.options), None)
        if named == "-" or set(words).intersection(config.overruled_by):
            return None
        if named:
            return None if self._knows(named) else named
        is_absent = self.has_app and not config.paths[0].startswith("/")
        return None if is_absent else next((path for path in config.paths if not self._knows(path)), None)

    def _knows(self, path: str) -> bool:
        """It is among the files that we were given, or it is a public image's own."""
        files = self.context.files
        inside = PurePosixPath(files.absolute(path))
        if any(inside.is_relative_to(mount) or PurePosixPath(mount).is_relative_to(inside) for mount in self.mounts):
            return not path.startswith("/") and files.is_file(path)
        return files.is_file(path) or public_image(self.context.image.base.value or "") is not None
