import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, connections
from django.test.utils import CaptureQueriesContext

from nebula_review.engine.base.inputs import MAX_CONFIG_BYTES
from nebula_review.examples import EXAMPLES
from nebula_review.projects import lifecycle, revisions
from nebula_review.projects.forms import upload
from nebula_review.projects.models import Project, Revision, StoredFile
from nebula_review.reviews import submissions
from nebula_review.reviews.models import Review
from tests.support import faulty_jobs
from tests.support.reviews import text_of
from tests.support.web import EXAMPLE_SERVICE, LARAVEL_APP, parts, zipped

NEW_REVISION = "/projects/shop/upload/"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
HTMX = {"HX-Request": "true"}


@pytest.fixture
def author(cast):
    return cast.client(cast.author)


def test_pasting_starts_a_project_named_after_its_service(cast, author):
    first = author.post("/upload/", {"text": EXAMPLE_SERVICE.replace("\n", "\r\n")})
    review = Review.objects.get()
    assert first.url == review.get_absolute_url()
    assert review.project.slug == "expertn"
    assert review.state == "complete"
    assert review.revision.originals() == {"services.toml": EXAMPLE_SERVICE.encode()}
    assert review.project.memberships.get().role == "admin"


@pytest.mark.parametrize(("home", "slug"), [("acme-inc", "acme-inc"), (submissions.NEW_PROJECT, "studio")])
def test_an_upload_that_looks_like_a_project_asks_where_it_belongs(author, home, slug):
    author.post("/upload/", parts({f"Acme Inc/{path}": data for path, data in LARAVEL_APP.items()}))
    patched = {"services.toml": LARAVEL_APP["services.toml"] + b"# patched\n"}
    asked = author.post("/upload/", parts(patched))
    assert list(asked.context["choice"].choices) == ["acme-inc", submissions.NEW_PROJECT]
    assert Revision.objects.count() == 1
    author.post("/upload/", parts(patched) | {"home": home})
    assert Revision.objects.latest("pk").project.slug == slug


def test_only_the_senders_own_similar_projects_are_offered(cast, author):
    web = {"text": "services:\n  web:\n    image: caddy\n"}
    cast.upload()
    assert author.post("/upload/", web).status_code == 302
    assert cast.client(cast.outsider).post("/upload/", web).status_code == 302
    assert cast.client(cast.outsider).post("/upload/", web | {"home": "web"}).status_code == 422
    assert set(Project.objects.values_list("slug", flat=True)) == {"shop", "web", "web-2"}


def test_a_folders_production_and_staging_files_are_reviewed_and_the_rest_is_named(author):
    worker = "services:\n  worker:\n    image: shop\n    command: php artisan queue:work\n    stop_grace_period: 90s\n"
    overlay = "services:\n  worker:\n    stop_grace_period: 5s\n"
    names = ("docker-compose.prod.yml", "compose.staging.yaml", "docker-compose.dev.yml")
    files = {"shop/docker-compose.yml": worker, "logo.png": PNG} | {f"shop/{name}": overlay for name in names}
    page = author.post(NEW_REVISION, parts(files), follow=True)
    report = Review.objects.get().report
    assert report["configs"] == ["docker-compose.yml", *names[:2]]
    assert report["environments"] == ["production", "staging"]
    assert "grace-too-short" in [finding["rule"] for finding in report["findings"]]
    assert "Not reviewed: logo.png. It is an image" in text_of(page)
    assert "Not reviewed: docker-compose.dev.yml. A path that says dev is probably not for production" in text_of(page)


def test_a_config_for_development_is_doubted_until_somebody_names_it(author):
    config = "services:\n  web:\n    build: .\n    command: puma\n    environment: [RAILS_ENV=development]\n"
    folder = {"shop/compose.yaml": config, "shop/Dockerfile": "FROM ruby:3.4\n"}
    uploads = (
        parts(folder),
        parts({"Dockerfile": "FROM ruby:3.3\n"}),
        parts(folder) | {"configs": "=compose.yaml"},
        parts(folder | {"shop/Dockerfile": "FROM ruby:3.2\n"}),
    )
    pages = [text_of(author.post(NEW_REVISION, sent | {"keep_earlier": "on"}, follow=True)) for sent in uploads]
    doubt = "It seems to be for development, since it sets RAILS_ENV to development"
    assert [doubt in page for page in pages] == [True, True, False, False]
    assert Revision.objects.count() == len(uploads)


@pytest.mark.parametrize("has_app", [True, False])
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"empty.txt": ""}, "empty.txt is empty"),
        ({"Dockerfile": "\n"}, "Dockerfile is empty"),
        ({"compose.staging.yaml": ""}, "compose.staging.yaml is empty"),
        ({"logo.png": PNG}, "logo.png is an image"),
        ({"services.toml": PNG}, "services.toml is a binary file"),
        ({"notes.txt": "Buy milk"}, "notes.txt is neither a config nor"),
        ({"stray/a.py": "print(1)"}, "(no config and none of|No file here is a config)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_new_revision_with_nothing_to_review_is_refused(cast, author, has_app, files, cause):
    cast.upload(LARAVEL_APP if has_app else EXAMPLE_SERVICE, configs={"services.toml": None})
    page = author.post(NEW_REVISION, parts(files) | {"keep_earlier": "on"})
    assert re.search(cause, text_of(page))
    assert Revision.objects.count() == 1


def test_an_outsider_cannot_upload_into_a_project_by_naming_it(cast):
    page = cast.client(cast.outsider).post("/upload/", {"text": EXAMPLE_SERVICE, "project": "shop"})
    assert page.status_code == 422
    assert Revision.objects.count() == 0
    assert "is taken" in page.text


def test_a_plain_file_input_works_without_the_script(author):
    author.post(NEW_REVISION, {"files": SimpleUploadedFile("Größe & co.toml", EXAMPLE_SERVICE.encode())})
    assert Review.objects.get().report["configs"] == ["Größe & co.toml"]


@pytest.mark.parametrize("in_memory", [True, False])
def test_a_zip_keeps_and_shows_only_the_files_that_were_read(author, settings, in_memory):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE *= in_memory
    author.post(NEW_REVISION, parts({"shop.zip": zipped(LARAVEL_APP | {"notes.txt": "unasked"})}))
    assert Revision.objects.get().originals() == LARAVEL_APP
    assert b"unasked" not in StoredFile.objects.values_list("data", flat=True)
    page = author.get("/projects/shop/revisions/1/").text
    assert "app/Jobs/EncodeLesson.php" in page
    assert "notes.txt" not in page


@pytest.mark.parametrize(("keep", "kept"), [({"keep_earlier": "on"}, set(LARAVEL_APP)), ({}, {"services.toml"})])
def test_a_later_revision_may_keep_the_app_files(author, keep, kept):
    author.post(NEW_REVISION, parts({f"shop/{path}": data for path, data in LARAVEL_APP.items()}))
    stored = StoredFile.objects.count()
    author.post(NEW_REVISION, parts({"services.toml": LARAVEL_APP["services.toml"]}) | keep)
    assert set(Revision.objects.get(number=2).originals()) == kept
    assert StoredFile.objects.count() == stored


@pytest.mark.parametrize(("branch", "kept_from"), [("main", 1), ("feature", 2), ("new", 2), ("", 2)])
def test_the_files_that_are_kept_are_those_of_the_same_branch(cast, author, branch, kept_from):
    for name in ("main", "feature"):
        files = LARAVEL_APP | {"Dockerfile": LARAVEL_APP["Dockerfile"] + f"# {name}".encode()}
        cast.upload(files, configs={"services.toml": None}, branch=name)
    config = parts({"services.toml": LARAVEL_APP["services.toml"]})
    author.post(NEW_REVISION, config | {"keep_earlier": "on", "branch": branch})
    assert Revision.objects.get(number=3).originals() == Revision.objects.get(number=kept_from).originals()


def test_an_upload_into_a_project_that_is_deleted_meanwhile_finds_nothing(cast, author, monkeypatch):
    def examine_while_it_goes(*arguments, **options):
        found = revisions.examine(*arguments, **options)
        lifecycle.delete_project(cast.project, cast.admin)
        return found

    monkeypatch.setattr(submissions, "examine", examine_while_it_goes)
    assert author.post(NEW_REVISION, {"text": EXAMPLE_SERVICE}).status_code == 404


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({}, "Choose a file, or paste"),
        (parts({"services.toml": ""}), "empty"),
        (parts({"services.toml": '[services.shop]\nimage = "a\n'}), "services.toml, line 2"),
        (parts({"services.toml": "[services.shop]\n# caf\xe9".encode("cp1252")}), "line 2: This line is not UTF-8"),
        (parts({"services.toml": "#" * (MAX_CONFIG_BYTES + 1)}), "1 MiB"),
        (parts({"notes.txt": "Buy milk"}), "not a NebulaCtrl file"),
        (parts({f"{number}.yaml": "services: {}" for number in range(1001)}), "The limit is 1,000"),
        (parts({"../services.toml": EXAMPLE_SERVICE}), "leads out"),
        (parts({"a\0.toml": EXAMPLE_SERVICE}), "control character"),
        (parts({"a" * 501: EXAMPLE_SERVICE}), "500 characters"),
        (parts({"a.zip": zipped(LARAVEL_APP), "b.zip": b""}) | {"paths": '["a.zip", "a.zip"]'}, "Two files are called"),
        (parts({"services.toml": EXAMPLE_SERVICE}) | {"paths": '["a", "b"]'}, "does not match"),
        (parts({"services.toml": EXAMPLE_SERVICE}) | {"paths": "[" * 100_000}, "JSON list"),
        ({"text": EXAMPLE_SERVICE, "pull_request_url": "javascript:alert(1)"}, "valid URL"),
        ({"text": EXAMPLE_SERVICE, "pull_request_url": "https://me:token@example.com/1"}, "password out"),
        ({"text": EXAMPLE_SERVICE, "commit": "main"}, "hexadecimal"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_its_cause_on_the_same_form(author, data, cause):
    page = author.post(NEW_REVISION, data)
    assert page.status_code == 422
    assert Revision.objects.count() == 0
    assert cause in page.text


def test_what_was_pasted_is_kept_and_with_the_script_never_echoed(author):
    data = {"text": "[services.shop]\nkeep me = ["}
    assert "keep me = [</textarea>" in author.post("/upload/", data).text
    fragment = author.post("/upload/", data, headers=HTMX).text
    assert fragment.startswith('<p class="notice error">services.toml, line 2')
    assert Project.objects.count() == 1


@pytest.mark.parametrize(
    ("limit", "files", "cause"),
    [
        ("MAX_ARCHIVE_BYTES", {"a.zip": zipped(LARAVEL_APP)}, "archive is over the limit"),
        ("MAX_APP_BYTES", LARAVEL_APP, "Send a zip"),
    ],
)
def test_too_much_is_refused_before_it_is_read(author, monkeypatch, limit, files, cause):
    monkeypatch.setattr(upload, limit, 100)
    assert cause in author.post(NEW_REVISION, parts(files)).text


def test_files_that_crash_their_reader_are_refused_with_the_cause(author, monkeypatch):
    monkeypatch.setattr(revisions, "survey", faulty_jobs.crash)
    page = author.post(NEW_REVISION, {"text": EXAMPLE_SERVICE})
    assert page.status_code == 422
    assert Revision.objects.count() == 0
    assert "crashed" in page.text


def test_uploads_are_rate_limited(author, settings):
    settings.RATE_LIMITS = {"uploads": 1}
    assert [author.post(NEW_REVISION, {"text": EXAMPLE_SERVICE}).status_code for _ in range(2)] == [302, 429]


@pytest.mark.parametrize("url", ["/upload/", NEW_REVISION])
def test_a_form_sent_twice_makes_one_revision_unless_it_was_edited(author, url):
    data = {"text": EXAMPLE_SERVICE, "nonce": "n", "keep_earlier": "on"}
    assert author.post(url, data).url == author.post(url, data, headers=HTMX)["HX-Redirect"]
    assert Revision.objects.count() == 1
    author.post(url, data | {"text": f"{EXAMPLE_SERVICE}# edited", "home": "expertn"})
    assert Revision.objects.count() == 2


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("url", "nonces", "numbers"), [("/upload/", "aaaa", [1]), (NEW_REVISION, "abcd", [1, 2, 3, 4])]
)
def test_uploads_at_once_are_neither_lost_nor_doubled(cast, url, nonces, numbers):
    def send(client, nonce):
        try:
            return client.post(url, {"text": EXAMPLE_SERVICE, "nonce": nonce}).status_code
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(send, [cast.client(cast.author) for _ in nonces], nonces)) == {302}
    assert sorted(Revision.objects.values_list("number", flat=True)) == numbers
    assert Review.objects.get(is_current=True).revision.number == numbers[-1]


def test_a_free_name_that_someone_else_takes_first_is_passed_over(cast, author, monkeypatch):
    def create_too_late(slug, by):
        monkeypatch.undo()
        lifecycle.create_project(slug, cast.outsider)
        return lifecycle.create_project(slug, by)

    monkeypatch.setattr(lifecycle, "create_project", create_too_late)
    author.post("/examples/")
    assert Review.objects.get().project.slug == f"example-{EXAMPLES[0].name}-2"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_each_example_has_something_to_show_and_opens_once(author, example):
    first, second = (author.post("/examples/", {"name": example.name}) for _ in range(2))
    review = Review.objects.get()
    assert first.url == second.url == review.get_absolute_url()
    assert review.report["problems"] == []
    assert review.report["findings"]


@pytest.mark.parametrize("page", ["", "activity/"])
def test_history_is_paged_in_the_same_number_of_queries(cast, author, page):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert author.get(f"/projects/shop/{page}").status_code == 200
        return len(captured)

    cast.upload()
    few = queries()
    for _ in range(30):
        cast.upload("[services.shop]\nimage = 'nginx'")
    assert queries() == few
    newest = author.get(f"/projects/shop/{page}")
    oldest = author.get(f"/projects/shop/{page}", {"before": newest.context["next"]})
    assert "evision 31<" in newest.text
    assert "evision 1<" not in newest.text
    assert "evision 1<" in oldest.text


def test_a_config_that_two_environments_share_can_be_opened(author):
    files = parts({"compose.yaml": "services:\n  web:\n    image: nginx\n"})
    review = author.post(NEW_REVISION, files | {"configs": "compose.yaml\nqa=compose.yaml"}).url
    assert author.get(f"{review}files/compose.yaml").status_code == 200
