"""uWSGI's ini files, and what is said where we lack one."""

import pytest

from tests.support.containers import reviewed
from tests.support.engine import alarms

DOCKERFILE = "FROM python:3.13\nWORKDIR /app\nCOPY . .\n"
HOOK = "hook-master-start = unix_signal:15 gracefully_kill_them_all"


@pytest.mark.parametrize(("base", "cuts"), [("module = shop.wsgi", True), (HOOK, False)])
def test_a_section_of_the_same_file_is_read(base, cuts):
    files = {"uwsgi.ini": f"[uwsgi]\nini = :base\nmaster = true\nsocket = :80\n[base]\n{base}\n"}
    report = reviewed(DOCKERFILE, files, command="uwsgi --ini uwsgi.ini")
    assert report["verdicts"][0]["stop"]["response"] == "drains"
    assert ("inner-deadline-too-short" in alarms(report)) is cuts


def test_an_unseen_config_is_a_gap_beside_a_program_that_we_can_judge():
    programs = "[program:a]\ncommand=daphne shop:app\n[program:b]\ncommand=uwsgi --ini /etc/gone.ini\n"
    files = {"supervisord.conf": f"[supervisord]\nnodaemon=true\n{programs}"}
    report = reviewed(DOCKERFILE, files, command="supervisord -c supervisord.conf")
    assert [gap["message"] for gap in report["gaps"]] == [
        "We cannot tell what happens to `b` in `app` when it is stopped."
    ]
