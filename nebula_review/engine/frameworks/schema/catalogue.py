"""The reader for each tool."""

import re
from collections.abc import Callable

from nebula_review.engine.frameworks.schema.django_migrations import DjangoMigrations
from nebula_review.engine.frameworks.schema.django_usage import DjangoUsage
from nebula_review.engine.frameworks.schema.laravel_migrations import LaravelMigrations
from nebula_review.engine.frameworks.schema.laravel_usage import LaravelUsage
from nebula_review.engine.frameworks.schema.prisma import PrismaUsage
from nebula_review.engine.frameworks.schema.rails_migrations import RailsMigrations
from nebula_review.engine.frameworks.schema.rails_usage import RailsUsage
from nebula_review.engine.frameworks.schema.reader import MigrationReader, SqlFiles
from nebula_review.engine.frameworks.schema.snapshot import Snapshot
from nebula_review.engine.frameworks.schema.usage import SqlUsage, Usage
from nebula_review.engine.model.release import Database, Tool

_DRIVERS = {
    Database.POSTGRES: r"postgres|postgis|pgsql",
    Database.MYSQL: r"mysql|mariadb|trilogy",
    Database.SQLITE: r"sqlite",
}


def migration_reader(tool: Tool, files: Snapshot, database: Database, earlier: Snapshot | None) -> MigrationReader:
    match tool:
        case Tool.DJANGO:
            return DjangoMigrations(files, database, earlier)
        case Tool.LARAVEL:
            return LaravelMigrations(files, database)
        case Tool.RAILS:
            return RailsMigrations(files, database)
    return SqlFiles(files, database)


def usages(files: Snapshot, is_unique: Callable[[str, str], bool]) -> list[Usage]:
    """Every way in which this release reaches its database. It may use an ORM with another tool's migrations."""
    tools = {migration.tool for migration in files.migrations}
    found: list[Usage] = []
    if Tool.DJANGO in tools or files.named("manage.py"):
        found.append(DjangoUsage(files))
    if Tool.LARAVEL in tools or files.named("artisan"):
        found.append(LaravelUsage(files, is_unique))
    if Tool.RAILS in tools or files.named("config/application.rb"):
        found.append(RailsUsage(files, is_unique))
    if files.code(".prisma"):
        found.append(PrismaUsage(files))
    return [*found, SqlUsage(files, has_orm=bool(found))]


def database_named(driver: str) -> Database | None:
    return next((database for database, pattern in _DRIVERS.items() if re.search(pattern, driver)), None)


def configured_database(files: Snapshot) -> Database | None:
    """What Rails' or Prisma's own files say. Production is the last entry of a `database.yml`."""
    for path in files.named("config/database.yml", "migration_lock.toml"):
        if names := re.findall(rb"""(?m)^\s*(?:adapter:|provider\s*=)\s*["']?(\w+)""", files.data(path)):
            return database_named(names[-1].decode())
    return None
