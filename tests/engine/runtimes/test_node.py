import pytest

from nebula_review.engine.parsers.javascript import MAX_DEPTH
from tests.support.engine import alarms
from tests.support.runtimes import program, questions, report

WORKER = 'import { Worker } from "bullmq";\nconst worker = new Worker("photos", resize);\n'
HANDLER = 'process.on("SIGTERM", async () => { await worker.close(); process.exit(0); });'
SERVER = 'const server = express().listen(80);\nprocess.on("SIGTERM", () => server.close());\n'
ABORTS, DRAINS = {"SIGTERM": "aborts"}, {"SIGTERM": "drains"}
BOTH = {"SIGTERM": "drains", "SIGINT": "drains"}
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
        ("process.once(`SIGINT`, () => worker.close());", {"SIGINT": "drains"}),
        ("for (const s of ['SIGINT', 'SIGTERM']) process.on(s, () => worker.close());", BOTH),
        ('process.on("SIGTERM", () => process.exit(0));', {"SIGTERM": "aborts"}),
        ('function bye() { console.log("bye"); process.exit(); }\nprocess.on("SIGTERM", bye);', {"SIGTERM": "aborts"}),
        ('const bye = () => { worker.close(); process.exit(0); };\nprocess.on("SIGTERM", () => bye());', ABORTS),
        ('process.on("SIGTERM", async () => { try { worker.close(); process.exit(0); } catch {} });', ABORTS),
        ('process.on("SIGTERM", () => { worker.close().then(() => process.exit(0)); });', DRAINS),
        ('process.on("SIGTERM", () => { if (worker) return worker.close(); process.exit(0); });', DRAINS),
        ('async function bye() { await worker.close(); process.exit(); }\nprocess.on("SIGTERM", () => bye());', DRAINS),
        ('process.on("SIGTERM", () => { worker.close(); setTimeout(() => process.exit(1), 9000); });', DRAINS),
        ('process.on("SIGTERM", async () => { worker.close(); await db.end(); process.exit(0); });', ABORTS),
        ('function bye() { worker.close(); process.exit(); }\nprocess.on("SIGTERM", () => void bye());', ABORTS),
        ("app.enableShutdownHooks();\nclass A {\n  onModuleDestroy() { return worker.close(); } }", BOTH),
        ('require("close-with-grace")(async () => { await worker.close(); });', BOTH),
        ('const fs = require("graceful-fs");', {}),
    ],
)
def test_handlers_are_read_from_the_entry_file(code, expected):
    found = program("node worker.js", {"worker.js": WORKER + code})

    assert found.runtime == "bullmq"
    assert found.signals.certain is ("close-with-grace" not in code)  # we do not follow a package's handler
    assert responses(found) == expected


@pytest.mark.parametrize(("given", "reraises"), [("", True), ("[], { useProcessExit: true }", False)])
def test_nest_ends_by_the_signal_unless_it_is_told_to_exit(given, reraises):
    processor = 'import { Processor } from "@nestjs/bullmq";\n@Processor("photos")\nclass Photos {}\n'
    found = program("node worker.js", {"worker.js": f"{processor}app.enableShutdownHooks({given});"})

    assert found.signals.value["SIGTERM"].reraises is reraises
    assert not found.alternatives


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


@pytest.mark.parametrize("command", ["node script.js", "node missing.js", "node -e worker"])
def test_any_other_script_is_unknown(command):
    assert program(command, {"script.js": "migrate()", **BULLMQ}).runtime == "unknown"


def test_an_inertia_bundle_is_left_to_its_own_runtime():
    assert program("node bootstrap/ssr/ssr.js", {"bootstrap/ssr/ssr.js": "server.listen(13714)"}).role == "renderer"


@pytest.mark.parametrize(
    ("use", "jobs", "role"),
    [
        ('require("./jobs");', WORKER, "worker"),
        ('import { start } from "./jobs"; start();', f"export function start() {{ {WORKER} }}", "worker"),
        (
            'import { Jobs } from "./jobs"; new Jobs();',
            f"export class Jobs {{ constructor() {{ {WORKER} }} }}",
            "worker",
        ),
        ('import { queue } from "./jobs";', f"export const start = () => {{ {WORKER} }};", "web"),
        ('require("./jobs");', f"if (require.main === module) {{ {WORKER} }}", "web"),
        ('import "./jobs";', f"function make() {{ {WORKER} }}\nyargs.command('run', () => make());", "web"),
        ('import "./jobs";', f"function make() {{ {WORKER} }}\nfunction all() {{ make(); }}", "web"),
        (
            'import "./jobs";',
            f"function make() {{ {WORKER} }}\n(async () => {{ names.map(() => make()); }})();",
            "worker",
        ),
        ('require("./jobs").go();', f"exports.go = function () {{ {WORKER} }};", "worker"),
        ('import type { Job } from "./jobs";', WORKER, "web"),
    ],
)
def test_a_server_is_a_worker_only_if_it_runs_the_code_that_makes_one(use, jobs, role):
    head, _, _ = WORKER.partition("\n")
    files = {"app.js": SERVER + use, "jobs.js": f"{head}\n{jobs.replace(head, '')}"}
    assert program("node app.js", files).role == role


def test_a_hasty_handler_in_a_function_that_nobody_calls_does_not_count():
    tool = 'export function cli() { process.on("SIGTERM", () => process.exit()); }'
    assert responses(program("node app.js", {"app.js": SERVER + 'import "./tool";', "tool.js": tool})) == DRAINS


@pytest.mark.parametrize(
    "code",
    [
        'const cron = require("node-cron"); cron.schedule("0 9 * * 1", mail);',
        'import { ScheduleModule } from "@nestjs/schedule"; @Module([ScheduleModule.forRoot()]) class A {}',
        'import { CronJob } from "cron"; new CronJob("0 9 * * 1", mail, null, true);',
        'import { Cron } from "@nestjs/schedule"; class Mail { @Cron("0 9 * * 1") send() {} }',
    ],
)
def test_timers_in_a_server_run_in_each_replica_unless_the_team_says_that_is_safe(code):
    files = {"app.js": SERVER + 'import "./timers";', "timers.js": code}

    assert alarms(report("node app.js", files)) == []
    assert alarms(report("node app.js", files, scale=2)) == ["scheduler-duplicated"]
    assert alarms(report("node app.js", files, scale=2, answers={"timers-locked:app/app": "yes"})) == []


def test_a_cron_package_that_only_validates_sets_no_timer():
    assert program("node app.js", {"app.js": SERVER + 'require("node-cron").validate(text);'}).schedule is None


@pytest.mark.parametrize(
    ("copied", "entry", "source"),
    [
        ("/a/dist ./dist", "dist/main.js", "src/main.ts"),
        ("/a/dist ./dist", "dist/src/main", "src/main.ts"),
        ("/a/apps/jobs/dist ./dist", "dist/apps/jobs/src/main", "apps/jobs/src/main.ts"),
        ("/a/dist .", "main.js", "src/main.ts"),
        ("/a/build/ build/", "build/main.js", "main.ts"),
        ("/a/apps/jobs/dist ./dist", "dist/main.js", "apps/jobs/src/main.ts"),
    ],
)
def test_the_source_is_found_where_the_image_gets_only_the_build(copied, entry, source):
    dockerfile = f"FROM node:24 AS b\nWORKDIR /a\nCOPY . .\nFROM node:24\nWORKDIR /app\nCOPY --from=b {copied}\n"
    assert program(f"node {entry}", {"Dockerfile": dockerfile, source: WORKER}).runtime == "bullmq"


@pytest.mark.parametrize(
    ("timer", "seconds"),
    [
        ("setTimeout(() => process.exit(1), 30_000).unref();", 30),
        ('setTimeout(() => { log("late"); process.exit(1); }, 2500);', 2.5),
        ("setTimeout(() => process.exit(1), LIMIT);", None),
        ("setTimeout(warn, 1000);", None),
    ],
)
def test_a_timer_in_the_handler_limits_a_worker_s_wait(timer, seconds):
    code = f'async function bye() {{ {timer} await worker.close(); }}\nprocess.on("SIGTERM", () => bye());'
    limit = program("node worker.js", {"worker.js": WORKER + code}).drain.limit
    assert (limit and limit.seconds.value) == seconds


@pytest.mark.parametrize(
    ("command", "runtime"),
    [
        ("ts-node -P tsconfig.json apps/jobs/main.ts", "bullmq"),
        ("npx tsx apps/jobs/main.ts", "bullmq"),
        ("yarn ts-node apps/jobs/main.ts", "bullmq"),
        ("pnpm --filter @shop/jobs start", "bullmq"),
        ("pnpm --filter=jobs run start", "bullmq"),
        ("npm start -w apps/jobs", "bullmq"),
        ("yarn workspace @shop/jobs start", "bullmq"),
        ("pnpm --filter missing start", "unknown"),
        ("pnpm -F jobs -F web start", "unknown"),
        ("pnpm -r start", "unknown"),
        ("tsx watch apps/jobs/main.ts", "bullmq"),
    ],
)
def test_typescript_runners_and_workspaces_are_followed(command, runtime):
    files = {
        "package.json": '{"scripts": {"start": "gunicorn root"}}',
        "apps/jobs/package.json": '{"name": "@shop/jobs", "scripts": {"start": "node main.js"}}',
        "apps/jobs/main.ts": WORKER,
    }
    assert program(command, files).runtime == runtime


@pytest.mark.parametrize(("entry", "runtime"), [("nightly.js", "unknown"), ("worker.js", "bullmq")])
def test_only_its_name_makes_a_worker_of_a_script_that_we_cannot_see_start_one(entry, runtime):
    jobs = 'import { Worker } from "bullmq";\nexport const start = () => new Worker("a", f);'
    assert (
        program(f"node {entry}", {entry: 'import { start } from "./jobs"; boot(start);', "jobs.js": jobs}).runtime
        == runtime
    )


def test_a_package_json_that_is_not_json_is_named_with_its_line():
    gap = report("npm start", {"package.json": '{\n"scripts": {"start": "node a.js",}\n}'})["gaps"][0]
    assert (gap["code"], gap["file"], gap["line"]) == ("file_skipped", "package.json", 2)


def test_code_that_is_nested_past_the_limit_is_passed_over():
    nested = "f(() => " * MAX_DEPTH + "process.on('SIGTERM', stop)" + ")" * MAX_DEPTH
    assert responses(program("node worker.js", {"worker.js": WORKER + nested})) == {}


@pytest.mark.parametrize(
    ("files", "fails"),
    [({"worker.js": WORKER}, True), ({"worker.js": WORKER + 'import "@/health";'}, False), (BULLMQ, False)],
)
def test_a_worker_s_health_check_fails_only_if_we_have_seen_all_of_its_code(files, fails):
    check = {"test": "curl -f http://localhost:3001"}
    assert ("health-check-mismatch" in alarms(report("node worker.js", files, healthcheck=check))) is fails


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("dev --name init", ["migration-at-start"]),
        ("dev --create-only", []),
        ("reset --force", ["migration-wipes-data"]),
    ],
)
def test_prismas_commands_for_development_migrate_too(command, expected):
    found = report(["sh", "-c", f"npx prisma migrate {command} && exec node server.js"], {"server.js": SERVER})

    assert [finding["rule"] for finding in found["findings"]][:1] == expected
