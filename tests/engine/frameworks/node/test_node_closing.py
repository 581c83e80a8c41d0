"""A worker is only taken to finish its job where a handler can be seen to wait for it."""

import pytest

from tests.support.engine import alarms
from tests.support.runtimes import program, questions, report, severities

WORKER = 'import { Queue, Worker } from "bullmq";\nconst mail = new Worker("mail", send);\n'
SECOND = 'const sms = new Worker("sms", send);\n'
QUESTION = "handles-sigterm:app/app"


def on_sigterm(body):
    return f'process.on("SIGTERM", async () => {{ {body}; process.exit(0); }});\n'


CLOSES = on_sigterm("await mail.close()")


def app(code, other=""):
    package = '{"dependencies": {"bullmq": "^6"}}'
    return {"package.json": package, "worker.js": f'import "./other.js";\n{WORKER}{code}', "other.js": other}


@pytest.mark.parametrize(
    "files",
    [
        app(CLOSES),
        app(on_sigterm("await mail?.close().catch(log)")),
        app(SECOND + on_sigterm("await Promise.all([mail.close(), sms.close()])")),
        app(SECOND + on_sigterm("await Promise.all([mail, sms].map((next) => next.close()))")),
        app(SECOND + on_sigterm("for (const next of workers) { await next.close(); }")),
        app(on_sigterm("const all = []; workers.forEach((next) => all.push(next.close())); await Promise.all(all)")),
        app(f"async function main() {{ {CLOSES} }}\nmain();"),
        app(CLOSES + 'process.on("SIGTERM", () => console.log("bye"));'),
        app('["SIGTERM", "SIGINT"].forEach((name) => process.on(name, async () => { await mail.close(); exit(); }));'),
        app(on_sigterm("await stopAll()"), "export const stopAll = async () => { await pool.worker.close(); };"),
        app(
            'class Main {\n  start() { process.on("SIGTERM", this.stop.bind(this)); }\n'
            "  async stop() { await this.worker.close(); process.exit(0); }\n}\nnew Main().start();"
        ),
    ],
)
def test_a_handler_that_waits_for_every_worker_is_believed(files):
    assert program("node worker.js", files).draining_signals
    assert QUESTION not in questions(report("node worker.js", files))


@pytest.mark.parametrize(
    "files",
    [
        app(on_sigterm("await database.end()")),
        app(on_sigterm("await queue.close()")),
        app(on_sigterm("await mail.close(true)")),
        app(on_sigterm("void mail.close(); await log.flush()")),
        app(on_sigterm("workers.forEach(async (next) => await next.close())")),
        app(on_sigterm("await Promise.race([mail.close(), timeout()])")),
        app(SECOND + CLOSES),
        app(f"function neverCalled() {{ {CLOSES} }}"),
        app(CLOSES, on_sigterm("await prisma.$disconnect()")),
        app('process.on("SIGTERM", () => server.close(() => process.exit(0)));'),
        app('process.on("SIGTERM", () => console.log("bye"));'),
        app("app.enableShutdownHooks();"),
    ],
)
def test_any_other_handler_is_a_question(files):
    assert QUESTION in questions(report("node worker.js", files))


@pytest.mark.parametrize(("answer", "expected"), [("yes", "safe"), ("no", "unsafe")])
def test_the_answer_settles_it(answer, expected):
    answers = {QUESTION: answer, "longest-work:app/app": 5}
    found = report("node worker.js", app(on_sigterm("await finish()")), answers=answers, stop_grace_period="60s")
    assert found["summary"]["status"] == expected


def test_the_question_does_not_soften_an_alarm_about_the_signal():
    files = app('process.on("SIGINT", async () => { await finish(); process.exit(0); });')
    assert severities(report("node worker.js", files), "stop-signal-mismatch") == ["error"]


def test_a_queue_with_no_worker_in_the_code_is_a_gap_and_no_alarm():
    found = report("node worker.js", app(f'{CLOSES}new Queue("photos");'))
    assert "queue_may_lack_worker" in [gap["code"] for gap in found["gaps"]]
    assert "queue-not-consumed" not in alarms(found)


@pytest.mark.parametrize(("caller", "is_timer"), [('require("node-cron")', True), ("clock", True), ("boss", False)])
def test_node_cron_is_found_under_any_name(caller, is_timer):
    files = app(f'{CLOSES}import clock from "node-cron";\n{caller}.schedule("* * * * *", tidy);')
    assert (program("node worker.js", files).schedule is not None) is is_timer
