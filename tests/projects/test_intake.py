"""How loose uploads are understood. These run in this process; test_uploading.py goes through the page."""

import contextlib
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nebula_review import engine, examples
from nebula_review.engine.base.inputs import MAX_APP_FILE_BYTES, MemoryTree
from nebula_review.projects.intake import archives
from nebula_review.projects.intake.contents import Contents, UploadError, read_and_keep
from nebula_review.projects.intake.paths import clean_path
from nebula_review.projects.intake.survey import survey
from nebula_review.projects.intake.upload import Upload
from tests.support.cases import CASES
from tests.support.web import EXAMPLE_SERVICE, LARAVEL_APP, tarred, zipped

CONFIG = LARAVEL_APP["services.toml"]
APP = {path: data for path, data in LARAVEL_APP.items() if path != "services.toml"}
CLUTTER = {"README.md": b"# Shop", "app/Models/User.php": b"<?php class User {}", "vendor/a/Dockerfile": b"FROM a"}
COMPOSE = b"services:\n  web:\n    image: nginx\n"
PACKED = {"a.zip": zipped(LARAVEL_APP), "a.tgz": tarred(LARAVEL_APP)}
OVERLAY = b"services:\n  web:\n    stop_grace_period: 5s\n"
TWO_INSTANCES = dict(examples.load(examples.EXAMPLES[2]).inputs().tree.files)


def contents(earlier=None, **upload) -> Contents:
    found = survey(Upload(**upload), earlier or Contents(), [])
    if isinstance(found, UploadError):
        raise found
    return found.contents


def under(folder, files):
    return {f"{folder}/{path}": data for path, data in files.items()}


def configs(found):
    return [(config.name, config.environment) for config in found.configs]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_kept_files_give_the_same_report_as_the_whole_folder(case):
    inputs = case.inputs()
    _, kept = read_and_keep(inputs)
    if inputs.previous:
        kept |= {path: inputs.tree.read(path) for path in engine.files_to_compare(inputs.tree.paths())}
    tree = MemoryTree(kept | {config.name: config.data for config in inputs.configs})
    assert engine.check(inputs._replace(tree=tree)) == engine.check(inputs)


@pytest.mark.parametrize(
    "upload",
    [
        {"archives": {"shop.zip": zipped(LARAVEL_APP | CLUTTER)}},
        {"archives": {"shop.zip": zipped(under("shop-main", LARAVEL_APP | CLUTTER) | {"__MACOSX/._a": b"\0"})}},
        {"archives": {"shop.zip": zipped({path.replace("/", "\\"): data for path, data in LARAVEL_APP.items()})}},
        {"archives": {"shop.zip": zipped(APP, zipfile.ZIP_STORED)}, "files": {"services.toml": CONFIG}},
        {"archives": {"shop.zip": zipped(APP)}, "pasted": CONFIG.decode()},
        {"files": under("shop", LARAVEL_APP | CLUTTER)},
        {"files": under("app", LARAVEL_APP)},
        {"archives": {"shop.tar.gz": tarred(under(".", APP | CLUTTER))}, "files": {"services.toml": CONFIG}},
        {"archives": {"shop.TGZ": tarred(under("shop-main", LARAVEL_APP) | {"._shop-main": b"\0"})}},
        {"archives": {"shop.tar": tarred(LARAVEL_APP, "w")}},
        {"files": under("bücher laden", APP) | {"services.toml": CONFIG}},
    ],
)
def test_a_repository_is_the_same_however_it_is_sent_and_only_what_is_read_is_kept(upload):
    found = contents(**upload)
    assert configs(found) == [("services.toml", None)]
    assert found.app_files == APP
    assert found.whole_apps


def test_single_files_go_where_the_engine_looks_and_prove_no_absence():
    found = contents(files={path.rpartition("/")[2]: data for path, data in LARAVEL_APP.items()})
    assert found.app_files == APP
    assert not found.whole_apps


def test_a_single_script_is_taken_for_the_one_that_the_dockerfile_copies():
    dockerfile = b'FROM php:8.4-cli\nCOPY docker/start.sh /start.sh\nENTRYPOINT ["/start.sh"]\n'
    found = contents(files={"services.toml": CONFIG, "Dockerfile": dockerfile, "start.sh": b'#!/bin/sh\nexec "$@"\n'})
    assert "docker/start.sh" in found.app_files


def test_folders_from_inside_an_app_keep_their_names_and_prove_no_absence():
    found = contents(files={"services.toml": CONFIG, "config/queue.php": APP["config/queue.php"]})
    assert list(found.app_files) == ["config/queue.php"]
    assert not found.whole_apps


@pytest.mark.parametrize("name", ["services.toml", "Konfiguration (1).txt", "config"])
def test_a_config_is_known_by_its_content(name):
    assert configs(contents(files={name: CONFIG, "Dockerfile": APP["Dockerfile"]})) == [(name, None)]


@pytest.mark.parametrize(("text", "name"), [(EXAMPLE_SERVICE, "services.toml"), (COMPOSE.decode(), "compose.yaml")])
def test_pasted_text_is_named_for_its_format(text, name):
    assert configs(contents(pasted=text)) == [(name, None)]


def test_nebulactrls_own_file_name_wins_over_a_compose_file_for_development():
    found = contents(files=under("shop", {"nebula.toml": CONFIG, "compose.yaml": COMPOSE}))
    assert configs(found) == [("nebula.toml", None)]


def test_an_override_file_merges_last():
    found = contents(files={"compose.override.yaml": COMPOSE, "compose.yaml": COMPOSE})
    assert configs(found) == [("compose.yaml", None), ("compose.override.yaml", None)]


def test_a_folders_override_file_is_kept_for_the_review_to_ask_about():
    found = contents(files=under("shop", {"compose.override.yaml": COMPOSE, "compose.yaml": COMPOSE}))
    assert configs(found) == [("compose.yaml", None)]
    assert found.app_files == {"compose.override.yaml": COMPOSE}
    assert not found.left_out


@pytest.mark.parametrize(
    ("name", "environment"),
    [("compose.staging.yaml", "staging"), ("docker-compose-QA.yml", "qa"), ("prod.yaml", None), ("latest.yaml", None)],
)
def test_a_file_named_for_another_environment_is_not_merged_into_production(name, environment):
    both = [("compose.yaml", None), (name, environment)]
    assert configs(contents(files={name: COMPOSE, "compose.yaml": COMPOSE})) == both
    assert configs(contents(files={name: COMPOSE})) == [(name, None)]


@pytest.mark.parametrize(("name", "named"), [("staging.yaml", []), ("next.yaml", [("staging", "next.yaml")])])
def test_a_new_environments_file_joins_the_earlier_config(name, named):
    found = contents(contents(files={"compose.yaml": COMPOSE}), files={name: COMPOSE}, configs=named)
    assert configs(found) == [("compose.yaml", None), (name, "staging")]


def test_a_folder_that_the_config_builds_keeps_its_name():
    compose = b"services:\n  api:\n    build: ./api\n    command: php artisan queue:work\n"
    assert "api/Dockerfile" in contents(files={"compose.yaml": compose} | under("api", APP)).app_files


def test_folders_are_mapped_to_services():
    files = {"services.toml": CONFIG} | under("backend", APP) | under("site", {"Dockerfile": b"FROM nginx"})
    found = contents(files=files, apps={"studio": "backend"})
    assert found.app_files == under("backend", APP)


@pytest.mark.parametrize("named", [[("staging", "staging.yaml")], [(None, "app.yaml"), ("staging", "staging.yaml")]])
def test_the_file_of_another_environment_is_named_once_and_remembered(named):
    first = contents(files=under("shop", TWO_INSTANCES), configs=named)
    assert configs(first) == [("app.yaml", None), ("staging.yaml", "staging")]
    assert contents(first, archives={"shop.zip": zipped(TWO_INSTANCES)}) == first
    edited = TWO_INSTANCES["staging.yaml"] + b"# edited\n"
    assert contents(first, files={"staging.yaml": edited}).configs == [
        first.configs[0],
        first.configs[1]._replace(data=edited),
    ]


class TestKeepingEarlierFiles:
    @pytest.fixture
    def earlier(self):
        return contents(files=under("repo/shop", LARAVEL_APP) | {"repo/README.md": b""})

    @pytest.mark.parametrize("upload", [{"pasted": f"{CONFIG.decode()}# new"}, {"files": {"new.toml": CONFIG}}])
    def test_a_new_config_lands_beside_the_app(self, earlier, upload):
        assert contents(earlier, **upload).app_files == earlier.app_files == under("shop", APP)

    def test_one_app_file_replaces_its_namesake(self, earlier):
        edited = APP["config/queue.php"] + b"// edited"
        found = contents(earlier, files={"queue.php": edited})
        assert found.configs == earlier.configs
        assert found.app_files == earlier.app_files | {"shop/config/queue.php": edited}

    def test_a_file_deleted_from_the_folder_is_gone(self):
        rest = {path: data for path, data in APP.items() if "EncodeLesson" not in path}
        assert contents(contents(files=under("shop", LARAVEL_APP)), files=under("shop", rest)).app_files == rest

    def test_a_config_deleted_from_the_folder_is_gone(self):
        earlier = contents(files={"compose.yaml": COMPOSE, "compose.override.yaml": COMPOSE})
        assert configs(contents(earlier, files={"shop/compose.yaml": COMPOSE})) == [("compose.yaml", None)]

    def test_a_compose_file_for_development_displaces_no_config(self):
        folder = under("shop", APP | {"compose.yaml": COMPOSE})
        found = contents(contents(pasted=CONFIG.decode()), files=folder)
        assert configs(found) == [("services.toml", None)]
        assert found.app_files == APP
        with pytest.raises(UploadError, match=r"has compose\.yaml, and the last revision's config is prod\.yaml"):
            contents(contents(files={"prod.yaml": COMPOSE}), files=folder)

    def test_pasted_text_replaces_productions_config_and_not_its_namesake(self):
        named = [(None, "live/compose.yaml"), ("staging", "next/compose.yaml")]
        earlier = contents(files={path: COMPOSE for _, path in named}, configs=named)
        edited = COMPOSE + b"# edited\n"
        assert [config.data for config in contents(earlier, pasted=edited.decode()).configs] == [edited, COMPOSE]
        with pytest.raises(UploadError, match=r"could be live/compose\.yaml or next/compose\.yaml"):
            contents(earlier, files={"compose.yaml": edited})

    def test_a_config_at_the_top_is_not_taken_for_its_namesake_in_a_folder(self):
        named = [(None, "compose.yaml"), ("staging", "next/compose.yaml")]
        earlier = contents(files={path: COMPOSE for _, path in named}, configs=named)
        edited = COMPOSE + b"# edited\n"
        found = contents(earlier, files={"compose.yaml": edited})
        assert found.configs == [earlier.configs[0]._replace(data=edited), earlier.configs[1]]

    def test_a_file_that_two_environments_share_stays_in_both(self):
        named = [("staging", "staging.yaml"), (None, "compose.yaml"), ("qa", "compose.yaml")]
        earlier = contents(files={"compose.yaml": COMPOSE, "staging.yaml": COMPOSE}, configs=named)
        edited = COMPOSE + b"# edited\n"
        found = contents(earlier, pasted=edited.decode())
        assert configs(found) == configs(earlier)
        assert [config.data for config in found.configs] == [COMPOSE, edited, edited]

    def test_a_new_override_file_merges_over_the_earlier_config(self):
        earlier = contents(files={"compose.yaml": COMPOSE})
        found = contents(earlier, files={"compose.override.yaml": COMPOSE})
        assert configs(found) == [("compose.yaml", None), ("compose.override.yaml", None)]

    @pytest.mark.parametrize("production", [None, "production"])
    def test_a_renamed_config_keeps_the_other_environments(self, production):
        named = [(production, "compose.yaml"), ("staging", "staging.yaml")]
        earlier = contents(files={"compose.yaml": COMPOSE, "staging.yaml": COMPOSE}, configs=named)
        found = contents(earlier, files={"compose (1).yaml": COMPOSE})
        assert configs(found) == [("compose (1).yaml", None), ("staging.yaml", "staging")]
        assert configs(contents(earlier, files={"services.toml": CONFIG})) == [("services.toml", None)]

    @pytest.mark.parametrize(
        ("upload", "name"),
        [({"files": {"live.yaml": OVERLAY}}, "live.yaml"), ({"pasted": OVERLAY.decode()}, "compose.override.yaml")],
    )
    def test_an_overlay_sent_alone_merges_over_its_base(self, upload, name):
        first = contents(contents(files={"compose.yaml": COMPOSE}), **upload)
        assert [(config.name, config.data) for config in first.configs] == [("compose.yaml", COMPOSE), (name, OVERLAY)]
        assert configs(contents(first, **upload)) == configs(first)

    def test_a_config_that_is_replaced_is_named(self):
        found = contents(contents(files={"compose.yaml": COMPOSE}), files={"stack.yaml": COMPOSE})
        assert [file["path"] for file in found.left_out] == ["compose.yaml"]

    def test_a_production_file_that_the_folder_gains_is_used_unless_it_was_turned_down(self):
        folder = under("shop", {"compose.yaml": COMPOSE, "compose.prod.yaml": OVERLAY})
        gained = contents(contents(files={"shop/compose.yaml": COMPOSE}), files=folder)
        assert configs(gained) == [("compose.yaml", None), ("compose.prod.yaml", None)]
        declined = contents(files=folder, configs=[(None, "compose.yaml")])
        for later in (contents(declined, files=folder), contents(declined, pasted=COMPOSE.decode())):
            assert configs(later) == [("compose.yaml", None)]
            assert [file["path"] for file in later.left_out] == ["compose.prod.yaml"]

    def test_a_stray_file_beside_the_config_changes_nothing_else(self, earlier):
        found = contents(earlier, files={"services.toml": CONFIG, "notes.txt": b"Buy milk", "ci.yml": b"jobs: {}"})
        assert found._replace(left_out=[]) == earlier
        assert [file["path"] for file in found.left_out] == ["notes.txt", "ci.yml"]

    def test_a_file_that_changes_nothing_is_refused(self, earlier):
        with pytest.raises(UploadError, match=r"nothing new to review\. logo\.png is an image"):
            contents(earlier, files={"logo.png": b"\x89PNG\0"})


def test_an_oversized_app_file_is_kept_so_that_its_facts_stay_unknown():
    found = contents(archives={"a.zip": zipped(LARAVEL_APP | {"config/queue.php": b" " * (5 * MAX_APP_FILE_BYTES)})})
    assert "file_skipped" in [gap["code"] for gap in engine.check(found.inputs())["gaps"]]


def test_a_symlink_in_a_zip_is_not_followed_and_not_taken_for_absent():
    link = zipfile.ZipInfo("Dockerfile")
    link.external_attr = 0o120777 << 16
    assert contents(archives={"a.zip": zipped({"services.toml": CONFIG, link: b"../Dockerfile"})}).app_files == {
        "Dockerfile": engine.UNREADABLE
    }


@pytest.mark.parametrize(
    ("upload", "cause"),
    [
        ({"archives": {"a.zip": b"not a zip"}}, "not a zip"),
        ({"archives": {"a.zip": zipped(LARAVEL_APP)[:-30]}}, "cut short"),
        ({"archives": {"a.zip": zipped(LARAVEL_APP, zipfile.ZIP_BZIP2)}}, "Use deflate"),
        ({"archives": {"a.zip": zipped(LARAVEL_APP | {"../evil": b""})}}, "leads out"),
        ({"archives": {"a.zip": zipped(LARAVEL_APP | {"./Dockerfile": b""})}}, "Dockerfile twice"),
        ({"archives": {"a.zip": zipped(APP)}}, "no config here"),
        ({"archives": {"a.tgz": zipped(LARAVEL_APP)}}, "not a tar archive"),
        ({"archives": {"a.tgz": tarred(LARAVEL_APP)[:-200]}}, "cut short"),
        ({"archives": {"a.tgz": tarred(LARAVEL_APP | {"../evil": b""})}}, "leads out"),
        ({"files": {"shop.7z": b"7z\xbc\xaf\0"}}, "shop.7z is a kind of archive that we do not open"),
        ({"archives": {"a" * 490 + ".zip": zipped(LARAVEL_APP), "b.zip": zipped(CLUTTER)}}, "500 characters"),
        ({"files": {"config": b"\n", "Dockerfile": b"FROM php"}}, "config is empty"),
        ({"pasted": 'command = ["celery", "worker"]'}, "pasted text is not .* needs its heading"),
        ({"files": under("r/a", LARAVEL_APP) | under("r/b", LARAVEL_APP)}, "a/services.toml, b/services.toml"),
        ({"files": under("r", LARAVEL_APP), "configs": [(None, "nope.toml")]}, "no file nope.toml.*config/"),
        ({"files": under("r", LARAVEL_APP), "apps": {None: "nope"}}, "no folder nope"),
        ({"files": under("r", LARAVEL_APP), "apps": {"nope": "app"}}, "no service nope"),
        ({"files": {"services.toml": CONFIG}, "pasted": EXAMPLE_SERVICE}, "both pasted text and a file"),
        ({"files": {"services.toml": CONFIG, "nebula-review.toml": b"\n[["}}, "nebula-review.toml, line 2"),
    ],
)
def test_a_refusal_names_its_cause(upload, cause):
    with pytest.raises(UploadError, match=cause):
        contents(**upload)


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("a.zip", "MAX_DIRECTORY_BYTES"),
        ("a.zip", "MAX_INFLATED_BYTES"),
        ("a.tgz", "MAX_INFLATED_BYTES"),
        ("a.tgz", "MAX_TAR_BYTES"),
        ("a.tgz", "MAX_TAR_ENTRIES"),
    ],
)
def test_an_archive_past_a_limit_is_refused(monkeypatch, name, limit):
    monkeypatch.setattr(archives, limit, 3 if limit == "MAX_TAR_ENTRIES" else 200)
    with pytest.raises(UploadError, match="over the limit"):
        contents(archives={name: PACKED[name]})


@pytest.mark.parametrize("name", PACKED)
@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(-700, -1) | st.integers(0, 400), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_archive_is_read_or_refused_and_never_a_fault(name, damage):
    data = bytearray(PACKED[name])
    for offset, byte in damage:
        data[offset] = byte
    found = survey(Upload(archives={name: bytes(data)}), Contents(), [])
    assert isinstance(found, UploadError) or found.contents.configs[0].data == CONFIG


@given(st.text(st.sampled_from("a./\\:C\0\n é"), max_size=12))
def test_no_path_leads_out(name):
    with contextlib.suppress(UploadError):
        path = clean_path(name)
        assert not {"..", "."} & set(path.split("/"))
        assert not path.startswith(("/", "C:/"))
        assert path.isprintable()


def test_a_compose_file_that_only_lends_its_build_is_kept_and_named_as_left_out():
    files = {
        "compose.prod.yaml": b"services:\n  worker: {image: acme/shop}\n",
        "compose.yaml": b"services:\n  worker: {image: acme/shop, build: {dockerfile: ops/Dockerfile}}\n",
        **dict.fromkeys(("Dockerfile", "ops/Dockerfile"), b"FROM python:3.13\n"),
    }
    found = contents(files=under("shop", files))
    assert "compose.yaml" in found.app_files
    assert [file["path"] for file in found.left_out] == ["compose.yaml"]
