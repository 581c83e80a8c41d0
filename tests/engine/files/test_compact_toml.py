"""An inline table with no spaces is masked as one with spaces is, so that a change can still be previewed."""

import tomllib

import pytest

from nebula_review import engine
from nebula_review.engine.files.secrets.redaction.outline import Outline
from tests.support.engine import inputs

WORKER = """schema = 1
[services.a]
image = "a"
command = ["php", "artisan", "queue:work", "--timeout=90"]
[services.a.variables]
"""


def read(name, text):
    return engine.read(inputs({name: text.encode()}, [name]))


@pytest.mark.parametrize("equals", ["=", "= ", " ="])
@pytest.mark.parametrize(
    "entry",
    [
        '{value = "opensesame",public = false}',
        '{public = true,value = "a"}',
        '{value = "${{secret()}}",rotate_every_days = 30}',
        "[{a = -1}]",
    ],
)
def test_spaces_around_an_equals_sign_make_no_difference(entry, equals):
    text = f"{WORKER}API_TOKEN = {entry}\n"
    spaced, compact = read("services.toml", text), read("services.toml", text.replace(" = ", equals))
    assert tomllib.loads(compact.sources["services.toml"]) == tomllib.loads(spaced.sources["services.toml"])
    assert "opensesame" not in compact.sources["services.toml"]
    assert engine.report_on(compact)["changes"][0]["diff"]


def test_in_yaml_an_assignment_stays_one_item():
    (document,) = Outline("environment: [DEBUG=true, PORT=80]\n").root.children
    assert [item.key for item in document.get("environment").children] == ["", ""]
