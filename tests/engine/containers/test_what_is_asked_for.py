"""Nobody is asked for a file that we have."""

import pytest

from tests.support.containers import CELERY, reviewed, scripted, tree

IMAGE = "FROM registry.example.com/base\nWORKDIR /app\nCOPY . .\n"


@pytest.mark.parametrize(("dockerfile", "settled_by"), [("Dockerfile.live", ""), ("Dockerfile.missing", "Dockerfile")])
def test_a_dockerfile_of_another_name(dockerfile, settled_by):
    report = reviewed(files={"Dockerfile.live": IMAGE}, build={"dockerfile": dockerfile}, command=CELERY)
    [question] = [question for question in report["questions"] if question["id"] == "stop-signal"]
    assert question["settled_by"] == settled_by


def test_a_start_script_that_we_cannot_follow():
    report = reviewed(IMAGE, {"bin/boot": "#!/usr/bin/env perl\n"}, command="bin/boot")
    [question] = [question for question in report["questions"] if question["kind"] == "program"]
    assert (question["settled_by"], question["why"][:34]) == ("", "We cannot tell what `boot` starts.")


@pytest.mark.parametrize(("content", "expected"), [(f"exec {CELERY}\n", "celery-worker"), (b"\x7fELF\x02", "unknown")])
def test_a_shell_runs_a_script_that_names_no_interpreter(content, expected):
    assert expected in tree(scripted("exec bin/main", {"bin/main": content}).root)
