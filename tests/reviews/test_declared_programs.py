import html
import re

import pytest

from nebula_review.accounts.models import User
from nebula_review.dashboard import downloads
from nebula_review.engine import read_team_file

CONFIG = '[services.feed]\nimage = "team/feed"\ncommand = ["feed", "pull"]\n'
DECLARED = '[[programs]]\ncommand = "feed pull"\nrole = "worker"\nlongest_work = 90\n'


def test_an_uploaded_declaration_counts_and_is_exported_again(cast):
    review = cast.upload({"services.toml": CONFIG, "nebula-review.toml": DECLARED})
    assert [finding["rule"] for finding in review.report["findings"]] == ["grace-too-short", "worker-health-unchecked"]
    exported = b"".join(downloads.team_file(cast.project.slug, cast.author).streaming_content)
    (program,) = read_team_file("exported", exported).programs
    assert (program.command, program.role, program.longest_work) == ("feed pull", "worker", 90)


def rules_broken(project):
    return [finding["rule"] for finding in project.reviews.get(is_current=True).report["findings"]]


def test_an_unknown_programs_question_leads_to_its_declaration_and_back(cast):
    review = cast.upload(CONFIG, branch="feed")
    cast.upload(CONFIG.replace("services.feed", "services.other"), branch="main")
    client = cast.client(cast.author)
    link = html.unescape(
        re.search(r'href="([^"]+)">Declare the program', client.get(review.get_absolute_url()).text)[1]
    )
    suggested = client.get(link).context["form"].initial
    assert suggested == {"image": "team/feed", "command": "feed"}

    values = suggested | {"role": "worker", "longest_work": 90, "stop_signals": "term, INT"}
    landed = client.post(link, values, follow=True).context["review"]
    assert (landed.revision, landed.report["verdicts"][0]["role"]) == (review.revision, "worker")
    assert rules_broken(cast.project) == ["grace-too-short", "worker-health-unchecked"]

    reviews = cast.project.reviews.count()
    client.post(link, values)
    assert (cast.project.programs.count(), cast.project.reviews.count()) == (1, reviews)
    exported = b"".join(downloads.team_file(cast.project.slug, cast.author).streaming_content)
    assert read_team_file("exported", exported).programs[0].stop_signals == ("SIGTERM", "SIGINT")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({}, "needs image or command"),
        ({"command": "feed", "role": "boss"}, "The roles are"),
        ({"command": "feed", "stop_signals": ["KILL"]}, "signals that can be handled"),
        ({"command": "feed", "longest_work": 10**12}, "whole seconds"),
        ({"command": "x" * 201}, "limit of 200"),
    ],
)
def test_a_bad_declaration_is_refused_with_its_cause(cast, values, cause):
    reply = cast.api(cast.author).post(
        "/api/v1/projects/shop/programs", {"role": "worker"} | values, "application/json"
    )
    assert (reply.status_code, cast.project.programs.count()) == (422, 0)
    assert cause in reply.json()["detail"]


def test_the_file_comes_before_the_project_and_the_project_before_the_site(cast):
    cast.upload(CONFIG)
    operator = cast.client(User.objects.create_user("operator@example.com", is_admin=True))
    operator.post("/account/defaults/programs/", {"image": "team/*", "role": "worker", "longest_work": 90})
    assert rules_broken(cast.project) == ["grace-too-short", "worker-health-unchecked"]

    api, programs = cast.api(cast.author), "/api/v1/projects/shop/programs"
    api.post(programs, {"image": "team/*", "role": "worker", "longest_work": 5}, "application/json")
    assert rules_broken(cast.project) == ["worker-health-unchecked"]
    own, inherited = api.get(programs).json()["items"]
    assert own["inherited"] is False
    assert inherited["inherited"] is True
    assert cast.upload({"services.toml": CONFIG, "nebula-review.toml": DECLARED}).summary["errors"] == 1

    cast.upload(CONFIG)
    for program in (inherited, own):
        api.delete(f"{programs}/{program['id']}")
    assert rules_broken(cast.project) == ["grace-too-short", "worker-health-unchecked"]
    operator.post(f"/account/defaults/programs/{inherited['id']}/remove/")
    assert cast.project.reviews.get(is_current=True).report["verdicts"][0]["role"] == "unknown"
