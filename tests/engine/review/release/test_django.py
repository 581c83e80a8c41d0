import pytest

from tests.support.releases import release, verdicts

MODELS = """
from django.db import models

class Stamped(models.Model):
    seen = models.DateTimeField(null=True)

    class Meta:
        abstract = True

class Box(Stamped):
    name = models.CharField(max_length=20)
    owner = models.ForeignKey("auth.User", models.CASCADE)
    tags = models.ManyToManyField("Tag")
    note = models.TextField(null=True)
    size = models.IntegerField(null=True, default=1)

class Tag(models.Model):
    label = models.TextField(db_column="text")

    class Meta:
        db_table = "labels"
"""


def migration(operations, before="", settings=""):
    head = f"from django.db import migrations, models\nfrom django.db.migrations import *\n{before}\n"
    return f"{head}class Migration(migrations.Migration):\n    {settings}\n    operations = [{operations}]\n"


INITIAL = """
    CreateModel("Box", [
        ("seen", models.DateTimeField(null=True)), ("name", models.CharField(max_length=20)),
        ("owner", models.ForeignKey("auth.User", models.CASCADE)), ("tags", models.ManyToManyField("Tag")),
        ("note", models.TextField(null=True)), ("size", models.IntegerField(null=True, default=1)),
        ("label", models.TextField(null=True)),
    ]),
    CreateModel("Tag", [("label", models.TextField(db_column="text"))], {"db_table": "labels"}),
"""
FIRST, SECOND = "shop/migrations/0001_initial.py", "shop/migrations/0002_change.py"
OLD = {"shop/models.py": MODELS, FIRST: migration(INITIAL)}
BREAKS, BLOCKS, UNJUDGED = "breaks", "blocks-writes", "not-judged"


@pytest.mark.parametrize(
    ("operations", "expected"),
    [
        ('RemoveField("box", "owner")', [("shop_box.owner_id", BREAKS)]),
        ('RemoveField("box", "seen")', [("shop_box.seen", BREAKS)]),
        ('RemoveField("box", "tags")', [("shop_box_tags", BREAKS)]),
        ('RemoveField("tag", "label")', [("labels.text", BREAKS)]),
        ('RemoveField("box", "label")', []),  # only the state still has it, and `Tag.label` is another column
        ('RenameField("box", "name", "title")', [("shop_box.name", BREAKS)]),
        ('RemoveField("box", "note"), RenameField("box", "label", "note")', [("shop_box.note", UNJUDGED)]),
        ('RenameField("tag", "label", "title")', []),
        (
            'AlterField("box", "name", models.CharField(max_length=20, db_column="name")),'
            'RenameField("box", "name", "title")',
            [],
        ),
        ('RenameModel("Box", "Crate")', [("shop_box", BREAKS)]),
        ('RenameModel("Tag", "Label")', []),
        ('DeleteModel("Tag")', [("labels", BREAKS)]),
        ('AddField("box", "k", models.TextField(blank=True))', [("shop_box.k", BREAKS)]),
        ('AddField("box", "k", models.TextField(db_default=""))', []),
        ('AddField("box", "k", models.TextField()), RemoveField("box", "k")', []),
        ('AddField("box", "k", models.TextField()), AlterField("box", "k", models.TextField(null=True))', []),
        (
            'AddField("box", "k", models.TextField(null=True)), AlterField("box", "k", models.TextField())',
            [("shop_box.k", BREAKS)],
        ),
        ('AlterField("box", "note", models.TextField(db_default=""))', [("shop_box.note", BREAKS)]),
        ('AlterField("box", "size", models.IntegerField(default=1))', [("shop_box.size", BLOCKS)]),
        ('AlterField("box", "name", models.CharField(max_length=40, help_text="x"))', []),
        ('AlterField("box", "name", models.CharField(max_length=10))', [("shop_box.name", "may-break")]),
        ('AlterField("box", "size", models.BigIntegerField(null=True))', [("shop_box.size", BLOCKS)]),
        (
            'RemoveField("box", "note"), AddField("box", "note", models.TextField(null=True))',
            [("shop_box.note", "may-break")],
        ),
        ('CreateModel("Bag", [("k", models.SlugField())]), AddField("bag", "j", models.TextField())', []),
        ('AddIndex("box", models.Index(fields=["name"], name="i"))', [("shop_box", BLOCKS)]),
        ('AddIndexConcurrently("box", models.Index(fields=["name"], name="i"))', []),
        ('SeparateDatabaseAndState(state_operations=[RemoveField("box", "note")])', []),
        ('RunSQL([("ALTER TABLE shop_box DROP note", None)])', [("shop_box.note", BREAKS)]),
        ('RunSQL(f"ALTER TABLE {name} DROP note")', [("", UNJUDGED)]),
        ('Custom("box")', [("", UNJUDGED)]),
        ("*others", [("", UNJUDGED)]),
        ("RunPython(imported)", [("", UNJUDGED)]),
    ],
)
def test_operations(operations, expected):
    assert verdicts(release(OLD, {SECOND: migration(operations)})) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('apps.get_model("shop", "Box").objects.using(editor.connection.alias).update(size=1)', []),
        ('editor.execute("ALTER TABLE shop_box DROP note")', [("shop_box.note", BREAKS)]),
        ("editor.remove_field(model, field)", [("", UNJUDGED)]),
        ("elsewhere(apps, editor)", [("", UNJUDGED)]),
    ],
)
def test_python_code_is_safe_only_while_it_goes_through_models(body, expected):
    text = migration("RunPython(run)", f"def run(apps, editor):\n    {body}")
    assert verdicts(release(OLD, {SECOND: text})) == expected


@pytest.mark.parametrize(("settings", "expected"), [("", [("shop_box", BLOCKS)]), ("atomic = False", [])])
def test_a_brief_lock_lasts_through_a_backfill_in_its_transaction(settings, expected):
    operations = 'AddField("box", "k", models.TextField(null=True)), RunSQL("UPDATE shop_box SET k = name")'
    assert verdicts(release(OLD, {SECOND: migration(operations, settings=settings)})) == expected


def test_a_required_field_that_leaves_only_the_model_breaks_the_new_inserts():
    forget = migration('SeparateDatabaseAndState(state_operations=[RemoveField("box", "name")])')
    models = MODELS.replace("    name = models.CharField(max_length=20)\n", "")
    report = release(OLD, {SECOND: forget, "shop/models.py": models})
    assert [(row["rule"], row["subject"]) for row in report["findings"] if row["severity"] == "error"] == [
        ("code-before-migration", "shop_box.name")
    ]


def test_raw_sql_keeps_using_a_column_that_the_model_has_lost():
    old = OLD | {"shop/report.py": 'cursor.execute("""\n  SELECT b.label\n  FROM shop_box b\n""")\n'}
    (row,) = release(old, {SECOND: migration('RemoveField("box", "label")')})["release"]["changes"]
    assert (row["verdict"], row["old"]["file"], row["old"]["line"]) == (BREAKS, "shop/report.py", 2)


def test_a_base_class_from_a_package_may_declare_the_field():
    old = OLD | {"shop/models.py": MODELS.replace("Box(Stamped)", "Box(Stamped, Translatable)")}
    assert verdicts(release(old, {SECOND: migration('RemoveField("box", "label")')})) == [("shop_box.label", UNJUDGED)]


def test_an_app_with_its_own_label_in_a_subfolder():
    files = {f"src/{path}": text for path, text in OLD.items()} | {
        "src/shop/apps.py": "class C:\n    label = 'store'\n"
    }
    report = release(files, {f"src/{SECOND}": migration('RemoveField("box", "name")')})
    assert verdicts(report) == [("store_box.name", BREAKS)]


def test_a_squash_adds_nothing_and_hides_nothing():
    squash = migration(INITIAL, settings='replaces = [("shop", "0001_initial")]')
    changed = {FIRST: None, "shop/migrations/0001_squashed.py": squash, SECOND: migration('RemoveField("box", "name")')}
    assert verdicts(release(OLD, changed)) == [("shop_box.name", BREAKS)]


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({FIRST: "# A comment.\n" + migration(INITIAL).replace('"', "'")}, None),
        ({FIRST: None}, None),
        ({FIRST: migration(INITIAL.replace("20", "30"))}, "will not get the change"),
        ({FIRST: None, SECOND: migration(INITIAL)}, "under a new name"),
        ({FIRST: None, SECOND: migration(INITIAL.replace("20", "30"))}, "as a squash does"),
        ({SECOND: migration("a", "a = SeparateDatabaseAndState([a])")}, "nested too deeply"),
        ({SECOND: "class Migration(:"}, "not Python"),
        ({SECOND: migration('RemoveField("box", "name")').encode("utf-16")}, "not UTF-8"),
    ],
)
def test_old_migrations_that_change_and_files_that_cannot_be_read(changed, said):
    gaps = [gap["message"] for gap in release(OLD, changed)["gaps"] if gap["code"] == "migration_not_judged"]
    assert [said in gap for gap in gaps] == ([True] if said else [])


@pytest.mark.parametrize(("app", "expected"), [("rest_framework.authtoken", "may-break"), ("rest_framework", "safe")])
def test_the_table_of_a_package_is_in_use_while_the_settings_install_it(app, expected):
    old = OLD | {"shop/settings.py": f'INSTALLED_APPS = [\n    "{app}",\n]\n'}
    report = release(old, {SECOND: migration('RunSQL("DROP TABLE authtoken_token")')})
    assert [row["verdict"] for row in report["release"]["changes"]] == [expected]


@pytest.mark.parametrize(("option", "expected"), [("choices=SIZES", BLOCKS), ("blank=True", "may-break")])
def test_listed_choices_fit_a_smaller_integer(option, expected):
    old = OLD | {"shop/models.py": MODELS.replace("default=1", option)}
    change = 'AlterField("box", "size", models.SmallIntegerField(null=True))'
    assert verdicts(release(old, {SECOND: migration(change)})) == [("shop_box.size", expected)]


def test_the_name_of_a_column_is_not_masked_as_a_constructors_argument():
    old = {path: text.replace("note", "sign_off") for path, text in OLD.items()}
    (row,) = release(old, {SECOND: migration('RemoveField("box", "sign_off")')})["release"]["changes"]
    assert row["summary"] == "Drops `shop_box.sign_off`."
    assert 'RemoveField("box", "sign_off")' in row["at"]["code"]


@pytest.mark.parametrize(
    "changed",
    [
        {SECOND: migration("RunPython(drop)", "def drop(apps, s): s.delete_model(apps.get_model('shop', 'Box'))")},
        {SECOND: migration("") + "Migration.operations.append(RemoveField('box', 'note'))"},
        {"shop/schema_changes/0002_change.py": migration("RemoveField('box', 'note')")},
    ],
)
def test_a_change_that_is_made_in_an_unusual_way_is_not_passed(changed):
    assert [verdict for _, verdict in verdicts(release(OLD, changed))] == [UNJUDGED]
