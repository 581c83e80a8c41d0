"""A migration deletes all that a table or a column holds.

## What it checks

With `--since` or `--previous`, it finds steps that empty an existing table: `TRUNCATE`, a `DELETE` with no condition,
and their helpers in Rails, Laravel and Django. It also finds a table or column that is dropped and made again under
its name, as by Rails' `create_table force: true`, or by Prisma when it cannot change a type. `force` is an error,
since nothing in it says that data goes. The others are warnings. Tables of caches and sessions are left out.

## Why it matters

The migration passes on an empty test database, and no query fails in production. The rows are just gone, and a
rollback does not bring them back.

## What to change

Alter the table in place, or copy its data first. If the data is meant to go, waive the finding.

## What it cannot see

Whether the table holds anything, and a condition that matches every row. A step is listed as not judged where the
release also writes rows, which may be a copy, or where the migration first asks which database or environment it is
in. A table or column that is dropped for good is not reported here.

## Example

    change_table :boats do |t|
      t.string :radio_sign
    end
"""

from collections.abc import Iterator

from nebula_review.engine.model.findings import Finding
from nebula_review.engine.rules.release import OneRelease, release_rule

_FORCE = "rails.create_table.force"


@release_rule("migration-erases-data", cites=[_FORCE], symptoms=["vanished"])
def migration_erases_data(subject: OneRelease) -> Iterator[Finding]:
    for _, change, timing in subject.schema_changes():
        if not change.erases:
            continue
        is_forced = change.step.replaces
        cure = "If the data is still needed, copy it first."
        if is_forced:
            cure = "The table exists, so take out `force`, and use `change_table`."
        yield Finding(
            severity="error" if is_forced else "warning",
            headline=f"a migration erases the data in `{change.subject}`",
            message=f"This migration {change.summary}. A rollback does not bring the data back. {cure}",
            service=timing.service,
            process=None,
            where=change.step.where,
            citations=(_FORCE,) if is_forced else timing.citations,
            subject=change.subject,
        )
