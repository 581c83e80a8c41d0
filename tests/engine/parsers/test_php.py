"""The evaluator against PHP itself, and against files that are damaged or built to exhaust it."""

import json
import pickle
import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nebula_review import engine
from nebula_review.engine.base.inputs import Inputs, MemoryTree
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.parsers.php.calls import CodeInterpreter
from nebula_review.engine.parsers.php.codebase import Codebase
from nebula_review.engine.parsers.php.nodes import Call, walk
from nebula_review.engine.parsers.php.objects import Frame
from tests.support.engine import inputs, read, review
from tests.support.laravel import config, console, deployment, job, php, program, redis_queue
from tests.support.programs import require

LEAVES = ["0", "1", "7", "90", "0x1F", "010", "2.5", "null", "true", "false", "''", "'0'", "'90'", "'9s'", "'a'", "[]"]
BINARY = ["+", "-", "*", "/", "%", ".", "<", ">=", "==", "!=", "===", "&&", "||", "??", "?:"]
FORMS = [
    *(f"({{}} {operator} {{}})" for operator in BINARY),
    *(f"({prefix}{{}})" for prefix in ("!", "- ", "(int) ", "(bool) ", "(string) ", "(float) ")),
    *(f"{name}({{}})" for name in ("empty", "is_null", "is_numeric", "round", "ceil", "abs", "trim")),
    *(f"{name}({{}}, {{}})" for name in ("max", "min", "intdiv")),
    "({} ? {} : {})",
    "in_array({}, [{}, {}])",
    "filter_var({}, FILTER_VALIDATE_BOOLEAN)",
]
COMMANDS = {"worker": "queue:work", "horizon": "horizon", "scheduler": "schedule:work"}
APP = {
    **redis_queue("'retry_after' => (int) env('A', 2 * 45), 'block_for' => match (1) { 1 => 5, default => null }"),
    **config(
        "horizon", "['defaults' => ['a' => ['connection' => 'redis', 'queue' => ['b']]], 'environments' => ['*' => []]]"
    ),
    **job("Base", 'public $tries = 2; function __construct() { $this->onQueue("b"); }', kind="abstract class"),
    **job(
        "Export",
        "const T = 300; public $timeout = self::T; function next() { self::dispatch()->onQueue('c'); }",
        "extends Base",
    ),
    **console(
        "foreach (['a', 'b'] as $k => $n) { "
        "Schedule::daily()->group(fn () => Schedule::command($n)->withoutOverlapping()); }"
    ),
}


def evaluate(code):
    codebase = Codebase(Workspace(Inputs([], MemoryTree({"a.php": php(f"return {code};").encode()}))), "")
    return CodeInterpreter(codebase).enter(codebase.file("a.php").code, Frame("a.php"))


def expression(chance, depth):
    if depth == 0:
        return chance.choice(LEAVES)
    form = chance.choice(FORMS)
    return form.format(*(expression(chance, chance.randrange(depth)) for _ in range(form.count("{}"))))


def test_whatever_is_evaluated_equals_what_php_gives(tmp_path):
    chance = random.Random(1)
    codes = list(dict.fromkeys(expression(chance, 3) for _ in range(3000)))
    lines = (
        f'try {{ echo json_encode(@({code})); }} catch (Error) {{ echo \'"error"\'; }} echo "\\n";' for code in codes
    )
    (tmp_path / "a.php").write_text("<?php\n" + "\n".join(lines))
    run = subprocess.run([require("php", install="php-cli"), tmp_path / "a.php"], capture_output=True, check=True)
    pairs = [
        (code, evaluate(code), json.loads(line)) for code, line in zip(codes, run.stdout.splitlines(), strict=True)
    ]
    known = [(code, value.data, real) for code, value, real in pairs if value.text is not None and real != "error"]
    assert len(known) > len(codes) / 2
    assert [row for row in known if row[1] != row[2] or isinstance(row[1], bool) != isinstance(row[2], bool)] == []


@settings(max_examples=150)
@given(st.sampled_from(sorted(APP)), st.randoms(use_true_random=False))
def test_a_file_with_its_words_moved_about_still_gives_a_whole_review(path, chance):
    words = APP[path].split(" ")
    spare = " ".join(APP.values()).split(" ") + LEAVES
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(1, len(words))
        words[at : at + chance.randint(0, 1)] = [chance.choice(spare)]
    assert review(deployment(COMMANDS, files=APP | {path: " ".join(words)}))["summary"]["status"] != "incomplete"


@pytest.mark.parametrize(
    "code",
    [
        "[" * 3000 + "]" * 3000,
        "$a" + "->b()" * 3000,
        "1" + " + 1" * 3000,
        "(function () { $f = function ($f) { return $f($f) + $f($f); }; return $f($f); })()",
        "(function () { $a = [1];" + "$a = [...$a, ...$a];" * 60 + "return count($a); })()",
        "(function () { $a = 'a';" + "$a .= $a;" * 60 + "return $a; })()",
        "(function () { $a = [1, 2, 3, 4];" + "foreach ($a as $b) " * 30 + "$c = 1; return $c; })()",
        "9 ** 9 ** 9 ** 9",
        "9" * 5000,
    ],
    ids=range(9),
)
def test_code_that_would_exhaust_the_reader_is_unknown(code):
    tree = deployment("queue:work", files=redis_queue(f"'retry_after' => {code}"))
    assert program(tree).queues[0].redelivery.seconds.value is None


def test_code_past_the_depth_limit_names_the_limit():
    (gap,) = read(deployment("queue:work", files=redis_queue("'a' => " + "[" * 201 + "]" * 201))).gaps
    assert "limit of 200 levels" in gap.message


SETS_TIMEOUT = "function __construct()\n    {\n        $this->timeout = 600;\n    }"


@pytest.mark.parametrize(
    "before",
    [
        "    function handle()\n    {\n        run();\n\n        run();\n    }\n    ",
        "    #[Route(\n        path: '/',\n    )]\n    public function show() {\n        run();\n    }\n    ",
        "    function handle() {\n        run();\n      }\n      ",
        "    function handle() {\n        if (1) {\n        run();\n    }\n    }\n    ",
        "    function handle() {\n        return '\n    }\n';\n    }\n    ",
        "    function handle() {\n        return <<<A\n    }\n    A;\n    }\n    ",
        "    /*\n    function old() {\n        run();\n    }\n    */\n    ",
    ],
    ids=range(7),
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_method_is_found_on_its_line_however_the_one_before_is_laid_out(before, newline):
    ((path, text),) = job("Export", before + SETS_TIMEOUT).items()
    longest = program(deployment("queue:work", files={path: text.replace("\n", newline).encode()})).work.longest
    assert (longest.value, longest.where.line) == (600, text[: text.index("600")].count("\n") + 1)


def test_an_import_holds_in_its_own_namespace_only():
    text = php(
        "namespace A;\nuse X\\One;\nuse \\X\\Two;\nuse X\\Three as Four;\nclass C extends One implements Two, Four {}"
    )
    tree = MemoryTree({"a.php": f"{text}namespace B;\nclass D extends One {{}}".encode()})
    first, second = Codebase(Workspace(Inputs([], tree)), "").file("a.php").classes
    assert (first.parent, first.interfaces, first.line, second.parent) == (
        "X\\One",
        ("X\\Two", "X\\Three"),
        6,
        "B\\One",
    )


def test_a_function_is_skipped_for_a_fault_only_where_it_is_needed():
    broken = "    function {}()\n    {{\n        $this->timeout = ]];\n    }}"
    assert not read(deployment("queue:work", files=job("Export", broken.format("handle")))).gaps
    (gap,) = read(deployment("queue:work", files=job("Export", broken.format("__construct")))).gaps
    assert "Line 7 is not PHP" in gap.message


def test_a_method_of_an_anonymous_class_is_read_with_its_file():
    text = php("return new class {\n    function up() {\n        run();\n    }\n};")
    file = Codebase(Workspace(Inputs([], MemoryTree({"a.php": text.encode()}))), "").file("a.php")
    assert "run" in [node.name for node in walk(file.code.tree()) if isinstance(node, Call)]


def test_classes_that_inherit_from_each_other_are_read_once():
    files = job("A", "public $timeout = self::T;", "extends B") | job(
        "B", "const T = self::T;", "extends A implements ShouldQueue"
    )
    assert program(deployment("queue:work", files=files)).work.longest.value == 60


@pytest.mark.parametrize(
    "resave",
    [lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text, lambda text: text + "// é ☃\n?>\n"],
)
def test_the_way_a_file_is_saved_changes_no_finding(resave):
    tree = deployment(COMMANDS, files=APP)
    resaved = tree | {path: resave(text).encode() for path, text in tree.items() if path.endswith(".php")}
    assert review(resaved)["findings"] == review(tree)["findings"]


def test_the_kept_files_give_the_same_review_and_no_others_are_kept():
    bystanders = {"app/Models/User.php": php("class User {}"), ".env.example": "A=1"}
    whole = inputs(deployment(COMMANDS, files=APP | bystanders))
    kept = pickle.loads(pickle.dumps(engine.read(whole))).sources
    assert set(whole.tree.files) - set(kept) == set(bystanders)
    again = whole._replace(tree=MemoryTree({path: whole.tree.files[path] for path in kept}))
    assert engine.check(again) == engine.check(whole)


def test_a_review_with_no_php_file_does_not_load_the_parser():
    code = f"import sys, tests.support.engine as e; e.review({deployment(COMMANDS)!r})"
    code += "; print('tree_sitter_php' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"
