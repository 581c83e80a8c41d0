import pytest

from nebula_review.engine.model.backends import address_of
from tests.support.engine import read

ENDLESS = "9" * 5000


@pytest.mark.parametrize(
    "variables",
    [f"DATABASE_URL: 'postgres://db:{ENDLESS}/shop'", f"DB_HOST: db, DB_PORT: '{ENDLESS}'"],
    ids=["url", "host"],
)
def test_a_port_of_thousands_of_digits_is_no_port(variables):
    model = read({"compose.yaml": f"services:\n  web:\n    image: shop\n    environment: {{{variables}}}\n"})

    assert [(backend.host, backend.port) for backend in model.workloads[0].backends] == [("db", None)]


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("postgres://db.example.com/shop", "postgresql://DB.example.com.:5432/shop", True),
        ("amqp://mq.example.com//", "pyamqp://mq.example.com:5672/%2F", True),
        ("amqp://mq.example.com//", "amqp://mq.example.com/staging", False),
    ],
)
def test_one_place_has_one_address_however_it_is_spelt(first, second, is_same):
    model = read(
        {"compose.yaml": f"services:\n  web:\n    image: shop\n    environment: {{A: '{first}', B: '{second}'}}\n"}
    )

    assert (len(set(map(address_of, model.workloads[0].backends))) == 1) is is_same
