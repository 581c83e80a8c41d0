"""Where a condition cannot be decided, every branch is followed and its steps are marked as uncertain."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, repeat

from nebula_review.engine.containers.shell.commands import Commands
from nebula_review.engine.containers.shell.state import Flow, State, Status, merged
from nebula_review.engine.containers.shell.trace import Step
from nebula_review.engine.files.filesystem import File
from nebula_review.engine.model.deployment import Argv, Lookup

Branch = Callable[[], None]


def _started(step: Step) -> tuple[Argv, bool]:
    return step.argv, step.execs


def _only_if(step: Step, condition: str = "") -> Step:
    return step.replace(certain=False, conditions=(condition, *step.conditions))


class Branching(Commands):
    def __init__(self, file: File, name: str, state: State, inherited: Lookup) -> None:
        super().__init__(file, name, state, inherited)
        self.uncertain_files: set[str] = set()
        # Each `break`, `continue` or `return` that may have been taken: its state, and the number of steps before it.
        self._escapes: list[tuple[State, int]] = []

    def _catching(self, flow: Flow, run: Branch) -> None:
        """Runs something that `break`, `continue` or `return` leaves."""
        before, first = self.state, len(self._escapes)
        run()
        mine = [(state, count) for state, count in self._escapes[first:] if state.flow is flow]
        self._escapes[first:] = [escape for escape in self._escapes[first:] if escape[0].flow is not flow]
        states = [state for state, _ in mine] + ([self.state] if self.state.flow in (Flow.RUNNING, flow) else [])
        if mine and self.state.flow is not Flow.FAILED:
            self._mark(min(count for _, count in mine), _only_if)
        if states:
            self.state = merged(states, before).replace(flow=Flow.RUNNING)

    def _for_possible_arguments(self, run: Branch, uses_arguments: bool) -> None:
        def run_with(arguments: Argv) -> None:
            self.state = self.state.replace(arguments=(arguments,))
            run()

        if uses_arguments and len(self.state.arguments) > 1:
            self._fork([partial(run_with, arguments) for arguments in self.state.arguments])
        else:
            run()

    def _fork(self, branches: Sequence[Branch], conditions: Sequence[str] = ()) -> None:
        """Follows each branch from the same state. We assume that one which ends in an error is not taken."""
        before, earlier = self.state, self.steps
        results: list[tuple[State, list[Step], str]] = []
        for branch, condition in zip(branches, chain(conditions, repeat("")), strict=False):
            self.state, self.steps = before, []
            branch()
            if self.state.flow is not Flow.FAILED:
                results.append((self.state, self.steps, condition))
        self.steps = earlier
        shared = set.intersection(*(set(map(_started, steps)) for _, steps, _ in results)) if results else set()
        for index, (_, steps, condition) in enumerate(results):
            earlier += (
                _only_if(step, condition)
                if _started(step) not in shared
                else step
                if step.certain or len(results) == 1
                else _only_if(step)
                for step in steps
                if not (index and _started(step) in shared and not step.execs)
            )
        going_on = [state for state, _, _ in results if state.flow is Flow.RUNNING]
        leaving = [state for state, _, _ in results if state.flow in (Flow.BREAK, Flow.CONTINUE, Flow.RETURN)]
        states = going_on or leaving[:1] or [state for state, _, _ in results]
        self._escapes += ((state, len(earlier)) for state in (leaving if going_on else leaving[1:]))
        self.state = merged(states, before) if states else before.replace(status=Status.EXPECTED)
        for state in (state for state in states if state.files is not self.state.files):
            self.uncertain_files.update(
                layer.target for layer in set(state.files.layers) - set(self.state.files.layers)
            )

    def _mark(self, first: int, change: Callable[[Step], Step]) -> None:
        self.steps[first:] = map(change, self.steps[first:])

    def _resume(self, first_escape: int) -> None:
        """A loop that can be left is a wait or a retry, so what comes after it is as certain as what came before."""
        self._escapes[first_escape:] = [(state, len(self.steps)) for state, _ in self._escapes[first_escape:]]
