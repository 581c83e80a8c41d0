"""Which files are migrations, and which are code that could query the database. Only their paths are looked at."""

import re
from collections.abc import Iterable
from functools import lru_cache

from nebula_review.engine.base.records import Record
from nebula_review.engine.files.app_tests import is_test
from nebula_review.engine.model.release import Tool

_NOT_DEPLOYED = re.compile(
    r"(?:^|/)(?:testdata|fixtures|factories|seeders|seeds|\.[^/]+)/"
    r"|^(?:docs?|examples?|public|storage|tmp|dist|build|target)/"
    r"|(?:^|/)_ide_helper[^/]*$|[._]min\.[cm]?js$"
)
_CODE = (
    *(".py", ".php", ".rb", ".erb", ".haml", ".slim", ".jbuilder", ".rake", ".prisma", ".sql"),
    *(".js", ".mjs", ".cjs", ".ts", ".tsx", ".go", ".java", ".kt", ".scala", ".cs", ".rs", ".ex"),
)
_SETTINGS = (
    *("artisan", "composer.json", "composer.lock", "Gemfile", "db/schema.rb", "migration_lock.toml"),
    *(f"config/{name}.yml" for name in ("database", "queue", "recurring", "schedule", "sidekiq")),
)
_DUMPS = ("schema.rb", "schema.sql", "structure.sql")
_HINT = re.compile(r"(?i)migrat|\.sql$|/versions/|changelog/|/0\d{3}_")
_UNDO = re.compile(r"(?i)[./_](?:down|undo|rollback)\.sql$|/U[\d._]+__[^/]*$")
_NUMBER = re.compile(r"(\d+)")
# The group `key` is what the tool records once it has run a migration. None is a tool that we do not read.
_LAYOUTS: tuple[tuple[Tool | None, str], ...] = (
    (None, r"(?i)(?P<key>.*/(?:clickhouse|cassandra)/(?:.*/)?\d[^/]*)\.sql$"),
    (Tool.DJANGO, r"(?P<key>/[^/]*/migrations/(?!env\.py)[^/_~][^/]*)\.py$"),
    (Tool.LARAVEL, r"(?i)/migrations/(?:.*/)?(?P<key>\d{4}_\d\d_\d\d_[^/]*)\.php$"),
    (Tool.LARAVEL, r"/database/migrations/(?P<key>[^/]*)\.php$"),
    (Tool.RAILS, r"/db/\w*migrate/(?:.*/)?(?P<key>\d+)_[^/]*\.rb$"),
    (Tool.PRISMA, r"/(?P<key>[^/]+)/migration\.sql$"),
    (Tool.SQL, r"(?P<key>.*/V\d[\d._]*?)__[^/]*\.sql$"),
    (Tool.SQL, r"(?i)(?P<key>.*/(?:[^/]*migrat[^/]*|changelog|drizzle|schema)/(?:.*/)?\d[\d._-]*)[^/]*\.sql$"),
    (Tool.SQL, r"(?i)(?P<key>.*/(?:[^/]*migrat[^/]*/.*|[^/]*\.up|R__[^/]*))\.sql$"),
    (None, r"(?P<key>.*/0\d{3}_\w+)\.py$"),  # where Django's `MIGRATION_MODULES` has moved them
    (
        None,
        r"(?i)(?P<key>.*/(?:migrat(?:e|ions?)/(?:.*/)?(?:v|m|version)?\d|(?:alembic|migrations)/versions/[^_]"
        r"|db/changelog/).*)\.(?:py|php|rb|[cm]?[jt]s|go|java|kt|cs|rs|exs|xml|ya?ml)$",
    ),
)


class MigrationFile(Record):
    path: str
    tool: Tool | None
    key: str

    @property
    def held_back(self) -> bool:
        return "db/post_migrate/" in self.path

    @property
    def is_repeatable(self) -> bool:
        """Flyway runs it again whenever it changes."""
        return "/R__" in f"/{self.path}"

    @property
    def order(self) -> tuple[bool, list[str]]:
        return self.held_back or self.is_repeatable, [part.zfill(20) for part in _NUMBER.split(self.key)]


class Layout(Record):
    migrations: list[MigrationFile]  # in the order in which they run
    code: list[str]


def layout_of(paths: Iterable[str], folder: str = "") -> Layout:
    """Of the app in this folder, which holds all of `paths`."""
    start = len(folder) + bool(folder)
    found = [_classified(path, start) for path in paths]
    migrations = sorted((file for file in found if isinstance(file, MigrationFile)), key=lambda file: file.order)
    return Layout(migrations, [file for file in found if isinstance(file, str)])


@lru_cache(maxsize=1 << 16)  # two releases have nearly the same paths
def _classified(path: str, start: int) -> MigrationFile | str | None:
    """A migration, the path itself for code, or None. The app's folder ends at `start`."""
    if is_test(path[start:]) or _NOT_DEPLOYED.search(path[start:]):
        return None
    if _HINT.search(path, max(start - 1, 0)):
        if _UNDO.search(path):
            return None
        if migration := _migration(path, f"//{path[start:]}"):
            return migration
    return path if path.endswith(_CODE) and not path.endswith(_DUMPS) else None


def files_to_compare(paths: Iterable[str]) -> list[str]:
    """The files of a release that a later one may be compared with."""
    paths = list(paths)
    layout = layout_of(paths)
    settings = (path for path in paths if path.endswith(_SETTINGS))
    return sorted({*(migration.path for migration in layout.migrations), *layout.code, *settings})


def _migration(path: str, relative: str) -> MigrationFile | None:
    for tool, pattern in _LAYOUTS:
        if found := re.search(pattern, relative):
            return MigrationFile(path, tool, found["key"])
    return None
