import json
import tomllib

from hypothesis import given, settings
from hypothesis import strategies as st

from nebula_review.engine.parsers import yaml
from nebula_review.engine.parsers.toml.tree import parse_toml, root_field
from nebula_review.engine.parsers.tree import dig

PIECES = [
    "[[a]]",
    "[[a.b]]",
    "[a.c]",
    "[d.e]",
    "[d]",
    "f = 1",
    "g.h = 'x'",
    'g."i j" = true',
    "k = [{l = [1, 2]}, 'm']",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=12), st.sampled_from(["\n", "\r\n"]))
def test_the_tree_is_the_one_that_the_same_data_gives_as_json(pieces, newline):
    text = ""
    for piece in pieces:
        try:
            tomllib.loads(text + piece)
        except tomllib.TOMLDecodeError:
            continue
        text += piece + newline
    assert parse_toml("", text).content == yaml.parse("", json.dumps(tomllib.loads(text))).content


def test_each_table_of_an_array_has_its_own_places():
    root = parse_toml("a.toml", "\ufeff[[a]]\nb = 1\n\n[[a]]\n[a.c]\nb = [\n  'x',\n]\n").root
    first, second = root.get("a").items
    nodes = (first, first.get("b"), second, second.get("c"), dig(second, "c", "b").items[0])
    assert [node.where.line for node in nodes] == [1, 2, 4, 5, 7]


def test_a_field_keeps_its_type_and_stands_at_its_key_or_its_header():
    root = root_field("a.toml", "[a.b]\nc . d = 75\ne = '75'\nf = 1979-05-27\n[a]\n")
    fields = [root.at("a", *keys) for keys in ((), ("b", "c", "d"), ("b", "e"), ("b", "f"))]
    assert [(field.where.line, field.where.column) for field in fields] == [(5, 1), (2, 5), (3, 1), (4, 1)]
    assert [field.number() for field in fields] == [None, 75, 75, None]
    assert [field.text() for field in fields] == [None, None, "75", None]
