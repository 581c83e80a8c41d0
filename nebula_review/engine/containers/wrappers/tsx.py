"""tsx, which runs TypeScript in a Node.js of its own."""

from nebula_review.engine.base.facts import default
from nebula_review.engine.containers.invocation import Invocation, StartResult, wrapper
from nebula_review.engine.containers.starting import start
from nebula_review.engine.model.container import Child, Link
from nebula_review.engine.model.programs import Limit
from nebula_review.engine.model.stopping import KILLED


@wrapper("tsx")
def tsx(call: Invocation) -> StartResult | None:
    watches = call.argv[1:2] == ("watch",)
    arguments = call.argv[2 if watches else 1 :]
    if not arguments:
        return None
    started = start(call.spawning(("node", *arguments)))
    if started.node is None:
        return started
    basis = default("passes on SIGTERM and SIGINT only", "`tsx`", "tsx.signals", call.where)
    wait = Limit(default(5.0, "the wait of `tsx watch`", "tsx.watch", call.where), instead="Start it without `watch`.")
    child = Child(started.node, deadline=wait if watches else None)
    link = Link("tsx", basis, call.where, (child,), passes=frozenset({"SIGTERM", "SIGINT"}))
    return started.replace(node=link.replace(exit_code_after=((KILLED, 0),)) if watches else link)
