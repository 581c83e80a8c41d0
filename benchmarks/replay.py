"""Reviews an app's recent commits as releases, and prints each report's changes and alarms as a line of JSON.

python -m benchmarks.replay laravel|celery|rq|rails GIT_DIR [FOLDER [LAST_COMMIT]]
"""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

from nebula_review import engine
from nebula_review.cli.git import CommitTree

EACH = 22  # commits that add a migration, and as many that touch a job
RULES = (
    "migration-breaks-old-code",
    "migration-erases-data",
    "code-before-migration",
    "queued-job-breaks",
    "old-worker-gets-new-job",
)
MIGRATIONS = ("*/migrations/*", "db/migrate/*")
JOBS = ("app/Jobs", "app/jobs", "app/workers", "app/sidekiq", "*/tasks.py")
COMMANDS = {  # web, worker, migration
    "laravel": ("php-fpm", "php artisan queue:work", "php artisan migrate --force"),
    "celery": ("gunicorn app.wsgi", "celery worker", "python manage.py migrate"),
    "rq": ("gunicorn app.wsgi", "python manage.py rqworker default", "python manage.py migrate"),
    "rails": ("bundle exec puma", "bundle exec sidekiq", "bin/rails db:migrate"),
}
# The same rolling deploy for every app, whatever its own is.
CONFIG = """
schema = 1
[services.app]
port = 8000
command = {}
[services.app.git]
url = "https://git.example.com/app.git"
[services.app.processes.worker]
command = {}
[services.app.pre_deploy]
command = {}
[services.app.variables]
APP_ENV = "production"
RAILS_ENV = "production"
DB_CONNECTION = "pgsql"
DATABASE_URL = "postgres://db.example.com/app"
QUEUE_CONNECTION = "redis"
QUEUE_DRIVER = "redis"
"""


class History:
    def __init__(self, kind: str, repository: str, folder: str = "", last: str = "HEAD") -> None:
        self.repository, self.folder, self.last = Path(repository), folder, last
        commands = [json.dumps(command.split()) for command in COMMANDS[kind]]
        if kind == "laravel" and self.git("ls-tree", last, "config/horizon.php"):
            commands[1] = json.dumps(["php", "artisan", "horizon"])
        self.own = {"services.toml": CONFIG.format(*commands).encode(), "Dockerfile": b"FROM debian\nCOPY . .\n"}
        self._known: dict[str, str] = {}
        self.blob = cache(CommitTree(self.repository, self._known).read)

    def git(self, *arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=self.repository, capture_output=True, text=True).stdout

    def commits(self) -> list[str]:
        log = ("log", "--first-parent", "--format=%H", "--no-patch", f"--max-count={EACH}", self.last)
        found = self.git(*log, "--diff-filter=A", "--", *MIGRATIONS) + self.git(*log, "--", *JOBS)
        return list(dict.fromkeys(found.split()))

    def blobs(self, commit: str) -> dict[str, str]:
        entries = (line.split("\t") for line in self.git("ls-tree", "-r", f"{commit}:{self.folder}").splitlines())
        found = {path: details.split()[2] for details, path in entries if details.startswith("100")}
        self._known.update({sha: sha for sha in found.values()})
        return {path: sha for path, sha in found.items() if engine.SKIPPED_FOLDERS.isdisjoint(path.split("/"))}

    def review(self, commit: str) -> engine.Report:
        old, new = self.blobs(f"{commit}^"), self.blobs(commit)
        unchanged = frozenset(path for path, _ in old.items() & new.items())
        config = engine.ConfigFile("services.toml", self.own["services.toml"])
        previous = engine.Previous("parent", Files(self, old), unchanged)
        return engine.check(engine.Inputs([config], Files(self, new), previous=previous))


class Files:
    def __init__(self, history: History, blobs: dict[str, str]) -> None:
        self.history, self.blobs = history, blobs

    def paths(self) -> set[str]:
        return {*self.blobs, *self.history.own}

    def read(self, path: str) -> bytes | None:
        return self.history.own.get(path) or self.history.blob(self.blobs.get(path, ""))


if __name__ == "__main__":
    history = History(*sys.argv[1:])
    for commit in history.commits():
        report = history.review(commit)
        alarms = [row for row in report["findings"] if row["rule"] in RULES]
        print(json.dumps({"commit": commit, "release": report["release"], "findings": alarms}), flush=True)
