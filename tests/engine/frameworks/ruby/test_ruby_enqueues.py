"""However an app chooses a queue, the review finds it or says that it cannot."""

import pytest

from tests.engine.frameworks.ruby.test_ruby_jobs import app, job, unserved
from tests.support.engine import alarms
from tests.support.runtimes import report

SIDEKIQ_JOB = "class Export\n  include Sidekiq::Job\n  {}\n  def perform; end\nend\n"


def sending(code, **more):
    return app(jobs=job() + SIDEKIQ_JOB.format(""), files={"app/models/order.rb": code}, **more)


def gaps(files):
    return [gap["code"] for gap in report("sidekiq", files)["gaps"]]


@pytest.mark.parametrize(
    "files",
    [
        app(jobs=job("self.queue_name = 'slow'")),
        app(jobs=job("retry_on Timeout::Error,  \n    wait: 5, queue: :slow")),
        app(jobs=SIDEKIQ_JOB.format("sidekiq_options retry_queue: 'slow'")),
        sending("job_class.set(queue: :slow).perform_later"),
        sending("Searchkick::ReindexJob.set(queue: :slow).perform_later"),
        sending("Sidekiq::Client.push('class' => Export, 'queue' => 'slow', 'args' => [])"),
        sending("Sidekiq::Client.enqueue_to(:slow, Export)"),
    ],
)
def test_a_queue_is_found_however_it_is_chosen(files):
    assert unserved("sidekiq", files) == ["slow"]
    assert unserved("sidekiq -q default -q slow", files) == []


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (sending("MailJob.set(wait: 5).perform_later"), []),
        (sending("@queue = :slow"), []),
        (app(jobs=job("self.queue_adapter = :inline")), []),
        (sending("MailJob.set(options).perform_later"), ["job_queue_unknown"]),
        (app(jobs=SIDEKIQ_JOB.format("sidekiq_options DEFAULTS")), ["job_queue_unknown"]),
        (app(jobs=SIDEKIQ_JOB.format("sidekiq_options retry: 3, **Defaults.all")), ["job_queue_unknown"]),
        (sending("MailJob.new.enqueue(queue: :slow)"), ["queue_may_lack_worker"]),
        (sending("", config="config.active_storage.queues.analysis = :slow"), ["queue_may_lack_worker"]),
        (app(jobs=job("self.queue_adapter = :async")), ["jobs_in_memory"]),
        (app(jobs=job("self.queue_adapter = :amazon_sqs")), ["unknown_adapter"]),
    ],
)
def test_a_queue_that_cannot_be_matched_to_a_worker_is_a_gap(files, expected):
    assert gaps(files) == expected


@pytest.mark.parametrize(
    ("setting", "expected"),
    [("config.queues = NAMES", ["worker_queues_unknown"]), ("config.capsule('one') { |one| one.queues = NAMES }", [])],
)
def test_queues_that_an_initializer_sets_replace_those_of_the_command(setting, expected):
    initializer = f"Sidekiq.configure_server do |config|\n  {setting}\nend"
    assert gaps(app(jobs=job(), files={"config/initializers/sidekiq.rb": initializer})) == expected


def test_a_plain_resque_job_goes_to_its_own_queue():
    files = app("resque", gems=["resque"], jobs="class Export\n  @queue = :slow\n  def self.perform; end\nend")
    assert unserved("rake resque:work QUEUE=default", files) == ["slow"]


def test_a_task_that_code_gives_to_sidekiq_cron_needs_a_worker():
    initializer = 'Sidekiq::Cron::Job.create(name: "a", cron: "0 * * * *", class: "MailJob", queue: "slow")'
    assert unserved("sidekiq", app(jobs=job(), files={"config/initializers/cron.rb": initializer})) == ["slow"]


@pytest.mark.parametrize(
    ("command", "variables", "expected"),
    [
        ("good_job start", {}, ["scheduler-missing"]),
        ("good_job start --enable-cron", {}, []),
        ("good_job start", {"GOOD_JOB_ENABLE_CRON": "true"}, []),
        ("good_job start --enable-cron --queues=default", {}, ["queue-not-consumed"]),
    ],
)
def test_good_jobs_cron_must_be_switched_on_and_have_a_worker(command, variables, expected):
    cron = 'config.good_job.cron = { mail: { cron: "0 * * * *", class: "MailJob", set: { queue: "slow" } } }'
    files = app("good_job", gems=["good_job"], config=cron, jobs=job())
    assert alarms(report(command, files, variables, stop_grace_period="60s")) == expected
