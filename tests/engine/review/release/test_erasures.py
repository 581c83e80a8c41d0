"""Migrations that delete all that a table or a column holds."""

import pytest

from tests.support.engine import findings
from tests.support.releases import release

ERROR, WARNING, UNJUDGED, SAFE = "error", "warning", "not-judged", "safe"


def outcome(old, new, **options):
    report = release(old, new, **options)
    rows = report["release"]["changes"]
    if found := findings(report, "migration-erases-data"):
        assert any(found[0]["id"] in row["findings"] and row["verdict"] != SAFE for row in rows)
        return found[0]["severity"]
    return UNJUDGED if any(row["verdict"] == UNJUDGED for row in rows) else SAFE


RAILS = {
    "config/application.rb": "config.load_defaults 7.1",
    "db/schema.rb": """
        ActiveRecord::Schema[7.1].define(version: 1) do
          create_table("boats", force: :cascade) { |t| t.string "name" }
          create_table("boats_docks", force: :cascade) { |t| t.bigint "boat_id" }
          create_table("sessions", force: :cascade) { |t| t.text "data" }
        end
    """,
    "app/models/boat.rb": "class Boat < ApplicationRecord\nend\n",
}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("create_table(:boats, force: true) { |t| t.string :name }", ERROR),
        ("create_table(:boats, force: :cascade) { |t| t.string :name }", ERROR),
        ("create_join_table :boats, :docks, force: true", ERROR),
        ("create_table(:docks, force: true) { |t| t.string :name }", SAFE),
        ("create_table :docks, force: true\ncreate_table :docks, force: true", SAFE),
        ("create_table :boats, force: true unless table_exists?(:boats)", UNJUDGED),
        ("drop_table :boats\ncreate_table :boats", WARNING),
        ("drop_table :docks, if_exists: true\ncreate_table :docks", SAFE),
        ("execute 'TRUNCATE boats RESTART IDENTITY CASCADE'", WARNING),
        ("ActiveRecord::Base.connection.truncate(:boats)", WARNING),
        ("truncate_tables :sessions, :boats", WARNING),
        ("Boat.delete_all", WARNING),
        ("Boat.unscoped.destroy_all", WARNING),
        ("Boat.where(name: nil).delete_all", SAFE),
        ("class Old < ApplicationRecord\nself.table_name = 'boats'\nend\nOld.delete_all", WARNING),
        ("Delayed::Job.delete_all", UNJUDGED),
        ("Boat.delete_all\nBoat.create!(name: 'Ark')", UNJUDGED),
        ("Boat.delete_all if Rails.env.development?", UNJUDGED),
        ("truncate :sessions", SAFE),
        ("truncate :boats_docks\ndrop_table :boats_docks", SAFE),
    ],
)
def test_rails(body, expected):
    text = f"class Change < ActiveRecord::Migration[7.1]\n  def up\n{body}\n  end\nend\n"
    assert outcome(RAILS, {"db/migrate/20260201000000_change.rb": text}) == expected


def php(up):
    return f"<?php\nreturn new class extends Migration {{\nfunction up() {{\n{up}\n}}\n}};"


CREATE = "Schema::create('orders', fn ($t) => $t->string('status')->nullable());"


@pytest.mark.parametrize(
    ("up", "expected"),
    [
        ("DB::table('orders')->truncate();", WARNING),
        ("DB::connection('pgsql')->table('orders')->delete();", WARNING),
        ("Order::truncate();", WARNING),
        ("\\App\\Models\\Order::query()->delete();", WARNING),
        ("DB::statement('TRUNCATE TABLE orders');", WARNING),
        ("DB::delete('delete from orders');", WARNING),
        (f"Schema::dropIfExists('orders'); {CREATE}", WARNING),
        (f"Schema::dropIfExists('orders'); {CREATE}".replace("orders", "carts"), SAFE),
        ("DB::table('orders')->where('status', 'x')->delete();", SAFE),
        ("DB::table('orders')->delete(4);", SAFE),
        ("DB::table(config('shop.table'))->truncate();", UNJUDGED),
        ("if (DB::getDriverName() === 'sqlite') { Order::truncate(); }", UNJUDGED),
    ],
)
def test_laravel(up, expected):
    old = {"database/migrations/2026_01_01_000000_create.php": php(CREATE)}
    assert outcome(old, {"database/migrations/2026_02_01_000000_change.php": php(up)}) == expected


def python(operations, body="pass"):
    return (
        "from django.db import migrations, models\nfrom django.db.migrations import *\n"
        f"def run(apps, editor):\n    Box = apps.get_model('shop', 'Box')\n    {body}\n"
        f"class Migration(migrations.Migration):\n    operations = [{operations}]\n"
    )


BOX = "CreateModel('Box', [('note', models.TextField(null=True))])"


@pytest.mark.parametrize(
    ("operations", "body", "expected"),
    [
        ("RunSQL('TRUNCATE shop_box')", "pass", WARNING),
        ("RunPython(run)", "Box.objects.all().delete()", WARNING),
        ("RunPython(run)", "apps.get_model('shop.Box').objects.using('default').delete()", WARNING),
        ("RunPython(run)", "editor.execute('DELETE FROM shop_box')", WARNING),
        (f"DeleteModel('Box'), {BOX}", "pass", WARNING),
        ("RemoveField('box', 'note'), AddField('box', 'note', models.TextField(null=True))", "pass", WARNING),
        ("RunPython(run)", "Box.objects.filter(note='').delete()", SAFE),
        ("RunPython(run)", "apps.get_model('django', 'Session').objects.all().delete()", SAFE),
        ("RunPython(run)", "Box.objects.all().delete(); Box.objects.create()", UNJUDGED),
        ("RunPython(run)", "call_command('flush', interactive=False)", UNJUDGED),
    ],
)
def test_django(operations, body, expected):
    old = {"shop/migrations/0001_initial.py": python(BOX)}
    assert outcome(old, {"shop/migrations/0002_change.py": python(operations, body)}) == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ('TRUNCATE TABLE "Other", "User";', WARNING),
        ('DELETE FROM "User";', WARNING),
        ('DROP TABLE "User"; CREATE TABLE "User" ("role" TEXT);', WARNING),
        ('ALTER TABLE "User" DROP COLUMN "role", ADD COLUMN "role" "Role";', WARNING),
        ('ALTER TABLE "User" DROP COLUMN IF EXISTS "age", ADD COLUMN "age" INT;', SAFE),
        ('DELETE FROM "User" WHERE "role" IS NULL;', SAFE),
        ('DROP VIEW "Admin"; CREATE VIEW "Admin" AS SELECT 2;', SAFE),
        (
            'CREATE TABLE "new_User" ("role" TEXT); INSERT INTO "new_User" SELECT * FROM "User";'
            'DROP TABLE "User"; ALTER TABLE "new_User" RENAME TO "User";',
            UNJUDGED,  # its columns are not compared, but it is no erasure
        ),
    ],
)
def test_prisma(sql, expected):
    first = 'CREATE TABLE "User" ("role" TEXT); CREATE VIEW "Admin" AS SELECT 1;'
    old = {"prisma/schema.prisma": "model User {\n}", "prisma/migrations/1_init/migration.sql": first}
    assert outcome(old, {"prisma/migrations/2_change/migration.sql": sql}) == expected
