"""JSON documents with a few of their values swapped for awkward ones."""

import copy

from hypothesis import strategies as st

AWKWARD = [
    *(None, True, -1, 0, 10**30, 1.5, float("inf"), float("nan"), [], {}, [None], {"a": []}),
    *("", " ", "\0", "\ud800", "x" * 300, "\u00b2", "SIGNOPE", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59-23:00"),
]


def _places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


@st.composite
def mutations_of(draw, document):
    document = copy.deepcopy(document)
    for _ in range(draw(st.integers(1, 3))):
        parent, key = draw(st.sampled_from(list(_places(document))))
        parent[key] = copy.deepcopy(draw(st.sampled_from(AWKWARD)))
    return document
