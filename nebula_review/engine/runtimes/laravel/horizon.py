"""Laravel Horizon: a master whose supervisors each run workers."""

from collections.abc import Iterator

from nebula_review.engine.base.facts import Claim, Fact, Question, default
from nebula_review.engine.base.wording import named, seconds
from nebula_review.engine.frameworks.laravel.app import Laravel
from nebula_review.engine.frameworks.laravel.helpers import enum_value, matches
from nebula_review.engine.frameworks.laravel.queues import LIBRARY
from nebula_review.engine.model.findings import Advice
from nebula_review.engine.model.jobs import Consumer, IdleCause, Retries, unknown_queue
from nebula_review.engine.model.programs import DRAINS, FOREVER, Drain, Limit, Program, Role
from nebula_review.engine.parsers.php.values import Table, Value
from nebula_review.engine.runtimes.laravel.artisan import Artisan, artisan_command
from nebula_review.engine.runtimes.laravel.jobs import SKEW, Intake, intake, overlap

_CONFIG = "laravel.horizon.config"
_USUAL_TIMEOUT = 60.0
_TIMEOUT = Question(
    "horizon-timeout",
    "What is the largest `timeout` of Horizon's supervisors, in seconds?",
    "A job may run that long, and that is how long Horizon waits for it in a stop.",
    "seconds",
    settled_by="config/horizon.php",
)
_ORDER = Claim(
    "Each job's timeout must stay below its supervisor's `timeout`, and that below `retry_after`. Horizon also ends "
    "a worker that is still busy after `timeout` when it scales down.",
    ("laravel.horizon.timeout",),
)
_ADD_QUEUE = "Add `{queue}` to the `queue` of one of Horizon's supervisors."


class _Supervisor:
    """A supervisor's settings: its block for this environment, merged over its block in `defaults`."""

    def __init__(self, *blocks: Value) -> None:
        self._blocks = blocks

    def __getitem__(self, key: str) -> Value:
        values = [block.at(key) for block in self._blocks]
        located = next((value for value in values if value.where), values[0])
        # If we guessed the environment's block, a value from `defaults` is a guess too.
        return next((value for value in values if value.data is not None), located).doubting(values[0])

    def queues(self) -> list[Value]:
        """Laravel merges two lists position by position."""
        lists = [block.at("queue") for block in self._blocks if block.at("queue").data is not None]
        if not lists or lists[0].text is not None:
            return [Value(name) for name in (lists[0].text or "").split(",")] if lists else [Value(None)]
        merged: list[Value] = []
        for listed in lists:
            if listed.text is None:
                merged += (listed.elements() or [Value()] * (len(merged) + 1))[len(merged) :]
        texts = [enum_value(value).text for value in merged]
        return [name for text in texts for name in ([Value()] if text is None else map(Value, text.split(",")))]


@artisan_command("horizon")
def horizon(artisan: Artisan) -> Program:
    app = artisan.app
    environment = _environment(artisan)
    block = _block(app, environment, artisan.launch.context.environment.name)
    supervisors = list(_supervisors(app, block)) if block else []
    timeouts = [_timeout(app, supervisor) for supervisor in supervisors]
    held = [_intake(app, *pair) for pair in zip(supervisors, timeouts, strict=True)]
    slowest = max(held, key=lambda intake: intake.work.longest.value or 0, default=None)
    addresses = tuple(address for intake in held for address in intake.addresses)
    if not app.config.sees("horizon"):
        addresses = (unknown_queue(LIBRARY),)
    queues = tuple(intake.queue for intake in held)
    retries = {
        address: Retries(_tries(app, supervisor).value, supervisor["backoff"].seconds)
        for supervisor, intake in zip(supervisors, held, strict=True)
        for address in intake.addresses
    }
    return Program(
        runtime="laravel-horizon",
        name="horizon",
        title="Horizon",
        role=Role.WORKER,
        where=artisan.where,
        signals=artisan.signals({"SIGTERM": DRAINS, "SIGINT": DRAINS}, "laravel.horizon.signals"),
        overlap=overlap(queues),
        work=slowest and slowest.work,
        drain=Drain(_wait(app, timeouts), clean_exit_proves=False),
        queues=queues,
        lacks=artisan.missing_pcntl,
        costs=(
            SKEW,
            _ORDER.replace(facts=tuple(timeout.seconds for timeout in timeouts)),
            *next((intake.caveats for intake in (slowest, *held) if intake and intake.caveats), ()),
        ),
        consumer=Consumer(LIBRARY, addresses, _ADD_QUEUE, None if block else _idle(app, environment), retries),
        health_command=artisan.health_command("horizon"),
    )


def _environment(artisan: Artisan) -> Value:
    if given := artisan.launch.option("--environment"):
        return Value(where=artisan.where) if given.value is None else Value(given.value, artisan.where)
    own = artisan.app.config.get("horizon", "env")
    return artisan.app.config.get("app", "env") if own.data is None else own


def _block(app: Laravel, environment: Value, guess: str) -> Value | None:
    """The first block whose name matches the environment, or else `guess`. None if we are sure that none does."""
    blocks = app.config.get("horizon", "environments")
    if not app.config.sees("horizon"):
        return blocks.at("production")
    if not isinstance(blocks.data, Table):
        return Value(where=blocks.where)
    if environment.text is None:
        likely = next((block for key, block in blocks.data.items() if matches(str(key), guess)), None)
        return likely.replace(doubt=f"Horizon's environment is `{guess}`.") if likely else Value(where=blocks.where)
    found = (block for name, block in blocks.data.items() if matches(str(name), environment.text))
    return next(found, Value(where=blocks.where) if blocks.data.open or environment.doubt else None)


def _supervisors(app: Laravel, block: Value) -> Iterator[_Supervisor]:
    defaults = app.config.get("horizon", "defaults")
    tables = [section.data for section in (defaults, block) if isinstance(section.data, Table)]
    for name in dict.fromkeys(name for table in tables for name in table.entries):
        supervisor = _Supervisor(block.at(name), defaults.at(name))
        if supervisor["maxProcesses"].number != 0 and supervisor["processes"].number != 0:
            yield supervisor
    if not (block.known and defaults.known) or any(table.open for table in tables):
        yield _Supervisor(Value(where=block.where))


def _number(app: Laravel, value: Value, usual: float, label: str) -> Fact[float | None]:
    if value.data is None:
        return default(usual, label, _CONFIG, value.where)
    return app.fact(value, value.seconds if isinstance(usual, float) else value.number, label, _CONFIG)


def _timeout(app: Laravel, supervisor: _Supervisor) -> Limit:
    value = supervisor["timeout"]
    if not app.config.sees("horizon"):
        value = value.replace(doubt=f"Horizon's supervisors keep the usual `timeout` of {seconds(_USUAL_TIMEOUT)}.")
    fact = _number(app, value, _USUAL_TIMEOUT, "Horizon's `timeout`")
    return Limit(
        fact if fact.certain else app.context.apply_answer(fact, _TIMEOUT, float), value.variable, "'timeout' => {},"
    )


def _intake(app: Laravel, supervisor: _Supervisor, timeout: Limit) -> Intake:
    connection = supervisor["connection"]
    name = app.fact(connection, app.masked(connection), "Queue connection", _CONFIG)
    return intake(app, name, supervisor.queues() or [Value(None)], timeout.seconds, _tries(app, supervisor))


def _tries(app: Laravel, supervisor: _Supervisor) -> Fact[float | None]:
    """A supervisor that names no `tries` retries without limit."""
    return _number(app, supervisor["tries"] if app.config.sees("horizon") else Value(), 0, "Horizon's `tries`")


def _wait(app: Laravel, timeouts: list[Limit]) -> Limit | None:
    fast = app.config.get("horizon", "fast_termination")
    if fast.truth:
        return Limit(
            app.fact(fast, 0.0, "`fast_termination`", "laravel.horizon.fast"), template="'fast_termination' => false,"
        )
    longest = max(
        timeouts, key=lambda timeout: FOREVER if timeout.seconds.value is None else timeout.seconds.value, default=None
    )
    return longest and longest.replace(seconds=longest.seconds.replace(source="laravel.horizon.wait"))


def _idle(app: Laravel, environment: Value) -> IdleCause:
    blocks = app.config.get("horizon", "environments")
    mask = app.context.workspace.vault.mask
    names = [mask(str(name)) for name in blocks.data.entries] if isinstance(blocks.data, Table) else []
    name = app.masked(environment)
    text = (
        f"Horizon has no block for the environment `{name}`, so it starts no worker and reports nothing. "
        f"`environments` names {named(names) or 'none'}; `defaults` alone starts nothing. Add a block for `{name}`."
    )
    setting = app.fact(blocks, name, "Horizon's environment", _CONFIG)
    how = "An empty block starts the supervisors in `defaults`."
    advice = Advice(f"Give Horizon a block for `{name}`", how, setting.where, snippet=f"'{name}' => [],")
    return IdleCause(Claim(text, (_CONFIG,), (setting,)), "error", (advice,))
