"""Laravel's programs. Their modules load the PHP interpreter, so they are imported at the first artisan command."""

from nebula_review.engine.model.programs import Program
from nebula_review.engine.runtimes import Launch, runtime
from nebula_review.engine.runtimes._php import after_script


@runtime("php", "artisan", "frankenphp")
def artisan_program(launch: Launch) -> Program | None:
    start = after_script(launch.argv, "artisan")
    if start is None:
        return None
    from nebula_review.engine.runtimes.laravel.artisan import Artisan, program_of

    return program_of(Artisan(launch, start))
