"""Node.js and Bun, which finish nothing unless the app's own code handles the signal."""

import posixpath
import re
from collections.abc import Sequence

from nebula_review.engine.base.facts import (
    YES_OR_NO,
    Claim,
    Fact,
    Location,
    Origin,
    Question,
    assumed,
    default,
    is_yes,
    read_at,
    unknown,
)
from nebula_review.engine.files.filesystem import FileSystem
from nebula_review.engine.files.options import UNKNOWN
from nebula_review.engine.frameworks._sources import unfollowed_library
from nebula_review.engine.frameworks.node import servers
from nebula_review.engine.frameworks.node.handlers import Handler
from nebula_review.engine.frameworks.node.libraries import BULL, BULLMQ, BY_PACKAGE, PG_BOSS, UNFOLLOWED, Library
from nebula_review.engine.frameworks.node.program import Script, find_source, read_program
from nebula_review.engine.frameworks.node.projects import source_in_repository
from nebula_review.engine.frameworks.node.values import Evaluator, Expression
from nebula_review.engine.model.backends import conventional_backends
from nebula_review.engine.model.deployment import Argv, Kind, Service
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.model.jobs import Consumer, QueueAddress, unknown_queue
from nebula_review.engine.model.programs import (
    ABORTS,
    DRAINS,
    LOCKED,
    SIGNALS,
    Drain,
    Fate,
    Limit,
    Program,
    Queue,
    Reaction,
    Role,
    Schedule,
    Signals,
    Work,
)
from nebula_review.engine.parsers.package_json import read_package
from nebula_review.engine.runtimes import Launch, executable_of, operands, runtime
from nebula_review.engine.runtimes._options import environ_of
from nebula_review.engine.runtimes._shapes import ask_longest, ask_overlap, one_off, unknown_length, web_server
from nebula_review.engine.runtimes.described import declaration_for

_TAKE_A_VALUE = {"-r", "--require", "--import", "--loader", "--preload", "--env-file", "--conditions", "--cwd"}
_TAKE_A_VALUE |= {"-P", "--project", "--tsconfig"}
_NO_ENTRY_FILE = ("-e", "--eval", "-p", "--print", "--run", "--test")
_WORKERS_NAME = re.compile("worker|queue|consumer|processor", re.IGNORECASE)
_WORKERS_SERVICE = r"(?i)(^|[-_./])(worker|consumer)s?(/|$)"
_RUNS_ONCE = re.compile(r"migrat|seed|setup|\binit\b", re.IGNORECASE)
_NITRO = "nitro.signals"
_USUAL = {"SIGTERM": DRAINS, "SIGINT": DRAINS}
_SERVERS = frozenset({"@nestjs/core", "express", "fastify", "hono", "http", "koa", "next", "node:http"})
_ADD_QUEUE = "Start the worker of `{queue}` in `{process}` too, or in a process of its own."


@runtime("node", "nodejs", "bun", "ts-node")
def node(launch: Launch) -> Program | None:
    entry = _entry(launch)
    # An Inertia SSR bundle has a runtime of its own.
    if entry is None or re.search(r"(^|/)ssr(/|\.[cm]?js$)", entry):
        return None
    script = _read(launch, entry) or _read_generated(launch, entry) or _read_in_repository(launch, entry)
    if script is None:
        library = _likely_library(launch, entry)
        # Code that we cannot see may well answer a health check.
        return library and _worker(launch, library, None).replace(listens=True, consumer=_consumer(launch, None))
    return _described(launch, entry, script)


@runtime("astro", "next", "nuxt", "remix-serve", "react-router-serve")
def framework_server(launch: Launch) -> Program | None:
    command = "".join(launch.argv[1:2])
    is_built = command == "start" or executable_of(launch.argv).endswith("-serve")
    script = _read_generated(launch, "") if is_built or command in ("dev", "preview") else None
    return script and _described(launch, command, script if is_built else script.replace(framework_stop=""))


def _described(launch: Launch, entry: str, script: Script) -> Program | None:
    script = script.given(launch.context.variables)
    program = _program(launch, entry, script)
    if program is None:
        return None
    gaps = program.gaps + tuple(
        unfollowed_library(name, script.packages[name]) for name in sorted(UNFOLLOWED & script.packages.keys())
    )
    if script.timer is None and (timer := script.possible_timer):
        message = f"`{timer.where.file}` uses `{timer.package}`, and we cannot tell whether {launch.subject} starts it."
        remedy = "Check that it does not, or that each task is locked or harmless when it runs twice."
        gaps += (Gap("scheduler_not_traced", message, remedy, timer.where),)
    elif script.timer is None and script.own_loop and _is_beside_its_work(script.own_loop, program, script):
        message = f"{launch.subject} seems to do background work too, in `{script.own_loop.file}`."
        remedy = "Check that a stop lets that work finish, and that two instances do not both do it."
        gaps += (Gap("scheduler_not_traced", message, remedy, script.own_loop),)
    elif script.timer is None and script.interval and program.role is Role.WORKER and script.workers:
        message = f"Beside its jobs, {launch.subject} repeats a task with `setInterval`. So does every other instance."
        remedy = "Check that the task is locked, or harmless when it runs twice."
        gaps += (Gap("scheduler_not_traced", message, remedy, script.interval),)
    return _with_schedule(launch, program, script).replace(
        consumer=_consumer(launch, script, program.role), gaps=gaps, seen_to_stay=script.serves
    )


def _is_beside_its_work(loop: Location, program: Program, script: Script) -> bool:
    """In a worker's own files, an interval is more often a heartbeat."""
    has_jobs = program.role is Role.WORKER and bool(script.workers)
    return program.role is Role.WEB or (has_jobs and re.search("(?i)cron|schedul", loop.file) is not None)


def _program(launch: Launch, entry: str, script: Script) -> Program | None:
    name = executable_of(launch.argv).removesuffix("js")
    title, is_named_as_worker = f"{name} {entry}", _is_named_as_worker(launch, entry)
    is_among_workers = is_named_as_worker or bool(_WORKERS_NAME.search(script.source))
    workers = script.workers or (script.possible_workers if is_among_workers else ())
    if workers and script.listens and not is_among_workers and (twin := _twin_for_work(launch)):
        message = f"{launch.subject} runs the same code as `{twin}`. We assumed that only `{twin}` starts its workers."
        remedy = f"Check that. If it takes jobs too, give it the grace of `{twin}`."
        return _server(launch, name, title, script).replace(
            gaps=(Gap("worker_not_traced", message, remedy, workers[0].where),)
        )
    if workers:
        worker = _worker(launch, BY_PACKAGE[workers[0].package], script)
        return worker.replace(listens=script.listens or not script.complete)
    takes_work = script.consumer is not None or (is_among_workers and script.stays)
    # A worker often listens too, for its health check.
    if script.listens and not (is_named_as_worker or takes_work):
        return _server(launch, name, title, script)
    if declaration_for(launch):
        return None
    stays = takes_work or script.stays or script.timer is not None
    waits = any(handler.waits for handler in script.handlers)
    # What it starts as another process may be the real program.
    if script.spawns and not (takes_work or script.timer or waits):
        return None
    arguments = launch.argv[launch.argv.index(entry) + 1 :] if entry in launch.argv else ()
    if not (stays or script.listens) and _RUNS_ONCE.search(" ".join((posixpath.basename(entry), *arguments[:1]))):
        return one_off(launch, name, title)
    may_serve = script.listens or not _SERVERS.isdisjoint(script.packages) or not script.complete
    if launch.process.kind is not Kind.RESIDENT or (may_serve and not (is_among_workers or takes_work)):
        return None
    if script.timer and not waits and not script.consumer:
        return Program(name, title, Role.SCHEDULER, launch.where, _signals(launch, script), Claim(""))
    if waits or stays or (is_named_as_worker and script.own_loop) or not UNFOLLOWED.isdisjoint(script.packages):
        return _own_worker(launch, title, script).replace(listens=may_serve)
    return None


def _is_named_as_worker(launch: Launch, entry: str) -> bool:
    """An app often has one entry file for all its processes. A name such as `worker-dashboard` does not count."""
    return bool(_WORKERS_NAME.search(entry) or re.search(_WORKERS_SERVICE, launch.spec.name))


def _twin_for_work(launch: Launch) -> str | None:
    """A worker's service with the same image and command, told apart by a variable such as `ROLE=worker`."""

    def words_of(service: Service) -> list[Argv]:
        return [fact.value for spec in service.containers for fact in (spec.entrypoint, spec.command) if fact]

    def says_worker(service: Service) -> set[str]:
        return {name for name, variable in service.variables.items() if "worker" in str(variable.value.value).lower()}

    own = launch.context.service
    twins = (other for other in launch.context.environment.services if re.search(_WORKERS_SERVICE, other.name))
    return next(
        (
            twin.name
            for twin in twins
            if (twin.code, words_of(twin)) == (own.code, words_of(own))
            and says_worker(twin) & (own.variables.keys() - says_worker(own))
        ),
        None,
    )


def _server(launch: Launch, runtime: str, name: str, script: Script) -> Program:
    drain = Drain(clean_exit_proves=False)
    if script.framework_stop == _NITRO:
        instead = "Set `NITRO_SHUTDOWN_TIMEOUT`, in milliseconds."
        drain = drain.replace(limit=Limit(default(30.0, "`NITRO_SHUTDOWN_TIMEOUT`", _NITRO), instead=instead))
    server = web_server(launch, runtime, name, _signals(launch, script), drain)
    return _unless_handled(server, "calls `server.close()` and exits when that is done", "node.signals")


def _own_worker(launch: Launch, name: str, script: Script) -> Program:
    """It uses no job library that we know, but its code takes messages, keeps looping or asks for time to finish."""
    cut = Claim("Its own code decides what happens to a job that is cut off.", ("node.signals",))
    longest = ask_longest(launch, "job", "Its own signal handler decides how long it waits.")
    program = Program(
        runtime="node-worker",
        name=name,
        role=Role.WORKER,
        where=launch.where,
        signals=_signals(launch, script),
        overlap=Claim("It takes messages from a broker. We assumed that each message goes to only one instance."),
        work=Work("job", longest, Fate.LOST, cut),
        drain=Drain(_forced_exit(launch, script), clean_exit_proves=False),
    )
    program = _unless_handled(program, "lets the running job finish and then exits", "node.signals")
    if script.consumer:
        return program
    may_overlap = ask_overlap(launch)
    return program.replace(
        overlap=Claim("Two may run at once only if its own code gives each job to one of them.", (), (may_overlap,)),
        schedule=None if may_overlap.value else Schedule(name, may_overlap, ()),
    )


def _consumer(launch: Launch, script: Script | None, role: Role = Role.WORKER) -> Consumer | None:
    """Every queue that it may take, so that we never report a queue as unserved on a guess."""
    frameworks = launch.app.frameworks if launch.app else ()
    names = {job.where: job.name for framework in frameworks for job in framework.jobs}
    uses = script.possible_workers if script else ()
    queues = []
    for use in uses:
        runs = script and script.runs[use.call]
        if runs is not False:
            # A queue with no name is a gap, unless another worker takes every queue that has jobs.
            name = names.get(use.where) if runs or role is not Role.WORKER else None
            queues.append(QueueAddress(BY_PACKAGE[use.package].jobs, name))
    if script is None or not script.complete:
        queues += (unknown_queue(library.jobs) for library in (BULLMQ, BULL, PG_BOSS))
    return Consumer(queues[0].library, tuple(dict.fromkeys(queues)), _ADD_QUEUE, is_guess=not uses) if queues else None


def _with_schedule(launch: Launch, program: Program, script: Script) -> Program:
    if script.timer is None:
        return program
    package, where = script.timer.package, script.timer.where
    question = Question(
        launch.question_id("timers-locked"),
        f"Is every `{package}` task of {launch.subject} locked, or harmless when it runs twice?",
        "Each instance fires its own tasks, so they run twice while two are up.",
        "choice",
        YES_OR_NO,
    )
    nothing: Fact[bool | None] = unknown(LOCKED, where, "node.cron")
    schedule = Schedule(
        f"{package} in {where.file}", launch.context.apply_answer(nothing, question, is_yes), ("node.cron",)
    )
    overlap = Claim(f"Each instance fires the tasks that `{where.file}` gives to `{package}`.", ("node.cron",))
    return program.replace(schedule=schedule, overlap=overlap)


def _entry(launch: Launch) -> str | None:
    if launch.flag(*_NO_ENTRY_FILE):
        return None
    entry = next((word for word in operands(launch.argv[1:], _TAKE_A_VALUE) if word != "run"), None)
    if entry is None or posixpath.splitext(entry)[1]:
        return entry
    # A folder, as in `node .`, stands for the `main` of its package.
    file = launch.context.files.read(posixpath.join(entry, "package.json"))
    package = file and read_package(launch.context.workspace, file)
    return posixpath.normpath(posixpath.join(entry, package.main)) if package and package.main else entry


def _read(launch: Launch, entry: str) -> Script | None:
    if launch.context.image.app is None and not launch.context.service.mounts:
        return None
    return _read_source(launch.context.files, find_source(launch.context.files, entry))


def _read_in_repository(launch: Launch, entry: str) -> Script | None:
    if launch.context.image.app is None or "node_modules/" in entry:
        return None
    return _read_source(launch.context.files, source_in_repository(launch.context, entry))


def _read_source(files: FileSystem, source: str | None) -> Script | None:
    key = ("node", files.layers, files.workdir, source)
    return files.workspace.cached(key, lambda: read_program(files, source)) if source else None


def _read_generated(launch: Launch, entry: str) -> Script | None:
    """A server that a framework's build makes, known by its command or by the name that the build gives it."""
    name, context = executable_of(launch.argv), launch.context

    def before(ending: str) -> str | None:
        found = re.fullmatch(rf"(|.*?/){ending}", posixpath.normpath(entry))
        return found and found[1]

    if name == "next" or (posixpath.basename(entry) == "server.js" and "dist/" not in entry):
        return servers.read_next_server(context, posixpath.dirname(entry).removesuffix(".next/standalone"))
    if (folder := before(r"(\.output/)?server/index\.mjs")) is not None or name == "nuxt":
        return servers.read_nitro_server(context, folder or "")
    if (folder := before(r"(dist/)?server/entry\.mjs")) is not None or name == "astro":
        return servers.read_astro_server(context, folder or "")
    if (folder := before(r"build(/index(\.js)?)?")) is not None:
        return servers.read_sveltekit_server(context, folder)
    return servers.read_remix_server(context) if name.endswith("-serve") else None


def _likely_library(launch: Launch, entry: str) -> Library | None:
    """For an entry file that we cannot see, such as a bundle."""
    package = launch.context.files.read("package.json") if _WORKERS_NAME.search(entry) else None
    return next((library for name, library in BY_PACKAGE.items() if package and f'"{name}"' in package.text), None)


def _signals(launch: Launch, script: Script | None) -> Fact[Signals]:
    if script and script.handlers:
        return _handled(launch, script)
    if script and script.framework_stop and not script.workers:
        return default(_USUAL, SIGNALS, script.framework_stop, launch.where)
    # Some of the libraries that we do not follow have handlers of their own.
    if script and script.complete and UNFOLLOWED.isdisjoint(script.packages):
        return default({}, SIGNALS, "node.signals", launch.where)
    question = _finishes_work(
        launch, "Node.js does not do that by itself, and we could not see all of the program's code."
    )
    question = question.replace(settled_by="its entry file and what that imports")
    note = "The app's code handles SIGTERM and finishes its work."
    guess: Fact[Signals] = assumed(_USUAL, SIGNALS, note, "node.signals", launch.where)
    # Most workers have a handler and most servers have none, so we assume nothing about a server.
    if script and not script.workers:
        guess = guess.replace(origin=Origin.UNKNOWN, note="")
    return launch.context.apply_answer(guess, question, lambda answer: _USUAL if answer == "yes" else {})


def _handled(launch: Launch, script: Script) -> Fact[Signals]:
    # Apps use these two to dump their heap or reopen a log, so they count only where the deploy sends one.
    sent = launch.spec.stop.signal or launch.context.image.stop_signal
    handlers = [handler for handler in script.handlers if handler.signal not in {"SIGUSR1", "SIGUSR2"} - {sent.value}]
    reactions = _reactions(handlers)
    sure = [handler for handler in handlers if script.runs[handler.call]]
    without = _reactions(sure)
    if all(reactions.get(name) == without.get(name) for name in (*_USUAL, "SIGQUIT")):
        return read_at(reactions, SIGNALS, script.handlers[0].where, "node.signals")
    where = next(handler.where for handler in handlers if handler not in sure)
    question = _finishes_work(launch, f"It installs a handler under a condition that we cannot decide ({where}).")
    best = reactions | _reactions([handler for handler in handlers if handler.waits or handler in sure])
    worst = without | {name: reaction for name, reaction in reactions.items() if reaction == ABORTS}
    guess = assumed(best, SIGNALS, "The app's code finishes its work on the stop signal.", "node.signals", where)
    return launch.context.apply_answer(guess, question, lambda answer: best if answer == "yes" else worst)


def _reactions(handlers: Sequence[Handler]) -> dict[str, Reaction]:
    """Every listener runs, so one that exits at once undoes the others."""
    hasty = {handler.signal for handler in handlers if not handler.waits}
    names = sorted({handler.signal for handler in handlers}, key=lambda name: (name != "SIGTERM", name))
    reraised = {handler.signal for handler in handlers if handler.reraises}
    return {name: ABORTS if name in hasty else DRAINS.replace(reraises=name in reraised) for name in names}


def _unless_seen_to_close(launch: Launch, library: Library, program: Program) -> Program:
    """A handler that only closes the database, or does not await the worker, still kills the job."""
    call, signals = f"`{library.stop_call}`", program.signals
    question = _finishes_work(launch, f"It has a signal handler, but we cannot be sure that it waits for {call}.")
    note = "Its handler waits for every worker before it exits."
    waits = launch.context.apply_answer(assumed(True, "It waits", note, where=signals.where), question, is_yes)
    if not waits.value:
        return program.replace(signals=waits.to(dict.fromkeys(signals.value, ABORTS), SIGNALS))
    needed = Claim(
        f"Its handler has to await {call} for every worker before it exits.", (library.stop_source,), (waits,)
    )
    return program.replace(alternatives=(needed,))


def _finishes_work(launch: Launch, why: str) -> Question:
    text = f"Does the code of `{launch.spec.name}` finish its work and exit on SIGTERM?"
    return Question(launch.question_id("handles-sigterm"), text, why, "choice", YES_OR_NO)


def _forced_exit(launch: Launch, script: Script) -> Limit | None:
    listeners = (handler.listener for handler in script.handlers if handler.signal in _USUAL)
    delays = (delay for listener in listeners if listener for delay in script.exit_timers[listener])
    evaluator = Evaluator(environ_of(launch.context))
    limits = [_timer_limit(launch, delay, evaluator) for delay in delays]
    return min(limits, key=lambda limit: limit.seconds.value or 0, default=None)


def _timer_limit(launch: Launch, delay: Expression, evaluator: Evaluator) -> Limit:
    written = evaluator.value_of(delay).cast(lambda milliseconds: float(milliseconds) / 1000)
    seconds = written.limit("node.signals").seconds.replace(label="its handler's `setTimeout`", where=delay.where)
    question = Question(
        launch.question_id("exit-timer"),
        f"After how long does the signal handler of {launch.subject} exit, whether or not its work is done?",
        f"It sets a timer for that, whose delay we cannot work out ({delay.where}).",
        "seconds",
    )
    return Limit(seconds if written.known else launch.context.apply_answer(seconds, question, float))


def _worker(launch: Launch, library: Library, script: Script | None) -> Program:
    raced = Limit(script.close_limit) if script and script.close_limit else None
    limits = (script and _forced_exit(launch, script), raced, _boss_timeout(script) if library is PG_BOSS else None)
    limit = min(filter(None, limits), key=lambda limit: limit.seconds.value or 0, default=None)
    if (library is PG_BOSS or raced) and limit and limit.seconds.value is not None:
        longest = unknown_length(launch, "job")
    else:
        waits = "only until its handler's timer ends the process" if limit else "with no limit that we see"
        longest = ask_longest(launch, "job", f"`{library.stop_call}` waits for running jobs {waits}.")
    store = "Redis" if library.driver == "redis" else "the database"
    text = f"A lock in {store} gives each job to one worker, so old and new ones can share a queue."
    program = Program(
        runtime=library.runtime,
        name=f"{library.jobs.name} worker",
        role=Role.WORKER,
        where=launch.where,
        signals=_signals(launch, script),
        overlap=Claim(text, library.if_killed.citations),
        work=Work("job", longest, Fate.RERUN, library.if_killed),
        drain=Drain(limit, clean_exit_proves=False),
        queues=_queues(launch, library, longest),
    )
    does = f"awaits `{library.stop_call}` and then exits"
    if script and "@nestjs/core" in script.packages and library is not PG_BOSS and not program.draining_signals:
        hooks = Claim("Call `app.enableShutdownHooks()`. NestJS then closes its workers on a signal.", ("nest.hooks",))
        return program.replace(alternatives=(hooks,))
    is_believed = program.draining_signals and not program.signals.question
    if script and script.handlers and is_believed and not script.closes_workers():
        program = _unless_seen_to_close(launch, library, program)
    return _unless_handled(program, does, library.stop_source)


def _boss_timeout(script: Script | None) -> Limit | None:
    if script is None or script.stop is None:
        return None
    options, instead = script.stop.argument.entries, "Raise the `timeout` of `boss.stop()`, and leave `graceful` on."
    if options.get("graceful", UNKNOWN).value is False:
        return Limit(options["graceful"].fact.to(0.0).replace(source=PG_BOSS.stop_source), instead=instead)
    if timeout := options.get("timeout"):
        return Limit(timeout.cast(lambda value: value / 1000).limit(PG_BOSS.stop_source).seconds, instead=instead)
    if script.stop.written and not script.stop.argument.known:
        return None
    usual = default(30.0, "the `timeout` of `boss.stop()`", PG_BOSS.stop_source, script.stop.where)
    return Limit(usual, instead=instead)


def _queues(launch: Launch, library: Library, longest: Fact[float | None]) -> tuple[Queue, ...]:
    """The app's code chooses the connection, so we know it only where the container is given one such server."""
    backends = conventional_backends(launch.context.variables)
    servers = [backend for backend in backends if backend.driver.value == library.driver]
    is_plain = len({(server.host, server.port) for server in servers}) == 1
    return (Queue(servers[0].replace(purpose="queue"), longest),) if is_plain else ()


def _unless_handled(program: Program, handler_does: str, source: str) -> Program:
    if program.signals.origin is Origin.UNKNOWN:
        text = f"We saw no SIGTERM handler in the code that we could read. It needs one that {handler_does}."
        return program.replace(alternatives=(Claim(text, (source,), (program.signals,)),))
    if program.draining_signals:
        return program
    text = f'Add a `process.on("SIGTERM", ...)` handler that {handler_does}. No setting can do this for you.'
    return program.replace(alternatives=(Claim(text, (source,)),))
