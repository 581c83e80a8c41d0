import random

import pytest

from nebula_review.engine import files_to_compare
from tests.support.releases import release, verdicts

BREAKS, LIKELY, BLOCKS, UNJUDGED = "breaks", "may-break", "blocks-writes", "not-judged"
OLD = {
    "migrations/001_init.up.sql": "CREATE TABLE users (id int PRIMARY KEY, email varchar(40), fax text, age int);",
    "store.go": "db.Query(`SELECT id, email\nFROM users WHERE id = $1`, id)\n"
    '\ndb.Exec("INSERT INTO users (email) VALUES ($1)", e)\n'
    '\ndb.Query("SELECT fax FROM offices", id)\n',
}
NEW = "migrations/002_change.up.sql"
DROP = "ALTER TABLE users DROP COLUMN email;"
STATEMENTS = [
    # On PostgreSQL, and on MySQL.
    (DROP, BREAKS, BREAKS),
    ("ALTER TABLE users DROP COLUMN fax", None, None),
    ("ALTER TABLE users RENAME COLUMN email TO mail", BREAKS, BREAKS),
    ("DROP TABLE IF EXISTS unused, users", BREAKS, BREAKS),
    ("ALTER TABLE users ADD k int NOT NULL", BREAKS, BREAKS),
    ("ALTER TABLE users ADD k int NOT NULL DEFAULT 0", None, None),
    ("ALTER TABLE users ADD k int NOT NULL DEFAULT 0; ALTER TABLE users ALTER k DROP DEFAULT", BREAKS, BREAKS),
    ("CREATE INDEX i ON users (email)", BLOCKS, None),
    ("ALTER TABLE users ADD CONSTRAINT u UNIQUE (email)", BLOCKS, None),
    ("ALTER TABLE users ADD CONSTRAINT f FOREIGN KEY (age) REFERENCES ages (id)", BLOCKS, BLOCKS),
    ("CREATE TABLE a (id int NOT NULL); CREATE INDEX i ON a (id)", None, None),
    ("CALL tidy()", UNJUDGED, UNJUDGED),
    ("SELECT drop_old_tables()", UNJUDGED, UNJUDGED),
    ("ALTER TABLE users 'x", UNJUDGED, UNJUDGED),
    ("-- DROP TABLE users;\nUPDATE users SET fax = 'a; DROP TABLE users'", None, None),
]


def judged(sql, database="postgres", path=NEW):
    return [verdict for _, verdict in verdicts(release(OLD, {path: sql}, database=database))]


@pytest.mark.parametrize(("sql", "on_postgres", "on_mysql"), STATEMENTS)
def test_statements_of_both_databases(sql, on_postgres, on_mysql):
    assert (judged(sql), judged(sql, "mysql")) == tuple([found] if found else [] for found in (on_postgres, on_mysql))


@pytest.mark.parametrize(
    ("database", "sql", "expected"),
    [
        ("postgres", 'ALTER TABLE ONLY public.USERS DROP "email"', [BREAKS]),
        ("postgres", "CREATE INDEX CONCURRENTLY i ON users (email)", []),
        ("postgres", "ALTER TABLE users ADD CONSTRAINT u UNIQUE USING INDEX i", []),
        ("postgres", "ALTER TABLE users ADD CONSTRAINT c CHECK (age > 0) NOT VALID, VALIDATE CONSTRAINT c", []),
        ("postgres", "ALTER TABLE users ALTER email TYPE text", []),
        ("postgres", "ALTER TABLE users ALTER email TYPE varchar(9)", [LIKELY]),
        ("postgres", "ALTER TABLE users ALTER age TYPE bigint", [BLOCKS]),
        ("postgres", "ALTER TABLE users ADD k timestamptz DEFAULT now()", []),
        ("postgres", "ALTER TABLE users ADD k uuid DEFAULT gen_random_uuid()", [BLOCKS]),
        ("postgres", "ALTER TABLE users SET SCHEMA old, DROP email", [UNJUDGED, BREAKS]),
        ("postgres", f"DO $$ BEGIN {DROP} END $$; DROP INDEX i", [UNJUDGED]),
        ("postgres", "DROP TABLE users; CREATE TABLE users (id int)", ["may-break"]),
        ("mysql", "ALTER TABLE `users` CHANGE email mail varchar(40), ALGORITHM=INSTANT", [BREAKS]),
        ("mysql", "RENAME TABLE users TO people", [BREAKS]),
        ("mysql", "ALTER TABLE users MODIFY email varchar(60)", []),
        ("mysql", "ALTER TABLE users MODIFY email varchar(70)", [BLOCKS]),
        ("mysql", "CREATE FULLTEXT INDEX i ON users (fax)", [BLOCKS]),
    ],
)
def test_statements_of_one_database(database, sql, expected):
    assert judged(sql, database) == expected


@pytest.mark.parametrize(
    ("path", "sql", "expected"),
    [
        ("src/main/resources/db/migration/V2_1__tidy.sql", DROP, [BREAKS]),
        ("src/main/resources/db/migration/U2_1__tidy.sql", DROP, []),
        ("migrations/002_change.down.sql", DROP, []),
        ("migrations/2026-01-01_tidy/up.sql", DROP, [BREAKS]),
        ("sql/schema/002_tidy.sql", f"-- +goose Up\n{DROP}\n-- +goose Down\nDROP TABLE users;", [BREAKS]),
        ("db/migrations/002_tidy.sql", f"-- migrate:up\n-- migrate:down\n{DROP}", []),
        ("drizzle/0002_tidy.sql", DROP, [BREAKS]),
        ("tests/migrations/002_tidy.sql", DROP, []),
        ("alembic/versions/ab12_tidy.py", "op.drop_column('users', 'email')", [UNJUDGED]),
        ("migrations/20260101_tidy.js", "knex.schema.dropTable('users')", [UNJUDGED]),
    ],
)
def test_layouts(path, sql, expected):
    assert judged(sql, path=path) == expected


def test_a_file_as_windows_saves_it_keeps_its_lines():
    (row,) = release(OLD, {NEW: f"\ufeff-- Café\r\n\r\n{DROP}\r\n".encode()})["release"]["changes"]
    assert row["at"] == {"file": NEW, "line": 3, "code": DROP}
    assert (row["old"]["file"], row["old"]["line"]) == ("store.go", 1)


def test_an_orm_that_we_do_not_read_gives_a_likely_use():
    old = OLD | {"user.go": "type User struct {\n  Fax string\n}\n"}
    assert verdicts(release(old, {NEW: "ALTER TABLE users DROP fax"})) == [("users.fax", LIKELY)]


@pytest.mark.parametrize(
    ("field", "expected"), [('mail String? @map("email")', [BREAKS]), ("email String? @ignore", [])]
)
def test_prisma_selects_what_its_schema_has(field, expected):
    schema = f'model User {{\n  id Int @id\n  {field}\n  @@map("users")\n}}\nmodel Office {{\n  email String\n}}\n'
    report = release({"prisma/schema.prisma": schema}, {"prisma/migrations/2_tidy/migration.sql": DROP})
    assert [verdict for _, verdict in verdicts(report)] == expected


def test_damaged_sql_never_hides_a_drop_before_it():
    chance = random.Random(1)
    for _ in range(100):
        words = " ; ".join(sql for sql, *_ in chance.sample(STATEMENTS[1:], 2)).split()
        damaged = " ".join(word for word in words if chance.random() > 0.2)
        report = release(OLD, {NEW: f"{DROP}\n{damaged}"})
        assert report["release"]["can_roll"] is not True, damaged


def test_the_files_that_a_later_comparison_needs():
    needed = ["app/models/boat.rb", "config/database.yml", "db/migrate/1_boats.rb", "db/schema.rb"]
    assert files_to_compare([*needed, "README.md", "spec/boat_spec.rb", "app/logo.png"]) == needed
