"""What the platform's own way of stopping a container changes in its process tree."""

from nebula_review.engine.base.facts import Claim, Fact
from nebula_review.engine.base.wording import seconds
from nebula_review.engine.containers.invocation import Node
from nebula_review.engine.model.container import Child, Link, programs_in
from nebula_review.engine.model.deployment import SIGNAL_NUMBERS, StopSequence
from nebula_review.engine.model.programs import Role


def under_stop_sequence(root: Node, stop: StopSequence, signal: str) -> Node:
    if drained := stop.requests_drained:
        root = _without_requests(root, drained)
    if to_all := stop.to_every_process:
        root = signalled_together(root, signal, to_all, in_any_group=True)
    if sender := stop.sender:
        daemons = [path.program for path in programs_in(root) if path.program.is_recognised]
        if stop.finds_daemons and len(daemons) == 1:
            root = daemons[0]
        root = Link(sender.label, sender, root.where, (Child(root),), passes=frozenset({*SIGNAL_NUMBERS, signal}))
    hook = stop.hook
    if hook and hook.inside_grace and (delay := hook.seconds):
        basis = hook.command.to(f"holds the stop signal back for {seconds(delay)}, which counts against the grace")
        children = (Child(root, delay=delay),)
        return Link(basis.label.strip("`"), basis, basis.where or root.where, children, replaced=True)
    return root


def _without_requests(node: Node, claim: Claim) -> Node:
    if isinstance(node, Link):
        children = tuple(child.replace(node=_without_requests(child.node, claim)) for child in node.children)
        return node.replace(children=children)
    if node.role is not Role.WEB or node.work is None:
        return node
    return node.replace(work=node.work.replace(expendable=True, consequence=claim))


def signalled_together(node: Node, signal: str, sender: Fact[object], *, in_any_group: bool = False) -> Node:
    """No shell can keep a signal from a program that gets its own copy."""
    if not isinstance(node, Link) or node.supervises or (node.leaves_group and not in_any_group):
        return node
    basis = sender.to("gets the signal together with what it runs", f"`{node.name}`").replace(where=node.where)
    children = tuple(
        child.replace(node=signalled_together(child.node, signal, sender, in_any_group=in_any_group), reached=True)
        for child in node.children
    )
    return node.replace(basis=basis, children=children, passes=node.passes | {signal})
