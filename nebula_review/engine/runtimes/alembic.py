"""Alembic, by its own name or as Flask-Migrate's `flask db`."""

import re

from nebula_review.engine.base.facts import Claim, read_at
from nebula_review.engine.model.programs import Migration, Program
from nebula_review.engine.runtimes import Launch, executable_of, operands, runtime
from nebula_review.engine.runtimes._python import FLASK_OPTIONS, python_code
from nebula_review.engine.runtimes._shapes import one_off

_SOURCE = ("alembic.upgrade",)
_WITH_VALUE = (*FLASK_OPTIONS, "-c", "--config", "-n", "--name", "-x", "-d", "--directory")


@runtime("alembic", "flask")
def alembic(launch: Launch) -> Program | None:
    words = (executable_of(launch.argv), *operands(launch.argv[1:], _WITH_VALUE))
    if words[0] == "flask" and words[1:2] != ("db",):
        return None
    command = words[: 3 if words[0] == "flask" else 2]
    program = one_off(launch, "alembic", " ".join(command))
    if words[-2:] == ("downgrade", "base") and not launch.flag("--sql"):
        wipes = read_at("downgrade base", "its command", launch.where)
        return program.replace(migration=Migration(launch.argv, _SOURCE, wipes=wipes))
    if command[-1] != "upgrade" or launch.flag("--sql"):
        return program
    if _has_own_lock(launch):
        overlap = Claim("The app's `env.py` takes a database lock, so a second migration waits.", _SOURCE)
        return program.replace(overlap=overlap, migration=Migration(launch.argv, _SOURCE, "waits"))
    overlap = Claim("Alembic takes no lock, so two at once can both apply one migration.", _SOURCE)
    return program.replace(overlap=overlap, migration=Migration(launch.argv, _SOURCE))


def _has_own_lock(launch: Launch) -> bool:
    texts = (top.file.text for top in python_code(launch).at_paths("/env.py"))
    return any("run_migrations" in text and re.search(r"(?i)advisory_\w*lock|get_lock\(", text) for text in texts)
