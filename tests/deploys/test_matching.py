from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from nebula_review.deploys import matching
from nebula_review.deploys.comparing import compare
from nebula_review.deploys.models import Deploy, FollowUp, Stop
from nebula_review.projects.models import Project
from nebula_review.reviews import signoffs
from tests.support.nebulactrl import example_config, listed, notification, record, stop_line, synced
from tests.support.reviews import text_of
from tests.support.web import EXAMPLE_SERVICE

SAFE = 'schema = 1\nserver = "a"\n[services.expertn]\nimage = "nginx:1.27"\nport = 80\nstop_grace_seconds = 40\n'
SAFE_RELEASE = {"port": 80, "stopGraceSeconds": 40}


def shipping(review):
    """The example's release, with the graces that this review's revision gives."""
    graces = {row["process"]: row["declared"]["grace"] for row in review.report["verdicts"]}
    config = example_config()
    return config | {
        "processes": [process | {"stopGraceSeconds": graces[process["name"]]} for process in config["processes"]]
    }


def approval():
    return [
        (deploy.approval, deploy.review and deploy.review.revision.number) for deploy in Deploy.objects.order_by("at")
    ]


def test_deploys_are_matched_by_their_settings(cast, approved):
    changed = shipping(approved)
    changed["processes"][2]["startCommand"][-1] = "--timeout=300"
    record(
        cast.project,
        synced(9, at=datetime.now(UTC) - timedelta(days=1)),
        synced(1),
        synced(2, config=shipping(approved)),
        synced(3, config=changed),
        listed(4),
    )
    assert approval() == [("early", 1), ("unapproved", 1), ("matching", 2), ("unapproved", None), ("unknown", None)]
    comparison = compare(Deploy.objects.get(title="Change 3"))
    [(process, setting, reviewed, shipped)] = comparison.differences
    assert comparison.base.review == approved
    assert process == "worker"
    assert setting == "command"
    assert reviewed[-12:] == "--timeout=60"
    assert shipped[-13:] == "--timeout=300"


def test_dropping_singleton_is_a_difference(cast, approved):
    config = shipping(approved)
    del config["processes"][0]["singleton"]
    [deploy] = record(cast.project, synced(config=config)).deploys
    assert compare(deploy).differences == [("scheduler", "strategy", "stop-first", "rolling")]


def test_a_sign_off_that_comes_later_or_is_withdrawn_shows(cast):
    review = cast.upload(SAFE)
    record(cast.project, synced(1, config=SAFE_RELEASE, at=datetime.now(UTC)), synced(2, config=SAFE_RELEASE))
    assert approval() == [("unapproved", 1)] * 2
    signoffs.sign_off(review, cast.reviewer)
    assert approval() == [("late", 1), ("matching", 1)]
    signoffs.withdraw(review, cast.reviewer)
    assert approval() == [("unapproved", 1)] * 2


def test_a_withdrawn_sign_off_also_leaves_the_deploys_of_the_revision_that_it_was_inherited_from(cast):
    signoffs.sign_off(cast.upload(SAFE, commit=listed(1)["commit"]["sha"]), cast.reviewer)
    heir = cast.upload(f"# A comment\n{SAFE}", commit=listed(2)["commit"]["sha"])
    record(cast.project, synced(1, config=SAFE_RELEASE), synced(2, config=SAFE_RELEASE))
    assert approval() == [("approved", 1), ("approved", 2)]
    signoffs.withdraw(heir, cast.reviewer)
    assert approval() == [("unapproved", 1), ("unapproved", 2)]


@pytest.mark.parametrize("is_pushed_first", [True, False])
def test_its_commit_tells_apart_revisions_that_differ_only_in_a_variable(cast, is_pushed_first):
    signoffs.sign_off(cast.upload(SAFE), cast.reviewer)
    steps = [
        lambda: cast.upload(SAFE + '[services.expertn.variables]\nMODE = "b"\n', commit=listed(2)["commit"]["sha"]),
        lambda: record(cast.project, synced(1, config=SAFE_RELEASE), synced(2, config=SAFE_RELEASE)),
    ]
    for step in steps if is_pushed_first else reversed(steps):
        step()
    assert approval() == [("matching", 1), ("unapproved", 2)]


def test_only_its_commit_tells_apart_revisions_that_differ_in_a_masked_argument(cast):
    def command(token):
        return ["server", f"--token={token}"]

    signoffs.sign_off(cast.upload(f"{SAFE}command = {command('plum-cake-4471')}\n"), cast.reviewer)
    cast.upload(f"{SAFE}command = {command('fig-roll-9921')}\n", commit=listed(2)["commit"]["sha"])
    shipped = SAFE_RELEASE | {"startCommand": command("fig-roll-9921")}
    unpushed, _ = record(cast.project, synced(1, config=shipped), synced(2, config=shipped)).deploys
    assert approval() == [("matching", 1), ("unapproved", 2)]
    assert "masked arguments may differ" in text_of(cast.client(cast.viewer).get(unpushed.get_absolute_url()))


def test_a_webhook_alone_is_matched_by_its_commit_though_an_answer_made_the_revision_that_was_approved(cast, deliver):
    record(cast.project, listed(1), environment="production")
    commit = listed(2)["commit"]["sha"]
    cast.upload(SAFE, commit=commit)
    deliver(notification(listed(2)))
    assert approval() == [("unknown", None), ("unapproved", 1)]
    signoffs.sign_off(cast.upload(SAFE + "# again\n", commit=commit), cast.reviewer)
    assert approval() == [("unknown", None), ("approved", 2)]


@pytest.mark.parametrize("order", [1, -1])
def test_an_old_container_is_judged_by_the_config_that_it_was_started_with(cast, order):
    config = SAFE.replace("port = 80", 'command = ["celery", "worker"]').replace("nginx:1.27", "shop:1")
    release = {"startCommand": ["celery", "worker"], "stopGraceSeconds": 40}
    cast.upload(config + '[services.expertn.docker]\nstop_signal = "SIGQUIT"\n')
    cast.upload(config)
    deployments = [
        synced(1, id="5c1e9a70-1", config=release | {"docker": {"stopSignal": "SIGQUIT"}}) | {"logs": []},
        synced(2, config=release) | {"logs": [{"line": stop_line("web", 1.5)}]},
    ]
    for deployment in deployments[::order]:
        record(cast.project, deployment)
    assert Stop.objects.get().outcome == "interrupted"


def test_an_environment_is_matched_to_its_own_block_or_else_to_the_base(cast):
    signoffs.sign_off(
        cast.upload(SAFE + "[environments.staging.services.expertn]\nstop_grace_seconds = 50\n"), cast.reviewer
    )
    record(
        cast.project,
        *(synced(n, config=SAFE_RELEASE, environment=name) for n, name in enumerate(("live", "staging"), 1)),
    )
    assert approval() == [("matching", 1), ("unapproved", None)]


def test_hooks_and_managed_databases_match_too(cast):
    hook = '[services.expertn.pre_deploy]\ncommand = ["./migrate", "--password=Pl4nted"]\n'
    cast.upload(SAFE + hook + '[services.db.database]\nengine = "postgres"\nversion = "17"\n')
    database = {"database": {"engine": "postgres"}, "port": 5432, "startCommand": ["postgres"], "stopGraceSeconds": 30}
    record(
        cast.project,
        synced(1, config=SAFE_RELEASE | {"preDeployCommand": ["./migrate", "--password=Pl4nted"]}),
        synced(2, config=database, serviceSlug="db", serviceId="s2", strategy="recreate"),
    )
    assert approval() == [("unapproved", 1)] * 2


def test_history_that_came_before_any_review_is_judged_once_there_is_one(cast):
    record(cast.project, synced(stops={"worker": 30.2}, at=datetime.now(UTC)))
    assert set(Stop.objects.values_list("outcome", flat=True)) == {"unknown"}
    cast.upload()
    assert Stop.objects.get(process="worker").follow_up.is_open
    assert approval() == [("early", 1)]


def test_observed_boot_times_replace_the_assumed_ones_of_their_own_environment(cast):
    url = cast.upload(EXAMPLE_SERVICE).get_absolute_url()
    assert "web 12 s" not in text_of(cast.client(cast.viewer).get(url))
    record(cast.project, synced(1, environment="staging", serviceId="s2"))
    assert "web 12 s" not in text_of(cast.client(cast.viewer).get(url))
    record(cast.project, synced(2, environment="live"))
    assert "web 12 s" in text_of(cast.client(cast.viewer).get(url))


def test_a_later_sign_off_of_the_same_settings_does_not_make_an_approval_late(cast):
    older = cast.upload(SAFE, branch="a")
    signoffs.sign_off(cast.upload(SAFE + '[services.expertn.variables]\nMODE = "b"\n', branch="b"), cast.reviewer)
    record(cast.project, synced(config=SAFE_RELEASE, at=datetime.now(UTC)))
    signoffs.sign_off(older, cast.reviewer)
    assert approval() == [("matching", 2)]


def test_an_approval_counts_however_many_reviews_fell_short_before_it(cast, monkeypatch):
    monkeypatch.setattr(matching, "_CANDIDATES", 2)
    Project.objects.update(approvals_needed=2)
    cast.project.refresh_from_db()
    for mode in "abc":
        review = cast.upload(SAFE + f'[services.expertn.variables]\nMODE = "{mode}"\n')
        signoffs.sign_off(review, cast.reviewer)
    signoffs.sign_off(review, cast.admin)
    record(cast.project, synced(config=SAFE_RELEASE))
    assert approval() == [("matching", 3)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_commit_that_was_pushed_in_short_matches_whichever_comes_first(cast, order):
    steps = [
        lambda: cast.upload(SAFE, commit=listed()["commit"]["sha"][:12]),
        lambda: record(cast.project, listed(), environment="production"),
    ]
    for step in steps[::order]:
        step()
    assert approval() == [("unapproved", 1)]


def test_a_webhook_is_matched_once_its_service_is_known_and_not_flagged_before(cast, deliver):
    signoffs.sign_off(cast.upload(SAFE, commit=listed(2)["commit"]["sha"]), cast.reviewer)
    deliver(notification(listed(2)))
    assert approval() == [("unknown", None)]
    record(cast.project, listed(1), environment="production")
    assert approval() == [("unknown", None), ("approved", 1)]


def test_stops_are_judged_again_once_the_config_that_was_shipped_is_uploaded(cast):
    config = SAFE.replace("port = 80", 'command = ["celery", "worker"]').replace("nginx:1.27", "shop:1")
    cast.upload(config + '[services.expertn.docker]\nstop_signal = "SIGQUIT"\n')
    release = {"startCommand": ["celery", "worker"], "stopGraceSeconds": 40}
    record(cast.project, synced(config=release) | {"logs": [{"line": stop_line("web", 1.5)}]})
    cast.upload(config)
    assert Stop.objects.get().outcome == "in-time"
    assert FollowUp.objects.count() == 0


def test_the_last_stop_of_a_process_that_the_deploy_removes_is_judged(cast):
    cast.upload(SAFE)
    record(cast.project, synced(config=SAFE_RELEASE, stops={"worker": 30.2}))
    cast.upload()
    assert Stop.objects.get(process="worker").outcome == "interrupted"


def test_an_upload_that_declares_no_new_process_looks_at_no_stop(cast):
    cast.upload(SAFE)
    record(cast.project, synced(config=SAFE_RELEASE), synced(2, serviceSlug="other", serviceId="s2"))
    with CaptureQueriesContext(connection) as queries:
        cast.upload(SAFE.replace("40", "50"))
    assert [query["sql"] for query in queries if "deploys_stop" in query["sql"]] == []
