from itertools import pairwise

import pytest
import tomli
from hypothesis import given, settings
from hypothesis import strategies as st

from nebula_review.engine.model.edits import Edit, spliced
from nebula_review.engine.parsers.formats import Toml
from tests.support.toml import leaves, merged_in, written


def edited(text, **changes):
    edits = [Edit("f", tuple(path.split("__")), None, new) for path, new in changes.items()]
    return spliced(text, Toml().editor(text).splices(edits))


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        ("[a]\nx   = 1  # why\n", {"a__x": 2}, "[a]\nx   = 2  # why\n"),
        ("[a]\nx = 'one'\n", {"a__x": "two"}, "[a]\nx = 'two'\n"),
        ("[a]\nx = [\n  'one',\n]\n", {"a__x": ["one"]}, "[a]\nx = [\n  'one',\n]\n"),
        ("[a]\nlong = 1\nx    = 2\n\n# b\n[b]\n", {"a__y": 3}, "[a]\nlong = 1\nx    = 2\ny    = 3\n\n# b\n[b]\n"),
        ("[a]\nx    = 2\n", {"a__longer": 3}, "[a]\nx    = 2\nlonger = 3\n"),
        ("[a]\nlong = 2\n", {"a__y": 3}, "[a]\nlong = 2\ny = 3\n"),
        ("[a]\n\tx=1", {"a__y": True}, "[a]\n\tx=1\n\ty=true"),
        ("\ufeff[a]\r\nx = 1\r\n", {"a__y": 2}, "\ufeff[a]\r\nx = 1\r\ny = 2\r\n"),
        ("[a]\np.x = 1\nq = 2\n", {"a__p__y": 3}, "[a]\np.x = 1\np.y = 3\nq = 2\n"),
        ("[a]\np.x = 1\n", {"a__q__y": 3}, "[a]\np.x = 1\nq.y = 3\n"),
        ("a = { x = 1 }  # c\n", {"a__y": 2, "a__z__w": 3}, "a = { x = 1, y = 2, z.w = 3 }  # c\n"),
        ("a = {}\n", {"a__y": 2}, "a = { y = 2 }\n"),
        ("a = {\n  x = 1, # c\n}\n", {"a__y": 2}, "a = {\n  x = 1, # c\n  y = 2,\n}\n"),
        ("[a]\nx = 1\n\n[b]\n", {"a__t__y": 2, "a__t__long": 3}, "[a]\nx = 1\n\n[a.t]\ny    = 2\nlong = 3\n\n[b]\n"),
        ("[a.b]\nx = 1\n", {"a__y": 2}, "[a.b]\nx = 1\n\n[a]\ny = 2\n"),
        ("[a]\nx = 1  # c\ny = 2\n", {"a__x": None}, "[a]\ny = 2\n"),
        ("a = { x = 1, y = 2, z = 3 }\n", {"a__x": None, "a__z": None}, "a = { y = 2 }\n"),
        ("[a]\nx = 1\n", {"a__y": 'q"\\\n'}, '[a]\nx = 1\ny = "q\\"\\\\\\u000A"\n'),
    ],
)
def test_an_edit_looks_as_a_person_would_write_it(before, changes, after):
    assert edited(before, **changes) == after


# Table names and value names differ, so that no edit sets a value where another needs a table.
TABLES = st.sampled_from(["a", "b", "c.d"])
NAMES = st.sampled_from(["x", "y", "zé"])
VALUES = st.one_of(st.integers(0, 99), st.booleans(), st.text("a#=]'\"\\é", max_size=3), st.just(["p", "]"]))
DOCUMENTS = st.recursive(
    st.dictionaries(NAMES, VALUES),
    lambda inner: st.builds(dict.__or__, st.dictionaries(NAMES, VALUES), st.dictionaries(TABLES, inner)),
    max_leaves=6,
)
PATHS = st.builds(lambda tables, name: (*tables, name), st.lists(TABLES, max_size=3), NAMES)


@settings(max_examples=300)
@given(st.data(), DOCUMENTS)
def test_any_edits_in_any_style_change_what_they_name_and_nothing_else(data, document):
    text = data.draw(written(document))
    paths = st.one_of(PATHS, st.sampled_from([*leaves(document), ("x",)]))
    changes = data.draw(st.dictionaries(paths, st.one_of(st.none(), VALUES), max_size=5))
    splices = Toml().editor(text).splices([Edit("f", keys, None, new) for keys, new in changes.items()])
    result = spliced(text, splices)

    for keys, new in changes.items():
        document = merged_in(document, keys, new)
    assert leaves(tomli.loads(result.removeprefix("\ufeff"))) == leaves(document)
    assert all(first.end <= second.start for first, second in pairwise(splices))
    assert result.startswith("\ufeff") == text.startswith("\ufeff")
    if "\r\n" in text:
        assert "\n" not in result.replace("\r\n", "")
    if None not in changes.values():
        assert result.count("# a [note]") == text.count("# a [note]")
