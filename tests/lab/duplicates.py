"""Work that runs twice with no stop at all: a job offered again too early, a second scheduler, a second migration."""

import re
import time
from typing import NamedTuple

from tests.lab.bench import FIXTURES, Bench, Config
from tests.lab.workloads import NODE_MODULES, CeleryTasks, LaravelJobs, require_programs

REDELIVERY = 2


class Trial(NamedTuple):
    name: str
    config: Config
    count: object  # a function of the bench
    rule: str
    runs: int  # how often the work should be seen to run
    fires: bool
    failed: bool = False
    repaired: bool = False

    @property
    def waits_for_the_minute(self):
        return self.count in (fired_in_one_minute, tasks_that_see_the_variables)

    def after_repair(self):
        return self._replace(name=f"{self.name}, repaired", runs=1, fires=False, failed=False, repaired=True)


class Counted(NamedTuple):
    runs: int
    fires: bool
    failed: bool


def count(trial: Trial) -> Counted:
    require_programs(trial.config)
    with Bench(trial.config) as bench:
        if trial.repaired:
            bench.repair(trial.rule)
        return Counted(trial.count(bench), bool(bench.findings(trial.rule)), bool(bench.marks("failed")))


def _outlast_redelivery(bench, jobs):
    jobs.start(1)
    time.sleep(REDELIVERY + 1.5)


def laravel_runs(bench):
    _outlast_redelivery(bench, LaravelJobs(bench))
    # The second worker exits at once if it finds nothing, and after the job if it fails it.
    second = bench.start((*bench.service.argv, "--once"))
    second.wait_until(lambda: bench.marks("start") > 1 or not second.process.running, "the second worker had looked")
    return bench.marks("start")


def celery_runs(bench):
    tasks = CeleryTasks(bench)
    _outlast_redelivery(bench, tasks)
    # A worker looks for lapsed tasks as it starts, and puts them ahead of this one.
    tasks.enqueue("mark", "looked")
    bench.start().wait_until(lambda: bench.marks("start") > 1 or bench.marks("looked"), "the second worker had looked")
    return bench.marks("start")


def fired_in_one_minute(bench):
    """In the first minute that every scheduler saw."""
    schedulers = [bench.start() for _ in range(bench.service.replicas)]

    def seen_by_all():
        ticks = bench.minutes("tick")
        return next((minute for minute in ticks if ticks.count(minute) == len(schedulers)), None)

    minute = schedulers[0].wait_until(seen_by_all, "the minute turned")
    return bench.minutes("fired").count(minute)


def fired_at_start(bench):
    """By consumers that start one after another, so that none is there for its next look a minute later."""
    for number in range(1, bench.service.replicas + 1):
        consumer = bench.start()
        consumer.wait_until(lambda number=number: bench.marks("fired") == number, "its periodic task ran")
        consumer.process.kill()
    return bench.marks("fired")


def fired_in_one_second(bench):
    """In the first second that every replica saw. node-cron skips those that a busy machine makes it miss."""
    replicas = [bench.start() for _ in range(bench.service.replicas)]

    def fired():
        return [set(re.findall(r"fired (.{19})", replica.process.log)) for replica in replicas]

    second = min(replicas[0].wait_until(lambda: set.intersection(*fired()), "they had fired in the same second"))
    return sum(second in seconds for seconds in fired())


def enqueued_in_one_second(bench):
    """In the first second that every replica looked at. sidekiq-cron skips one into which the last enqueue ran."""
    replicas = [bench.start() for _ in range(bench.service.replicas)]

    def seen_by_all():
        ticks = bench.minutes("tick")
        return next((second for second in bench.minutes("fired") if ticks.count(second) == len(replicas)), None)

    second = replicas[0].wait_until(seen_by_all, "they had looked at the same second")
    return bench.minutes("fired").count(second)


def processes_that_fire(bench):
    server, *_ = [bench.start() for _ in range(bench.service.replicas)]
    server.wait_until(lambda: bench.marks("up") == 2, "both processes were up")
    before = len(bench.minutes("fired"))
    server.wait_until(lambda: len(bench.minutes("fired")) > before + 20, "the task had run many times")
    return len(set(bench.minutes("fired")))


def tasks_that_see_the_variables(bench):
    bench.start().wait_until(lambda: bench.marks("tick"), "the minute turned")
    return min(bench.marks("fired"), 1)


def migrations_run(bench):
    # The table that records migrations is there from an earlier deploy.
    bench.run("python", "manage.py", "migrate", "shop", "--fake")
    bench.run("python", "manage.py", "migrate", "shop", "zero", "--fake")
    for number in range(1, bench.service.replicas + 1):
        bench.start().wait_until(lambda number=number: bench.marks("start") == number, "the migration began")
    return bench.marks("start")


WORKER = Config("laravel", "php artisan queue:work --sleep=1 --timeout=60", replicas=2)
WORKER = WORKER._replace(variables={"REDIS_QUEUE_RETRY_AFTER": str(REDELIVERY)})
RETRYING = WORKER._replace(command=f"{WORKER.command} --tries=3")
LATE_ACKS = Config(
    "celery",
    "celery -A jobs worker --without-mingle --without-gossip --time-limit=300",
    replicas=2,
    variables={"ACKS_LATE": "1", "VISIBILITY_TIMEOUT": str(REDELIVERY)},
)
SCHEDULERS = Config("laravel", "php artisan schedule:work", replicas=2)
KERNEL = "app/Console/Kernel.php"


def scheduled(lock, cache="redis"):
    kernel = (FIXTURES / "laravel" / KERNEL).read_text().replace("everyMinute()", f"everyMinute()->{lock}()")
    return SCHEDULERS._replace(files={KERNEL: kernel}, variables={"CACHE_DRIVER": cache})


BEATS = Config("celery", "celery -A jobs beat", replicas=2)
PERIODIC = """
from huey import crontab
from jobs import huey
from work import mark


@huey.periodic_task(crontab())
def remind():
    mark("fired")
"""
CONSUMERS = Config("huey", "huey_consumer periodic.huey", replicas=2, files={"periodic.py": PERIODIC})
NODE_CRON = Config("node_cron", "node server.js", replicas=2, variables={"NODE_PATH": str(NODE_MODULES)})
IN_GUNICORN = Config("apscheduler", "gunicorn web:wsgi --bind=127.0.0.1:<port> --workers=2")
PRELOADED = IN_GUNICORN._replace(command=f"{IN_GUNICORN.command} --preload")
IN_PUMA = Config("rufus", "puma -b tcp://127.0.0.1:<port> -w 2")
PUMA_PRELOADED = IN_PUMA._replace(command=f"{IN_PUMA.command} --preload")
PUMA_BY_VARIABLE = Config("rufus", "puma -b tcp://127.0.0.1:<port>", variables={"WEB_CONCURRENCY": "2"})
IN_UNICORN = Config("rufus", "unicorn -l 127.0.0.1:<port> -E none -c config/unicorn.rb")
SIDEKIQ_CRON = Config("sidekiq_cron", "sidekiq -r ./jobs.rb -c 1", replicas=2)
CLOCKS = Config("clockwork", "clockwork clock.rb", replicas=2)
REDBEATS = Config("redbeat", "celery -A jobs beat -S redbeat.RedBeatScheduler", replicas=2)
CRON = Config("cron", "cron -f")
CRON_WITH_VARIABLES = CRON._replace(command="sh -c 'printenv > /etc/environment && exec cron -f'")
MIGRATING = Config("django", "sh -c 'python manage.py migrate && exec gunicorn shop.wsgi'", replicas=2)

EARLY, TWICE, DROPPED = "redelivery-too-early", "scheduler-duplicated", "cron-loses-environment"
REPAIRABLE = [
    Trial("two schedule:work fire a task twice", SCHEDULERS, fired_in_one_minute, TWICE, 2, True),
    Trial("two beats send a task twice", BEATS, fired_in_one_minute, TWICE, 2, True),
    Trial("retry_after below the job's time runs it twice", RETRYING, laravel_runs, EARLY, 2, True),
    Trial("with one try it is failed while it runs", WORKER, laravel_runs, EARLY, 1, True, failed=True),
    Trial("a short visibility timeout runs a late task twice", LATE_ACKS, celery_runs, EARLY, 2, True),
]
TRIALS = [
    Trial("onOneServer on Redis fires it once", scheduled("onOneServer"), fired_in_one_minute, TWICE, 1, False),
    Trial(
        "onOneServer on a file cache fires it twice",
        scheduled("onOneServer", "file"),
        fired_in_one_minute,
        "lock-store-not-shared",
        2,
        True,
    ),
    *REPAIRABLE,
    *(trial.after_repair() for trial in REPAIRABLE),
    Trial("each Huey consumer fires a task as it starts", CONSUMERS, fired_at_start, TWICE, 2, True),
    Trial("two replicas both fire a node-cron task", NODE_CRON, fired_in_one_second, TWICE, 2, True),
    Trial("each gunicorn worker fires an APScheduler task", IN_GUNICORN, processes_that_fire, TWICE, 2, True),
    Trial("with --preload only gunicorn's master fires it", PRELOADED, processes_that_fire, TWICE, 1, False),
    Trial("each Puma worker fires a rufus-scheduler task", IN_PUMA, processes_that_fire, TWICE, 2, True),
    Trial("with --preload only Puma's master fires it", PUMA_PRELOADED, processes_that_fire, TWICE, 1, False),
    Trial("WEB_CONCURRENCY makes Puma preload", PUMA_BY_VARIABLE, processes_that_fire, TWICE, 1, False),
    Trial("each Unicorn worker fires a rufus-scheduler task", IN_UNICORN, processes_that_fire, TWICE, 2, True),
    Trial("two Sidekiqs enqueue a sidekiq-cron task once", SIDEKIQ_CRON, enqueued_in_one_second, TWICE, 1, False),
    Trial("each Clockwork fires an event as it starts", CLOCKS, fired_at_start, TWICE, 2, True),
    Trial("of two RedBeats only one sends", REDBEATS, processes_that_fire, TWICE, 1, False),
    Trial("cron drops the variables", CRON, tasks_that_see_the_variables, DROPPED, 0, True),
    Trial("printenv saves them for cron", CRON_WITH_VARIABLES, tasks_that_see_the_variables, DROPPED, 1, False),
    Trial("two replicas both run a Django migration", MIGRATING, migrations_run, "migration-race", 2, True),
]
