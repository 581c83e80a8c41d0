import pytest

from tests.support.releases import release, verdicts

BREAKS, LIKELY, BLOCKS, UNJUDGED = "breaks", "may-break", "blocks-writes", "not-judged"
NEW = "database/migrations/2026_02_01_000000_change.php"


def migration(up):
    down = "function down() { Schema::drop('orders'); }"
    return f"<?php\nreturn new class extends Migration {{\nfunction up() {{\n{up}\n}}\n{down}\n}};"


def on_orders(body):
    return f"Schema::table('orders', function (Blueprint $table) {{ {body} }});"


def model(name, body=""):
    return f"<?php\nclass {name} extends Model\n{{\n    {body}\n}}"


OLD = {
    "database/migrations/2026_01_01_000000_create.php": migration("""
        Schema::create('orders', function ($t) { $t->id(); $t->string('status', 20)->nullable(); $t->text('fax'); });
        Schema::create('invoices', fn ($t) => $t->string('status'));
    """),
    "app/Models/Order.php": model("Order"),
    "app/Models/Invoice.php": model("Invoice"),
}


def judged(up, code="", order="", **options):
    old = OLD | {"app/Models/Order.php": model("Order", order), "app/Action.php": f"<?php\n{code}"}
    return verdicts(release(old, {NEW: migration(up)}, **options))


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("Order::query()->where('status', 1)->get();", BREAKS),
        ("Order::create(['status' => 1]);", BREAKS),
        ("DB::table('orders')->orderBy('status');", BREAKS),
        ("Invoice::join('x', 'y')->where('orders.status', 1);", BREAKS),
        ("$user->orders()->whereRaw('status > 1');", BREAKS),
        ("Invoice::whereHas('order', fn ($q) => $q->where('status', 1));", BREAKS),
        ("function f(Order $it) { return $it->status; }", BREAKS),
        ("$it = Order::find(1); $it->status = 1;", BREAKS),
        ("echo $invoice->order->status;", BREAKS),
        ("DB::select('select status from orders where id = 1');", BREAKS),
        ("Order::whereStatus(1)->get();", BREAKS),
        ("Invoice::where('status', 1); Order::all();", None),
        ("echo $order->invoice->status;", None),
        ("Order::whereHas('invoice', fn ($q) => $q->where('status', 1));", None),
        ("Order::where('invoices.status', 1);", None),
        ("Order::where('kind', 'status');", None),
        ("Order::all(); return redirect()->with('status', $response->status());", None),
        ("Order::all(); // $order->status", None),
    ],
)
def test_whose_column_a_name_is(code, verdict):
    expected = [("orders.status", verdict)] if verdict else []
    assert judged(on_orders("$table->dropColumn('status');"), code) == expected


@pytest.mark.parametrize(
    ("body", "order", "expected"),
    [
        ("$table->dropSoftDeletes();", "use HasFactory, SoftDeletes;", [("orders.deleted_at", BREAKS)]),
        ("$table->dropSoftDeletes();", "", []),
        ("$table->dropTimestamps();", "", [("orders.created_at", BREAKS), ("orders.updated_at", BREAKS)]),
        ("$table->dropTimestamps();", "public $timestamps = false;", []),
        ("$table->dropColumn(['fax']);", "protected $fillable = ['fax'];", [("orders.fax", LIKELY)]),
        ("$table->dropColumn('fax');", "protected $casts = ['fax' => 'array'];", []),
        ("$table->dropColumn('fax');", "function scopeA($q) { $q->whereNull('fax'); }", [("orders.fax", BREAKS)]),
        (
            "$table->dropConstrainedForeignIdFor(User::class);",
            "function user() { return $this->belongsTo(User::class); }",
            [("orders.user_id", BREAKS)],
        ),
        ("$table->string('k');", "", [("orders.k", BREAKS)]),
        ("$table->string('k')->default('');", "", []),
        ("$table->string('k')->nullable()->index();", "", [("orders.k", BLOCKS)]),
        ("$table->index('fax')->online();", "", []),
        ("$table->string('status', 40)->nullable()->change();", "", []),
        ("$table->string('status', 40)->change();", "", [("orders.status", BREAKS)]),
        (
            "foreach (['a', 'fax'] as $c) $table->dropColumn($c);",
            "function f() { $this->fax = 1; }",
            [("orders.fax", BREAKS)],
        ),
        ("$table->dropColumn(config('x'));", "", [("orders", UNJUDGED)]),
        ("$table->money('k');", "", [("orders", UNJUDGED)]),
        ("Columns::add($table);", "", [("", UNJUDGED)]),
    ],
)
def test_blueprint_calls(body, order, expected):
    assert judged(on_orders(body), "Order::create([]);", order) == expected


@pytest.mark.parametrize(
    ("up", "expected"),
    [
        ("Schema::dropIfExists('orders');", [("orders", BREAKS)]),
        ("Schema::connection('a')->rename('orders', 'sales');", [("orders", BREAKS)]),
        ("Schema::dropIfExists('unused');", []),
        ("if (Schema::hasTable('orders')) { DB::statement(<<<SQL\n DROP TABLE orders\n SQL); }", [("orders", BREAKS)]),
        ('DB::statement("DROP TABLE {$name}");', [("", UNJUDGED)]),
        ("DB::table('orders')->update(['fax' => '']);", []),
        ("$this->inherited();", [("", UNJUDGED)]),
        ("$this->up();", [("", UNJUDGED)]),
    ],
)
def test_statements(up, expected):
    assert judged(up, "Order::create([]);") == expected


def test_before_laravel_11_a_change_keeps_what_it_does_not_repeat():
    old = OLD | {"composer.json": '{"require": {"laravel/framework": "^10.0"}}'}
    assert verdicts(release(old, {NEW: migration(on_orders("$table->string('status', 40)->change();"))})) == []


@pytest.mark.parametrize(
    ("code", "verdict"),
    [("Order::create(['status' => null]);", LIKELY), ("Order::create(['status' => $status]);", UNJUDGED)],
)
def test_requiring_a_column_that_old_code_writes(code, verdict):
    assert judged(on_orders("$table->string('status', 20)->change();"), code) == [("orders.status", verdict)]


@pytest.mark.parametrize(("database", "expected"), [("mysql", []), ("postgres", [("orders.k", LIKELY)])])
def test_mysql_without_strict_mode_fills_a_missing_value(database, expected):
    old = OLD | {"config/database.php": "<?php return ['strict' => false];"}
    assert verdicts(release(old, {NEW: migration(on_orders("$table->text('k');"))}, database=database)) == expected


def test_a_template_reads_a_column_of_a_model_with_its_own_table():
    old = OLD | {
        "app/Models/Order.php": "<?php",
        "app/Models/Sale.php": model("Sale", "protected $table = 'orders';"),
        "resources/views/sale.blade.php": "<p>\n{{ $sale->status }}",
    }
    report = release(old, {NEW: migration(on_orders("$table->dropColumn('status');"))})
    assert "`resources/views/sale.blade.php:2`" in report["findings"][0]["message"]
    assert "reads as null" in report["findings"][0]["message"]


@pytest.mark.parametrize(
    ("up", "verdict"),
    [
        ("$other = Schema::connection(null); $other->drop('orders');", BREAKS),
        ("DB::select('ALTER TABLE orders DROP status');", BREAKS),
        ("TableHelper::remove('orders');", UNJUDGED),
    ],
)
def test_a_change_that_is_made_in_an_unusual_way_is_not_passed(up, verdict):
    assert [found for _, found in judged(up, "Order::where('status', 1)->get();")] == [verdict]
