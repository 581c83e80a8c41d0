import pytest

from tests.support.engine import alarms
from tests.support.runtimes import program, questions, report

WORKER = 'import { Worker } from "bullmq";\nconst worker = new Worker("photos", resize);\n'
HANDLER = 'process.on("SIGTERM", async () => { await worker.close(); process.exit(0); });'
BULLMQ = {"package.json": '{"dependencies": {"bullmq": "^6"}}'}


def responses(found):
    return {signal: reaction.response for signal, reaction in found.signals.value.items()}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (HANDLER, {"SIGTERM": "drains"}),
        ("", {}),
        (f"// {HANDLER}\n/* {HANDLER} */", {}),
        ('process.on("unhandledRejection", report); child.kill("SIGTERM");', {}),
        ("process.once(`SIGINT`, stop);", {"SIGINT": "drains"}),
        ("for (const s of ['SIGINT', 'SIGTERM']) process.on(s, stop);", {"SIGTERM": "drains", "SIGINT": "drains"}),
        ('process.on("SIGTERM", () => process.exit(0));', {"SIGTERM": "aborts"}),
        ('function bye() { console.log("bye"); process.exit(); }\nprocess.on("SIGTERM", bye);', {"SIGTERM": "aborts"}),
        ("app.enableShutdownHooks();", {"SIGTERM": "drains", "SIGINT": "drains"}),
        ('const grace = require("close-with-grace");', {"SIGTERM": "drains", "SIGINT": "drains"}),
        ('const fs = require("graceful-fs");', {}),
    ],
)
def test_handlers_are_read_from_the_entry_file(code, expected):
    found = program("node worker.js", {"worker.js": WORKER + code})

    assert (found.runtime, found.signals.certain, responses(found)) == ("bullmq", True, expected)


@pytest.mark.parametrize(
    "command", ["node dist/main.js", "node --enable-source-maps -r dotenv/config dist/main", "bun run src/main.ts"]
)
def test_imports_are_followed_from_a_build_back_to_its_typescript(command):
    files = {
        "src/main.ts": 'import "./stop.js";\nimport { start } from "./queue";',
        "src/queue/index.ts": 'import "../main";\nimport { Worker } from "bullmq";\nnew Worker<Photo, void>("a", f);',
        "src/stop.ts": 'process.on("SIGTERM", async (signal: string): Promise<void> => { await close(); });',
    }
    found = program(command, files)

    assert (found.runtime, responses(found), found.signals.where.file) == (
        "bullmq",
        {"SIGTERM": "drains"},
        "src/stop.ts",
    )


def test_a_handler_in_a_file_that_is_never_imported_does_not_count():
    assert responses(program("node worker.js", {"worker.js": WORKER, "server.js": HANDLER})) == {}


@pytest.mark.parametrize("files", [{"worker.js": WORKER + 'import "@/stop";'}, BULLMQ])
def test_code_that_cannot_be_seen_makes_the_handler_a_question(files):
    assert "handles-sigterm:app/app" in questions(report("node worker.js", files))
    assert responses(program("node worker.js", files, answers={"handles-sigterm:app/app": "no"})) == {}


def test_a_worker_without_a_handler_is_never_called_safe():
    assert alarms(report("node worker.js", {"worker.js": WORKER}, init=True, stop_grace_period="1m"))
    assert not alarms(report("node worker.js", {"worker.js": WORKER + HANDLER}, init=True, stop_grace_period="1m"))


def test_a_server_with_unseen_imports_is_asked_about_and_not_warned_of():
    files = {"app.js": 'import "./dist/x.js"; express().listen(80)'}
    reviewed = report("sh -c 'node app.js'", files)

    assert alarms(reviewed) == []
    assert "handles-sigterm:app/app" in questions(reviewed)
    assert alarms(report("sh -c 'node app.js'", files, answers={"handles-sigterm:app/app": "yes"})) == [
        "signal-not-forwarded"
    ]


def test_a_server_is_known_by_its_listening():
    assert program("node app.js", {"app.js": "express().listen(3000)"}).role == "web"
    assert program("bun app.ts", {"app.ts": "Bun.serve({ fetch })"}).role == "web"


@pytest.mark.parametrize("command", ["node script.js", "node missing.js", "node -e worker", "node"])
def test_any_other_script_is_unknown(command):
    assert program(command, {"script.js": "migrate()", **BULLMQ}).runtime == "unknown"


def test_an_inertia_bundle_is_left_to_its_own_runtime():
    assert program("node bootstrap/ssr/ssr.js", {"bootstrap/ssr/ssr.js": "server.listen(13714)"}).role == "renderer"
