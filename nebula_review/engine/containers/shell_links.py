"""What a shell that keeps running does with a stop signal."""

import posixpath
import re
from collections.abc import Sequence

from nebula_review.engine.base.facts import Fact, assumed, read_at
from nebula_review.engine.base.records import Record
from nebula_review.engine.containers.background import background_job
from nebula_review.engine.containers.exec_repair import command_with_exec, exec_advice
from nebula_review.engine.containers.invocation import Invocation, Node
from nebula_review.engine.containers.shell.follow import follow
from nebula_review.engine.containers.shell.trace import Step, Trace, Trap
from nebula_review.engine.files.budget import Budget
from nebula_review.engine.files.filesystem import File
from nebula_review.engine.model.container import Child, Link, programs_in
from nebula_review.engine.model.deployment import UNSEEN, Argv, Restart, signal_name
from nebula_review.engine.model.findings import Advice

_KILLERS = ("kill", "pkill", "killall")
_IDLE = ("wait", "sleep", "rm")


class Job(Record):
    step: Step
    node: Node


class RunningShell(Record):
    call: Invocation
    trace: Trace
    name: str
    inline: str | None  # the text after `-c`
    argv: Argv  # `$0` and the arguments

    @property
    def kind(self) -> Fact[str | None]:
        if self.call.name == "sh":
            return self.call.context.image.shell
        return read_at("bash" if self.call.name == "zsh" else self.call.name, "The shell", self.call.where)

    def hands_over(self, step: Step) -> bool | None:
        """Whether the shell execs this command by itself. None if that depends on which shell `/bin/sh` is."""
        if self.inline is None or step.tail is None or step.piped or self.trace.traps or self.kind.value == "dash":
            return False
        if self.kind.value == "bash":
            return step.tail == "top" and not step.command.redirects
        # ash looks for the end of the text right after the command, so a final line break prevents the exec.
        return False if self.inline.rstrip(" \t").endswith("\n") else True if self.kind.value == "ash" else None

    def foreground_link(self, step: Step, node: Node | None) -> Link:
        """A shell that waits for a command in the foreground. A trap does not run until that command has ended."""
        children = (Child(node),) if node else ()
        if step.piped:
            text = (
                "With a pipe, the shell keeps running and gets the signal. Let the program write to its own output, "
                "and start it with `exec`."
            )
            repair: Argv | Advice = Advice("Take the program out of the pipe", text, step.where)
        else:
            repair = self._exec_repair(step)
        clause = "runs it in a pipe" if step.piped else "runs it without `exec`"
        link = self._link(f"{clause} and passes no signal on", step, children).replace(repair=repair)
        is_dash = self.kind.value == "dash"
        if is_dash and self.inline is not None and step.tail and not step.piped and not self.trace.traps:
            basis = self.kind.to("is dash here, which stays in place and passes no signal on")
            link = link.replace(basis=basis.replace(source="docker.shell.exec"))
        trapped = frozenset(self.trace.traps)
        if self.call.group_signal and trapped:
            basis = link.basis.to("gets the signal together with its program, and waits for it")
            return link.replace(basis=basis, passes=trapped)
        return link.replace(ignores=link.ignores | trapped)

    def assumed_exec_link(self, step: Step, node: Node) -> Link:
        note = "`/bin/sh` in the image is ash or bash, which hand over to their last command. dash would not."
        basis = assumed("is taken to hand over to its last command", self.kind.label, note, "docker.shell.exec")
        # Which shell it is matters only to a program with work to finish.
        matters = any(path.program.work_at_stake for path in programs_in(node))
        basis = basis.replace(where=step.where, question=self.kind.question if matters else None)
        repair = self._exec_repair(step)
        return Link(self.name, basis, step.where, (Child(node),), repair=repair, replaced=True)

    def loop_link(self, step: Step, nodes: Sequence[Node]) -> Link:
        again: Fact[Restart] = read_at("always", "The script's loop", step.where)
        link = self._link("runs it in a loop and passes no signal on", step, ())
        text = "Start the program with `exec`, and let the platform's restart policy or a supervisor start it again."
        link = link.replace(
            children=tuple(Child(node, restart=again) for node in nodes),
            repair=Advice("Take the program out of the loop", text, step.where),
        )
        if not self.trace.traps:
            return link
        note = "The script's trap runs only after the current command has ended by itself."
        return link.replace(basis=link.basis.assuming(note), ignores=frozenset(self.trace.traps))

    def wait_link(self, index: int, jobs: Sequence[Job]) -> Link:
        """A shell in `wait`, the one place where a trap runs at once."""
        step = self.trace.steps[index]
        waits_again = step.repeats or any(later.argv[0] == "wait" for later in self.trace.steps[index + 1 :])
        traps = dict(self.trace.traps)
        if (on_exit := traps.pop("SIGEXIT", None)) and self.kind.value == "bash":
            traps = dict.fromkeys(("SIGTERM", "SIGINT"), on_exit.replace(exits=True)) | traps
        acting = {name: trap for name, trap in traps.items() if self.call.group_signal or _does_something(trap)}
        passes = {
            name: trap
            for name, trap in acting.items()
            if _waits(trap) or (waits_again and not trap.exits) or _runs_a_stop_command(trap)
        }
        ignores = {name for name, trap in traps.items() if trap.ignores}
        usual = passes.get("SIGTERM") or next(iter(passes.values()), None)
        if usual is None:
            does = "exits without waiting for it" if acting else "passes no signal on"
            link = self._link(f"runs it in the background and {does}", jobs[0].step, ())
            children = tuple(Child(job.node) for job in jobs)
        else:
            link = self._link("traps the signal, passes it on and waits", jobs[0].step, ())
            children = tuple(self._signalled(job, usual, passes) for job in jobs)
            if _runs_a_stop_command(usual):
                note = "The script's trap stops its programs gracefully and waits for them."
                link = link.replace(basis=link.basis.assuming(note))
        # A bare `wait` lasts until the last job has ended.
        if len(jobs) > 1 and step.argv == ("wait",):
            children = tuple(
                background_job(child.node).replace(reached=child.reached, signal=child.signal) for child in children
            )
        text = (
            "Start a single program with `exec`. For several, trap the signal, pass it to each and wait again: "
            "`trap 'kill -TERM $pids; wait' TERM INT QUIT`."
        )
        return link.replace(
            children=children,
            passes=frozenset(passes),
            abandons=frozenset(traps.keys() - passes.keys() - ignores),
            ignores=link.ignores | ignores,
            repair=Advice("Pass the signal to the background job", text, jobs[0].step.where),
        )

    def _exec_repair(self, step: Step) -> Argv | Advice:
        command = self.inline and command_with_exec(self.call, self.inline, self.trace, step, self._follow)
        return command or exec_advice(self.call, self.trace, step)

    def _follow(self, script: str) -> Trace:
        file, files = File(script, self.call.where, embedded=True), self.call.files.replace(budget=Budget())
        return follow(file, self.argv[0], self.argv[1:], files, self.call.variable)

    def _signalled(self, job: Job, usual: Trap, passes: dict[str, Trap]) -> Child:
        sent = {name: _sent_to(job, trap) for name, trap in passes.items()}
        signal = _sent_to(job, usual)
        if signal is None:
            return Child(job.node, reached=bool(self.call.group_signal) or _runs_a_stop_command(usual))
        if all(name == sent_on for name, sent_on in sent.items()) or UNSEEN in signal:
            return Child(job.node)
        return Child(job.node, signal=read_at(signal, "The signal that the trap sends", usual.steps[0].where))

    def _link(self, clause: str, step: Step, children: tuple[Child, ...]) -> Link:
        basis = read_at(clause, f"`{self.name}`", step.where, "docker.shell")
        ignores = frozenset({"SIGQUIT"} if self.kind.value in ("bash", "ash") else ())
        return Link(self.name, basis, step.where, children, ignores=ignores)


def _name(step: Step) -> str:
    return posixpath.basename(step.argv[0])


def _does_something(trap: Trap) -> bool:
    return any(_name(step) not in _IDLE for step in trap.steps)


def _waits(trap: Trap) -> bool:
    return any(step.argv[0] == "wait" or step.argv[:2] == ("kill", "-0") for step in trap.steps)


def _runs_a_stop_command(trap: Trap) -> bool:
    """As with `nginx -s quit` or `horizon:terminate`, whose effect we do not follow."""
    return any(_name(step) not in (*_KILLERS, *_IDLE, "pgrep", "date") for step in trap.steps)


def _sent_to(job: Job, trap: Trap) -> str | None:
    for step in trap.steps:
        words = step.argv[1:]
        if _name(step) not in _KILLERS or words[:1] == ("-0",):
            continue
        signal = "SIGTERM"
        if words[:1] == ("-s",) and len(words) > 1:
            signal, words = signal_name(words[1]), words[2:]
        elif words and re.fullmatch(r"-([0-9]+|[A-Z]{3}\w*)", words[0]):
            signal, words = signal_name(words[0][1:]), words[1:]
        jobs = [word.lstrip("-") for word in words if word.lstrip("-").startswith("%")]
        if job.step.job in jobs or not jobs:
            return signal
    return None
