"""`celery multi`, which starts its workers as daemons and exits."""

from nebula_review.engine.containers.background import daemon, out_of_reach
from nebula_review.engine.containers.invocation import Invocation, StartResult, wrapper
from nebula_review.engine.containers.starting import start_main
from nebula_review.engine.model.deployment import UNSEEN


@wrapper("celery")
def multi(call: Invocation) -> StartResult | None:
    if "multi" not in call.argv:
        return None
    at = call.argv.index("multi")
    if call.argv[at + 1 : at + 2] not in (("start",), ("restart",)):
        return None
    # `-Q:1 mail` is for one of its workers, and we describe them as one.
    options = (f"-Q{UNSEEN}" if word.startswith("-Q:") else word for word in call.argv[at + 2 :])
    worker, started = start_main(call.spawning((*call.argv[:at], "worker", *options)).replace(group_signal=None))
    cure = "Give each worker a `celery worker` command of its own, in a container or under a supervisor."
    detaches = daemon(call, "celery multi", cure, "celery.multi")
    return started.replace(node=out_of_reach(worker, detaches), detaches=detaches)
