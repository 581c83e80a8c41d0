"""What the release lab cannot show: how jobs are found, who meets them, and what the report says."""

from random import Random

import pytest

from nebula_review.engine import Previous
from tests.support.engine import findings, inputs, review
from tests.support.releases import release, verdicts

QUEUED, OLD_WORKER = "queued-job-breaks", "old-worker-gets-new-job"
CONFIG = """
services:
  web:
    image: registry.example.com/shop:2
    build: .
    command: {web}
    environment: &env {{RAILS_ENV: production, QUEUE_CONNECTION: redis, CELERY_BROKER_URL: "redis://r.example.com"}}
    deploy: &deploy {{placement: {{constraints: [node.role == worker]}}, update_config: {{order: start-first}}}}
  worker:
    image: registry.example.com/shop:2
    build: .
    command: {worker}
    environment: *env
    deploy: *deploy
"""


def app(web, worker, **files):
    return {"compose.yaml": CONFIG.format(web=web, worker=worker), "Dockerfile": "FROM debian\nCOPY . .\n"} | files


def judged(old, changed):
    report = release(old, changed, config="compose.yaml")
    return [(row["rule"], row["severity"]) for row in report["findings"] if row["rule"] in (QUEUED, OLD_WORKER)]


def celery(send="export.delay(1)", signature="order", options="", queues="celery"):
    tasks = f"from celery import shared_task\n\n@shared_task({options})\ndef export({signature}): ...\n"
    return app("gunicorn shop.views", f"celery -A shop.app worker -Q {queues}") | {
        "shop/__init__.py": "",
        "shop/app.py": 'from celery import Celery\napp = Celery("shop")\n',
        "shop/tasks.py": tasks,
        "shop/views.py": f"from shop.app import app\nfrom shop.tasks import export\n\ndef view(args):\n    {send}\n",
    }


NO_TASK = {"shop/tasks.py": "", "shop/views.py": ""}


@pytest.mark.parametrize(
    ("send", "severity"),
    [
        ("export.delay(1)", "error"),
        ("export.si(1) | export.s()", "error"),
        ("on_commit(partial(export.delay, 1))", "error"),
        ('app.send_task("shop.tasks.export", [1])', "error"),
        ("from shop.tasks import export as later; later.delay(1)", "error"),
        ("run_later(export, 1)", "warning"),
        ("export(1)", None),
        ("export.apply([1])", None),
        ("args.export.delay(1)", None),
        ('routes = {"shop.tasks.export": "slow"}', None),
    ],
)
def test_a_removed_task_matters_only_if_the_running_release_enqueues_it(send, severity):
    assert judged(celery(send), NO_TASK) == [(QUEUED, severity)] * bool(severity)


@pytest.mark.parametrize(
    ("before", "after", "severity"),
    [("order", "order, rate", "error"), ("order, rate=1", "order, rate", "warning"), ("order", "order, rate=1", None)],
)
def test_arguments_that_we_cannot_see_are_bounded_by_the_old_signature(before, after, severity):
    found = judged(celery("export.delay(*args)", before), celery("pass", after))
    assert found == [(QUEUED, severity)] * bool(severity)


def test_a_parameter_that_moves_gets_the_wrong_value():
    old, new = celery("export.delay(1, 2)", "order, rate"), celery("pass", "order, rush=False, rate=1")
    assert judged(old, new) == [(QUEUED, "warning")]


def test_a_job_that_is_only_handed_on_gets_no_optional_argument_that_nothing_names():
    old = celery("run_later(export)")
    assert judged(old, celery("run_later(export)", "order, rate=1")) == []
    assert judged(old, celery("run_later(export, rate=2)", "order, rate=1")) == [(OLD_WORKER, "warning")]


def test_a_periodic_task_enqueues_itself():
    tasks = "from celery.task import periodic_task\n@periodic_task(run_every=60)\ndef tidy(): ...\n"
    assert judged(celery() | NO_TASK | {"shop/tasks.py": tasks}, NO_TASK) == [(QUEUED, "error")]


def test_a_queue_that_loses_its_last_worker():
    old = celery(options='queue="slow"', queues="celery,slow")
    assert judged(old, celery(queues="celery")) == [(QUEUED, "error")]
    assert judged(old, celery(queues="celery,slow")) == []


def test_a_new_queue_keeps_a_new_job_from_the_old_workers():
    old = celery() | NO_TASK
    assert judged(old, celery()) == [(OLD_WORKER, "warning")]
    assert judged(old, celery(options='queue="slow"', queues="celery,slow")) == []


def test_plain_compose_stops_the_old_worker_first():
    plain = {"compose.yaml": "\n".join(line for line in celery()["compose.yaml"].split("\n") if "deploy" not in line)}
    report = release(celery() | NO_TASK | plain, celery() | plain, config="compose.yaml")
    assert verdicts(report) == [("shop.tasks.export", "needs-stop")]


@pytest.mark.parametrize(
    "tasks", ["def export(:", "@ours\ndef export(order): ...", 'task(name="shop.tasks.export")(f)']
)
def test_a_task_that_we_cannot_follow_is_not_called_gone(tasks):
    report = release(
        celery(),
        {"shop/tasks.py": f"from celery import shared_task\n@shared_task\n{tasks}" if "(:" in tasks else tasks},
        config="compose.yaml",
    )
    assert verdicts(report) == [("shop.tasks.export", "not-judged")]
    assert report["release"]["can_roll"] is None


def test_a_task_whose_name_is_worked_out_at_run_time_is_not_judged():
    report = release(celery(options="name=name_for(1)"), NO_TASK, config="compose.yaml")
    assert verdicts(report) == [("shop.tasks.export", "not-judged")]


def test_a_rename_is_one_row_with_both_lines_and_the_recipe():
    new = {path: text.replace("export", "archive") for path, text in celery().items()}
    report = release(celery(), new, config="compose.yaml")
    (row,) = report["release"]["changes"]
    assert (row["kind"], row["action"], row["verdict"], len(row["findings"])) == ("job", "rename-job", "breaks", 2)
    assert (row["old"]["code"], row["new"]["code"]) == ("export.delay(1)", "archive.delay(1)")
    (finding,) = findings(report, QUEUED)
    assert (finding["subject"], finding["file"], finding["line"]) == ("shop.tasks.export", "shop/tasks.py", 4)
    assert all(part in finding["message"] for part in ("`shop/views.py:5`", "The new `worker`", "throws the job away"))
    (advice,) = (row for row in report["advice"] if row["id"] in finding["advice"])
    assert 'name="shop.tasks.export"' in advice["text"]


def test_a_package_function_that_rq_runs_is_in_both_releases():
    send = "import rq\nrq.Queue().enqueue('requests.get', 'https://example.com')\n"
    old = app("gunicorn shop", "rq worker") | {"shop.py": send}
    assert verdicts(release(old, {"shop.py": "import rq\n"}, config="compose.yaml")) == []


def sidekiq(send, options=""):
    job = (
        f"module Mail\n  class Export\n    include Sidekiq::Job\n    {options}\n    def perform(id); end\n  end\nend\n"
    )
    return app("bundle exec puma", "bundle exec sidekiq") | {
        "Gemfile": 'gem "sidekiq"\n',
        "app/jobs/mail/export.rb": job,
        "app/models/mail/order.rb": f"module Mail\n  class Order\n    def ship\n      {send}\n    end\n  end\nend\n",
    }


NO_CLASS = {"app/jobs/mail/export.rb": None, "app/models/mail/order.rb": ""}


@pytest.mark.parametrize(
    ("send", "severity"),
    [
        ("Export.perform_in(5, id)", "error"),
        ("::Mail::Export.set(retry: 1).perform_async id", "error"),
        ('Sidekiq::Client.push("class" => Export, "args" => [id])', "warning"),
        ("Export.new.perform(id)", None),
        ("Other::Export.perform_async(id)", None),
        ("# Export.perform_async(id)", None),
    ],
)
def test_a_removed_ruby_job(send, severity):
    assert judged(sidekiq(send), NO_CLASS) == [(QUEUED, severity)] * bool(severity)


@pytest.mark.parametrize(
    ("retry", "severity"), [("true", "note"), ("5", "note"), ("1", "warning"), ("false", "warning")]
)
def test_sidekiq_retries_may_outlast_the_old_workers(retry, severity):
    new = sidekiq("Export.perform_async(id)", f"sidekiq_options retry: {retry}")
    old = {path: text for path, text in (new | NO_CLASS).items() if text is not None}
    assert judged(old, new) == [(OLD_WORKER, severity)]


def laravel(send, body="", options=""):
    job = rf"<?php namespace App\Jobs; class Export implements \Illuminate\Contracts\Queue\ShouldQueue {{ {body} }}"
    return app("php-fpm", f"php artisan queue:work {options}") | {
        "artisan": "<?php // Illuminate",
        "routes/console.php": "<?php",
        "app/Jobs/Export.php": job,
        "routes/web.php": rf"<?php use App\Jobs\Export; Route::post('/', function () {{ {send}; }});",
    }


@pytest.mark.parametrize(
    ("send", "severity"),
    [
        ("Export::dispatch()", "error"),
        ("Bus::chain([new Export])->dispatch()", "error"),
        ("Schedule::job(Export::class)", "warning"),
        ("dispatch_sync(new Export)", None),
        ("Export::dispatchSync()", None),
    ],
)
def test_a_removed_laravel_job(send, severity):
    gone = {"app/Jobs/Export.php": None, "routes/web.php": "<?php"}
    assert judged(laravel(send), gone) == [(QUEUED, severity)] * bool(severity)


@pytest.mark.parametrize(
    ("options", "body", "severity"),
    [
        ("--tries=3", "", "warning"),
        ("--tries=3 --backoff=60", "", "note"),
        ("--tries=0", "", "note"),
        ("--tries=3 --backoff=60", "public $tries = 1;", "warning"),
        ("", "public $tries = 3; function backoff() { return [10, 60]; }", "note"),
    ],
)
def test_laravel_tries_may_outlast_the_old_workers(options, body, severity):
    new = laravel("Export::dispatch()", body, options)
    old = {path: text for path, text in new.items() if "Export" not in text}
    assert judged(old, new) == [(OLD_WORKER, severity)]


CHANGES = {
    "Celery": (celery(), celery("export.delay(1, 2)", "order, rate")),
    "Sidekiq": (sidekiq("Export.perform_async(id)"), sidekiq("") | {"app/jobs/mail/export.rb": ""}),
    "Laravel": (
        laravel("Export::dispatch()"),
        laravel("Export::dispatch(1)", "function __construct(public int $id) {} function handle() { $this->id; }"),
    ),
}


@pytest.mark.parametrize("library", CHANGES)
def test_windows_files_in_a_subfolder_give_the_same_lines(library):
    def saved(path, text):
        mark = "\ufeff" * path.endswith((".py", ".rb"))
        return (mark + text.replace("\n", "\r\n")).encode()

    def rows(report):
        return [(row["verdict"], row["old"]["line"], row["old"]["code"]) for row in report["release"]["changes"]]

    moved = ({f"café/{path}": saved(path, text) for path, text in files.items()} for files in CHANGES[library])
    expected = rows(release(*CHANGES[library], config="compose.yaml"))
    assert expected[0][0] == "breaks"
    assert rows(release(*moved, config="café/compose.yaml")) == expected


@pytest.mark.parametrize("library", CHANGES)
def test_a_source_file_that_is_cut_short_never_ends_the_review(library):
    old, new = CHANGES[library]
    pick = Random(library)
    for path in (path for path in old if path.endswith((".py", ".rb", ".php")) and old[path]):
        for _ in range(3):
            cut = {path: old[path][: pick.randrange(len(old[path]))]}
            reports = release(old | cut, new, config="compose.yaml"), release(old, new | cut, config="compose.yaml")
            assert [report["release"]["covers"] for report in reports] == [["schema", "job"]] * 2


def test_two_environments_share_one_row_and_one_finding():
    old, new = CHANGES["Celery"]
    old = old | {"staging.yaml": old["compose.yaml"]}
    previous = Previous("v1", inputs(old).tree)
    report = review(old | new, ["production=compose.yaml", "staging=staging.yaml"], previous=previous)
    assert len(report["release"]["changes"]) == 1
    assert [row["environments"] for row in findings(report, QUEUED)] == [["production", "staging"]]


def test_a_task_that_is_a_method_is_missed_when_it_is_gone():
    old = celery() | {
        "shop/tasks.py": "from celery import shared_task\nclass Jobs:\n  @shared_task\n  def export(order): ...\n",
        "shop/views.py": "from shop.tasks import Jobs\ndef view(): Jobs.export.delay(1)\n",
    }
    assert judged(old, NO_TASK) == [(QUEUED, "error")]
