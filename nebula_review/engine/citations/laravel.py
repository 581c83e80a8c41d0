"""Laravel, its packages, Inertia, and the autorun script of serversideup's images."""

from nebula_review.engine.citations import Repository

_13 = Repository("laravel/framework", "bd71b45fbb7e672957bf6ff61baddefe15fbca6a", "Laravel 13.26")
_12 = Repository("laravel/framework", "5793e3c045978b1afeb1df2e6bca04c3d8d46e10", "Laravel 12.67")
_SKELETON = Repository("laravel/laravel", "8a119d7f4461c73b47197b80f4cecb3c97796919", "Laravel 11 and later")
_DOCS = Repository("laravel/docs", "86077535bbfdc2ab29cd9f202ee1ab3e7e6e18e6", "Laravel 13")
_HORIZON = Repository("laravel/horizon", "d9c39ce4e9050b33a2ff9d2cee21646a18d4cc92", "Horizon 5.29")
_OCTANE = Repository("laravel/octane", "a3911243d0ea801ad63b3881ceb63ce2f2da2d8a", "Octane 2.3")
_REVERB = Repository("laravel/reverb", "dca414f38e0f7acc237890ca18edfb5f3d535f86", "Reverb 1.10")
_PULSE = Repository("laravel/pulse", "bd05ae7bfb9a6671c91f7eb25e742ee2497df0df", "Pulse 1.0 beta")
_ADAPTER = Repository("inertiajs/inertia-laravel", "a836013b5b86b999189b4eb2ce60835cd1329136", "inertia-laravel 2")
_INERTIA = Repository("inertiajs/inertia", "29503331b831a0e96d65bbd32a4ed8f78b1d4eae", "Inertia 3")
_IMAGES = Repository("serversideup/docker-php", "6d9a54f60b8f30b13bfc73208cdef621a88ad40e", "serversideup/php 4.3.5")

_QUEUE = "src/Illuminate/Queue"
_WORKER = f"{_QUEUE}/Worker.php"
_SCHEDULING = "src/Illuminate/Console/Scheduling"
_AUTORUN = "src/common/etc/entrypoint.d/50-laravel-automations.sh"
_BUILDPACK = Repository("heroku/heroku-buildpack-php", "ff95c90e7024a4a3769e18454d638fb83e0f35c5", "July 2026")

SOURCES = {
    "heroku.php": _BUILDPACK.cite(
        "On SIGTERM the buildpack's script stops the web server and then php-fpm, each gracefully, and waits for them.",
        "bin/heroku-php-nginx",
        "504-553",
    ),
    "laravel.worker.options": _13.cite(
        "`queue:work` has a timeout of 60 s and one try unless it is told otherwise.",
        f"{_QUEUE}/Console/WorkCommand.php",
        "35-53",
    ),
    "laravel.worker.signals": _13.cite(
        "On SIGTERM, SIGQUIT or SIGINT a worker finishes its job, then exits 0.",
        _WORKER,
        "926-951",
        "measured",
        "Laravel 13.26; SIGQUIT since 9.24, SIGINT since 12.22; SIGTERM measured on 8.83",
    ),
    "laravel.worker.pcntl": _13.cite(
        "A worker handles signals and enforces timeouts only if pcntl is loaded.", _WORKER, "983-986"
    ),
    "laravel.worker.timeout": _13.cite(
        "An alarm ends the worker at the job's own timeout, else at `--timeout`; 0 sets no alarm.", _WORKER, "302-354"
    ),
    "laravel.job.timeout": _13.cite(
        "A job's `$timeout` or `#[Timeout]` is written into its payload when it is dispatched.",
        f"{_QUEUE}/Queue.php",
        "184",
        versions="Laravel 13.26; the attribute since 13.0",
    ),
    "laravel.worker.recycle": _13.cite(
        "`--max-time`, `--max-jobs` and `--stop-when-empty` make the worker exit 0 between jobs.", _WORKER, "395-408"
    ),
    "laravel.worker.once": _13.cite(
        "With `--once` a job runs with no signal handler and no timeout.",
        _WORKER,
        "418-432",
        "measured",
        "Laravel 13.26; measured on 8.83",
    ),
    "laravel.worker.listen": _13.cite(
        "`queue:listen` handles no signal, and runs each job in a child that `--timeout` limits.",
        f"{_QUEUE}/Listener.php",
        "86-169",
    ),
    "laravel.worker.block_for": _13.cite(
        "With `block_for` an idle worker waits inside Redis; 0 waits until a job arrives.",
        f"{_QUEUE}/RedisQueue.php",
        "503-506",
    ),
    "laravel.worker.tries": _13.cite(
        "A job that is picked up with its tries already spent is failed instead of run.",
        _WORKER,
        "679-694",
        "measured",
        "Laravel 13.26; measured on 8.83",
    ),
    "laravel.worker.code": _DOCS.cite(
        "A worker keeps running the code that it started with.", "queues.md", "2329", "docs"
    ),
    "laravel.queue.atomic": _13.cite(
        "One Redis script takes a job, counts the attempt and marks it reserved.", f"{_QUEUE}/LuaScripts.php", "69-87"
    ),
    "laravel.queue.retry_after": _13.cite(
        "A job that has been reserved for `retry_after` goes back on its queue, running or not.",
        f"{_QUEUE}/RedisQueue.php",
        "460-467",
        "measured",
        "Laravel 13.26; measured on 8.83",
    ),
    "laravel.queue.retry_env": _SKELETON.cite(
        "The stock config reads `retry_after` from a variable for each driver, and falls back to 90 s.",
        "config/queue.php",
        "43-71",
    ),
    "laravel.queue.retry_missing": _13.cite(
        "A connection with no `retry_after` gets 60 s.", f"{_QUEUE}/Connectors/RedisConnector.php", "47"
    ),
    "laravel.queue.sqs": _DOCS.cite(
        "SQS has no `retry_after`: the queue's visibility timeout in AWS takes its place.", "queues.md", "2349", "docs"
    ),
    "laravel.queue.sync": _13.cite(
        "The `sync` driver never gives a worker a job.", f"{_QUEUE}/SyncQueue.php", "347-350"
    ),
    "laravel.defaults.v11": _SKELETON.cite(
        "The stock queue connection, like the stock cache store, is `database`.", "config/queue.php", "16"
    ),
    "laravel.defaults.sqlite": _SKELETON.cite(
        "The stock database is a SQLite file inside the app.", "config/database.php", "19-37"
    ),
    "laravel.redis.prefix": _SKELETON.cite(
        "The prefix of Redis keys comes from `APP_NAME`, and not from `APP_ENV`.", "config/database.php", "151"
    ),
    "laravel.queue.clear": Repository("laravel/framework", "1dc79c8489022e363bef5ca269924120a785ae17").cite(
        "`queue:clear` deletes every job of a queue. In production it needs `--force`.",
        "src/Illuminate/Queue/Console/ClearCommand.php",
    ),
    "laravel.cache.clear": _12.cite(
        "Clearing a Redis cache empties its whole database, whatever the prefix.",
        "src/Illuminate/Cache/RedisStore.php",
        "282-284",
    ),
    "laravel.horizon.signals": _HORIZON.cite(
        "Horizon stops on SIGTERM, and has no handler for SIGQUIT.", "src/ListensForSignals.php", "21-40"
    ),
    "laravel.horizon.wait": _HORIZON.cite(
        "The master waits no longer than its largest supervisor `timeout`, then exits.",
        "src/MasterSupervisor.php",
        "167-204",
    ),
    "laravel.horizon.fast": _HORIZON.cite(
        "With `fast_termination` a supervisor exits without waiting for its workers.", "src/Supervisor.php", "224-242"
    ),
    "laravel.horizon.timeout": _DOCS.cite(
        "Horizon's `timeout` must exceed each job's own, or scaling down can kill a job.", "horizon.md", "203", "docs"
    ),
    "laravel.horizon.config": _HORIZON.cite(
        "The first block that matches the environment is laid over `defaults`; with no match nothing starts.",
        "src/ProvisioningPlan.php",
        "69-117",
    ),
    "laravel.schedule.signals_old": _12.cite(
        "`schedule:work` handles no signal.",
        f"{_SCHEDULING}/ScheduleWorkCommand.php",
        "37-79",
        "measured",
        "Laravel before 13.18; measured on 8.83",
    ),
    "laravel.schedule.signals": _13.cite(
        "On SIGTERM, SIGQUIT or SIGINT `schedule:work` starts no more runs, and exits once the last has ended.",
        f"{_SCHEDULING}/ScheduleWorkCommand.php",
        "79-126",
        versions="Laravel 13.18 and later",
    ),
    "laravel.schedule.background": _13.cite(
        "A task with `runInBackground()` is started with `&`, and nothing waits for it.",
        f"{_SCHEDULING}/CommandBuilder.php",
        "46-62",
    ),
    "laravel.schedule.no_catchup": _13.cite(
        "Every scheduler starts a run at second 0 of each minute, and none makes up for a missed one.",
        f"{_SCHEDULING}/ScheduleWorkCommand.php",
        "89-97",
        "measured",
        "Laravel 13.26; measured on 8.83",
    ),
    "laravel.schedule.cron": _DOCS.cite(
        "`schedule:run` is meant to be started once a minute, as by cron.", "scheduling.md", "472", "docs"
    ),
    "laravel.schedule.one_server": _13.cite(
        "`onOneServer()` takes a lock in the cache for each task and minute.",
        f"{_SCHEDULING}/CacheSchedulingMutex.php",
        "43-56",
        "measured",
        "Laravel 13.26; measured on 8.83",
    ),
    "laravel.schedule.overlap": _13.cite(
        "`withoutOverlapping()` skips a task while its lock exists, by default for up to 1440 minutes.",
        f"{_SCHEDULING}/ManagesAttributes.php",
        "180-191",
    ),
    "laravel.schedule.release": _13.cite(
        "`schedule:run` does not finish a task on a signal; at most it frees the task's lock, and never on SIGKILL.",
        f"{_SCHEDULING}/Event.php",
        "889-906",
        versions="Laravel 13.26; it frees the lock since 13.2",
    ),
    "laravel.schedule.subminute": _13.cite(
        "A task that repeats within a minute keeps `schedule:run` alive to that minute's end.",
        f"{_SCHEDULING}/ScheduleRunCommand.php",
        "239-290",
    ),
    "laravel.migrate.isolated": _13.cite(
        "Only `--isolated` takes a lock, and a command that does not get it exits at once, by default with 0.",
        "src/Illuminate/Console/Command.php",
        "278-301",
        versions="Laravel 9.38 and later",
    ),
    "laravel.migrate.lock": _13.cite(
        "The lock of `--isolated` is kept in the cache, and expires after an hour.",
        "src/Illuminate/Console/CacheCommandMutex.php",
        "45-61",
    ),
    "laravel.migrate.wipes": _13.cite(
        "`migrate:fresh` drops every table before it migrates.",
        "src/Illuminate/Database/Console/Migrations/FreshCommand.php",
        "67-92",
    ),
    "laravel.serve.signals": _13.cite(
        "On a stop signal `artisan serve` passes it to PHP's built-in server, and exits.",
        "src/Illuminate/Foundation/Console/ServeCommand.php",
        "203-209",
    ),
    "laravel.octane.signals": _OCTANE.cite(
        "On SIGINT, SIGTERM or SIGHUP Octane stops its server and exits. It has no handler for SIGQUIT.",
        "src/Commands/Concerns/InteractsWithServers.php",
        "168-181",
    ),
    "laravel.octane.server": _OCTANE.cite(
        "Without `--server`, `server` in `config/octane.php` chooses.", "src/Commands/StartCommand.php", "50"
    ),
    "laravel.octane.stop": _OCTANE.cite(
        "Octane stops Swoole by sending SIGKILL to each of its processes.",
        "src/Swoole/ServerProcessInspector.php",
        "47-61",
    ),
    "laravel.reverb.signals": _REVERB.cite(
        "On SIGINT or SIGTERM Reverb disconnects its clients. It has no handler for SIGQUIT.",
        "src/Servers/Reverb/Console/Commands/StartServer.php",
        "170-191",
    ),
    "laravel.pulse.signals": _PULSE.cite(
        "Pulse's loop handles no signal; it ends when `pulse:restart` says so through the cache.",
        "src/Commands/CheckCommand.php",
        "50-76",
    ),
    "inertia.ssr.artisan": _ADAPTER.cite(
        "`inertia:start-ssr` first stops any running renderer, and with pcntl ends its own on a stop signal.",
        "src/Commands/StartSsr.php",
        "63-77",
    ),
    "inertia.ssr.server": _INERTIA.cite(
        "The bare renderer handles no signal; it exits only on a request to `/shutdown`.",
        "packages/core/src/server.ts",
        "138-160",
    ),
    "inertia.ssr.url": _ADAPTER.cite(
        "Pages are posted to the SSR URL, by default on 127.0.0.1, and any failure leaves them to the browser.",
        "src/Ssr/HttpGateway.php",
        "15-29",
    ),
    "inertia.assets.version": _ADAPTER.cite(
        "A request with another release's asset version is answered with a full page load.",
        "src/Middleware.php",
        "93-128",
    ),
    "ssu.autorun.defaults": _IMAGES.cite(
        "Autorun is off by default. Once it is on it migrates, and does so without `--isolated`.", _AUTORUN, "5-31"
    ),
    "ssu.autorun.when": _IMAGES.cite(
        "Autorun runs at every start, whatever the command, unless `AUTORUN_ENABLED` is empty or `false`.",
        _AUTORUN,
        "46-49",
    ),
    "ssu.autorun.mode": _IMAGES.cite(
        "The modes `fresh` and `refresh` rebuild the database at every start; with isolation they are an error.",
        _AUTORUN,
        "64-82",
    ),
}
