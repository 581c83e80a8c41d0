"""`setsid` forks with `-f`, or where it leads its process group. Otherwise it becomes its command."""

import pytest

from tests.engine.containers.test_daemons import outcome
from tests.support.containers import CELERY


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (f"setsid -f {CELERY}", "exits"),
        (f"setsid --fork {CELERY}", "exits"),
        (f"setsid {CELERY}", "exits"),
        (f"tini -- setsid -f {CELERY}", "exits"),
        (f"tini -- setsid {CELERY}", "gap"),
        (f"setsid -fw {CELERY}", "unreached"),
        (f"sh -c 'setsid -f {CELERY}; exec gunicorn shop.wsgi'", "unreached"),
        (f"sh -c 'setsid python manage.py migrate; exec {CELERY}'", "stays"),
        (f"nice {CELERY} -f worker.log", "stays"),
    ],
)
def test_a_program_that_setsid_forks_gets_no_signal(command, expected):
    assert outcome(command) == expected
