"""What one file imports, and what it starts."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from tree_sitter import Node

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.records import Record
from nebula_review.engine.files.filesystem import File
from nebula_review.engine.files.options import UNKNOWN, Option
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.frameworks.node.handlers import USUAL_SIGNALS, Handler, handlers_in
from nebula_review.engine.frameworks.node.values import Values
from nebula_review.engine.parsers.javascript import Call, arguments_of, calls_in, found_in, functions_in, parse
from nebula_review.engine.parsers.syntax_nodes import line_of, text_of

# Packages that install handlers for the usual signals when the app calls them.
_STOPPERS = r"close-with-grace|@godaddy/terminus|lightship|[\w@/-]*graceful[\w-]*(?<!-fs)|(async-)?exit-hook"
# By package: the calls that start a worker, send jobs, or schedule a task.
_BOSS = r"(?i:.*boss\w*)"
_WORKERS = {
    "bullmq": r".*Worker",
    "@nestjs/bullmq": "Processor",
    "@nestjs/bull": "Processor",
    "bull": r"(?i:.*queue\w*)\.process",
    "pg-boss": rf"{_BOSS}\.work",
}
_SENDERS = {
    "bullmq": r"(\w+\.)?Queue",
    "@nestjs/bullmq": "InjectQueue",
    "@nestjs/bull": "InjectQueue",
    "pg-boss": rf"{_BOSS}\.(send\w*|schedule)",
}
_TIMERS = {
    "node-cron": rf"(?!{_BOSS}\.)(.*\.)?(schedule|createTask)",
    "cron": r"(\w+\.)?CronJob(\.from)?",
    "croner": "Cron",
    "node-schedule": r"(\w+\.)?scheduleJob",
    "@nestjs/schedule": r"Cron|Interval|ScheduleModule\.forRoot",
}
_CONSUMERS = {
    "amqplib": r".*\.consume",
    "amqp-connection-manager": r".*\.consume",
    "kafkajs": r"(?i:.*consumer\w*)\.run",
    "@nestjs/microservices": r".*\.(createMicroservice|connectMicroservice)",
    "@golevelup/nestjs-rabbitmq": "RabbitSubscribe",
}
_SERVES = ("Bun.serve", "Deno.serve", "serve", "listen", "startStandaloneServer")
_STAYS = lazy_pattern(r"(?i)setInterval|.*\.(createApplicationContext|b[lr]pop\w*|xread\w*|p?subscribe)")
LOOPS = lazy_pattern(r"while(?<=\bwhile) ?\((true|!?(this\.)?\w*(?i:running|stop|shut)\w*)\)|for(?<=\bfor) ?\(; ?;\)")
# Bun serves what the entry file exports.
_EXPORTS_SERVER = lazy_pattern(r"export default \{[^{}]{0,500}\bfetch\b")
_STOPS = {"pg-boss": rf"{_BOSS}\.stop"}
# Their objects are made in one file and used in others.
_USED_WITHOUT_IMPORT = ("bull", "pg-boss", "amqplib", "kafkajs")
_MAX_USES = 100

# These search every file. A pattern that begins with plain text is found many times faster than any other.
_COMMENT = lazy_pattern(r"\n[ \t]*+/(?:/.*|\*(?s:.*?)(?:\*/|\Z))")
_QUOTED = r"""\s*["'`]([^"'`\n]{1,300})["'`]"""
_IMPORTS = (
    lazy_pattern(
        r"port(?:(?<=\b(?:im|ex)port)\b(?! type )[\w\s{},*$]{0,5000}?\bfrom|(?<=\bimport)(?:\s*\()?)" + _QUOTED
    ),
    lazy_pattern(r"require(?<=\brequire)\s*\(" + _QUOTED),
)
_ACTS = (
    lazy_pattern(r"\.(?:(?:listen|process|work|consume)\b|(?<=process\.)(?:on|addListener)|(?<=onsumer\.)run)"),
    lazy_pattern(r"oss(?<=[bB]oss)\w{0,100}+\."),
)
_ACTING_WORDS = ("enableShutdownHooks", "serve(", "RabbitSubscribe", "startStandaloneServer")


class Use(Record):
    package: str
    where: Location
    inside: str | None  # as in `Call`
    argument: Option  # its first
    written: str  # that argument, if it is a name such as `Queues.Mail`
    variable: str = ""  # that is given its result: `mail`, of `this.mail = new Worker()`


class Module(Record):
    handlers: tuple[Handler, ...]
    callees: Mapping[str | None, set[str]]  # by `inside`; the last part of each name
    functions: Mapping[str, list[Node]]
    constants: Mapping[str, Option]
    workers: tuple[Use, ...]
    senders: tuple[Use, ...]
    timers: tuple[Use, ...]
    stops: tuple[Use, ...]
    consumers: tuple[Use, ...]  # of a message broker
    listens: bool
    stays: bool  # it has a loop, an interval or a subscription


def imports_in(workspace: Workspace, file: File) -> tuple[str, ...]:
    """Found without parsing, since most files of a program only lead to others."""

    def find() -> tuple[str, ...]:
        code = _COMMENT.sub("\n", f"\n{file.text}")
        found = (match for pattern in _IMPORTS for match in pattern.finditer(code))
        return tuple([match[1] for match in sorted(found, key=re.Match.start)])

    return workspace.cached(("imports", file), find)


def may_act(workspace: Workspace, file: File) -> bool:
    """False for a file that surely has no handler, server, worker or timer."""
    packages = (name for name in imports_in(workspace, file) if not name.startswith("."))
    is_of_note = any(name in _WORKERS or name in _TIMERS or re.fullmatch(_STOPPERS, name) for name in packages)
    has_word = any(map(file.text.__contains__, _ACTING_WORDS))
    return is_of_note or has_word or any(pattern.search(file.text) for pattern in _ACTS)


def module_of(workspace: Workspace, file: File) -> Module:
    return workspace.cached(("javascript", file), lambda: _read(file, imports_in(workspace, file)))


def _read(file: File, imports: tuple[str, ...]) -> Module:
    root = parse(file.text)
    found, values = found_in(root), Values(file, root)
    calls = list(calls_in(found))
    names = {call.callee for call in calls}
    callees: dict[str | None, set[str]] = {}
    for call in calls:
        callees.setdefault(call.inside, set()).add(call.callee.rpartition(".")[2])
    handlers = list(handlers_in(file, found, calls))
    if any(re.fullmatch(_STOPPERS, name) for name in imports):
        handlers += (Handler(signal, file.where, waits=True, listener=root) for signal in USUAL_SIGNALS)

    def uses(patterns: Mapping[str, str]) -> Iterator[Use]:
        for package in sorted(patterns.keys() & {*imports, *_USED_WITHOUT_IMPORT}):
            matching = set(filter(re.compile(patterns[package]).fullmatch, names))
            for call in islice((call for call in calls if call.callee in matching), _MAX_USES) if matching else ():
                first = next(iter(arguments_of(call.node)), None)
                written = text_of(first) if first and first.type in ("identifier", "member_expression") else ""
                # Bull's `process` takes the name of a job, not of its queue.
                argument = (UNKNOWN, "") if package == "bull" else (values.of(first), written)
                yield Use(package, file.at(line_of(call.node)), call.inside, *argument, _variable_of(call.node))

    return Module(
        tuple(handlers),
        callees,
        functions_in(found),
        values.constants,
        tuple(uses(_WORKERS | _own_bull_queues(calls) if "bull" in imports else _WORKERS)),
        tuple(uses(_SENDERS)),
        tuple(uses(_TIMERS)),
        tuple(uses(_STOPS)),
        tuple(uses(_CONSUMERS)),
        listens=any(name.endswith(".listen") or name in _SERVES for name in names)
        or _EXPORTS_SERVER.search(file.text) is not None,
        stays=any(map(_STAYS.fullmatch, names)) or LOOPS.search(file.text) is not None,
    )


def _own_bull_queues(calls: list[Call]) -> dict[str, str]:
    """A queue that the file makes itself may have any name, as in `visits = new Queue("visits")`."""
    made = {_variable_of(call.node) for call in calls if re.fullmatch(r"(?i)\w*(queue|bull)", call.callee)}
    own = (rf"(?:this\.)?{re.escape(name)}\.process" for name in sorted(made - {""})[:_MAX_USES])
    return {"bull": "|".join((_WORKERS["bull"], *own))}


def _variable_of(call: Node) -> str:
    holder = call.parent and (call.parent.child_by_field_name("name") or call.parent.child_by_field_name("left"))
    return text_of(holder).rpartition(".")[2]
