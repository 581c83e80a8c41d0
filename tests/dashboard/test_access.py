"""Walks every URL and API operation as each kind of visitor. The expectations are in tests/support/routes.py."""

from contextlib import contextmanager

import pytest
from django.db import transaction

from nebula_review.accounts.models import Scope
from nebula_review.projects.lifecycle import create_project
from nebula_review.reviews import tasks
from tests.support import routes
from tests.support.routes import ADMIN, HIDDEN, MEMBER, OPERATOR, PUBLIC, SIGNED_IN, VIEWER

# Each visitor passes the gates of those before.
VISITORS = {"anonymous": PUBLIC, "outsider": SIGNED_IN, "viewer": VIEWER, "author": MEMBER, "admin": ADMIN}
GATES = list(VISITORS.values())
WRITES_OF_CI = {"upload_revision", "record_deploy", "import_deploys"}


@pytest.fixture
def values(cast, monkeypatch):
    values = routes.furnish(cast, cast.upload())
    monkeypatch.setattr(tasks.run_step, "delay", lambda _: None)
    return values


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def expected(gate, visitor):
    if gate == HIDDEN:
        return 404
    if gate != OPERATOR and GATES.index(VISITORS[visitor]) >= GATES.index(gate):
        return "allowed"
    if visitor == "anonymous":
        return "sign in"
    return 404 if visitor == "outsider" or gate == OPERATOR else 403


def outcome(response):
    if response.status_code == 401 or response.get("Location", "").startswith("/account/sign-in/?next="):
        return "sign in"
    return response.status_code if response.status_code in (403, 404, 405) or response.status_code >= 500 else "allowed"


def test_every_route_has_an_expectation():
    assert sorted(page.name for page in routes.pages()) == sorted(routes.PAGES)
    assert sorted(operation.name for operation in routes.operations()) == sorted(routes.OPERATIONS)


@pytest.mark.parametrize("visitor", VISITORS)
def test_pages(cast, values, visitor):
    found, wanted = {}, {}
    for page in routes.pages():
        gates = routes.PAGES[page.name]
        # A method with no expectation must be refused even to an admin.
        for method in ("GET", "POST") if visitor == "admin" else gates:
            with undone():
                response = cast.client(getattr(cast, visitor, None)).generic(method, page.url(values))
            found[page.name, method] = outcome(response)
            wanted[page.name, method] = expected(gates[method], visitor) if method in gates else 405
    assert found == wanted


def is_in_scope(operation, scope):
    holds_secrets = operation.name in routes.ORIGINALS or routes.OPERATIONS[operation.name][0] == ADMIN
    is_plain_read = operation.method == "GET" and not holds_secrets
    return scope == Scope.FULL or is_plain_read or (scope == Scope.CI and operation.name in WRITES_OF_CI)


@pytest.mark.parametrize("scope", Scope.values)
@pytest.mark.parametrize("visitor", VISITORS)
def test_operations(cast, values, visitor, scope):
    client = cast.api(getattr(cast, visitor, None), scope)
    found, wanted = {}, {}
    for operation in routes.operations():
        with undone():
            found[operation.name] = outcome(operation.call(client, values))
        wanted[operation.name] = expected(routes.OPERATIONS[operation.name][0], visitor)
        if visitor != "anonymous" and not is_in_scope(operation, scope):
            wanted[operation.name] = 403
    assert found == wanted


def test_a_project_of_ones_own_opens_no_review_of_another(cast, values):
    values["slug"] = create_project("mine", cast.outsider).slug
    client, api = cast.client(cast.outsider), cast.api(cast.outsider)
    for page in routes.pages():
        for method in (
            routes.PAGES[page.name] if {"pk", "review_id", "number", "deploy_id"} & set(page.parameters) else ()
        ):
            # Removing is safe to repeat, so it answers as if that deploy were gone already.
            status = 302 if page.name == "deploys:remove" else 404
            assert client.generic(method, page.url(values)).status_code == status, page.name
    assert cast.project.deploys.exists()
    for operation in routes.operations():
        if any(name in operation.path for name in ("{review_id}", "{number}", "{deploy_id}", "{follow_up_id}")):
            assert operation.call(api, values).status_code == 404, operation.name


def test_every_write_replays_its_first_answer(cast, values):
    client = cast.api(cast.admin)
    for operation in routes.operations():
        if operation.method != "GET" and "security" in operation.spec:
            with undone():
                first, second = (operation.call(client, values, headers={"Idempotency-Key": "k"}) for _ in range(2))
            assert first.status_code < 300, (operation.name, first.content)
            assert second.status_code == first.status_code, operation.name
            assert second.content == first.content, operation.name
            assert "Idempotent-Replayed" in second, operation.name
