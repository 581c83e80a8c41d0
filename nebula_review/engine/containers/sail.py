"""Laravel Sail's image. Composer installs its Dockerfile under `vendor`, so a repository does not hold it."""

from nebula_review.engine.base.facts import Location, default
from nebula_review.engine.containers import bases
from nebula_review.engine.files.filesystem import File, Layer
from nebula_review.engine.model.container import Image
from nebula_review.engine.model.deployment import Service

_SOURCE = "image.sail"
_CONFIG = "/etc/supervisor/conf.d/supervisord.conf"
_SERVER = "php /var/www/html/artisan serve --host=0.0.0.0 --port=80"


def sail_image(service: Service, where: Location) -> tuple[Image, Layer]:
    """The image, and its config for supervisord. Its entrypoint hands over to any command that it is given."""
    image = bases.unknown_image(where).replace(
        entrypoint=default((), bases.ENTRYPOINT, _SOURCE, where),
        command=default(("supervisord", "-c", _CONFIG), bases.COMMAND, _SOURCE, where),
        stop_signal=default("SIGTERM", bases.SIGNAL, "docker.signal", where),
        shell=default("dash", bases.SHELL, "image.shell", where),
        workdir="/var/www/html",
    )
    command = "%(ENV_SUPERVISOR_PHP_COMMAND)s" if "SUPERVISOR_PHP_COMMAND" in service.variables else _SERVER
    config = f"[supervisord]\nnodaemon=true\n[program:php]\ncommand={command}\n"
    return image, Layer(_CONFIG, File(config, where, embedded=True))
