"""Private PostgreSQL and Redis servers, which a test may stop, freeze or flush."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.support.processes import Process, free_port
from tests.support.programs import require


class PostgreSQL:
    def __init__(self, parent: Path | None = None, *, durable: bool = False):
        programs = Path(require("initdb", install="postgresql")).resolve().parent
        self.port = free_port()
        # PostgreSQL will not run as root, and another user cannot enter pytest's temporary folders.
        self.folder = Path(tempfile.mkdtemp(prefix="nebula-review-postgresql-", dir=parent))
        options = {"cwd": self.folder, "env": {}}  # see `Redis`
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            options["user"] = "nobody"
        data = self.folder / "data"
        initdb = [programs / "initdb", data, "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        subprocess.run([*initdb, "--no-sync", "--wal-segsize=1"], check=True, capture_output=True, **options)
        command = [programs / "postgres", "-D", data, "-p", self.port, "-h", "127.0.0.1", "-k", ""]
        command += [] if durable else ["-F"]
        self.process = Process(command, self.folder / "log", **options)
        self.process.wait_for("ready to accept connections")

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def create_database(self, name: str = "", template: str = "template1") -> str:
        """The URL of a new database."""
        import psycopg

        name = name or f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def stop(self) -> None:
        """A fast shutdown, which cuts every connection and rolls back what they were doing."""
        self.process.stop(signal.SIGINT)

    def start(self) -> None:
        self.process.start()
        self.process.wait_for("ready to accept connections")

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self.folder)


class Redis:
    def __init__(self, folder: Path):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        command = [require("redis-server", install="redis-server"), "--port", port, "--bind", "127.0.0.1", "--save", ""]
        # The lab starts these from threads. Inheriting the environment while pytest rewrites it can fail with EFAULT.
        self.process = Process(command, folder / "redis.log", cwd=folder, env={})
        self.process.wait_for("Ready to accept connections")

    def start(self) -> None:
        self.process.start()
        self.process.wait_for("Ready to accept connections")

    def client(self):
        import redis

        return redis.Redis.from_url(self.url)
