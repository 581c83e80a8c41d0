import pytest

from tests.support.reviews import FIXED, SHOP, text_of
from tests.support.web import LARAVEL_APP

CONFIG = {"services.toml": None}
WORKER = "services:\n  worker:\n    image: shop\n    command: php artisan queue:work\n"
SAFE = f"{WORKER}    stop_grace_period: 75s\n"


def compared(cast):
    page = cast.client(cast.author).get("/projects/shop/compare/")
    comparison = page.context["comparison"]
    return *({finding.row["rule"] for finding in found} for found in (comparison.fixed, comparison.unseen)), page


@pytest.mark.parametrize("name", ["services.toml", "services (1).toml"])
def test_a_mended_fault_is_fixed(cast, name):
    cast.upload(SHOP)
    cast.upload({name: FIXED})
    assert compared(cast)[:2] == ({"grace-too-short"}, set())


@pytest.mark.parametrize("comment", [b"", b"# edited\n"])
def test_what_only_the_app_files_showed_is_not_fixed_by_leaving_them_out(cast, comment):
    cast.upload(LARAVEL_APP, configs=CONFIG)
    cast.upload(LARAVEL_APP["services.toml"] + comment)
    fixed, unseen, page = compared(cast)
    assert fixed == set()
    assert unseen
    assert "We cannot tell whether" in text_of(page)


@pytest.mark.parametrize("staging", [None, WORKER.replace("php artisan queue:work", "./work")])
def test_a_fault_is_not_fixed_where_its_process_is_no_longer_judged(cast, staging):
    both = {"compose.yaml": None, "staging.yaml": "staging"}
    cast.upload({"compose.yaml": SAFE, "staging.yaml": WORKER}, configs=both)
    files = {"compose.yaml": f"{SAFE}# edited\n"} | ({"staging.yaml": staging} if staging else {})
    cast.upload(files, configs={path: both[path] for path in files})
    fixed, unseen, _ = compared(cast)
    assert "grace-too-short" in unseen - fixed
