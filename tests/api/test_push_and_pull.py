import json
import subprocess
import time
from types import SimpleNamespace

import pytest

from nebula_review.accounts.tokens import create_token
from nebula_review.cli import client, main, push
from nebula_review.projects.models import Revision
from nebula_review.reviews import answers, decisions, signoffs
from nebula_review.reviews.models import Review
from nebula_review.sandbox import jobs
from tests.support import faulty_jobs
from tests.support.breaking_release import OLD, WITH_JOB_CHANGE, broken, gaps
from tests.support.processes import free_port
from tests.support.programs import require
from tests.support.web import EXAMPLE_SERVICE, LARAVEL_APP

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def folder(cast, live_server, tmp_path, monkeypatch):
    monkeypatch.setenv("NEBULA_REVIEW_URL", live_server.url)
    monkeypatch.setenv("NEBULA_REVIEW_TOKEN", create_token(cast.author, "push"))
    for name in ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "GITHUB_REF", "CI_COMMIT_REF_NAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "services.toml").write_bytes(EXAMPLE_SERVICE.replace("\n", "\r\n").encode())
    return tmp_path


@pytest.fixture
def run(folder, capsys):
    def run(command, *options, config="services.toml", project="shop"):
        status = main([command, config, *(["--project", project] * (command != "check")), *options])
        return status, *capsys.readouterr()

    return run


def git(*arguments):
    identity = ["-c", "user.name=Author", "-c", "user.email=author@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output([require("git", install="git"), *identity, *arguments], text=True).strip()


def while_waiting(monkeypatch, act):
    monkeypatch.setattr(push, "time", SimpleNamespace(monotonic=time.monotonic, sleep=act))


def approve(cast):
    review = Review.objects.latest("pk")
    decisions.approve_safe(review, cast.reviewer)
    signoffs.sign_off(review, cast.reviewer)


def test_push_sends_what_the_review_reads_and_the_code_with_its_place_in_git(folder, run, monkeypatch):
    for path, data in (LARAVEL_APP | {"id_rsa": b"unasked", "app/Models/User.php": b"<?php // code"}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    git("init", "--initial-branch=größe")
    git("add", ".")
    git("commit", "-m", "First")
    monkeypatch.setenv("GITHUB_REF", "refs/pull/7/merge")
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://git.example.com")
    monkeypatch.setenv("GITHUB_REPOSITORY", "team/shop")
    sent, post = [], client.Client.post
    monkeypatch.setattr(client.Client, "post", lambda *args, **kw: sent.append(kw) or post(*args, **kw))

    status, out, _ = run("push")
    revision = Revision.objects.get()
    assert status == 0
    assert revision.originals() == LARAVEL_APP
    assert revision.origin == "push"
    assert revision.reviews.get().get_absolute_url() in out
    assert "unasked" not in repr(sent)
    assert "app/Models/User.php" in revision.code.ids
    assert "id_rsa" not in revision.code.ids
    assert revision.commit == git("rev-parse", "HEAD")
    assert (revision.branch, revision.commit_author) == ("größe", "author@example.com")
    assert revision.pull_request_url == "https://git.example.com/team/shop/pull/7"

    (folder / "app/Models/User.php").write_text("<?php // not committed")
    assert json.loads(run("push", "--format", "json")[1])["commit"] == ""
    git("commit", "-am", "Second")
    (folder / "services.toml").write_bytes(LARAVEL_APP["services.toml"] + b"# not committed")
    assert json.loads(run("push", "--format", "json", "--without-code")[1])["commit"] == ""
    assert "code" not in dict(sent[-1]["fields"])


def test_push_sends_the_running_release_along_and_reports_as_check_does(folder, run):
    def write(top, files):
        for path, data in files.items():
            (folder / top / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / top / path).write_bytes(data)

    write("shop", OLD)
    write("live", OLD)
    git("init")
    git("add", ".")
    git("commit", "-m", "First")
    write("shop", WITH_JOB_CHANGE)
    for base in (["--since", "HEAD"], ["--previous", "live"]):
        options = [*base, "--format", "sarif"]
        pushed = run("push", "--wait", "verdict", *options, config="shop/services.toml")[:2]
        checked = run("check", *options, config="shop/services.toml")
        # The service knows old code by its path in the app, and `check` by where it lies on disk.
        assert pushed == (checked[0], checked[1].replace("live/", "shop/"))
        assert broken(Review.objects.latest("pk")) == ["customers.phone", "App\\Jobs\\SendReminder"]
    assert run("push", "--since", "deleted-tag", config="shop/services.toml")[0] == 2
    assert Revision.objects.count() == 2
    run("push", "--wait", "verdict", "--without-code", config="shop/services.toml")
    assert "We do not have this revision's source code" in gaps(Review.objects.latest("pk"))["release_not_compared"]


def test_after_waiting_push_prints_and_exits_as_check_does(run):
    for options in (["--format", "text"], ["--format", "sarif"], ["--format", "markdown", "--fail-on", "note"]):
        assert run("push", "--wait", "verdict", *options)[:2] == run("check", *options)[:2]


def test_an_unreadable_config_is_reported_and_not_sent(folder, run):
    (folder / "services.toml").write_text("[services.shop\n")
    assert run("push")[:2] == run("check")[:2]
    assert run("push")[0] == 2
    assert Revision.objects.count() == 0


def test_a_failed_review_is_exit_2_with_its_cause(run, monkeypatch):
    monkeypatch.setattr(jobs, "read", faulty_jobs.crash)
    status, _, error = run("push", "--wait", "verdict")
    assert status == 2
    assert "crashed" in error


def test_pull_applies_just_the_approved_changes_and_the_next_push_is_approved(cast, folder, run, monkeypatch):
    config = folder / "services.toml"
    before = config.read_bytes()
    run("push")
    assert run("pull")[0] == 0
    assert config.read_bytes() == before
    review = Review.objects.get()
    decisions.approve(review, review.report["changes"][0]["digest"], cast.reviewer)
    signoffs.sign_off(review, cast.reviewer)

    monkeypatch.chdir(folder.parent)
    assert run("pull", config=f"{folder.name}/services.toml")[0] == 0
    monkeypatch.chdir(folder)
    assert config.read_bytes().replace(b"stop_grace_seconds = 75\r\n", b"") == before != config.read_bytes()
    assert run("pull")[1].startswith("Already applied")
    assert run("push", "--wait", "approval")[:2] == (0, "Approved by reviewer@example.com.\n")


def test_pull_says_when_an_error_is_left(cast, run):
    run("push")
    review = Review.objects.get()
    decisions.approve(review, review.report["changes"][-1]["digest"], cast.reviewer)
    assert "An error still has no approved fix" in run("pull")[1]
    run("push")
    approve(cast)
    assert "An error still" not in run("pull")[1]


def test_pull_refuses_a_file_that_has_moved_on(cast, folder, run):
    run("push")
    approve(cast)
    (folder / "services.toml").write_text(f"{EXAMPLE_SERVICE}# edited")
    status, _, error = run("pull")
    assert status == 1
    assert "has moved on" in error
    assert (folder / "services.toml").read_text() == f"{EXAMPLE_SERVICE}# edited"


def test_pull_takes_the_review_of_its_own_branch(cast, folder, run, monkeypatch):
    monkeypatch.setenv("GITHUB_HEAD_REF", "mine")
    run("push")
    approve(cast)
    cast.upload(f"{EXAMPLE_SERVICE}# theirs", branch="theirs")
    assert run("pull")[1].startswith("Applied, from revision 1")


def test_waiting_for_approval_follows_an_answer_and_says_when_to_pull(cast, run, monkeypatch):
    def meanwhile(_):
        review = Review.objects.latest("pk")
        question = next(row["id"] for row in review.report["questions"] if "job" in row["id"])
        answers.answer(review, question, 60, cast.author)
        approve(cast)

    while_waiting(monkeypatch, meanwhile)
    status, out, _ = run("push", "--wait", "approval")
    assert status == 1
    assert "nebula-review pull" in out


def test_the_approval_of_other_files_is_not_taken_for_ours(cast, run, monkeypatch):
    while_waiting(monkeypatch, lambda _: (cast.upload(f"{EXAMPLE_SERVICE}# theirs"), approve(cast)))
    status, out, _ = run("push", "--wait", "approval")
    assert status == 1
    assert "replaced it" in out


def test_a_refusal_says_what_to_do(cast, run, monkeypatch):
    monkeypatch.setattr(client, "_RETRIES", client._RETRIES.new(backoff_factor=0))
    assert "--timeout has passed" in run("push", "--wait", "approval", "--timeout", "0")[2]
    for name, value, cause in [
        ("NEBULA_REVIEW_TOKEN", "", "Set NEBULA_REVIEW_TOKEN"),
        ("NEBULA_REVIEW_TOKEN", "nrv_wrong", "NEBULA_REVIEW_TOKEN is wrong"),
        ("NEBULA_REVIEW_TOKEN", create_token(cast.viewer, "push"), "member role"),
        ("NEBULA_REVIEW_TOKEN", create_token(cast.outsider, "push"), "shop does not exist, or you are not a member"),
        ("NEBULA_REVIEW_URL", "", "Set NEBULA_REVIEW_URL"),
        ("NEBULA_REVIEW_URL", f"http://127.0.0.1:{free_port()}", "did not answer"),
    ]:
        with monkeypatch.context() as changed:
            changed.setenv(name, value)
            status, _, error = run("push")
        assert status == 2, error
        assert cause in error, error


def test_a_token_never_travels_in_the_clear(monkeypatch):
    monkeypatch.setenv("NEBULA_REVIEW_URL", "http://review.example.com")
    with pytest.raises(client.UsageError, match="must start with https://"):
        client.Client("shop")


def test_no_commit_is_named_that_lacks_an_app_file_as_it_is_sent(folder, run):
    def commit():
        return json.loads(run("push", "--format", "json")[1])["commit"]

    for path, data in LARAVEL_APP.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    git("init")
    git("add", ".", ":!app")
    git("commit", "-m", "Without the jobs")
    assert commit() == ""
    git("add", ".")
    git("commit", "-m", "With them")
    (folder / "notes.txt").write_text("Not read.")
    assert commit() == git("rev-parse", "HEAD")
    (folder / "config/queue.php").write_bytes(LARAVEL_APP["config/queue.php"] + b"// edited")
    assert commit() == ""


def test_the_approval_of_the_same_files_in_other_roles_is_not_taken_for_ours(cast, folder, run, monkeypatch):
    files = {name: f"services:\n  web:\n    image: nginx\n# {name}\n" for name in ("a.yaml", "b.yaml")}
    for name, text in files.items():
        (folder / name).write_text(text)
    swapped = {"b.yaml": None, "a.yaml": "staging"}
    while_waiting(monkeypatch, lambda _: (cast.upload(files, configs=swapped), approve(cast)))
    status, out, _ = run("push", "--environment", "staging=b.yaml", "--wait", "approval", config="a.yaml")
    assert status == 1
    assert "replaced it" in out


def test_push_names_the_merge_request_of_a_gitlab_job(run, monkeypatch):
    monkeypatch.setenv("CI_MERGE_REQUEST_PROJECT_URL", "https://git.example.com/team/shop")
    monkeypatch.setenv("CI_MERGE_REQUEST_IID", "7")
    assert run("push")[0] == 0
    assert Revision.objects.get().pull_request_url == "https://git.example.com/team/shop/-/merge_requests/7"


def test_push_and_pull_find_the_deployment_in_a_folder(cast, folder, run):
    config = folder / "apps/shop/services.toml"
    config.parent.mkdir(parents=True)
    (folder / "services.toml").rename(config)
    assert run("push", config="apps/shop")[0] == 0
    approve(cast)
    assert run("pull", config="apps/shop")[0] == 0
    assert b"stop_grace_seconds = 75" in config.read_bytes()
    assert run("push", "--wait", "approval", config="apps/shop")[:2] == (0, "Approved by reviewer@example.com.\n")
