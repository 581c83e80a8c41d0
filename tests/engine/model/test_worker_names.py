import pytest

from nebula_review.engine.model.worker_names import names_a_worker


@pytest.mark.parametrize("name", ["worker", "mailWorker2", "worker-mail", "app_consumers", "celery", "events:consume"])
def test_a_workers_name(name):
    assert names_a_worker(name)


@pytest.mark.parametrize("name", ["worker-dashboard", "celery-beat", "consumer-portal", "workerd", "queue", "web"])
def test_another_name(name):
    assert not names_a_worker(name)


def test_a_file_may_be_named_for_its_queue():
    assert names_a_worker("dist/queues/index.js", is_code=True)
    assert not names_a_worker("dist/server.js", is_code=True)
