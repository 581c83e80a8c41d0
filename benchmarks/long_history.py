"""Fills a service's database, and times its routes before and after. It needs Django set up, so it is a process."""

import json
import logging
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from http import HTTPStatus

from django.conf import settings
from django.db import connection, models, transaction
from django.http import HttpResponse
from django.test.utils import CaptureQueriesContext

from benchmarks import inputs
from benchmarks.measuring import medians, timed
from nebula_review.deploys.intake import reading
from nebula_review.deploys.recording import Source, record_deploys
from nebula_review.projects.models import AuditEvent, Revision
from nebula_review.reviews import decisions, signoffs
from nebula_review.reviews.models import Review
from tests.support import routes
from tests.support.web import Cast

SHORT, REVIEWS, DEPLOYS = 100, 10_000, 100_000
REAL_REVIEWS = 3
# These hold the whole history.
EXPORTS = ("projects:audit", "projects:export", "deploys:export", "download_audit_log", "export_project")
DEPLOY_FILTERS = ("only=cut", "only=failed", "only=unapproved", "environment=staging", "on=2015-01-03T12:00")


def main() -> None:
    settings.ALLOWED_HOSTS, settings.CELERY_TASK_ALWAYS_EAGER = ["testserver"], True
    logging.disable(logging.WARNING)
    cast = Cast.create()
    short = _grown(cast, SHORT, SHORT)
    print(json.dumps([short, _grown(cast, REVIEWS, DEPLOYS)]))


def _grown(cast: Cast, reviews: int, deploys: int) -> dict[str, dict[str, float]]:
    """Each route's time and queries, once the project has this much history."""
    model = _upload(cast)
    decisions.approve_safe(model, cast.reviewer)
    signoffs.sign_off(model, cast.reviewer)
    _repeat(model, reviews - cast.project.reviews.count() - REAL_REVIEWS)
    for start in range(cast.project.deploys.count(), deploys, 10_000):
        records = reading.history("deploys", inputs.deployments(range(start, min(start + 10_000, deploys))))
        assert not isinstance(records, str), records
        record_deploys(cast.project, records, Source.API, cast.author)
    *_, newest = (_upload(cast) for _ in range(REAL_REVIEWS))
    if connection.vendor == "postgresql":  # as autovacuum does within a minute
        connection.cursor().execute("ANALYZE")
    requests = {name: send for name, send in _requests(cast, newest) if send().status_code == HTTPStatus.OK}
    costs = medians({name: timed(send) for name, send in requests.items()}, 7)
    return {name: {"seconds": costs[name].seconds, "queries": _queries(send)} for name, send in requests.items()}


def _upload(cast: Cast) -> Review:
    return cast.upload(inputs.nebulactrl(1, edition=cast.project.revisions.count() % 97), branch="main")


@transaction.atomic
def _repeat(review: Review, times: int) -> None:
    """Copies of a review's rows, since making each for real would take many minutes."""
    revision = review.revision
    numbers = range(revision.number + 1, revision.number + 1 + times)
    revisions = Revision.objects.bulk_create(_copy(revision, number=number) for number in numbers)
    reviews = Review.objects.bulk_create(_copy(review, revision=each, is_current=False) for each in revisions)
    for original, copies in ((revision, revisions), (review, reviews)):
        for relation in original._meta.related_objects:
            table, field = relation.related_model._default_manager, relation.field.name
            rows = table.filter(**{field: original}) if table.model is not Review else []
            table.bulk_create((_copy(row, **{field: each}) for each in copies for row in rows), batch_size=500)
    events = review.project.events.order_by("-pk")[:3]
    AuditEvent.objects.bulk_create((_copy(event) for _ in numbers for event in events), batch_size=500)


def _copy(row: models.Model, **changes: object) -> models.Model:
    twin = copy(row)
    twin.pk = None
    for name, value in changes.items():
        setattr(twin, name, value)
    return twin


def _requests(cast: Cast, review: Review) -> Iterator[tuple[str, Callable[[], HttpResponse]]]:
    values, browser, api = routes.furnish(cast, review), cast.client(cast.admin), cast.api(cast.admin)
    for page in routes.pages():
        if "GET" in routes.PAGES[page.name] and page.name not in EXPORTS:
            yield page.name, partial(browser.get, page.url(values))
    for query in DEPLOY_FILTERS:
        yield f"deploys:history?{query}", partial(browser.get, f"/projects/{cast.project.slug}/deploys/?{query}")
    for operation in routes.operations():
        if operation.method == "GET" and operation.name not in EXPORTS:
            yield operation.name, partial(operation.call, api, values)


def _queries(send: Callable[[], HttpResponse]) -> int:
    with CaptureQueriesContext(connection) as queries:
        send()
    return len(queries)
