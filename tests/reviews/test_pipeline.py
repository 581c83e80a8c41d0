import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connections
from django.utils import timezone
from kombu.exceptions import OperationalError

from nebula_review import engine
from nebula_review.core.lifecycle import drain
from nebula_review.engine.base.inputs import ConfigFile, Inputs
from nebula_review.projects.intake.upload import Upload
from nebula_review.projects.lifecycle import delete_project
from nebula_review.projects.revisions import examine
from nebula_review.reviews import leases, pipeline, tasks
from nebula_review.reviews.inputs import inputs_of, review_with_changes
from nebula_review.reviews.models import ProcessResult, Review, Step, StoredModel, StoredReport
from nebula_review.reviews.pipeline import steps
from nebula_review.reviews.policy import change_policy
from nebula_review.reviews.revisions import add_revision
from nebula_review.sandbox import jobs, parent
from tests.support import faulty_jobs
from tests.support.cases import CASES
from tests.support.web import EXAMPLE_SERVICE, LARAVEL_APP, committing, many_services, parts, zipped


class Broker(list):
    """Holds the messages, so that a test decides what is delivered, when and how often."""

    def deliver(self, times=1):
        step_id = self.pop(0)
        for _ in range(times):
            with committing():
                tasks.run_step(step_id)

    def drain(self, times=1):
        while self:
            self.deliver(times)


@pytest.fixture
def broker(monkeypatch):
    messages = Broker()
    # A worker that is stopping takes no next step for itself, so each step is a message.
    monkeypatch.setattr(drain.begun, "is_set", lambda: True)
    monkeypatch.setattr(tasks.run_step, "delay", messages.append)
    return messages


@pytest.fixture
def fanned_out(monkeypatch):
    """A review of any size takes separate steps, as a very large one does."""
    monkeypatch.setattr(steps, "PROCESSES_IN_ONE_STEP", 0)
    monkeypatch.setattr(steps, "BATCH_SIZE", 64)


def fresh(review):
    return Review.objects.get(pk=review.pk)


def let_leases_lapse():
    Step.objects.update(due_at=timezone.now() - timedelta(seconds=1))


def report_of(text):
    return json.loads(json.dumps(engine.check(Inputs([ConfigFile("services.toml", text.encode())]))))


def test_the_stored_report_is_the_engines_own_and_nothing_else_is_left(cast):
    review = cast.upload()
    assert review.state == "complete"
    assert review.report == report_of(EXAMPLE_SERVICE)
    assert review.summary == review.report["summary"]
    assert review.analysed == review.processes == 6
    assert not any(model.objects.exists() for model in (Step, StoredModel, ProcessResult))


def test_environments_that_share_their_analyses_get_the_engines_report_too(cast, fanned_out):
    text = (
        f"{EXAMPLE_SERVICE}[environments.qa]\n[environments.staging.services.expertn.processes.worker]\nreplicas = 2\n"
    )
    assert cast.upload(text).report == report_of(text)


def test_a_nul_that_an_escape_spells_is_stored_as_a_replacement_character(cast):
    config = r"""services."a\u0000b\\u0000".processes.worker.command = ["php", "artisan", "queue:work"]"""
    team_file = '[[answers]]\nquestion = "q\\u0000"\nvalue = 1'
    review = cast.upload({"services.toml": config, "nebula-review.toml": team_file})
    assert {row["service"] for row in review.report["verdicts"]} == {"a\ufffdb\\u0000"}
    assert review.revision.answers[0]["question"] == "q\ufffd"


@pytest.mark.parametrize(("limit", "state"), [(6, "complete"), (5, "running")])
def test_a_review_takes_one_step_up_to_a_number_of_processes(cast, broker, monkeypatch, limit, state):
    monkeypatch.setattr(steps, "PROCESSES_IN_ONE_STEP", limit)
    review = cast.upload()
    broker.deliver(times=2)
    assert fresh(review).state == state


def test_a_second_attempt_takes_separate_steps(cast, broker):
    review = cast.upload()
    leases.release(leases.claim(broker.pop()))
    broker.deliver()
    assert review.steps.get().kind == "analyse"
    broker.drain()
    assert fresh(review).report == report_of(EXAMPLE_SERVICE)


@pytest.mark.parametrize("files", [LARAVEL_APP, {"app.zip": zipped(LARAVEL_APP)}], ids=["folder", "zip"])
@pytest.mark.parametrize("limit", [1000, 0], ids=["one step", "fanned out"])
def test_an_app_is_read_once_and_gets_the_report_that_its_stored_files_give(cast, monkeypatch, files, limit):
    monkeypatch.setattr(steps, "PROCESSES_IN_ONE_STEP", limit)
    monkeypatch.setattr(jobs, "read", faulty_jobs.read_no_files)
    change_policy(cast.project, cast.admin, {"grace_margin": 40})
    cast.project.programs.create(command="acme *", role="worker", stop_signals=["SIGTERM"], by=cast.admin.email)
    sent = {f"shop/{path}": data for path, data in files.items()} if len(files) > 1 else files
    cast.client(cast.author).post("/upload/", parts(sent) | {"project": "shop"})
    review = Review.objects.get()
    assert review.report == json.loads(json.dumps(engine.check(inputs_of(review))))
    assert review.revision.masked().keys() == {"services.toml", *review.report["app_files"]}
    assert not StoredModel.objects.exists()


def test_an_answer_given_during_an_upload_counts_in_its_review(cast):
    found = examine(Upload(archives={"app.zip": zipped(LARAVEL_APP)}), cast.project)
    assert found.model
    cast.project.answers.create(question="late", value=1, by=cast.admin.email)
    with committing():
        review = add_revision(cast.project, found, cast.author)
    assert [answer["question"] for answer in fresh(review).report["answers"]] == ["late"]


def test_the_model_of_an_upload_is_not_loaded_under_other_rules(cast, broker, monkeypatch):
    review = cast.upload(LARAVEL_APP, configs={"services.toml": None})
    assert StoredModel.objects.update(pickled=b"of classes that have since moved")
    monkeypatch.setattr(engine, "RULES_VERSION", "next")
    broker.deliver()
    assert fresh(review).state == "complete"


def test_a_worker_takes_the_next_step_without_a_message(cast, broker, fanned_out, monkeypatch):
    monkeypatch.setattr(drain.begun, "is_set", lambda: False)
    review = cast.upload()
    broker.deliver()
    assert fresh(review).state == "complete"
    assert broker == []


def test_analysis_fans_out_in_batches_and_shows_its_progress(cast, broker, fanned_out):
    review = cast.upload(many_services(33))
    assert review.state == "queued"
    broker.deliver()
    assert [len(step.names) for step in review.steps.order_by("start")] == [64, 64, 4]
    broker.reverse()
    broker.deliver()
    review = fresh(review)
    assert review.state == "running"
    assert review.analysed == 4
    assert review.processes == 132
    assert {result.preview["process"] for result in review.results.all()} == {"web", "worker", "scheduler", "ssr"}
    broker.drain()
    assert fresh(review).report == report_of(many_services(33))


def test_a_small_review_does_not_wait_for_the_whole_of_a_large_one(cast, broker, fanned_out, monkeypatch):
    monkeypatch.setattr(steps, "BATCH_SIZE", 4)
    monkeypatch.setattr(leases, "STEPS_IN_QUEUE", 2)
    large = cast.upload(many_services(10))
    broker.deliver()
    small = cast.upload()
    while fresh(small).is_pending:
        broker.deliver()
    assert fresh(large).analysed < 40
    broker.clear()
    pipeline.sweep(restarted=True)
    broker.drain()
    assert fresh(large).report == report_of(many_services(10))


def test_every_step_may_be_delivered_twice_and_to_a_new_child(cast, broker, fanned_out):
    review = cast.upload(many_services(17))
    while broker:
        parent._close_idle_children()
        broker.deliver(times=2)
    assert fresh(review).report == report_of(many_services(17))
    assert review.changes.count() == len(fresh(review).report["changes"])


@pytest.mark.django_db(transaction=True)
def test_racing_workers_conclude_exactly_once(cast, broker, fanned_out, monkeypatch):
    monkeypatch.setattr(steps, "BATCH_SIZE", 1)
    monkeypatch.setattr(leases, "STEPS_IN_QUEUE", 4)
    monkeypatch.setattr(drain.begun, "is_set", lambda: False)
    review = cast.upload(many_services(3))

    def work(step_id):
        try:
            tasks.run_step(step_id)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        while broker:
            doubled = [step_id for step_id in broker for _ in range(2)]
            broker.clear()
            list(pool.map(work, doubled))
    review = fresh(review)
    assert review.state == "complete"
    assert review.analysed == 12
    assert review.report == report_of(many_services(3))


@pytest.mark.parametrize("step", ["read", "analyse"])
def test_a_worker_that_outlives_its_lease_stores_nothing_twice(cast, broker, monkeypatch, step):
    review = cast.upload()
    if step == "analyse":
        monkeypatch.setattr(steps, "PROCESSES_IN_ONE_STEP", 0)
        broker.deliver()
    slow = leases.claim(broker.pop())
    let_leases_lapse()
    pipeline.sweep()
    broker.deliver()
    with pytest.raises(Step.DoesNotExist):
        steps._attempt(slow)
    broker.drain()
    assert fresh(review).analysed == fresh(review).processes


def test_an_upload_is_accepted_while_the_broker_is_down_and_swept_later(cast, monkeypatch):
    def refuse(_):
        raise OperationalError

    with monkeypatch.context() as down:
        down.setattr(tasks.run_step, "delay", refuse)
        review = cast.upload()
        let_leases_lapse()
        pipeline.sweep()
    assert fresh(review).state == "queued"
    with committing():
        pipeline.sweep()
    assert fresh(review).state == "complete"


def test_the_sweeper_leaves_a_live_lease_alone_except_after_a_restart(cast, broker):
    cast.upload()
    step = leases.claim(broker.pop())
    pipeline.sweep()
    assert broker == []
    pipeline.sweep(restarted=True)
    assert broker == [step.pk]


def test_input_that_kills_its_worker_fails_after_three_attempts(cast, broker):
    review = cast.upload()
    for _ in range(3):
        assert leases.claim(broker.pop())
        let_leases_lapse()
        pipeline.sweep()
    broker.drain()
    assert fresh(review).state == "failed"
    assert Step.objects.count() == 0
    assert "worker stopped" in fresh(review).failure


@pytest.mark.parametrize("job", ["read", "conclude"])
def test_a_crashing_step_fails_visibly_and_can_be_retried(cast, fanned_out, monkeypatch, job):
    with monkeypatch.context() as broken:
        broken.setattr(jobs, job, faulty_jobs.crash)
        review = cast.upload()
    assert review.state == "failed"
    assert "crashed" in review.failure
    assert "3 times" in review.failure
    assert cast.project.events.last().action == "review.failed"
    page = cast.client(cast.author).post(f"/reviews/{review.pk}/rerun/")
    assert page.url == review.get_absolute_url()
    assert fresh(review).state == "complete"
    assert fresh(review).failure == ""


def test_one_failed_process_makes_the_review_incomplete_and_spares_the_rest(cast, monkeypatch):
    monkeypatch.setattr(jobs, "read", faulty_jobs.read_with_a_faulty_worker)
    monkeypatch.setattr(jobs, "analyse", faulty_jobs.analyse_all_but_the_worker)
    review = cast.upload()
    assert review.state == "incomplete"
    assert review.summary["status"] == "incomplete"
    assert [result.name for result in review.results.all()] == ["production / expertn / worker"]
    assert "KeyError" in review.failure
    assert "a secret" not in review.failure
    assert [row["process"] for row in review.report["verdicts"] if row["stop"] is None] == ["worker"]


def test_a_batch_that_crashes_every_time_makes_the_review_incomplete(cast, fanned_out, monkeypatch):
    monkeypatch.setattr(jobs, "analyse", faulty_jobs.crash)
    review = cast.upload()
    assert review.state == "incomplete"
    assert review.results.count() == review.processes


def test_new_rules_leave_a_report_as_it_was_and_a_rerun_adds_one(cast, monkeypatch):
    review = cast.upload()
    assert pipeline.rerun(review, cast.author) == review
    monkeypatch.setattr(engine, "RULES_VERSION", "next")
    with committing():
        again = pipeline.rerun(review, cast.author)
    assert pipeline.rerun(review, cast.author) == again != review
    assert fresh(review).report == review.report
    assert fresh(review).rules_version == review.rules_version
    assert fresh(again).state == "complete"
    assert fresh(again).is_current
    assert not fresh(review).is_current


def test_an_upgrade_in_mid_review_starts_it_again(cast, broker, fanned_out, monkeypatch):
    review = cast.upload()
    broker.deliver()
    monkeypatch.setattr(engine, "RULES_VERSION", "next")
    broker.deliver()
    assert review.steps.get().kind == "read"
    broker.drain()
    assert fresh(review).state == "complete"
    assert fresh(review).rules_version == "next"


def test_a_review_keeps_the_policy_that_it_began_under(cast, broker):
    first = cast.upload()
    with committing():
        change_policy(cast.project, cast.admin, {"grace_margin": 40})
    broker.drain()
    graces = [review.report["changes"][0]["edits"][0]["new"] for review in first.revision.reviews.order_by("pk")]
    assert graces == [75, 100]


def test_a_project_may_be_deleted_in_mid_review(cast, broker, monkeypatch):
    cast.upload()
    monkeypatch.setattr(
        steps, "inputs_of", lambda review: (inputs_of(review), delete_project(cast.project, cast.admin))[0]
    )
    broker.drain()
    assert not any(model.objects.exists() for model in (Review, StoredReport, StoredModel))


def test_a_subset_of_changes_is_applied_to_the_original_bytes_and_reviewed(cast):
    review = cast.upload(EXAMPLE_SERVICE.replace("\n", "\r\n"))
    patched = review_with_changes(review, review.report["changes"][:1])
    assert (
        patched.after["services.toml"].replace(b"stop_grace_seconds = 75\r\n", b"") == patched.before["services.toml"]
    )
    assert review.summary["errors"] == 1
    assert patched.report["summary"]["errors"] == 0


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_report_is_the_same_when_its_model_and_analyses_have_been_stored(case):
    reading = jobs.read(uuid4(), case.inputs())
    if not (report := reading.report):  # which it has only where there is no process
        results = jobs.analyse(uuid4(), reading.model, range(len(reading.processes)))
        report = jobs.conclude(uuid4(), reading.model, [result.analysis for result in results])
    assert json.loads(report) == json.loads(json.dumps(engine.check(case.inputs())))
