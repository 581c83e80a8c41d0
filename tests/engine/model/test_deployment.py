"""Parts of the model that hold for any platform, tried on a Compose service that the test reshapes."""

from unittest import mock

import pytest

from nebula_review import engine
from nebula_review.engine.base.facts import Claim, Location, read_at
from nebula_review.engine.model.deployment import Hook, Variable
from nebula_review.engine.model.findings import Setting
from nebula_review.engine.platforms.compose.process import ProcessReader
from tests.support.containers import CELERY, files_for
from tests.support.engine import alarms, edits, read, review, verdict

HERE = Location("compose.yaml")
DEBIAN = "FROM python:3.13\n"


def reshaped(reshape, **service):
    as_written = ProcessReader.read
    with mock.patch.object(ProcessReader, "read", lambda reader: tuple(map(reshape, as_written(reader)))):
        return read(files_for(DEBIAN, **service))


def stopped_with(**changes):
    def reshape(process):
        return process.replace(containers=(process.main.replace(stop=process.main.stop.replace(**changes)),))

    return reshape


def sentences(report, row):
    return [claim["text"] for part in report["rationales"][row["rationale"]]["sections"] for claim in part["claims"]]


def test_each_environment_is_explained_by_its_own_orchestrator():
    service = f"services:\n  worker:\n    image: shop\n    command: {CELERY}\n"
    swarm = service + "    deploy: {update_config: {order: start-first}, placement: {}}\n"
    report = review({"compose.yaml": service, "stack.yaml": swarm}, ["compose.yaml", "staging=stack.yaml"])

    production = " ".join(sentences(report, verdict(report, "worker")))
    staging = " ".join(sentences(report, verdict(report, "worker", "staging")))
    assert "Docker Compose stops it first" in production
    assert "Docker Swarm starts the new one before it stops the old" in staging
    assert "compose" not in staging.lower()


@pytest.mark.parametrize(("inside_grace", "grace"), [(True, "95s"), (False, "75s")])
def test_a_hook_inside_the_grace_adds_its_time_to_the_grace_that_is_needed(inside_grace, grace):
    hook = Hook(read_at(("sleep", "20"), "`preStop`", HERE), inside_grace, Claim("It runs first."))
    report = engine.report_on(reshaped(stopped_with(hook=hook), command=CELERY))
    assert edits(report) == {"services.app.stop_grace_period": grace}


def test_a_shell_cannot_keep_a_signal_that_every_process_gets():
    service = {"command": ["sh", "-c", "cd /app && bundle exec sidekiq"], "stop_grace_period": "30s"}
    everyone = stopped_with(to_every_process=read_at(True, "The platform", HERE))
    assert alarms(engine.report_on(reshaped(lambda process: process, **service))) == ["signal-not-forwarded"]
    assert alarms(engine.report_on(reshaped(everyone, **service))) == []


def test_each_container_of_a_process_has_its_own_image_variables_and_row():
    def with_cache(process):
        cache = process.main.replace(
            name="cache",
            command=None,
            image=read_at("redis:7", "`image`", HERE),
            variables={"ROLE": Variable(read_at("cache", "`ROLE`", HERE))},
        )
        return process.replace(containers=(process.main, cache))

    model = reshaped(with_cache, command=CELERY, environment={"ROLE": "worker"})
    worker, cache = model.workloads

    assert worker.container.variables["ROLE"].value.value == "worker"
    assert cache.container.variables["ROLE"].value.value == "cache"
    assert engine.analyse(model, 0).verdict["runtime"] == "celery-worker"
    assert engine.analyse(model, 1).verdict["role"] == "store"
    assert engine.analyse(model, 1).verdict["process"] == "cache"
    assert cache.need(Setting.COMMAND, ("redis-server",)).container == "cache"
    assert cache.need(Setting.GRACE, 30).container is None


@pytest.mark.parametrize(("surge", "unavailable", "together"), [(None, 0, 8), (2, 2, 4), (0, 0, 1), (8, 8, 8)])
def test_surge_and_unavailability_bound_how_many_start_together(surge, unavailable, together):
    rollout = read(files_for(DEBIAN, command=CELERY)).workloads[0].process.rollout
    assert rollout.replace(surge=surge, unavailable=unavailable).starting_together(8) == together
