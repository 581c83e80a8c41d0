"""Each platform's own traps, and the edits that mend them."""

import json
import random
import subprocess
from textwrap import dedent

import pytest

from nebula_review import engine
from nebula_review.engine.base.inputs import MemoryTree
from nebula_review.engine.review.search import search
from tests.support.cases import CASES
from tests.support.engine import alarms, edits, findings, inputs, review, verdict, with_changes
from tests.support.programs import require

HOSTED = [case for case in CASES if case.folder.parent.name == "hosted"]
CELERY = "celery -A shop worker --time-limit=60"
SIDEKIQ = "bundle exec sidekiq -t 60"
KAMAL = "service: shop\nimage: me/shop\nbuilder:\n  arch: amd64\n"
DOCKERFILE = 'FROM ruby:3.4\nCMD ["bundle", "exec", "puma"]\n'


def fixed(files, configs=None):
    """The files after all changes, which must leave nothing to change."""
    given = inputs(files, configs)
    changed = with_changes(given, engine.check(given))
    assert engine.check(changed)["changes"] == []
    return {path: data.decode() for path, data in changed.tree.files.items()}


def kamal(text, version="2.12.0", **others):
    lock = f"GEM\n  specs:\n    kamal ({version})\n"
    return {"config/deploy.yml": KAMAL + dedent(text), "Gemfile.lock": lock, "Dockerfile": DOCKERFILE, **others}


def unit(lines="", command=f"/bin/env {CELERY}"):
    return {"shop.service": f"[Service]\nExecStart={command}\n{lines}\n[Install]\nWantedBy=multi-user.target\n"}


def task(*containers, **more):
    named = [{"image": "registry.example.com/shop:1", **container} for container in containers]
    return json.dumps({"family": "shop", "requiresCompatibilities": ["FARGATE"], "containerDefinitions": named, **more})


def grace(report, process, environment="production"):
    return verdict(report, process, environment)["declared"]["grace"]


def codes(rows):
    return [row["code"] for row in rows]


@pytest.mark.parametrize("case", HOSTED, ids=str)
def test_a_search_finds_the_configs_that_a_person_would_name(case):
    assert sorted(search(case.inputs().tree).chosen.paths) == sorted(case.expect["args"])


@pytest.mark.parametrize("case", HOSTED, ids=str)
def test_a_file_saved_on_windows_gets_the_same_review_and_keeps_its_line_ends(case):
    plain, names = case.inputs(), case.expect["args"]
    saved = {name: b"\xef\xbb\xbf" + plain.tree.files[name].replace(b"\n", b"\r\n") for name in names}
    given = inputs(plain.tree.files | saved, names)
    report, expected = engine.check(given), engine.check(plain)

    assert (alarms(report), edits(report), report["problems"]) == (
        alarms(expected),
        edits(expected),
        expected["problems"],
    )
    changed = with_changes(given, report).tree.files
    assert [name for name in names if b"\n" in changed[name].replace(b"\r\n", b"")] == []


@pytest.mark.parametrize("case", HOSTED, ids=str)
def test_a_damaged_config_gets_a_report_whose_changes_apply(case):
    draw, plain, names = random.Random(str(case)), case.inputs(), case.expect["args"]
    for _ in range(8):
        name = draw.choice(names)
        lines = plain.tree.files[name].split(b"\n")
        at = draw.randrange(len(lines))
        head = lines[at][: max(lines[at].find(b":"), lines[at].find(b"=")) + 1]
        lines[at] = draw.choice([b"", head, head + b" []", head + b" {}", head + b' "x"', head + b" -1"])
        given = inputs(plain.tree.files | {name: b"\n".join(lines)}, names)
        report = engine.check(given)
        assert engine.check(with_changes(given, report))["platform"] == report["platform"], lines[at]


@pytest.mark.parametrize(
    ("version", "role", "before", "path"),
    [
        ("2.12.0", "job", 30, "servers.job.stop_timeout"),
        ("2.12.0", "web", 10, "servers.web.stop_timeout"),
        ("2.7.0", "job", 30, "drain_timeout"),
        ("2.7.0", "web", 10, "servers.web.options.stop-timeout"),
        ("1.9.2", "job", 10, "stop_wait_time"),
    ],
)
def test_kamals_grace_depends_on_its_version_and_on_the_proxy(version, role, before, path):
    files = kamal(f"servers:\n  {role}:\n    hosts: [192.0.2.1]\n    cmd: {SIDEKIQ}\n", version)
    report = review(files)

    assert (grace(report, role), edits(report)) == (before, {path: 65})
    assert grace(review(fixed(files)), role) == 65


def test_an_accessory_does_not_keep_the_roles_shared_grace_from_being_raised():
    text = f"servers:\n  job:\n    hosts: [a]\n    cmd: {SIDEKIQ}\n"
    text += "accessories:\n  db:\n    image: postgres:17\n    host: a\n"
    assert edits(review(kamal(text, "2.7.0"))) == {"drain_timeout": 65}


@pytest.mark.parametrize(("version", "expected"), [("2.7.0", {}), ("2.12.0", {"servers.clock.stop_timeout": 10})])
def test_a_shared_grace_is_not_lowered_for_a_process_that_wastes_it(version, expected):
    roles = {"job": "bundle exec sidekiq", "clock": "php artisan schedule:work"}
    text = "servers:\n" + "".join(f"  {name}:\n    hosts: [a]\n    cmd: {line}\n" for name, line in roles.items())
    report = review(kamal(text, version, Dockerfile="FROM php:8.3-cli\nCOPY . .\n"))
    (finding,) = findings(report, "grace-wasted")
    assert edits(report) == expected
    assert ("Give it 10 s" in finding["message"]) == bool(expected)


def test_kamals_proxy_has_drained_a_web_server_before_its_short_grace():
    role = "servers:\n  web:\n    hosts: [192.0.2.1]\n    cmd: gunicorn shop.wsgi --graceful-timeout 60\n"
    assert alarms(review(kamal(role))) == []
    assert alarms(review(kamal(f"{role}    proxy: false\n"))) == ["grace-too-short"]


@pytest.mark.parametrize(
    ("written", "seconds", "gap"),
    [
        ('<%= ENV.fetch("WAIT", 90) %>', 90, "assumed_default"),
        ("\"<%= ENV['WAIT'] || '90' %>\"", 90, "assumed_default"),
        ('<%= ENV.fetch("WAIT") { 20 } %>', 20, "assumed_default"),
        ("<%= `cat wait: #`.to_i %>", 30, "unresolved_setting"),
    ],
)
def test_plain_erb_is_read_other_erb_is_unknown_and_neither_is_overwritten(written, seconds, gap):
    report = review(kamal(f"servers:\n  job:\n    hosts: [a]\n    cmd: {SIDEKIQ}\n    stop_timeout: {written}\n"))
    assert (grace(report, "job"), report["changes"]) == (seconds, [])
    assert gap in codes(report["gaps"])


def test_an_erb_condition_is_a_gap_and_its_first_branch_is_read():
    branches = "<% if ENV['A'] %>\nstop_timeout: 70\n<% else %>\nstop_timeout: 5\n<% end %>\n"
    report = review(kamal(f"{branches}servers:\n  job:\n    hosts: [a]\n    cmd: {SIDEKIQ}\n"))
    assert (grace(report, "job"), report["problems"]) == (70, [])
    assert "unread_template" in codes(report["gaps"])


def test_a_destination_is_merged_over_the_base_and_gets_its_own_edit():
    base = f"stop_timeout: 70\nservers:\n  job:\n    hosts: [a]\n    cmd: {SIDEKIQ}\n"
    base += "env:\n  DATABASE_URL: postgres://db.example.com/shop\n"
    files = kamal(base, **{"config/deploy.staging.yml": "servers:\n  job:\n    hosts: [b]\n    stop_timeout: 20\n"})
    configs = ["config/deploy.yml", "staging=config/deploy.staging.yml"]
    after = fixed(files, configs)

    assert sorted(alarms(review(files, configs))) == ["environments-share-backend", "grace-too-short"]
    assert after["config/deploy.yml"] == files["config/deploy.yml"]
    assert after["config/deploy.staging.yml"].endswith("stop_timeout: 65\n")


def test_a_hook_that_migrates_on_every_host_races():
    def hooked(options):
        hook = {".kamal/hooks/pre-deploy": f'#!/bin/sh\nkamal app exec {options} "python manage.py migrate"\n'}
        return review(kamal("servers: [a, b]\n", **hook))

    assert verdict(hooked("-p"), "pre-deploy")["kind"] == "pre-deploy"
    assert (alarms(hooked("-p")), alarms(hooked("--version 1"))) == ([], ["migration-race"])


def with_hook(script, hook="pre-deploy", servers="servers: [a]\n"):
    aliases = "aliases:\n  migrate: app exec -p 'bin/rails db:migrate'\n"
    return review(kamal(servers + aliases, **{f".kamal/hooks/{hook}": f"#!/bin/sh\n{script}\n"}))


@pytest.mark.parametrize(
    "script",
    [
        "kamal app exec -p bin/rails db:migrate || exit 1",
        "kamal app exec -p bin/rails db:migrate 2>&1 | tee log",
        "echo Migrating && bin/kamal app exec 'bin/rails db:migrate' --primary # once",
        "if bundle exec kamal app exec -p \\\r\n  'bin/rails db:migrate'; then echo done; fi",
        "kamal app exec -p 'bin/rails db:migrate && rm -f maintenance'",
        "kamal migrate -d $KAMAL_DESTINATION",
        "# migrate\rkamal migrate\r",
    ],
)
def test_a_hooks_command_ends_where_the_shells_does(script):
    assert verdict(with_hook(script), "pre-deploy")["declared"]["command"] == ["bin/rails", "db:migrate"]


@pytest.mark.parametrize(("hook", "kind"), [("pre-app-boot", "pre-deploy"), ("post-app-boot", "post-deploy")])
def test_the_hooks_round_a_boot_are_read(hook, kind):
    assert verdict(with_hook("kamal migrate", hook), hook)["kind"] == kind


@pytest.mark.parametrize(
    ("script", "is_gap"),
    [
        ("system(\"kamal app exec -p 'bin/rails db:migrate'\")", True),
        ('system "kamal", "app", "exec", "bin/rails db:migrate"', True),
        ("# kamal app exec -p bin/rails db:migrate", False),
        ("echo kamal app exec comes next", False),
        ("kamal app details", False),
    ],
)
def test_a_hook_that_we_cannot_read_is_a_gap(script, is_gap):
    report = with_hook(script)
    assert [row["process"] for row in report["verdicts"]] == ["web"]
    assert ("unread_hook" in codes(report["gaps"])) is is_gap


@pytest.mark.parametrize(("options", "job_host", "races"), [("", "b", True), ("", "a", False), ("-r job", "b", False)])
def test_a_hook_runs_on_the_hosts_of_every_role(options, job_host, races):
    servers = f"servers:\n  web: [a]\n  job:\n    hosts: [{job_host}]\n    cmd: puma\n"
    report = with_hook(f"kamal app exec {options} python manage.py migrate", servers=servers)
    assert ("migration-race" in alarms(report)) is races


@pytest.mark.parametrize("key", ["ExecStartPre", "ExecCondition", "ExecStopPost"])
def test_each_command_between_the_old_unit_and_the_new_is_judged(key):
    assert "queue-can-be-erased" in alarms(review(unit(f"{key}=/bin/env celery -A shop purge -f")))


@pytest.mark.parametrize(("command", "is_gap"), [("/srv/bin/python manage.py migrate", True), ("/bin/sleep 2", False)])
def test_the_apps_code_after_a_units_start_is_a_gap(command, is_gap):
    assert ("unread_hook" in codes(review(unit(f"ExecStartPost={command}"))["gaps"])) is is_gap


@pytest.mark.parametrize(
    ("folders", "seconds"),
    [
        (["service.d"], 10),
        (["shop-.service.d"], 10),
        (["service.d", "shop-.service.d", "shop-jobs.service.d"], 12),
        (["other-.service.d"], 90),
    ],
)
def test_a_drop_in_for_many_units_counts_and_the_nearest_of_one_name_wins(folders, seconds):
    files = {"shop-jobs.service": unit()["shop.service"]}
    files |= {f"{folder}/stop.conf": f"[Service]\nTimeoutStopSec={at}\n" for at, folder in enumerate(folders, 10)}
    assert grace(review(files, ["shop-jobs.service"]), "shop-jobs") == seconds


def test_a_drop_in_that_another_unit_shares_is_not_changed_for_one():
    files = {
        "shop-jobs.service": unit("KillMode=mixed")["shop.service"],
        "shop-web.service": unit(command="/bin/env daphne shop:app")["shop.service"],
        "shop-.service.d/stop.conf": "[Service]\nTimeoutStopSec=10\n",
    }
    report = review(files, ["shop-jobs.service", "shop-web.service"])
    assert [row["process"] for row in findings(report, "grace-too-short")] == ["shop-jobs"]
    assert report["changes"] == []


def test_a_drop_in_for_one_instance_is_a_gap():
    files = {"shop@.service": unit()["shop.service"], "shop@2.service.d/stop.conf": "[Service]\nTimeoutStopSec=1\n"}
    assert "file_skipped" in codes(review(files, ["shop@.service"])["gaps"])


@pytest.mark.parametrize(
    ("lines", "command", "is_gap"),
    [
        ("KillMode=process", "/bin/sh -c 'celery -A shop beat; echo'", True),
        ("KillMode=process", "/bin/sh -c 'exec celery -A shop beat'", False),
        ("KillMode=mixed", "/bin/sh -c 'celery -A shop beat; echo'", False),
        ("KillMode=mixed\nTimeoutStopSec=5\nSendSIGKILL=no", f"/bin/env {CELERY}", True),
    ],
)
def test_a_program_that_systemd_leaves_running_is_a_gap_and_is_not_called_killed(lines, command, is_gap):
    report = review(unit(lines, command))
    assert ("unknown_stop" in codes(report["gaps"])) is is_gap
    assert "grace-too-short" not in alarms(report)


def test_a_fly_key_inside_an_array_of_tables_is_moved_to_the_top():
    text = f'app = "shop"\n\n[processes]\nworker = "{CELERY}"\n\n[[vm]]\nkill_timeout = 75\n[[vm]]\ncpus = 2\n'
    assert codes(review({"fly.toml": text})["problems"]) == ["misplaced_key"]
    moved = text.replace("kill_timeout = 75\n", "").replace('"shop"\n', '"shop"\nkill_timeout = 75\n')
    assert fixed({"fly.toml": text})["fly.toml"] == moved


def test_a_fly_restart_policy_that_names_no_group_is_only_the_default_groups():
    worker = "php artisan queue:work --max-time=60"
    text = f'app = "a"\nkill_timeout = 90\n[processes]\napp = "{worker}"\nmail = "{worker}"\n'
    text += '[[restart]]\npolicy = "always"\n'
    assert [row["process"] for row in findings(review({"fly.toml": text}), "worker-not-restarted")] == ["mail"]
    assert fixed({"fly.toml": text})["fly.toml"].endswith('\n[[restart]]\npolicy = "always"\nprocesses = ["mail"]\n')


@pytest.mark.parametrize("table", ["", "[experimental]\n"])
def test_fly_machines_with_containers_of_their_own_are_refused(table):
    text = f'app = "a"\nkill_timeout = 60\n{table}machine_config = "machine.json"\n'
    assert codes(review({"fly.toml": text})["problems"]) == ["unknown_format"]


def test_a_fly_app_for_the_workers_is_reviewed_with_the_one_beside_it():
    commands = {"fly.toml": "uvicorn a:b", "fly.worker.toml": CELERY}
    commands |= {name.replace(".toml", ".staging.toml"): command for name, command in commands.items()}
    files = {name: f'app = "{name}"\n[processes]\napp = "{command}"\n' for name, command in commands.items()}
    chosen = search(inputs(files, ["fly.toml"]).tree).chosen
    configs = [f"{environment}={path}" if environment else path for path, environment in chosen.configs]

    assert configs == ["fly.toml", "fly.worker.toml", "staging=fly.staging.toml", "staging=fly.worker.staging.toml"]
    after = fixed(files, configs)
    assert [name for name in files if "kill_timeout = 75" in after[name]] == [name for name in files if "work" in name]


def test_two_fly_files_for_one_app_are_refused():
    files = dict.fromkeys(("fly.toml", "fly.eu.toml"), 'app = "a"\nprimary_region = "ams"\n')
    assert "already has the app `a`" in review(files, list(files))["problems"][0]["message"]


def test_a_celery_app_below_the_build_context_is_found_with_its_schedule():
    app = 'from celery import Celery\napp = Celery()\napp.conf.beat_schedule = {"a": {"task": "a", "schedule": 5}}\n'
    files = {"Dockerfile": "FROM python:3.13\nCOPY . .\n", "api/shop/celery.py": app, "api/shop/__init__.py": ""}

    def alarms_with(option):
        config = (
            f'app = "a"\nkill_timeout = 75\n[processes]\nworker = "{CELERY.replace("shop", "shop.celery")}{option}"\n'
        )
        return alarms(review({"fly.toml": config} | files))

    assert (alarms_with(" -B"), alarms_with("")) == ([], ["scheduler-missing"])


@pytest.mark.parametrize(
    ("command", "severities"),
    [
        (f"celery -A shop purge -f || true; exec {CELERY}", ["error"]),
        (f"{CELERY} --purge", ["error"]),
        (f"celery -A shop purge; exec {CELERY}", []),
    ],
)
def test_a_purge_at_each_start_erases_the_queue(command, severities):
    report = review(
        {"render.yaml": json.dumps({"services": [{"type": "worker", "name": "a", "startCommand": command}]})}
    )
    assert [row["severity"] for row in findings(report, "queue-can-be-erased")] == severities


def test_the_count_is_asked_only_where_it_matters():
    files = {"Procfile": "worker: bundle exec sidekiq\nclock: celery -A shop beat\n"}
    assert [row["id"] for row in review(files)["questions"] if "replicas" in row["id"]] == ["replicas:app/clock"]
    assert "scheduler-duplicated" in alarms(review(files, answers={"replicas:app/clock": "several"}))


@pytest.mark.parametrize(
    "line",
    [
        "bundle exec sidekiq -t {} -c 60",
        "bundle exec  sidekiq -q 'a' -c ${{THREADS:-60}} --timeout={}",
        "cd api && gunicorn a --timeout 60 --graceful-timeout {} -b :$PORT",
    ],
)
def test_on_heroku_a_change_fits_the_wait_to_the_grace(line):
    text = "# jobs\r\nworker:  {}\r\nother: sleep 60\r\n"
    files = {"Procfile": text.format(line.format(60))}
    report = review(files)

    assert (alarms(report), report["advice"]) == (["grace-too-short"], [])
    assert "longer than 25 s" in json.dumps(report["changes"])
    assert fixed(files)["Procfile"] == text.format(line.format(25))
    assert alarms(review(fixed(files))) == []


@pytest.mark.parametrize(
    "files",
    [
        {"Procfile": "worker: bundle exec sidekiq\n", "config/sidekiq.yml": ":timeout: 60\n"},
        {"Procfile": "worker: bin/jobs.sh\n", "bin/jobs.sh": f"#!/bin/sh\nexec {SIDEKIQ}\n"},
    ],
)
def test_a_wait_that_the_procfile_does_not_hold_gets_advice(files):
    report = review(files, ["Procfile"])
    (advice,) = report["advice"]
    assert (report["changes"], advice["diff"][0]["lines"][-1]["text"][-3:]) == ([], " 25")


def test_a_procfile_line_that_holds_a_secret_is_not_rewritten():
    report = review({"Procfile": f"worker: DB_PASSWORD=plum-cake-4471 {SIDEKIQ}\n"})
    assert report["changes"] == []
    assert "Lower `-t` to 25 s." in report["findings"][0]["message"]


def test_nobody_is_told_to_raise_herokus_grace():
    (finding,) = review({"Procfile": "worker: celery -A shop worker --pool=threads\n"})["findings"]
    assert finding["message"].endswith("Keep every task well under 30 s, or make it safe to run again.")


def test_heroku_yml_gives_each_process_its_dockerfile():
    manifest = f"""\
        build:
          docker:
            web: Dockerfile
        release:
          image: web
          command: [rails db:migrate]
        run:
          worker:
            command: [{SIDEKIQ}]
            image: web
    """
    report = review({"heroku.yml": manifest, "Dockerfile": DOCKERFILE})
    runtimes = {row["process"]: (row["kind"], row["runtime"]) for row in report["verdicts"]}
    assert runtimes == {
        "release": ("pre-deploy", "rails"),
        "worker": ("resident", "sidekiq"),
        "web": ("resident", "puma"),
    }


@pytest.mark.parametrize(("policy", "severities"), [("allkeys-lru", ["error"]), (None, ["error"]), ("noeviction", [])])
def test_a_render_key_value_store_must_not_evict_the_queue(policy, severities):
    url = {"key": "REDIS_URL", "fromService": {"type": "keyvalue", "name": "q", "property": "connectionString"}}
    worker = {"type": "worker", "name": "jobs", "startCommand": "bundle exec sidekiq", "envVars": [url]}
    store = {"type": "keyvalue", "name": "q", "maxmemoryPolicy": policy}
    report = review({"render.yaml": json.dumps({"services": [worker, store]})})
    assert [row["severity"] for row in findings(report, "queue-can-be-erased")] == severities


def test_a_render_projects_staging_can_reach_productions_database():
    url = {"key": "DATABASE_URL", "fromDatabase": {"name": "db", "property": "connectionString"}}
    worker = {"type": "worker", "startCommand": SIDEKIQ, "envVars": [url]}
    environments = [
        {"name": "Production", "services": [{"name": "jobs", **worker}], "databases": [{"name": "db"}]},
        {"name": "staging", "services": [{"name": "test-jobs", **worker}]},
    ]
    files = {"render.yaml": json.dumps({"projects": [{"name": "shop", "environments": environments}]})}
    assert alarms(review(fixed(files))) == ["environments-share-backend"]


def test_each_container_of_an_ecs_task_has_its_own_grace_and_fargate_caps_it():
    files = {
        "task.json": task({"name": "web", "command": ["uvicorn", "a:b"]}, {"name": "jobs", "command": CELERY.split()})
    }
    assert edits(review(files)) == {"containerDefinitions.jobs.stopTimeout": 75}
    assert json.loads(fixed(files)["task.json"])["containerDefinitions"][1]["stopTimeout"] == 75
    slow = review({"task.json": task({"name": "jobs", "command": CELERY.replace("60", "600").split()})})
    assert (alarms(slow), slow["changes"]) == (["grace-too-short"], [])


def test_json_with_an_escaped_emoji_is_read_and_edited():
    name = "jobs \N{ROCKET}"
    files = {"task.json": task({"name": name, "command": CELERY.split()})}
    (container,) = json.loads(fixed(files)["task.json"])["containerDefinitions"]

    assert "\\ud83d\\ude80" in files["task.json"]
    assert (grace(review(files), name), container["name"], container["stopTimeout"]) == (30, name, 75)


def test_saved_answers_and_templates_of_ecs_are_read():
    definition = task({"name": "beat", "command": ["celery", "beat"]}, cpu="CPU").replace('"CPU"', "${cpu}")
    service = {
        "serviceName": "a",
        "taskDefinition": "arn:aws:ecs:eu-west-1:0:task-definition/shop:4",
        "desiredCount": 2,
    }
    files = {"task.json": f'{{"taskDefinition": {definition}}}', "service.json": json.dumps({"services": [service]})}
    assert alarms(review(files, list(files))) == ["scheduler-duplicated"]


@pytest.mark.parametrize(
    ("lines", "seconds", "problems"),
    [
        ("TimeoutStopSec=1min 30s\nTimeoutSec=2m", 120, []),
        ("TimeoutStopSec=300\nTimeoutStopSec=", 90, []),
        ("TimeoutStopSec=300 # five minutes", 90, ["invalid_value"]),
        ("[Unit]\nTimeoutStopSec=300", 90, ["misplaced_key"]),
        ("TimeoutStopSec=infinity", 86400, []),
    ],
)
def test_a_units_grace_is_what_systemd_takes(lines, seconds, problems):
    report = review(unit(lines))
    assert (grace(report, "shop"), codes(report["problems"])) == (seconds, problems)


def test_celery_multi_is_signalled_alone_only_by_stopwait():
    start = "/bin/sh -c 'celery -A shop multi start $NODES --time-limit=60'"
    assert alarms(review(unit("Type=forking", start))) == ["stop-signal-mismatch"]
    for stop in ("/bin/celery multi stopwait w1", "/bin/sh -c '${CELERY_BIN} multi stopwait ${NODES}'"):
        assert alarms(review(unit(f"Type=forking\nExecStop={stop}", start))) == []


@pytest.mark.parametrize(
    ("files", "written"),
    [
        (unit(), "KillMode=mixed\n"),
        (unit(command="/bin/env rq worker"), "KillMode=mixed\nTimeoutStopSec=195\n"),
        (unit("TimeoutStopSec=5\nTimeoutSec=10", f"/bin/env {SIDEKIQ}"), "TimeoutStopSec=5\nTimeoutSec=65\n"),
        (unit(command="/bin/env php artisan \\\n# why\n  queue:work --max-jobs=9"), "--max-jobs=9\nRestart=always\n"),
        (unit("KillMode=mixed", f"/bin/sh -c 'cd /; {CELERY}'"), f"'cd /; exec {CELERY}'\n"),
        (unit() | {"shop.service.d/a.conf": "[Service]\nKillMode=control-group"}, "[Service]\nKillMode=mixed"),
    ],
)
def test_systemd_accepts_an_edited_unit(files, written, tmp_path):
    after = fixed(files)
    for path, text in after.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    command = [require("systemd-analyze", install="systemd"), "verify", "--man=no", tmp_path / "shop.service"]
    verified = subprocess.run(command, capture_output=True, text=True, check=False)

    assert written in "".join(after.values())
    assert verified.returncode == 0, verified.stderr
    assert "shop.service" not in verified.stderr


@pytest.mark.parametrize(
    "files",
    [
        unit('Environment=A=1 "DB_PASSWORD=plum-cake-4471" SALT=fig-roll-9921'),
        kamal("servers: [a]\nenv:\n  DB_PASSWORD: <%= ENV.fetch('A', 'plum-cake-4471') %>\n  SALT: fig-roll-9921\n"),
        {"fly.toml": 'app = "a"\n[env]\nDB_PASSWORD = "plum-cake-4471"\nSALT = "fig-roll-9921"\n'},
        {
            "Procfile": "web: SALT=fig-roll-9921 gunicorn a\n",
            "app.json": '{"env": {"DB_PASSWORD": {"value": "plum-cake-4471"}}}',
        },
        {
            "render.yaml": "services:\n- type: worker\n  name: a\n  envVars:\n"
            "  - key: DB_PASSWORD\n    value: plum-cake-4471\n"
        },
        {"task.json": task({"name": "a", "environment": [{"name": "SALT", "value": "fig-roll-9921"}]})},
    ],
)
def test_secrets_are_masked(files):
    shown = repr((engine.read(inputs(files)).sources, review(files)))
    assert review(files)["verdicts"]
    assert "plum-cake" not in shown
    assert "fig-roll" not in shown


def test_units_in_a_subfolder_belong_to_the_app_above():
    files = {"api/manage.py": b"", "api/ops/shop.service": unit()["shop.service"].encode()}
    assert search(MemoryTree(files)).chosen.app == "api"


def test_a_job_for_a_failed_deploy_is_no_step_of_a_deploy():
    spec = "name: a\njobs:\n- name: undo\n  kind: FAILED_DEPLOY\n  run_command: rails db:migrate\n"
    assert verdict(review({"app.yaml": spec}), "undo")["why"] == "Runs only after a deploy has failed."


def test_too_many_process_groups_are_refused():
    groups = "".join(f'g{number} = "a"\n' for number in range(101))
    assert codes(review({"fly.toml": f'app = "a"\n[processes]\n{groups}'})["problems"]) == ["limit_exceeded"]


@pytest.mark.parametrize("case", HOSTED, ids=str)
def test_every_process_that_a_deploy_stops_has_a_lane_in_the_timeline(case):
    report = engine.check(case.inputs())
    lanes = {lane["process"] for rollout in report["rollouts"] for lane in rollout["lanes"]}
    assert lanes == {row["process"] for row in report["verdicts"] if row["kind"] == "resident"}


@pytest.mark.parametrize(
    ("files", "setting"),
    [
        (unit("TimeoutStopSec=120\nRestart=always"), "KillMode=mixed"),
        ({"Procfile": f"worker: {SIDEKIQ}\n"}, "worker: bundle exec sidekiq -t 25"),
    ],
)
def test_a_setting_is_shown_as_its_file_would_have_it(files, setting):
    assert review(files)["verdicts"][0]["settings"] == [setting]
