import pickle

import pytest

from nebula_review.engine.model.deployment import MASK, UNSEEN

LAYERS = """
[services.db.database]
engine = "postgres"
name = "orders"
[services.api]
image = "api:1"
port = 81
variables = { REGION = "eu", DRAWN = "${{uuid()}}" }
secrets.keys = ["OWN"]
[variables]
COMMON = "one"
DRAWN = "${{secret(32)}}"
LAYERED = "base"
INDIRECT = "${{shared.LAYERED}}"
[secrets]
keys = ["VAULTED"]
[environments.staging]
variables.LAYERED = "staging"
"""


@pytest.mark.parametrize(
    ("text", "value", "same"),
    [
        ("plain $${{ ${X}", "plain ${{ ${X}", True),
        ("${{db.DATABASE_URL}}", f"postgres://{MASK}@db:5432/orders", False),
        ("${{ db.PGHOST }}", "db", False),
        ("${{db.DATABASE_PASSWORD}}", None, False),
        ("http://${{api.NEBULA_PRIVATE_HOST}}:${{api.PORT}}", "http://api:81", False),
        ("${{api.REGION}}-1", "eu-1", True),
        ("${{api.DRAWN}}", None, False),
        ("${{api.OWN}}", None, False),
        ("${{shared.COMMON}}", "one", True),
        ("${{shared.DRAWN}}", None, True),
        ("${{shared.VAULTED}}", None, True),
        ("${{shared.LAYERED}}", "base", False),
        ("${{shared.INDIRECT}}", "base", False),
        ("${{shared.ABSENT}}", None, False),
        ("${{team.KEY}}", None, True),
        ("${{vault:main/pay#key}}", None, True),
        ("${{secret(32)}}", None, False),
        ("a-${{NEBULA_ENVIRONMENT_NAME}}", f"a-{UNSEEN}", False),
        ('${{urlencode("a b")}}${{base64(shared.COMMON)}}', "a%20bb25l", True),
        ("${{base64(team.KEY)}}", None, True),
        ("mysql://u:${{secret()}}@sql.example.com/a", f"mysql://{MASK}@sql.example.com/a", False),
    ],
)
def test_a_value_and_whether_staging_gets_the_same(read, text, value, same):
    reading = read(f"variables.V = '{text}'\n{LAYERS}")
    production, staging = reading.variable("V"), reading.variable("V", "staging")
    assert production.value.value == value
    assert (production.identity is not None and production.identity == staging.identity) == same


def test_a_build_variable_is_an_argument_and_not_in_the_container(read):
    text = (
        'git = { url = "https://example.com/a.git", branch = "main" }\nvariables.A = { value = "1", scope = "build" }'
    )
    service = read(text, start="schema = 1\n[services.shop]\n").service()
    assert service.variables == {}
    assert service.build.args == {"A": "1"}


@pytest.mark.parametrize(
    "text",
    [
        'variables.APP_KEY = "opensesame"',
        "variables.APP_KEY = '''\nopen\nsesame'''",
        'variables.APP_KEY = "open\\u0073esame"',
        'variables.DB_PASSWORD = "${{shared.WORD}}"\n[variables]\nWORD = "opensesame"',
        'variables = { WORD = "opensesame", COPY = "x-${{WORD}}", URL = "redis://:${{WORD}}@cache" }',
        'variables = { WORD = "open sesame", URL = "redis://:${{urlencode(WORD)}}@cache" }',
        'variables.APP_KEY = "opensesame"\n[environments.production.services.shop]\nunset = ["variables.APP_KEY"]',
        'command = ["run", "--password", "opensesame"]',
        'password = "opensesame"',
        'files."/a.ini".content = "password = opensesame"',
    ],
)
def test_a_secret_is_in_neither_the_model_nor_the_masked_copy(read, text):
    reading = read(text)
    assert "esame" not in reading.masked
    assert b"esame" not in pickle.dumps((reading.platform, reading.problems))
    assert read(reading.masked, start="").service().variables.keys() == reading.service().variables.keys()


def test_the_host_of_a_composed_url_and_a_public_value_stay_visible(read):
    reading = read("""
        variables.HOST = "sql.example.com"
        variables.URL = "mysql://u:${{team.PASSWORD}}@${{HOST}}/a"
        variables.MAPS_API_KEY = { value = "publishable", public = true }
    """)
    assert reading.masked == reading.text
    assert reading.problems == []
    assert reading.variable("URL").credential
    assert not reading.variable("MAPS_API_KEY").credential


def test_references_that_double_are_cut_off_at_the_limit(read):
    lines = [f'variables.V{n + 1} = "${{{{V{n}}}}}${{{{V{n}}}}}"' for n in range(40)]
    assert set(read("\n".join(['variables.V0 = "ab"', *lines])).codes) == {"limit_exceeded"}


def test_a_long_chain_is_cut_off_at_the_limit(read):
    lines = [f'variables.V{n} = "${{{{V{n + 1}}}}}"' for n in range(400)]
    assert set(read("\n".join([*lines, 'variables.V400 = "a"'])).codes) == {"limit_exceeded"}
