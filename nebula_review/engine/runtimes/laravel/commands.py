"""Artisan commands that run to their end: migrations, cache clearing and the like."""

from nebula_review.engine.base.facts import YES_OR_NO, Claim, Question, assumed, is_yes, read_at
from nebula_review.engine.base.problems import Problem
from nebula_review.engine.frameworks.laravel import stores
from nebula_review.engine.model.programs import Backend, Migration, Program
from nebula_review.engine.parsers.php.values import Value
from nebula_review.engine.runtimes._shapes import one_off
from nebula_review.engine.runtimes.laravel.artisan import Artisan, artisan_command

_WIPING = ("migrate:fresh", "migrate:refresh", "migrate:reset", "db:wipe")
_NAMESPACES = "auth cache config db event filament icons key livewire migrate model nova optimize package passport"
_MORE_NAMESPACES = "permission route sanctum schema scout storage telescope vendor view wayfinder ziggy"
_OTHERS = (
    "about clear-compiled down env inspire list up horizon:continue horizon:pause horizon:publish "
    "horizon:purge horizon:snapshot horizon:status horizon:terminate inertia:check-ssr inertia:stop-ssr "
    "octane:install octane:reload octane:status octane:stop pulse:clear pulse:restart queue:failed "
    "queue:flush queue:monitor queue:prune-batches queue:prune-failed queue:restart queue:retry reverb:restart "
    "schedule:clear-cache schedule:interrupt schedule:list"
)

_OLD_CODE = Claim(
    "The previous release keeps running on the new schema until it is stopped. Add a column before the code uses "
    "it, and drop one a release after the code stops using it.",
)
_STUCK_LOCK = Claim(
    "A migration that is killed leaves its `--isolated` lock for up to an hour. Until then every deploy skips its "
    "migrations, exits 0, and starts on the old schema.",
    ("laravel.migrate.isolated", "laravel.migrate.lock"),
)
_FIRST_DEPLOY = (
    "The lock of `--isolated` is a row of `cache_locks`, a table that a migration makes. On an empty database the "
    "command fails, so the first deploy must migrate without `--isolated`, from one container."
)
_IS_MIGRATED = Question(
    "laravel-lock-table",
    "Has the database been migrated before, so that its `cache_locks` table exists?",
    "`migrate --isolated` keeps its lock in that table, and fails on a database that lacks it.",
    "choice",
    YES_OR_NO,
)


@artisan_command(*(f"{name}:" for name in f"{_NAMESPACES} {_MORE_NAMESPACES}".split()), *_OTHERS.split())
def command(artisan: Artisan) -> Program:
    return one_off(artisan.launch, "laravel-artisan", artisan.name)


@artisan_command("migrate", *_WIPING)
def migrate(artisan: Artisan) -> Program:
    if artisan.launch.flag("--pretend"):
        return command(artisan)
    is_isolated = artisan.name == "migrate" and artisan.launch.flag("--isolated")
    # `--isolated=N` has the loser exit with that code.
    codes = [word.partition("=")[2] for word in artisan.launch.argv if word.startswith("--isolated=")]
    options = [word for word in artisan.launch.argv if word != artisan.name and not word.startswith("--isolated")]
    wipes = read_at(artisan.name, "its command", artisan.where, "laravel.migrate.wipes")
    migration = Migration(
        (*artisan.prefix, "migrate", *dict.fromkeys(("--force", *options))),
        citations=("laravel.migrate.isolated",),
        lock="none" if not is_isolated else "fails" if codes and codes[-1].strip("0").isdecimal() else "skips",
        lock_store=stores.cache(artisan.app, "locks") if is_isolated else None,
        wipes=wipes if artisan.name in _WIPING else None,
    )
    text = "Nothing locks it, so two at once would apply the same migration twice."
    if is_isolated:
        text = "With `--isolated` one takes a lock in the cache and migrates. The others do not wait for it."
    return command(artisan).replace(
        runtime="laravel-migrate",
        overlap=Claim(text, migration.citations),
        migration=migration,
        costs=(_OLD_CODE, *(_costs_of_lock(artisan, migration.lock_store) if migration.lock_store else ())),
    )


def _costs_of_lock(artisan: Artisan, store: Backend) -> tuple[Claim, ...]:
    if store.driver.value not in ("postgres", "mysql", "sqlsrv"):
        return (_STUCK_LOCK,)
    context, source = artisan.launch.context, "laravel.migrate.lock"
    guess = assumed(True, "The lock's table exists", "The database has been migrated before.", source, artisan.where)
    exists = context.apply_answer(guess, _IS_MIGRATED, is_yes)
    if not exists.value:
        context.workspace.problems.append(Problem("invalid_value", "error", _FIRST_DEPLOY, artisan.where))
    return _STUCK_LOCK, Claim(_FIRST_DEPLOY, (source,), (exists,))


@artisan_command("queue:clear", "horizon:clear")
def clear_queue(artisan: Artisan) -> Program:
    """In production it asks first, and gives up where there is no terminal."""
    is_forced = artisan.launch.flag("--force")
    queue = stores.queue(artisan.app, stores.default_connection(artisan.app)) if is_forced else None
    return command(artisan).replace(erases=queue)


@artisan_command("cache:clear", "optimize:clear")
def clear_cache(artisan: Artisan) -> Program:
    spared = artisan.launch.option("--except", "-e")
    if artisan.launch.flag("--tags", "--locks") or (spared and "cache" in (spared.value or "cache")):
        return command(artisan)
    named = Value(artisan.arguments[0], artisan.where) if artisan.arguments and not spared else None
    store = stores.cache(artisan.app, "cache", named)
    return command(artisan).replace(erases=store if store.driver.value == "redis" else None)
