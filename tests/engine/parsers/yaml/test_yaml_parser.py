import pytest

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.problems import UnreadableError
from nebula_review.engine.parsers.tree import dig, text_of
from nebula_review.engine.parsers.yaml import parse


def refusal(text):
    with pytest.raises(UnreadableError) as raised:
        parse("f.yaml", text)
    return raised.value.problem


def test_scalars_stay_as_they_are_written():
    root = parse("f.yaml", "a: on\nb: 22:22\nc: 010\nd: ~\ne: 'null'\n").root
    assert [text_of(node) for node in root.values.values()] == ["on", "22:22", "010", None, "null"]


def test_own_keys_beat_merged_ones_and_the_first_merge_beats_the_second():
    root = parse("f.yaml", "x: &x {a: x, b: x}\ny: &y {b: y, c: y}\nz:\n  a: z\n  <<: [*x, *y]\n").root
    assert {key: node.value for key, node in root.get("z").values.items()} == {"a": "z", "b": "x", "c": "y"}


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_value_is_located_where_it_is_written_even_through_an_alias(start, newline):
    root = parse("f.yaml", start + newline.join(["x: &x  # 😀", "  é: 1", "y: *x"])).root
    assert dig(root, "y", "é").where == Location("f.yaml", 2, 6)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a:\n\tb: 1\n", 2, "tab"),
        ("```yaml\na: 1\n```\n", 1, "code fence"),
        ("a:\n  b: 1\n\u00a0\u00a0c\n  d: 1\n", 3, "no-break"),
        ("a: 1\nb: 'open\nc: 2\n", 2, "never closed"),
        ("a: [1, 2\nb: 3\n", 1, "bracket"),
        ("a: 1\nb:2\nc: 3\n", 2, "no space after"),
        ("a: echo: hi\n", 1, "needs quotes"),
        ("a:\n    b: 1\n  c: 2\n", 3, "indentation"),
        ("a: 1\n<<<<<<< HEAD\nb: 2\n", 2, "merge conflict"),
        ("a: {{ value }}\n", 1, "template"),
        ("a: é\nb: \x07\n", 2, "control character"),
        ('a: "\\0"\n', 1, "NUL"),
        ("a: *nothing\n", 1, "anchor"),
        ("a: &a [*a]\n", 1, "anchor"),
        ("a: &a [1]\nb:\n  <<: *a\n", 3, "only mappings"),
    ],
)
def test_a_syntax_error_names_its_cause_and_line(text, line, cause):
    problem = refusal(text)
    assert (problem.where.line) == (line), problem
    assert cause in problem.message, problem


def test_a_syntax_error_quotes_nothing():
    assert "hunter2" not in refusal("password: *hunter2\n").message


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("[" * 100_000, "64 levels"),
        ("a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 80)), "64 levels"),
        ("a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)), "200,000 nodes"),
    ],
    ids=["nesting", "nesting through aliases", "expansion"],
)
def test_input_past_a_limit_is_refused_by_name(text, limit):
    assert limit in refusal(text).message


@pytest.mark.parametrize(
    ("text", "code"),
    [("a: 1\na: 2\n", "duplicate_key"), ("a: 1\n\u201cb\u201d: 2\n", "typographic_character")],
)
def test_a_key_that_parsers_pass_silently_is_a_problem(text, code):
    (problem,) = parse("f.yaml", text).problems
    assert problem.code == code
    assert problem.where.line == 2
