"""Bull's queues, subclasses of `Queue`, and the options that keep a worker from its jobs."""

import json

import pytest

from tests.engine.frameworks.node.test_node_closing import on_sigterm
from tests.support.engine import alarms, review
from tests.support.runtimes import DOCKERFILE, report, severities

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
        ('{ prefix: "shop" }', "Object.assign({ concurrency: 5 }, store.options)", False),
        ("{ ...store.options }", '{ prefix: "shop" }', False),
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


FACTORY = 'function options() {\n  const prefix = "shop";\n  return { connection, prefix };\n}\n'


@pytest.mark.parametrize(
    ("of_queue", "of_worker", "differ"),
    [
        ("options()", "{ connection }", True),
        ("{ ...options(), attempts: 3 }", '{ prefix: "store" }', True),
        ("await shared()", "{ connection }", True),
        ("options()", '{ prefix: "shop" }', False),
        ("shared()", "{ ...shared(), concurrency: 5 }", False),
        ("{ prefix: named.prefix }", "shared()", False),
        ("{ ...options(), prefix: undefinedHere }", "{ prefix: undefinedHere }", False),
        ("looping()", "{ connection }", False),
    ],
)
def test_options_are_followed_through_a_function(of_queue, of_worker, differ):
    exports = "export const shared = () => ({ ...named });\nconst looping = () => ({ ...looping(), ...looping() });\n"
    found = bullmq(of_worker, f'{FACTORY}{exports}new Queue("mail", {of_queue});')
    assert gaps(found) == ["queue_prefix_differs"] * differ


@pytest.mark.parametrize(
    ("of_worker", "of_web", "differ"),
    [
        ('{ prefix: "shop" }', "url", True),
        ('url, { redis: { keyPrefix: "shop" } }', '{ prefix: "store" }', True),
        ('url, { prefix: "shop" }', '{ prefix: "shop" }', False),
        ("url", '{ prefix: "bull" }', False),
    ],
)
def test_two_bull_queues_of_one_name_need_the_same_prefix(of_worker, of_web, differ):
    queues = f'{BULL}export const mailQueue = new Bull("mail", {of_worker});'
    assert (
        gaps(bull(queues, web=f'{BULL}const queue = new Bull("mail", {of_web});')) == ["queue_prefix_differs"] * differ
    )


ROOT = 'BullModule.forRoot({ prefix: "shop" })'
MAIL = 'BullModule.registerQueue({ name: "mail" })'


@pytest.mark.parametrize("package", ["@nestjs/bull", "@nestjs/bullmq"])
@pytest.mark.parametrize(
    ("of_api", "of_jobs", "differ"),
    [
        (ROOT, "BullModule.forRoot({ connection })", True),
        (ROOT, 'BullModule.forRootAsync({ useFactory: async (config) => ({ prefix: "store" }) })', True),
        (f'{ROOT}, BullModule.registerQueue({{ name: "mail", prefix: "own" }})', f"{ROOT}, {MAIL}", True),
        (f'{ROOT}, BullModule.registerQueue({{ name: "sms", prefix: "own" }})', f"{ROOT}, {MAIL}", False),
        (ROOT, 'BullModule.forRootAsync({ useFactory() { return { prefix: "shop" }; } })', False),
        (ROOT, MAIL, False),
    ],
)
def test_each_nest_app_has_the_prefix_of_its_module(package, of_api, of_jobs, differ):
    start = f'import {{ BullModule, InjectQueue, Processor }} from "{package}";\n'
    files = {
        "package.json": f'{{"dependencies": {{"{package}": "*", "bull": "*"}}}}',
        "api/module.ts": f"{start}@Module({{ imports: [{of_api}] }})\nclass Api {{}}",
        "api/mail.ts": f'{start}class Mail {{ constructor(@InjectQueue("mail") queue: Queue) {{}} }}',
        "jobs/module.ts": f"{start}@Module({{ imports: [{of_jobs}] }})\nclass Jobs {{}}",
        "jobs/worker.ts": f'{start}@Processor("mail")\nexport class Mails {{}}',
    }
    assert ("queue_prefix_differs" in gaps(report("node jobs/worker.ts", files))) == differ


def two_services(prefix, of_web, of_worker, packages=""):
    def service(command, variables):
        return {"build": ".", "command": command, "environment": {"REDIS_URL": "redis://r.example.com", **variables}}

    services = {"web": service("node web.js", of_web), "worker": service("node worker.js", of_worker)}
    worker = f'{BULLMQ}const worker = new Worker("mail", send, {{ prefix: {prefix} }});\n'
    return {
        "compose.yaml": json.dumps({"services": services}),
        "Dockerfile": DOCKERFILE,
        "package.json": f'{{"dependencies": {{{packages}"bullmq": "*"}}}}',
        "web.js": f'{BULLMQ}new Queue("mail", {{ prefix: {prefix} }});\napp.listen(80);',
        "worker.js": worker + on_sigterm("await worker.close()"),
    }


@pytest.mark.parametrize(
    ("prefix", "staging", "packages", "expected"),
    [
        ("process.env.STAGE", "staging", "", []),
        ("`jobs:${process.env.STAGE}`", "staging", "", []),
        ('config.get("STAGE")', "staging", "", []),
        ("process.env.STAGE", "staging", '"connect-redis": "*", ', ["warning"]),
        ("process.env.STAGE", "live", "", ["error"]),
        ('"shop"', "staging", "", ["error"]),
        ("config.prefix", "staging", "", ["error"]),
    ],
)
def test_a_prefix_keeps_two_environments_apart(prefix, staging, packages, expected):
    files = two_services(prefix, *[{"STAGE": "live"}] * 2, packages)
    files["staging.yaml"] = two_services(prefix, *[{"STAGE": staging}] * 2)["compose.yaml"]
    found = review(files, ["compose.yaml", "staging=staging.yaml"])
    assert severities(found, "environments-share-backend") == expected


@pytest.mark.parametrize(("of_web", "differ"), [({"STAGE": "shop"}, False), ({"STAGE": "store"}, True), ({}, True)])
def test_a_variable_may_give_the_web_server_another_prefix_than_its_worker(of_web, differ):
    found = review(two_services("process.env.STAGE", of_web, {"STAGE": "shop"}))
    assert severities(found, "queue-not-consumed") == ["warning"] * differ


def test_a_nest_queue_may_be_named_by_a_constant():
    start = 'import { BullModule, InjectQueue, Processor } from "@nestjs/bullmq";\nimport { MAIL } from "./names";\n'
    files = {
        "package.json": '{"dependencies": {"@nestjs/bullmq": "*", "bullmq": "*"}}',
        "names.ts": 'export const MAIL = "mail";',
        "module.ts": f'{start}BullModule.registerQueue({{ name: MAIL, prefix: "own" }});',
        "mail.ts": f"{start}class Mail {{ constructor(@InjectQueue(MAIL) queue: Queue) {{}} }}",
        "worker.ts": f"{start}@Processor(MAIL)\nexport class Mails {{}}",
    }
    assert "queue_prefix_differs" not in gaps(report("node worker.ts", files))
