import pytest

from nebula_review.engine.base.facts import Origin
from tests.support.laravel import config, console, deployment, php, program, questions

IMPORT = "use Illuminate\\Console\\Scheduling\\Schedule;"


def schedule(files, variables=None, **options):
    return program(deployment("schedule:work", variables, files), **options).schedule


def locks(files):
    return {task.name: task.one_server for task in schedule(files).tasks}


def kernel(body, more=""):
    parent = "\\Illuminate\\Foundation\\Console\\Kernel"
    code = f"class Kernel extends {parent} {{ function schedule($schedule) {{ {body} }} {more} }}"
    return {"app/Console/Kernel.php": php(f"namespace App\\Console; {code}")}


def provider(body):
    code = f"class Tasks extends \\Illuminate\\Support\\ServiceProvider {{ function boot() {{ {body} }} }}"
    return {"Modules/Tasks.php": php(f"{IMPORT} {code}")}


@pytest.mark.parametrize(
    "files",
    [
        console("Schedule::command('a')->onOneServer();"),
        console("require __DIR__.'/more.php';") | {"routes/more.php": php("Schedule::command('a')->onOneServer();")},
        {"routes/console.php": php("Artisan::command('a {day}', fn () => 1)->purpose('b')->hourly()->onOneServer();")},
        {
            "bootstrap/app.php": php(
                "return App::configure()->withSchedule(fn ($s) => $s->command('a')->onOneServer());"
            )
        },
        kernel("$schedule->command('a')->onOneServer();"),
        kernel("$this->s = $schedule; $this->add();", "function add() { $this->s->command('a')->onOneServer(); }"),
        kernel("$this->lock($schedule->command('a'));", "function lock($event) { return $event->onOneServer(); }"),
        kernel("(new Plan)($schedule);")
        | {
            "app/Console/Plan.php": php(
                "namespace App\\Console; class Plan { function __invoke($s) { $s->command('a')->onOneServer(); } }"
            )
        },
        kernel("$schedule->command('a'); foreach ($schedule->events() as $event) { $event->onOneServer(); }"),
        kernel("collect(['a'])->each(fn ($name) => $schedule->command($name)->onOneServer());"),
        provider("$this->app->booted(fn () => $this->app->make(Schedule::class)->command('a')->onOneServer());"),
        provider("$this->callAfterResolving(Schedule::class, fn (Schedule $s) => $s->command('a')->onOneServer());"),
        console("\\App\\Cron::command('a');")
        | {
            "app/Cron.php": php(
                "namespace App; class Cron { static function __callStatic($method, $args) { "
                "\\Schedule::$method(array_shift($args))->onOneServer(); } }"
            )
        },
    ],
)
def test_a_task_is_found_wherever_it_is_declared(files):
    found = schedule(files)
    assert [(task.name, task.one_server, "condition" in task.frequency) for task in found.tasks] == [("a", True, False)]
    assert found.complete is True
    assert found.locked.value is True
    assert found.locked.origin == Origin.READ


def test_a_group_hands_its_attributes_to_the_tasks_inside_it_alone():
    found = schedule(
        console("""
            Schedule::onOneServer()->group(function () {
                Schedule::command('a')->dailyAt('02:00');
                Schedule::everyFiveMinutes()->withoutOverlapping(10)->group(fn () => Schedule::job(new Jobs\\B));
            });
            Schedule::call(fn () => Schedule::command('never'))->name('c')->cron('0 * * * *');""")
    )
    assert [
        (task.name, task.frequency, task.one_server, task.overlap_lock and task.overlap_lock.value)
        for task in found.tasks
    ] == [
        ("a", "daily at 02:00", True, None),
        ("B", "every five minutes", True, 10),
        ("c", "cron 0 * * * *", False, None),
    ]


@pytest.mark.parametrize(
    "code",
    [
        "// Schedule::command('b');",
        "Schedule::command('b')->environments(['staging', 'local']);",
        "Schedule::command('b')->when(fn () => config('tasks.b'));",
        "Schedule::command('b')->skip(true);",
        "if (app()->environment('local', 'stag*')) { Schedule::command('b'); }",
        "if (App::isProduction()) { return; } Schedule::command('b');",
        "config('tasks.b') && Schedule::command('b');",
        "foreach (['b'] as $name) { if ($name === 'b') continue; Schedule::command($name); }",
    ],
)
def test_a_task_that_is_off_in_this_environment_does_not_count(code):
    files = console(f"Schedule::command('a')->onOneServer();\n{code}") | config("tasks", "['b' => env('B', false)]")
    assert locks(files) == {"a": True}


@pytest.mark.parametrize(
    "files",
    [
        console("if (Package::isOn()) { Schedule::command('b'); }"),
        console("if (Package::isOn()) { return; } Schedule::command('b');"),
        console("$task = Schedule::command('b'); if (Package::isOn()) { $task->onOneServer(); }"),
        console("Package::protect(Schedule::command('b'));"),
        console("Schedule::command('b'); collect(Schedule::events())->each->onOneServer();"),
        console("Schedule::command('b')->safely();")
        | provider("\\Illuminate\\Console\\Scheduling\\Event::macro('safely', fn () => 1);"),
        kernel("$schedule->command('a')->onOneServer(); \\Package::register($schedule);"),
        {"app/Task.php": php(f"{IMPORT} class Task {{ function plan(Schedule $s) {{ $s->command('b'); }} }}")},
        {},
    ],
)
def test_what_cannot_be_followed_leaves_the_locks_unknown_and_asks(files):
    assert schedule(files).locked.origin is Origin.UNKNOWN
    assert "laravel-tasks-locked" in questions(deployment("schedule:work", files=files))


def test_a_frequency_names_its_weekday():
    (task,) = schedule(console("Schedule::command('a')->weeklyOn(1, '8:00');")).tasks
    assert task.frequency == "weekly on Monday, 8:00"


def test_a_lock_holds_for_a_task_under_an_undecided_condition():
    assert schedule(console("if (Package::isOn()) { Schedule::command('b')->onOneServer(); }")).locked.value is True


def test_single_files_prove_an_unlocked_task_but_not_that_all_are_locked():
    assert schedule(console("Schedule::command('a');"), whole_apps=False).locked.value is False
    assert schedule(console("Schedule::command('a')->onOneServer();"), whole_apps=False).locked.value is None


@pytest.mark.parametrize(
    ("code", "variables"),
    [("", {"CACHE_STORE": "file"}), ("Schedule::useCache('array');", {}), ("", {"SCHEDULE_CACHE_STORE": "file"})],
)
def test_a_lock_in_a_store_of_one_container_is_no_lock(code, variables):
    found = schedule(console(f"{code} Schedule::command('a')->onOneServer();"), variables)
    assert found.lock_store.per_container is True
    assert found.locked.value is False


def test_an_answer_locks_the_tasks_only_on_a_store_that_is_known_to_be_shared():
    answers = {"laravel-tasks-locked": "yes"}
    assert schedule(None, answers=answers).locked.certain
    assert not schedule(None, {"CACHE_STORE": None}, answers=answers).locked.certain


def test_the_advice_adds_the_lock_after_the_frequency_and_names_a_closure_first():
    command, closure = schedule(
        console("Schedule::command('a')\n->dailyAt('1:00');\nSchedule::call(fn () => 1)->daily();")
    ).tasks
    assert (command.how_to_lock.where.line, command.how_to_lock.snippet) == (4, "->dailyAt('1:00')->onOneServer()")
    assert closure.how_to_lock.snippet == "->daily()->name('task-5')->onOneServer()"
