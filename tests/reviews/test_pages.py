import re
from unittest import mock

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from nebula_review import examples
from nebula_review.engine.rules import all_rules
from nebula_review.projects.lifecycle import create_project
from nebula_review.reviews import decisions
from nebula_review.reviews.models import Review
from nebula_review.reviews.pages.limits import draw_limits
from nebula_review.reviews.pipeline import steps
from nebula_review.reviews.templatetags.prose import prose, source_line
from tests.support.reviews import (
    FIXED,
    SHOP,
    approve,
    approved,
    change_of,
    config,
    many,
    service,
    state,
    text_of,
    upload_example,
)
from tests.support.web import EXAMPLE_SERVICE

STAGING = "[environments.staging]\n"


def show(cast, review, path="", by=None, **query):
    response = cast.client(by or cast.reviewer).get(review.get_absolute_url() + path, query)
    assert response.status_code == 200
    return response


def post(cast, review, path, by=None, **fields):
    return cast.client(by or cast.reviewer).post(review.get_absolute_url() + path, fields)


def test_the_example_service_gets_its_answer_verdict_and_timeline(cast):
    page = text_of(show(cast, cast.upload(EXAMPLE_SERVICE)))
    assert "Not safe to deploy" in page
    for process, strategy, grace in (("worker", "rolling", 75), ("scheduler", "stop-first", 10), ("ssr", "rolling", 5)):
        assert re.search(
            rf"{process}(Error|Not verified|Note) {strategy}keep [^=]* stop_grace_seconds = {grace} now 30 s", page
        )
    assert re.findall(r"(Now|changes|after that)(\d[\d to]+) s", page) == [
        ("Now", "102"),
        ("changes", "82"),
        ("after that", "82 to 112"),
    ]
    assert "assumed Each container boots in 8 s" in page


@pytest.mark.parametrize("example", examples.EXAMPLES, ids=lambda example: example.name)
def test_every_link_of_a_review_leads_somewhere(cast, example):
    client = cast.client(cast.reviewer)
    page = show(cast, upload_example(cast, example.name)).content.decode()
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    pages = {"": page}
    for link in set(re.findall(r'<a [^>]*href="([/#][^"]*)"', page)):
        url, _, anchor = link.replace("&amp;", "&").partition("#")
        if url not in pages:
            response = client.get(url, follow=True)
            assert response.status_code == 200, link
            pages[url] = b"".join(response).decode()
        assert not anchor or f'id="{anchor}"' in pages[url], link


def test_the_timeline_follows_approvals(cast):
    review = cast.upload(SHOP)
    assert "one last time" in text_of(show(cast, review))
    approve(review, "ssr", cast.reviewer)
    page = text_of(show(cast, review))
    assert f"With change {change_of(review, 'ssr').number} as approved" in page
    assert "Work should finish" not in page
    approve(review, "worker", cast.reviewer)
    assert "Work should finish" in text_of(show(cast, review))


@pytest.mark.parametrize(
    ("grace", "status", "says"),
    [("${GRACE:-75s}", "unverified", "Work should finish, but that is not verified"), ("75s", "safe", "Work finishes")],
)
def test_the_timeline_is_green_only_where_nothing_was_assumed(cast, grace, status, says):
    compose = f"services:\n  web:\n    build: .\n    command: gunicorn shop\n    stop_grace_period: {grace}\n"
    review = cast.upload({"compose.yaml": compose.encode(), "Dockerfile": b"FROM python:3.13-slim"})
    assert review.report["summary"]["status"] == status
    marks = re.findall("Work (?:finishes|should finish, but that is not verified)", text_of(show(cast, review)))
    assert set(marks) == {says}


def test_the_timeline_of_an_incomplete_review_is_not_green(cast):
    review = cast.upload({"compose.yaml": b"include: [gone.yaml]\nservices:\n  db:\n    image: postgres:17\n"})
    page = text_of(show(cast, review))
    assert "Work should finish, but that is not verified" in page
    assert "Work finishes" not in page


def test_environments_with_the_same_result_are_shown_once(cast):
    same = text_of(show(cast, cast.upload(SHOP + STAGING)))
    assert "same result in production and staging" in same
    assert same.count("workerError") == 1
    fixed_in_staging = "[environments.staging.services.shop.processes.worker]\nstop_grace_seconds = 75\n"
    page = text_of(show(cast, cast.upload(SHOP + fixed_in_staging)))
    assert re.search("workerError rollingkeep in production .* workerNot verified rollingkeep in staging", page)
    assert len(re.findall("ssrNot(e| verified) ", page)) == 1


def test_many_services_get_a_summary_worst_first_with_filters(cast):
    fine = [service(f"fine{number}", timeout=10) for number in range(4)]
    broken_in_staging = "[environments.staging.services.fine0.processes.worker]\nstop_grace_seconds = 1\n"
    review = cast.upload(config(*fine, service("broken")) + broken_in_staging)

    def listed(**query):
        return re.findall(
            r'<th scope="row"><a href="[^"]*\?service=(\w+)', show(cast, review, **query).content.decode()
        )

    assert listed() == ["broken", "fine0", "fine1", "fine2", "fine3"]
    assert listed(severity="error", environment="staging") == ["broken", "fine0"]
    assert listed(severity="error", environment="production") == ["broken"]
    assert listed(severity="warning", q="2") == ["fine2"]
    assert listed(severity="nonsense", page="x") == listed()
    service_page = text_of(show(cast, review, service="broken"))
    assert "Verdict for broken" in service_page
    assert "fine1 / worker" not in service_page
    assert cast.client(cast.reviewer).get(review.get_absolute_url(), {"service": "none"}).status_code == 404


@pytest.mark.parametrize("query", ["service=app3", "q=app3"])
def test_approving_all_safe_changes_stops_at_what_the_page_is_about(cast, query):
    review = cast.upload(many(5))
    response = post(cast, review, f"approve-safe/?{query}", anchor="changes")
    assert response.url == f"{review.get_absolute_url()}?{query}#changes"
    decided = review.changes.filter(digest__in=cast.project.decisions.values("digest"))
    assert [change.service for change in decided] == ["app3", "app3"]


def test_a_form_from_a_stale_page_is_refused_in_place_with_what_moved(cast):
    review = cast.upload(SHOP)
    cast.upload(config(service(timeout=80)))
    response = post(cast, review, "decide/", do="approve", digest=change_of(review, "worker").digest, anchor="change-1")
    assert response.status_code == 409
    assert "Waiting for you" not in text_of(response)
    assert "Nothing was saved: revision 2 has a newer review. --timeout went from 60 s to 80 s." in text_of(response)


@pytest.mark.parametrize("path", ["decide/", "ask/", "comment/", "waive/", "decide-waiver/", "answer/", "sign-off/"])
@pytest.mark.parametrize("value", ["", "\0", "9" * 30])
def test_a_malformed_form_gets_a_reason_and_changes_nothing(cast, path, value):
    review = cast.upload(SHOP)
    events = cast.project.events.count()
    names = ("digest", "colleague", "item", "text", "expires", "waiver", "question", "value")
    response = post(cast, review, path, anchor="status", do="approve", **dict.fromkeys(names, value))
    assert response.status_code == 422
    assert cast.project.events.count() == events
    assert b'class="refusal"' in response.content


def test_a_refused_comment_keeps_what_was_typed(cast):
    review = cast.upload(SHOP)
    response = post(cast, review, "comment/", item=change_of(review, "worker").key, text="x" * 2001, anchor="change-1")
    assert "x" * 2001 + "</textarea>" in response.content.decode()


def test_a_viewer_and_an_author_are_offered_no_approval(cast):
    review = cast.upload(SHOP)
    assert 'method="post"' not in show(cast, review, by=cast.viewer).content.decode()
    assert "Approve change" not in show(cast, review, by=cast.author).content.decode()


def test_an_answer_reruns_the_review_and_keeps_the_approvals_that_it_does_not_touch(cast):
    review = cast.upload(SHOP)
    decisions.approve_safe(review, cast.reviewer)
    question = next(question for question in review.report["questions"] if "$timeout" in question["text"])
    response = post(cast, review, "answer/", question=question["id"], value="70")
    later = cast.project.reviews.get(is_current=True)
    assert response.url == later.get_absolute_url()
    assert change_of(later, "worker").row["edits"][0]["new"] == 85
    assert approved(later) == {"ssr"}
    assert "70 s answered by reviewer@example.com" in text_of(show(cast, later))


def test_an_answer_that_a_file_contradicts_is_challenged(cast):
    review = cast.upload(SHOP)
    question = next(question for question in review.report["questions"] if question["kind"] == "version")
    post(cast, review, "answer/", question=question["id"], value="11.2")
    lock = '{"packages": [{"name": "laravel/framework", "version": "v12.40.0"}]}'
    page = text_of(show(cast, cast.upload({"services.toml": SHOP, "composer.lock": lock})))
    assert "We did not use 1 answer" in page
    assert re.search(r"did not use the answer to .* 11\.2 answered by reviewer@example.com Withdraw", page)


def test_tasks_and_what_environments_share_are_tabled(cast):
    review = upload_example(cast, "two-instances")
    assert re.search(r"appointments:close-no-shows daily at 22:00 Runs twice", text_of(show(cast, review)))
    assert re.search(r"DatabaseDB_URLapi, background and migrateShared", text_of(show(cast, review, "environments/")))


def test_a_service_wide_finding_is_said_once(cast):
    review = upload_example(cast, "two-instances")
    [finding, *_] = (row for row in review.report["findings"] if row["rule"] == "environments-share-backend")
    rationale = text_of(show(cast, review)).partition("Findings and reasons")[2]
    assert rationale.count(finding["message"].replace("`", "")) == 1


def test_a_process_that_may_roll_is_not_told_to(cast):
    compose = "services:\n  api:\n    image: example/api\n    command: gunicorn api.wsgi\n"
    assert "stop-firstsafe to roll" in text_of(show(cast, cast.upload({"compose.yaml": compose})))


def test_a_file_is_shown_masked_with_findings_under_their_lines(cast):
    review = cast.upload(SHOP + '[services.shop.variables]\nDB_PASSWORD = "hunter2-hunter2"\n')
    page = text_of(show(cast, review, "files/services.toml", cast.viewer))
    assert re.search(r"\[services.shop.processes.worker\] Error A job may run 60 s", page)
    assert "DB_PASSWORD" in page
    assert "hunter2" not in page
    show(cast, review, by=cast.viewer)
    seen = cast.project.events.filter(actor=cast.viewer.email).order_by("pk").values_list("text", flat=True)
    assert list(seen) == ["viewed services.toml of revision 1", "viewed revision 1"]


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "`<b>x</b>`", "a\\u0000b", "é ?#&/%41"])
def test_a_users_text_stays_text(cast, name):
    text = config(service(f'"{name}"')) + f'# {name}\n"{name}" = 1\n'
    cast.upload(SHOP)
    review = cast.upload({"a <b> #?%41.toml": text})
    assert review.state == "complete"
    urls = [review.get_absolute_url(), "/", "/projects/shop/compare/"]
    urls += re.findall(r'href="([^"#]*files/[^"#]*)', show(cast, review).content.decode())[:1]
    for response in map(cast.client(cast.reviewer).get, urls):
        assert response.status_code == 200
        assert not re.search(rb"<script>alert|<b>x|a <b>", response.content)


def test_prose_marks_code_and_source_lines_hide_nothing():
    assert prose("`<a>` waits 5 s & `b") == "<code>&lt;a&gt;</code> waits 5&nbsp;s &amp; `b"
    assert source_line("\ta\u202eb<") == "\ta\\u202eb&lt;"


@pytest.mark.parametrize(("grace", "after"), [(30, "30 s short"), (60, "no margin"), (75, ""), (1, "1 s, 59 s short")])
def test_the_picture_says_how_a_limit_compares_with_the_work(grace, after):
    bars = [
        {"kind": kind, "label": kind, "seconds": seconds, "text": f"{seconds} s", "fact": None}
        for kind, seconds in (("work", 60), ("deadline", grace))
    ]
    assert draw_limits(bars).bars[1].after == after


def test_a_far_longer_limit_does_not_squash_the_picture():
    bars = [
        {"kind": kind, "label": kind, "seconds": seconds, "text": "", "fact": None}
        for kind, seconds in (("work", 300), ("redelivery", 3600))
    ]
    assert [(bar.width, bar.after) for bar in draw_limits(bars).bars] == [("36.00%", ""), ("72.00%", "not to scale")]


def test_a_revision_is_compared_with_the_last_of_its_branch(cast):
    for branch in ("main", "feature", "main"):
        cast.upload(SHOP, branch=branch)
    client = cast.client(cast.viewer)
    assert "revision 1 to 3" in text_of(client.get("/projects/shop/compare/"))
    assert "revision 1 to 2" in text_of(client.get("/projects/shop/compare/", {"new": 2}))
    assert client.get("/projects/shop/compare/", {"new": "x"}).status_code == 200


def test_a_comparison_sorts_findings_and_tells_of_a_changed_secret(cast):
    def variables(password):
        return f'[services.shop.variables]\nDB_PASSWORD = "{password}"\n'

    cast.upload(SHOP + variables("hunter2-hunter2"))
    cast.upload(FIXED)
    later = FIXED.replace("singleton = true\n", "") + variables("hunter3-hunter3")
    cast.upload(later)
    client = cast.client(cast.viewer)
    page = text_of(client.get("/projects/shop/compare/", {"old": 1, "new": 3}))
    assert re.search("New.*scheduler-overlap.*Fixed.*grace-too-short.*Unchanged.*grace-wasted", page)
    assert "+stop_grace_seconds = 75" in page
    assert f"A masked value changed on line {later.count(chr(10))}." in page
    assert "hunter" not in page
    assert "no revision 9" in text_of(client.get("/projects/shop/compare/", {"old": 1, "new": 9}))


def test_a_running_review_shows_progress_and_asks_again(cast):
    with mock.patch("nebula_review.reviews.pipeline.steps._WORK", {"read": lambda step: None}):
        review = cast.upload(SHOP)
    Review.objects.update(state="running", processes=4, analysed=1)
    preview = {"process": "worker", "current": "rolling", "recommended": "stop-first", "why": "Because."}
    review.results.create(index=0, name="production / shop / worker", preview=preview)
    response = show(cast, review)
    assert "Analysed 1 of 4 processes" in text_of(response)
    assert "production / shop / worker stop-firstnow rolling Because." in text_of(response)
    assert b"hx-trigger" in response.content


def test_a_failed_review_gives_its_cause_and_can_be_tried_again(cast):
    with mock.patch("nebula_review.reviews.pipeline.steps.MAX_ATTEMPTS", 0):
        review = cast.upload(SHOP)
    response = show(cast, review)
    assert "The worker stopped" in text_of(response)
    assert b"hx-trigger" not in response.content
    retry = re.search(r'action="([^"]*rerun/)"', response.content.decode())[1]
    cast.client(cast.reviewer).post(retry)
    assert "Not safe to deploy" in text_of(show(cast, review))


def test_an_incomplete_review_is_never_clean_and_takes_no_decision(cast):
    def lose_the_first(step, results, store=steps._store_results):
        return store(step, [steps.jobs.Result(failure="It crashed."), *results[1:]])

    with mock.patch.multiple(steps, _store_results=lose_the_first, PROCESSES_IN_ONE_STEP=0):
        review = cast.upload(FIXED)
    page = text_of(show(cast, review))
    assert "It crashed." in page
    assert "Try again" in page
    assert "webNot analysed" in page
    assert state(review) == "failed"
    assert post(cast, review, "sign-off/").status_code == 422


def test_each_rule_has_a_page_with_its_sources(cast):
    client = cast.client(cast.viewer)
    links = re.findall(r'href="(/rules/[\w-]+/)"', client.get("/rules/").content.decode())
    assert len(links) == len(all_rules())
    for link in links:
        assert re.search(r"Why it matters.*What to change.*Sources \[1\]", text_of(client.get(link))), link
    assert client.get("/rules/none/").status_code == 404


def test_queries_do_not_grow_with_history_projects_or_processes(cast):
    client = cast.client(cast.admin)

    def queries(services):
        review = cast.upload(many(services))
        decisions.approve_safe(review, cast.reviewer)
        url, counts = review.get_absolute_url(), []
        for page in ("/", url, f"{url}?service=app1", f"{url}files/services.toml", "/projects/shop/compare/"):
            client.get(page)
            with CaptureQueriesContext(connection) as captured:
                assert client.get(page).status_code == 200
            counts.append(len(captured))
        return counts

    cast.upload(SHOP)
    few = queries(5)
    for number in range(3):
        cast.upload(SHOP, project=create_project(f"more{number}", cast.admin), by=cast.admin)
        cast.upload(f"# {number}\n{SHOP}")
    assert queries(40) == few


def test_a_question_for_every_service_is_stored_in_proportion_and_says_how_many_it_concerns(cast):
    def stored(review):
        return len(str(review.services.get(name="app1").detail["questions"]))

    few, review = cast.upload(many(5)), cast.upload(many(40))
    assert stored(review) < stored(few) + 10
    service_page = text_of(show(cast, review, service="app7"))
    assert "For app7 and 39 more." in service_page
    assert "Only app7" in service_page
    assert "For app0, app1, app2, app3, app4 and 35 more." in text_of(show(cast, review))
    assert "For app0 and app1." in text_of(show(cast, cast.upload(many(2))))


def test_no_file_has_a_nul_in_its_name(cast):
    url = cast.upload(SHOP).get_absolute_url()
    assert cast.client(cast.viewer).get(f"{url}files/services%00.toml").status_code == 404


def test_a_very_long_search_is_left_out(cast):
    review, long = cast.upload(many(5)), "x" * 60_000
    assert "All projects" in text_of(cast.client(cast.viewer).get("/", {"q": long}))
    for name in ("q", "environment"):
        assert "app4" in text_of(show(cast, review, **{name: long}))


def test_a_comparison_is_one_entry_in_the_audit_log_however_it_is_asked_for(cast):
    old, new = cast.upload(SHOP), cast.upload(FIXED)
    for query in ({}, {"old": 1, "new": 2, "utm_source": "chat"}):
        cast.client(cast.viewer).get("/projects/shop/compare/", query)
    cast.api(cast.admin).get(f"/api/v1/projects/shop/reviews/{new.pk}/comparison", {"since": old.pk})
    seen = cast.project.events.filter(text="viewed the comparison of revisions 1 and 2").order_by("pk")
    assert [event.actor for event in seen] == [cast.viewer.email, cast.admin.email]
