"""How ORMs use a schema, and what changing one locks."""

from nebula_review.engine.citations import Repository, Source
from nebula_review.engine.citations.python import DJANGO
from nebula_review.engine.citations.ruby import RAILS

_STRONG = Repository(
    "ankane/strong_migrations", "c5461acb3856c21f8fa78398e1de417b01818e51", "PostgreSQL, MySQL, MariaDB"
)
_LARAVEL = Repository("laravel/framework", "0537d3e5fae1761b2d5cc60eebbb0ff732d3de9e")
_PRISMA = "https://www.prisma.io/docs/orm/v7"

SOURCES = {
    "django.selects_fields": DJANGO.cite(
        "A query names the column of every field that its model declares.",
        "django/db/models/sql/compiler.py",
        "982-1007",
    ),
    "django.drops_default": DJANGO.cite(
        "Once a new column is filled, its default is dropped again, unless the field has a `db_default`.",
        "django/db/backends/base/schema.py",
        "776-788",
    ),
    "laravel.implied_columns": _LARAVEL.cite(
        "Eloquent can use a column that the app never names: `SoftDeletes` filters every query on `deleted_at`.",
        "src/Illuminate/Database/Eloquent/SoftDeletingScope.php",
    ),
    "rails.caches_columns": _STRONG.cite(
        "Active Record caches a table's columns, so a dropped one raises errors until the process restarts.",
        "README.md",
        "98-134",
        "docs",
        "Active Record",
    ),
    "rails.create_table.force": RAILS.cite(
        "With `force`, `create_table` first drops a table of that name.",
        "activerecord/lib/active_record/connection_adapters/abstract/schema_statements.rb",
        "213-216",
    ),
    "schema.names_in_use": _STRONG.cite(
        "Running code fails when a column or table that it uses is renamed.", "README.md", "182-230", "docs"
    ),
    "schema.locks": _STRONG.cite(
        "Changing a type, adding a foreign key or a check, and on PostgreSQL a plain index or NOT NULL, block writes "
        "while the table is scanned or rewritten.",
        "README.md",
        "136-688",
        "docs",
    ),
    "prisma.selects_fields": Source(
        "A query returns every scalar field of its model, unless it selects some.",
        f"{_PRISMA}/prisma-client/queries/select-fields",
        "Prisma · Select fields",
        "docs",
        "Prisma 7",
    ),
    "prisma.development": Source(
        "`migrate dev` and `migrate reset` are not for production. A reset drops the database.",
        f"{_PRISMA}/prisma-migrate/workflows/development-and-production",
        "Prisma · Development and production",
        "docs",
        "Prisma 7",
    ),
    "prisma.migrate": Source(
        "`migrate deploy` applies pending migrations under an advisory lock, for which a second one waits 10 s.",
        f"{_PRISMA}/prisma-migrate/workflows/development-and-production",
        "Prisma · Development and production",
        "docs",
        "Prisma 7",
    ),
}
