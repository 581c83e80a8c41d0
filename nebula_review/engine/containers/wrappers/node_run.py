"""`node --run`, which runs a script of package.json."""

from nebula_review.engine.containers.invocation import Invocation, StartResult, wrapper


@wrapper("node")
def node_run(call: Invocation) -> StartResult | None:
    name = call.launch.option("--run") if call.argv[1:2] and call.argv[1].startswith("--run") else None
    if not (name and name.value):
        return None
    from nebula_review.engine.containers.wrappers.package_scripts import run_task  # few `node` commands need it

    return run_task(call, name.value)
