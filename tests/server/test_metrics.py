from datetime import timedelta

import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from nebula_review.accounts.models import User
from nebula_review.accounts.tokens import create_token
from nebula_review.reviews.models import Step
from tests.support.traffic import config

pytestmark = pytest.mark.django_db
TOKEN = "a" * 32


def scrape(client, token):
    return client.get("/metrics", headers={"Authorization": f"Bearer {token}"})


def test_metrics_are_off_until_there_is_a_token_and_then_need_it(client, settings):
    assert scrape(client, "").status_code == 404
    settings.METRICS_TOKEN = TOKEN
    assert [scrape(client, token).status_code for token in ("", "b" * 32, TOKEN)] == [401, 401, 200]


def test_metrics_show_a_review_that_no_worker_takes(client, settings):
    settings.METRICS_TOKEN = TOKEN
    author = {"Authorization": f"Bearer {create_token(User.objects.create_user('author@example.com'), 'tests')}"}
    # This test's transaction never commits, so the task is never sent.
    client.post("/api/v1/projects/shop/revisions?create_project=true", {"text": config(60).decode()}, headers=author)
    Step.objects.update(created_at=timezone.now() - timedelta(hours=1))
    families = text_string_to_metric_families(scrape(client, TOKEN).text)
    values = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert values["nebula_review_reviews", "queued"] == 1
    assert values["nebula_review_reviews", "failed"] == 0
    assert values["nebula_review_steps",] == 1
    assert values["nebula_review_retried_steps",] == 0
    assert values["nebula_review_oldest_step_seconds",] >= 3600
