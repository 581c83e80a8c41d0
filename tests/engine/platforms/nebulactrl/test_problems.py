import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.platforms.nebulactrl import schema
from tests.support.engine import review
from tests.support.toml import merged_in, written

DATABASE = '[services.db]\ndatabase.engine = "postgres"\n'


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("unknown_key", "scale.replica = 2"),
        ("credential_key", 'registry-token = "a"'),
        ("wrong_type", 'port = "80"'),
        ("wrong_type", "stop_grace_seconds = true"),
        ("wrong_type", 'command = "php artisan"'),
        ("wrong_type", "variables.A = 1"),
        ("wrong_type", "name = 2020-01-01"),
        ("wrong_type", "[[services.shop.processes]]"),
        ("invalid_value", "stop_grace_seconds = 3601"),
        ("invalid_value", "cpus = nan"),
        ("invalid_value", 'docker.stop_signal = "TERM"'),
        ("invalid_value", 'volumes.a = "data"'),
        ("invalid_value", "one_shot = true\nport = 80"),
        ("invalid_value", 'restart_policy = "always"\nrestart_max_retries = 3'),
        ("invalid_value", 'health_check = { type = "exec", command = ["curl", "x"] }'),
        ("invalid_value", "[environments.a.services.shop]\nonly_in = []"),
        ("missing_required", 'tasks.a.command = ["x"]'),
        ("invalid_slug", '[services.Web]\nimage = "a"'),
        ("reserved_slug", '[services.team]\nimage = "a"'),
        ("missing_source", "[services.a]"),
        ("conflicting_source", 'git = { url = "https://example.com/a", branch = "b" }'),
        ("not_allowed_for_kind", DATABASE + "singleton = true"),
        ("derived_field", DATABASE + "port = 1"),
        ("license_not_accepted", '[services.db]\ndatabase.engine = "redis"'),
        ("unset_in_base", "unset = []"),
        ("invalid_unset_path", '[environments.a.services.shop]\nunset = ["variables.A.value"]'),
        ("process_command_required", "processes.a.command = []"),
        ("process_name_reserved", 'processes.web.command = ["a"]'),
        ("process_port_conflict", 'port = 1\nprocesses.a = { command = ["a"], port = 1 }'),
        ("process_singleton_scale", "singleton = true\nscale.autoscaling.enabled = true"),
        ("replicas_require_stateless", "port = 0\nscale.replicas = 2"),
        ("limit_exceeded", "command = [" + '"a",' * 65 + "]"),
        ("invalid_template", 'variables.A = "${{db.URL"'),
        ("invalid_template", 'variables.A = "${{vault.KEY}}"'),
        ("invalid_reference", '[variables]\nA = "${{shop.PORT}}"'),
        ("reference_cycle", 'variables = { A = "${{B}}", B = "${{A}}" }'),
        ("reference_cycle", 'depends_on = ["shop"]'),
        ("unresolved_reference", 'variables.A = "${{db.DATABASE_URL}}"'),
        ("reserved_variable", 'variables.PORT = "80"'),
        ("literal_secret", 'variables.api_token = "a"'),
        ("secret_has_value", 'variables.A = "a"\nsecrets.keys = ["A"]'),
        ("secret_in_file", f'variables.A = "ghp_{"a" * 36}"'),
        ("credential_in_url", '[services.a]\ngit = { url = "https://a:b@example.com/a", branch = "b" }'),
        ("path_escape", 'files."/a".source = "../a"'),
        ("egress_blocked", 'block_egress = true\nnetworks = ["a"]'),
        ("hostname_in_use", 'domains."a.example" = {}\n[services.a]\nimage = "a"\ndomains."A.example" = {}'),
        ("typographic_character", 'command = ["work", "\u2013timeout=60"]'),
        ("typographic_character", 'command = ["sh", "-c", "work\u00a0--timeout=60"]'),
    ],
)
def test_each_fault_gets_its_code_and_no_other(read, code, text):
    assert read(text).codes == [code]


@pytest.mark.parametrize(
    ("value", "found"),
    [
        ("-1_000", "a whole number"),
        ("0xff", "a whole number"),
        ("1e-9", "a decimal number"),
        ("-inf", "a decimal number"),
        ("false", "true or false"),
        ("07:32:00", "a date or time"),
        ("1979-05-27T07:32:00Z", "a date or time"),
        ('["1"]', "an array"),
        ('["1", 1]', "an array that holds a whole number"),
        ("{}", "a table"),
    ],
)
def test_a_value_of_the_wrong_type_is_told_by_its_own(read, value, found):
    assert [problem.message for problem in read(f"name = {value}").problems] == [
        f"`name` must be a string, not {found}."
    ]
    assert read(f"name = '''{value}'''").problems == []


def test_prose_in_a_command_is_no_typographic_fault(read):
    assert read('command = ["echo", "it\u2019s done \u2013 caf\u00e9, 1\u20132"]').problems == []


def test_a_problem_has_its_place_and_names_an_environment_only_if_the_base_lacks_it(read):
    reading = read('  prot = 80\n[environments.staging.services.shop]\nscale = { replicas = 11 }\ndomains."a.b" = 1')
    assert [
        (problem.path, problem.where.line, problem.where.column, problem.environment) for problem in reading.problems
    ] == [
        ("services.shop.prot", 4, 3, None),
        ("environments.staging.services.shop.scale.replicas", 6, 11, "staging"),
        ('environments.staging.services.shop.domains."a.b"', 7, 9, "staging"),
    ]
    assert "`port`" in reading.problems[0].message


def test_a_bom_is_a_warning_and_moves_no_column(read):
    reading = read("", start="\ufeffschema = 2\nservices.shop = {\n  image = 'a', # TOML 1.1\n}")
    assert [(problem.code, problem.severity, problem.where.column) for problem in reading.problems] == [
        ("invalid_encoding", "warning", 1),
        ("schema_unsupported", "error", 1),
    ]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("name = \u201ca\u201d", 4, "smart quote"),
        ('name = "a\u201d', 4, "smart quote"),
        ('command = ["a\u201d, "b"]', 4, "smart quote"),
        ("\n```", 5, "code fence"),
        ("port\u00a0= 1", 4, "no-break"),
        ("port = 1\rname = 'a'", 4, "carriage return"),
        ("<<<<<<< HEAD", 4, "merge conflict"),
        ('image = "b"', 4, "second time"),
        ('name = "a\nport = 1', 4, "no closing quote"),
        ("singleton = True", 4, "lower case"),
        ("port = " + "1" * 5000, 4, "too long"),
        ("a." * 990 + "a = 1", 4, "nest"),
        ("[services.a]\n" + "".join(f'variables.V{number} = ""\n' for number in range(2001)), 4, "limit of 500"),
        ("a = " + "[" * 50_000, 4, "nest"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_an_unreadable_file_is_told_by_its_cause_and_line(read, text, line, cause):
    with pytest.raises(UnreadableError) as raised:
        read(text)
    assert cause in raised.value.problem.message
    assert raised.value.problem.where.line == line


def test_a_file_with_no_service_is_not_called_safe(read):
    with pytest.raises(UnreadableError, match="Did you mean `services`"):
        read("schema = 1\n[service.shop]", start="")


def test_a_flood_of_problems_is_cut_short_and_says_so(read):
    problems = read("".join(f"k{number} = 1\n" for number in range(300))).problems
    assert len(problems) == 201
    assert "more problems" in problems[-1].message


def paths_of(spec, keys=()):
    yield keys
    for key, inner in (spec.keys or ({"a": spec.entries} if spec.entries else {})).items():
        yield from paths_of(inner, (*keys, key))


ANY_VALUE = st.sampled_from([0, -1, 2, 2**70, 1.5, True, "", "a", "exec", "${{a.a}}", "/", [], ["a"], [1], [""], {}])
ANY_PATH = st.builds(
    tuple.__add__,
    st.sampled_from([("services", "a"), ("services", "b"), ("environments", "e", "services", "a")]),
    st.sampled_from(list(paths_of(schema.SERVICE))),
) | st.sampled_from(list(paths_of(schema.ROOT))[1:])


@settings(max_examples=150)
@given(st.data(), st.dictionaries(ANY_PATH, ANY_VALUE, max_size=12))
def test_any_value_under_any_key_gives_a_report(data, values):
    worker = {"command": ["php", "artisan", "queue:work"]}
    document = {"schema": 1, "services": {"a": {"image": "a", "processes": {"a": worker}}}}
    for keys in sorted(values, key=len, reverse=True):
        document = merged_in(document, keys, values[keys])
    report = review({"services.toml": data.draw(written(document)).encode()})
    assert report["verdicts"] or report["problems"] or report["not_reviewed"]
