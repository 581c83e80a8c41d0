"""The options that keep a BullMQ worker from its jobs: another `prefix` than its queue's, and `autorun: false`."""

import re
from collections.abc import Callable, Iterator, Sequence

from tree_sitter import Node

from nebula_review.engine.files.options import UNKNOWN, Environ, Option
from nebula_review.engine.frameworks.node.module import Use
from nebula_review.engine.frameworks.node.values import SPREAD, Evaluator, Expression
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.parsers.javascript import arguments_of, callee_of
from nebula_review.engine.parsers.syntax_nodes import parts_of, text_of

_DEFAULT_PREFIX = "bull"


def shared_options(use: Use) -> Iterator[str]:
    """The names of the objects that it is given as its options, or that it spreads into them."""
    given = _written(use)
    spread = (part for entry in parts_of(given) if entry.type == "spread_element" for part in parts_of(entry))
    return (text_of(node) for node in (given, *spread) if node and node.type in ("identifier", "member_expression"))


class QueueOptions:
    def __init__(self, exported: Callable[[str], Option]) -> None:
        """`exported` gives the value of a name that another file exports."""
        self._exported = exported
        self._evaluator = Evaluator(Environ({}, complete=False))

    def other_prefixes(self, queue: str, senders: Sequence[Use], workers: Sequence[Use]) -> Iterator[Gap]:
        """NestJS takes a queue's prefix from its module, which we do not read."""
        if not (senders and workers) or any(use.package != "bullmq" for use in workers):
            return
        taken = set(map(self._prefix, workers))
        made = (use for use in senders if use.package == "bullmq" and arguments_of(use.call.node))  # not a flow's job
        if sender := next((use for use in made if self._prefix(use) not in taken), None):
            message = f"The queue `{queue}` and its worker seem to differ in `prefix`. If so, its jobs never run."
            yield Gap("queue_prefix_differs", message, "Give both the same `prefix`.", sender.where)

    def never_run(self, workers: Sequence[Use], is_in_code: Callable[[str], bool]) -> Iterator[Gap]:
        """`is_in_code` searches the app for a pattern."""
        for use in workers:
            autorun = self._of(use).get("autorun")
            if autorun and not autorun.value and not is_in_code(_call_of_run(use, workers)):
                message = (
                    "A worker may have `autorun: false`, and we see no call of its `run()`. It then takes no jobs."
                )
                yield Gap("worker_may_not_run", message, "Call its `run()`, or remove the option.", use.where)

    def _prefix(self, use: Use) -> tuple[object, bool]:
        """Its value, and whether that is certain. Two that we cannot work out count as one."""
        prefix = self._of(use).get("prefix")
        return (prefix.value, prefix.fact.certain) if prefix else (_DEFAULT_PREFIX, True)

    def _of(self, use: Use) -> dict[str, Option]:
        given = _written(use)
        written = self._evaluator.value_of(Expression(use.call.file, given)) if given else UNKNOWN
        if written.known and SPREAD not in written.entries:
            return written.entries
        shared = (self._exported(name).entries for name in shared_options(use))
        return {key: value for entries in (*shared, written.entries) for key, value in entries.items()}


def _written(use: Use) -> Node | None:
    """They follow the queue's name, and a worker's function."""
    is_worker = callee_of(use.call.node).endswith("Worker")
    given = arguments_of(use.call.node)[2 if is_worker else 1 :] if use.package.endswith("bullmq") else []
    return given[0] if given else None


def _call_of_run(worker: Use, workers: Sequence[Use]) -> str:
    """On its own variable, or on one that may hold any worker."""
    others = "|".join(re.escape(use.variable) for use in workers if use.variable not in ("", worker.variable))
    return rf"\b(?!(?:{others})[?!]?\.run)(?:{re.escape(worker.variable) or 'w'}|w|\w*[wW]orker\w*)[?!]?\s*\.run\("
