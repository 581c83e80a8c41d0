import pytest

from tests.support.releases import release, verdicts

BREAKS, LIKELY, BLOCKS, UNJUDGED = "breaks", "may-break", "blocks-writes", "not-judged"
NEW = "db/migrate/20260201000000_change.rb"
SCHEMA = """
ActiveRecord::Schema[7.1].define(version: 1) do
  create_table "boats" do |t|
    t.string "status", limit: 20
    t.string "name", null: false
    t.integer "length"
    t.check_constraint "length IS NOT NULL", name: "length_set"
  end
  create_table("docks") { |t| t.string "status" }
end
"""


def migration(body):
    return f"class Change < ActiveRecord::Migration[7.1]\n  def change\n{body}\n  end\nend\n"


def app(boat="", code="", defaults="7.1"):
    return {
        "config/application.rb": f"config.load_defaults {defaults}",
        "db/schema.rb": SCHEMA,
        "app/models/boat.rb": f"class Boat < ApplicationRecord\n  {boat}\nend\n",
        "app/models/dock.rb": "class Dock < ApplicationRecord\nend\n",
        "app/jobs/sail_job.rb": f"Boat.create!(name: 'x')\n{code}\n",
    }


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("safety_assured { remove_column :boats, :status }", [("boats.status", BREAKS)]),
        ("change_table(:boats) { |t| t.remove :status }", [("boats.status", BREAKS)]),
        ("change_table(:boats) { it.remove :status }", [("boats.status", BREAKS)]),
        ("change_table(:boats) { _1.remove :status }", [("boats.status", BREAKS)]),
        ("%i[status].each { |name| remove_column :boats, name }", [("boats.status", BREAKS)]),
        ("remove_reference :boats, :dock", [("boats.dock_id", BREAKS)]),
        ("execute <<~SQL.squish\n ALTER TABLE boats\n DROP status\nSQL", [("boats.status", BREAKS)]),
        ("reversible { |way| way.down { drop_table :boats } }", []),
        ("remove_column :active_storage_blobs, :key", [("active_storage_blobs.key", UNJUDGED)]),
        ("if a then remove_column :boats, :status else remove_column :boats, :status end", [("boats.status", BREAKS)]),
        ("rename_table :boats, :ships", [("boats", BREAKS)]),
        ("add_column :boats, :k, :string, null: false", [("boats.k", BREAKS)]),
        ("add_column :boats, :k, :string, null: false, default: ''", []),
        ("add_timestamps :boats", []),
        ("add_column :boats, :k, :uuid, default: -> { 'gen_random_uuid()' }", [("boats.k", BLOCKS)]),
        ("add_reference :boats, :dock", [("boats.dock_id", BLOCKS)]),
        ("add_reference :boats, :dock, index: { algorithm: :concurrently }", []),
        ("add_foreign_key :boats, :docks, validate: false", []),
        (
            "change_column_default :boats, :status, 'a'\nchange_column_null :boats, :status, false",
            [("boats.status", BREAKS)],
        ),
        ("change_column :boats, :status, :text", []),
        ("change_column :boats, :id, :bigint", []),
        ("create_table(:sails) { |t| t.references :boat, null: false }", []),
        ('execute "DROP TABLE #{name}"', [("", UNJUDGED)]),
        ("add_concurrent_index :boats, :status", [("", UNJUDGED)]),
        ("revert { add_column :boats, :status, :string }", [("", UNJUDGED)]),
        ("Boat.where(status: nil).update_all(status: 'a')", []),
    ],
)
def test_statements(body, expected):
    assert verdicts(release(app(), {NEW: migration(body)})) == expected


@pytest.mark.parametrize(
    ("boat", "code", "verdict"),
    [
        ("", "", None),
        ("", "Dock.where(status: 1)", None),
        ("", "boat.dock.status", None),
        ("", "Boat.joins(:dock).where(docks: { status: 1 })", None),
        ("", "Dock.joins(:boats).where(boats: { status: 1 })", BREAKS),
        ("", "@boat.status", BREAKS),
        ("", "Boat.find_each { |it| it.status = 1 }", BREAKS),
        ("", "dock.boats.order('status DESC')", BREAKS),
        ("", "Dock.eager_load(:boats)", LIKELY),
        ("enum :status, %w[a b]", "", BREAKS),
        ("self.ignored_columns += %w[\n other\n status\n]", "", None),
        ("self.ignored_columns = [:status]", "Boat.order(:status)", BREAKS),
        ("self.ignored_columns = ['other']", "", BREAKS),
        ("# self.ignored_columns = ['other']", "", None),
    ],
)
def test_a_drop_under_partial_inserts(boat, code, verdict):
    report = release(app(boat, code, defaults="6.1"), {NEW: migration("remove_column :boats, :status")})
    assert verdicts(report) == ([("boats.status", verdict)] if verdict else [])


def test_a_check_spares_the_scan_and_a_validation_fills_the_column():
    old = app("validates :length, :status, presence: true")
    body = "change_column_null :boats, :length, false\nchange_column_null :boats, :status, false"
    assert verdicts(release(old, {NEW: migration(body)})) == [("boats.status", BLOCKS)]


@pytest.mark.parametrize(
    ("column", "ignores", "breaks"), [("status", True, False), ("status", False, True), ("name", True, True)]
)
def test_a_drop_after_the_rollout_needs_new_code_that_ignores_it_and_can_insert(column, ignores, breaks):
    new = app(f"self.ignored_columns = [:{column}]" if ignores else "") | {"app/jobs/sail_job.rb": "Boat.create!"}
    report = release(app(), new | {NEW: migration(f"remove_column :boats, :{column}")}, hook="post_deploy")
    assert [row["rule"] for row in report["findings"] if row["severity"] == "error"] == [
        "code-before-migration"
    ] * breaks


def test_rails_knows_a_renamed_migration_by_its_version():
    text = migration("remove_column :boats, :status")
    assert release(app() | {NEW: text}, {NEW: None, NEW.replace("change", "tidy"): text})["release"]["changes"] == []


@pytest.mark.parametrize(
    ("path", "breaks"),
    [
        ("app/services/ab_test.rb", True),
        ("app/services/product_spec.rb", True),
        ("app/jobs/test_drive_job.rb", True),
        ("test/models/boat_test.rb", False),
        ("spec/models/boat_spec.rb", False),
    ],
)
def test_code_that_is_only_named_like_a_test_is_read(path, breaks):
    old = app(boat="self.ignored_columns += %w[status]") | {path: "Boat.where(status: 1)"}

    report = release(old, {NEW: migration("remove_column :boats, :status")})

    assert verdicts(report) == ([("boats.status", BREAKS)] if breaks else [])


@pytest.mark.parametrize("body", ["Rake::Task['boats:tidy'].invoke", "SchemaHelper.tidy(:boats)", "Tidy.new(self).run"])
def test_work_that_is_handed_to_other_code_is_not_judged(body):
    assert [verdict for _, verdict in verdicts(release(app(), {NEW: migration(body)}))] == [UNJUDGED]
