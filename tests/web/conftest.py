import pytest

from tests.support.web import Cast


@pytest.fixture
def cast(db):
    return Cast.create()
