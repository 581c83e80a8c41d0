"""arq, which cancels its jobs on a stop and runs them again."""

from nebula_review.engine.base.facts import Claim, Fact, default, read_at, unknown
from nebula_review.engine.frameworks.python.arq import Cancelling, read_cancelling
from nebula_review.engine.model.programs import DRAINS, Drain, Fate, Limit, Program, Role, Work
from nebula_review.engine.parsers.python.names import Namespace
from nebula_review.engine.runtimes import Launch, operands, runtime
from nebula_review.engine.runtimes._python import python_code, unread_jobs
from nebula_review.engine.runtimes._shapes import ask_longest, handles, one_off, unknown_length

_SIGNALS, _LOCK = "arq.signals", "arq.lock"
_WAIT = "job_completion_wait"
_SETTINGS = ("handle_signals", _WAIT, "retry_jobs", "max_tries")
_KILLED = Claim("A killed job runs again from the start once its lock expires, if it has tries left.", (_LOCK,))
_CANCELS = Claim(
    f"A job that outlasts `{_WAIT}`, 0 s by default, is cancelled and runs again from the start. One that "
    "blocks, with no `await`, holds up the stop until it ends or is killed.",
    (_SIGNALS, "arq.cancelled"),
)


@runtime("arq")
def arq(launch: Launch) -> Program:
    if launch.flag("--check"):
        return one_off(launch, "arq", "arq --check")
    owner = _settings_class(launch)
    settings = {name: owner.value_of(name) for name in _SETTINGS if name in owner.bindings} if owner else None
    signals = handles(_SIGNALS, SIGTERM=DRAINS, SIGINT=DRAINS)
    wait: Fact[float | None] = default(0.0, f"`{_WAIT}`", _SIGNALS, launch.where)
    if settings is None:
        signals = signals.assuming("Its settings leave `handle_signals` on.")
        settings, wait = {}, unknown(wait.label, launch.where)
    if (handling := settings.get("handle_signals")) and not handling.value:
        signals = handling.fact.to({}, signals.label).replace(source=_SIGNALS)
    if waiting := settings.get(_WAIT):
        wait = waiting.limit(_SIGNALS).seconds.replace(label=wait.label)
    has_one_try = "max_tries" in settings and settings["max_tries"].value == 1
    retries = ("retry_jobs" not in settings or settings["retry_jobs"].value) and not has_one_try
    program = Program(
        runtime="arq",
        name="arq",
        role=Role.WORKER,
        where=launch.where,
        signals=signals,
        overlap=Claim("A lock in Redis gives each job to one worker, so old and new ones can share a queue.", (_LOCK,)),
        work=Work("job", unknown_length(launch, "job"), Fate.FAILED if has_one_try else Fate.RERUN, _KILLED),
        drain=Drain(
            Limit(wait, template=f"{_WAIT} = {{}}"),
            at_limit=Fate.REQUEUED if retries else Fate.FAILED,
            clean_exit_proves=False,
        ),
        exits_by_design=read_at("--burst", "`--burst`", launch.where) if launch.flag("--burst") else None,
        costs=(_CANCELS,) if retries and signals.value else (),
        gaps=unread_jobs(launch, "arq"),
    )
    return _as_its_jobs_allow(launch, program, read_cancelling(owner)) if owner and retries else program


def _as_its_jobs_allow(launch: Launch, program: Program, cancelling: Cancelling) -> Program:
    """A job is handed back only if it reaches an `await`, and then lets the cancellation through."""
    assert program.work
    assert program.drain.limit
    if where := cancelling.swallows:
        text = f"`{where}` catches the cancellation, so arq takes the job for done and does not run it again."
        work = program.work.replace(consequence=Claim(text, ("arq.cancelled",)))
        return program.replace(work=work, drain=program.drain.replace(at_limit=Fate.LOST), costs=())
    if cancelling.blocks and program.drain.limit.seconds.value == 0:
        why = f"The job at `{cancelling.blocks}` blocks, with no `await`, so arq cannot cancel it and hand it back."
        work = program.work.replace(longest=ask_longest(launch, "job", why))
        return program.replace(work=work, drain=Drain(clean_exit_proves=False))
    return program


def _settings_class(launch: Launch) -> Namespace | None:
    """None unless they are a class that we can read. arq takes only its own attributes, never inherited ones."""
    names = operands(launch.argv[1:], ("--watch", "--custom-log-dict"))
    target = python_code(launch).resolve(names[0]) if names else None
    inside = target.inside if target and not target.function else None
    return inside if inside and inside.node else None
