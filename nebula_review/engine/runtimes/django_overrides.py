"""An app's own management command with the name of a library's. Django runs the app's."""

from nebula_review.engine.base.facts import Location
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.model.programs import Program
from nebula_review.engine.runtimes import Launch, executable_of, runtime

_WORKERS = ("db_worker", "qcluster", "rqscheduler", "rqworker", "run_huey", "rundramatiq")


@runtime("manage.py", "django-admin", first=True)
def overridden_worker(launch: Launch) -> Program | None:
    workspace, app, command = launch.context.workspace, launch.context.image.app, "".join(launch.argv[1:2])
    if command not in _WORKERS or app is None or f"{command}.py" not in workspace.base_names:
        return None
    own = (path for path in workspace.under(app) if path.endswith(f"/management/commands/{command}.py"))
    path = next((path for path in own if "site-packages/" not in path and workspace.text(path)), None)
    if path is None:
        return None
    others = (other for other in runtime.functions_for(executable_of(launch.argv)) if other is not overridden_worker)
    program = next(filter(None, (other(launch) for other in others)), None)
    message = f"The app has its own `{command}` command. We assumed that it stops as the library's does."
    remedy = "Check that, and which other workers or schedulers it starts."
    gap = Gap("assumed_signal", message, remedy, Location(path))
    return program and program.replace(opaque=True, gaps=(*program.gaps, gap))
