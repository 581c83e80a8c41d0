"""Bull's queues, subclasses of `Queue`, and the options that keep a worker from its jobs."""

import pytest

from tests.engine.frameworks.node.test_node_closing import on_sigterm
from tests.support.engine import alarms
from tests.support.runtimes import report

BULLMQ = 'import { Queue, Worker } from "bullmq";\n'
BULL = 'import Bull from "bull";\n'
SHARED = 'export const named = { connection, prefix: "shop" };\nexport const plain = { connection };'


def gaps(found):
    return [gap["code"] for gap in found["gaps"] if gap["code"] != "open_question"]


def reviewed(package, worker, **modules):
    files = {f"{name}.js": text for name, text in modules.items()}
    files["worker.js"] = worker + on_sigterm("await mailQueue.close()")
    return report("node worker.js", files | {"package.json": f'{{"dependencies": {{"{package}": "*"}}}}'})


def bull(queues, **modules):
    worker = 'import { mailQueue } from "./queues.js";\nmailQueue.process(send);\n'
    return reviewed("bull", worker, queues=queues, **modules)


def bullmq(worker_options, web, rest=""):
    worker = f'{BULLMQ}const mailQueue = new Worker("mail", send, {worker_options});\n{rest}\n'
    return reviewed("bullmq", worker, web=BULLMQ + web, options=SHARED)


@pytest.mark.parametrize(
    ("start", "make"),
    [(BULL, "new Bull"), ('const Jobs = require("bull");\n', "new Jobs"), ('import * as Q from "bull";\n', "Q")],
)
def test_a_bull_queue_that_nobody_processes_is_a_gap(start, make):
    mail = f'{start}export const mailQueue = {make}("mail");\n'
    assert gaps(bull(mail)) == []
    assert gaps(bull(f'{mail}export const smsQueue = {make}("sms");')) == ["queue_may_lack_worker"]


def test_a_bull_queue_needs_a_process_that_runs_its_processor():
    queues = f'{BULL}export const mailQueue = new Bull("mail");\nexport const smsQueue = new Bull("sms");\n'
    assert "queue-not-consumed" in alarms(bull(queues, sms="smsQueue.process(text);"))
    assert "queue-not-consumed" not in alarms(bull(f"{queues}smsQueue.process(text);"))


def test_a_bull_queue_is_known_by_its_name_in_another_file():
    queues = f'{BULL}export const mailQueue = new Bull("mail");'
    assert gaps(bull(queues, web=f'{BULL}const queue = new Bull("mail");')) == []
    assert gaps(bull(queues, web=f'{BULL}const mailQueue = new Bull("mails");')) != []


def test_the_only_bull_queue_may_be_imported_under_any_name():
    assert gaps(bull(f'{BULL}export default new Bull("mail");')) == []


def test_a_queue_needs_a_worker_where_the_code_has_none():
    server = f'{BULL}new Bull("mail");\napp.listen(80);'
    found = report("node main.js", {"package.json": '{"dependencies": {"bull": "^4"}}', "main.js": server})
    assert gaps(found) == ["jobs_without_worker"]


@pytest.mark.parametrize(
    ("of_queue", "of_worker", "differ"),
    [
        ('{ prefix: "shop" }', "{ connection }", True),
        ('{ prefix: "shop" }', '{ prefix: "{shop}" }', True),
        ("{ connection }", "{ prefix: process.env.PREFIX }", True),
        ("{ prefix: env.PREFIX }", "{ connection }", True),
        ("named", "{ connection }", True),
        ("plain", "{ ...named, concurrency: 5 }", True),
        ('{ prefix: "shop" }', '{ prefix: "shop" }', False),
        ('{ prefix: "bull" }', "{ connection }", False),
        ("{ prefix: env.PREFIX }", "{ prefix: env.PREFIX }", False),
        ("named", "{ ...named, concurrency: 5 }", False),
        ("named", '{ prefix: "shop" }', False),
        ("plain", "{ connection }", False),
    ],
)
def test_a_queue_and_its_worker_need_the_same_prefix(of_queue, of_worker, differ):
    assert gaps(bullmq(of_worker, f'new Queue("mail", {of_queue});')) == ["queue_prefix_differs"] * differ


@pytest.mark.parametrize(
    ("autorun", "rest", "is_idle"),
    [
        ("false", "", True),
        ("false", "migrations.run();", True),
        ("false", 'const smsWorker = new Worker("sms", text, { autorun: false });\nsmsWorker.run();', True),
        ("false", "mailQueue.run();", False),
        ("false", "for (const worker of all) worker.run();", False),
        ("true", "", False),
    ],
)
def test_a_worker_without_autorun_needs_a_call_of_run(autorun, rest, is_idle):
    found = bullmq(f"{{ autorun: {autorun} }}", 'new Queue("mail");', rest)
    assert gaps(found) == ["worker_may_not_run"] * is_idle


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('class Texts extends Queue { constructor() { super("sms"); } }', ["queue_may_lack_worker"]),
        ('class Mails extends Queue { constructor() { super("mail"); } }', []),
        ('class Mails extends Queue { constructor() { super("mail", named); } }', ["queue_prefix_differs"]),
        ("class Traced extends Queue<Data> { constructor(name) { super(name); } }", ["job_queue_unknown"]),
        ("export class Traced extends Queue { add() {} }", ["job_queue_unknown"]),
        ('class Full extends QueueError { constructor() { super("sms"); } }', []),
    ],
)
def test_a_subclass_of_queue_sends_jobs(code, expected):
    assert gaps(bullmq("{}", code)) == expected
