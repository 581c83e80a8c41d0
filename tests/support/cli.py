"""The command line, run in this process."""

from typing import NamedTuple

import pytest

from nebula_review.cli import main

# A job may run 60 s and gets 30: one error, with one safe change. `clock` adds a change with a condition.
SHORT_GRACE = """\
schema = 1

[services.shop]
image = "shop:1"
port  = 8080

[services.shop.processes.worker]
command            = ["php", "artisan", "queue:work", "--timeout=60"]
stop_grace_seconds = 30  # the default
"""
CLOCK = '\n[services.shop.processes.clock]\ncommand = ["php", "artisan", "schedule:work"]\nsingleton = true\n'


def shops(count):
    service = SHORT_GRACE.removeprefix("schema = 1\n")
    return "schema = 1\n" + "".join(service.replace("shop", f"shop{number}") for number in range(count))


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs in an empty folder, after writing `files` into it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)

    def run(*arguments, files=None):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        try:
            status = main(list(arguments))
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run
