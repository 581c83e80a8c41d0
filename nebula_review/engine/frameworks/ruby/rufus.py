"""rufus-scheduler, which an initializer starts in every process that loads the app."""

import re
from collections.abc import Iterator

from nebula_review.engine.base.facts import YES_OR_NO, Claim, Fact, Question, default, is_yes, read_at, unknown
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.files.filesystem import File
from nebula_review.engine.frameworks.ruby.app import RubyApp
from nebula_review.engine.model.programs import LOCKED, SIGNALS, Program, Role, Schedule, Task

RUNTIME = "rufus-scheduler"

_SOURCE = "rufus.instances"
_STARTS = lazy_pattern(r"Rufus::Scheduler\.(new|singleton|s|start_new)\b")
_TASK = lazy_pattern(r"""\.(every|cron|interval)\b[ (]*(?:["']([\w */,.:-]+)["'])?""")
_GUARDED = lazy_pattern(r"lock|\b(if|unless)\b", re.IGNORECASE)


def schedulers_in(app: RubyApp) -> Iterator[Program]:
    for file in app.initializers:
        lines = [line.partition("#")[0] for line in file.text.split("\n")]
        tasks = [
            Task(f"{found[1]} {found[2] or ''}".strip(), file.at(number), found[2] or "unknown", None)
            for number, line in enumerate(lines, 1)
            if (found := _TASK.search(line))
        ]
        if tasks and any(map(_STARTS.search, lines)):
            yield _scheduler(app, file, tasks, is_guarded=any(map(_GUARDED.search, lines)))


def _scheduler(app: RubyApp, file: File, tasks: list[Task], is_guarded: bool) -> Program:
    path, where = file.where.file, tasks[0].where
    locked: Fact[bool | None] = read_at(False, LOCKED, where, _SOURCE)
    if is_guarded:
        question = Question(
            f"timers-locked:{path}",
            f"Does each task in `{path}` run only once, however many processes load the app?",
            "The file has a condition or a lock that we cannot judge. A lock file holds only within one container.",
            "choice",
            YES_OR_NO,
        )
        locked = app.context.apply_answer(unknown(LOCKED, where, _SOURCE), question, is_yes)
    own = tuple(task.replace(one_server=locked.value) for task in tasks)
    schedule = Schedule(f"{RUNTIME} in {path}", locked, (_SOURCE,), own)
    overlap = Claim(f"Each process that loads `{path}` fires its tasks.", (_SOURCE,))
    return Program(RUNTIME, RUNTIME, Role.SCHEDULER, where, default({}, SIGNALS, _SOURCE), overlap, schedule=schedule)
