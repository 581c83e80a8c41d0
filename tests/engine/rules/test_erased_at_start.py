"""Commands that delete data or jobs each time a container starts."""

import pytest

from tests.support.containers import reviewed
from tests.support.engine import alarms

WIPES, ERASES = "migration-wipes-data", "queue-can-be-erased"


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("npx prisma db push --force-reset", [WIPES]),
        ("npx prisma db push", []),
        ("alembic downgrade base", [WIPES]),
        ("flask db downgrade base", [WIPES]),
        ("alembic downgrade base --sql", []),
        ("php artisan queue:clear --force", [ERASES]),
        ("php artisan horizon:clear --force", [ERASES]),
        ("php artisan queue:clear", []),
    ],
)
def test_a_step_before_the_server(step, expected):
    report = reviewed(image="team/shop", command=f"sh -c '{step} && exec gunicorn shop.wsgi'")
    assert [rule for rule in alarms(report) if rule in (WIPES, ERASES)] == expected
