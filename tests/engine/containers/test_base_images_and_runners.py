"""Base images with an init of their own, and the runners of a package's scripts."""

import json

import pytest

from tests.support.containers import CELERY, container, reviewed, tree
from tests.support.engine import alarms, read, review, verdict

NODE = "FROM node:22-alpine\nWORKDIR /app\nCOPY . .\n"
SERVER = 'const http = require("http");\nhttp.createServer(handle).listen(3000);\n'
WORKER = """\
const { Worker } = require("bullmq");
const worker = new Worker("mail", send);
process.on("SIGTERM", async () => { await worker.close(); });
"""
SCRIPTS = {"db": "prisma migrate deploy", "up:web": "node web.js", "up:jobs": "node jobs.js", "up:jobs:old": "false"}
PACKAGE = {"package.json": json.dumps({"scripts": SCRIPTS}), "web.js": SERVER, "jobs.js": WORKER}
RUN = f"#!/bin/sh\nexec {CELERY}\n"
PHUSION = "FROM phusion/baseimage:noble\nCOPY service /etc/service\n"


@pytest.mark.parametrize(
    ("command", "expected", "first"),
    [
        ("run-s db up:jobs", "run-s(npm(sh -c(bullmq)))", ["prisma migrate deploy"]),
        ("run-p -l up:*", "run-p(npm(sh -c(node)), npm(sh -c(bullmq)))", []),
        (
            "npm-run-all db -p up:web up:jobs",
            "npm-run-all(npm(sh -c(node)), npm(sh -c(bullmq)))",
            ["prisma migrate deploy"],
        ),
        ("run-s up:web up:jobs", "run-s(npm(sh -c(node)))", []),
        ("run-p up:web absent", "unknown", []),
    ],
)
def test_npm_run_all_starts_its_scripts_in_their_turns(command, expected, first):
    found = container(NODE.replace("-alpine", ""), PACKAGE, command=command)
    assert (tree(found.root), [program.name for program in found.start_up]) == (expected, first)


def test_npm_run_all_keeps_the_signal_from_a_worker():
    assert "signal-not-forwarded" in str(alarms(reviewed(NODE, PACKAGE, command="run-s db up:jobs")))
    assert "signal-not-forwarded" not in str(alarms(reviewed(NODE, PACKAGE, command="npm run up:jobs")))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("nx serve jobs", "nx(bullmq)"),
        ("node node_modules/nx/bin/nx.js run jobs:direct", "nx(bullmq)"),
        ("nx other jobs", "unknown"),
        ("nx serve absent", "unknown"),
    ],
)
def test_a_target_of_nx_leads_to_its_program(command, expected):
    targets = {
        "build": {"executor": "@nx/esbuild:esbuild", "options": {"main": "apps/jobs/main.js"}},
        "serve": {"executor": "@nx/js:node", "options": {"buildTarget": "jobs:build"}},
        "direct": {"executor": "nx:run-commands", "options": {"cwd": "{projectRoot}", "command": "node main.js"}},
        "other": {"executor": "@acme/tool:run", "options": {"command": "node apps/jobs/main.js"}},
    }
    files = {"apps/jobs/project.json": json.dumps({"name": "jobs", "targets": targets}), "apps/jobs/main.js": WORKER}
    assert tree(container(NODE, files, command=command).root) == expected


@pytest.mark.parametrize(
    ("command", "role"),
    [
        ("node node_modules/prisma/build/index.js migrate deploy", "one-off"),
        ("node node_modules/vite/bin/vite.js preview", "web"),
        ("node node_modules/acme/bin/vite.js preview", "unknown"),
        ("node node_modules/pm2/bin/pm2-runtime start api/src/index.ts", "web"),
        ("corepack pnpm install", "one-off"),
        ("node api/dist", "web"),
        ("node other/dist", "unknown"),
        ("playwright test", "one-off"),
        ("playwright test --ui-port=8080", "unknown"),
        ("poetry install", "one-off"),
        ("poetry shell", "unknown"),
        ("fastify start app.js", "web"),
        ("php bin/console --env=dev server:run", "web"),
        ("php bin/console --env=dev app:sync", "unknown"),
    ],
)
def test_a_command_has_its_role_however_it_is_written(command, role):
    assert verdict(reviewed(NODE, {"api/src/index.ts": SERVER}, command=command), "app")["role"] == role


def test_my_init_runs_its_scripts_and_then_the_services_that_are_not_down():
    files = {
        "service/jobs/run": RUN,
        "service/old/run": "#!/bin/sh\nexec gunicorn shop.wsgi\n",
        "service/old/down": "\n",
        "10.sh": "#!/bin/sh\npython manage.py migrate\n",
    }
    found = container(f"{PHUSION}COPY 10.sh /etc/my_init.d/\n", files)
    assert tree(found.root) == "my_init(celery-worker)"
    assert [program.name for program in found.start_up] == ["manage.py migrate"]


@pytest.mark.parametrize(("variables", "is_cut"), [({}, True), ({"KILL_PROCESS_TIMEOUT": "90"}, False)])
def test_my_init_kills_a_service_after_its_own_timeout(variables, is_cut):
    report = reviewed(PHUSION, {"service/jobs/run": RUN}, environment=variables, stop_grace_period="120s")
    assert verdict(report, "app")["stop"]["cut_inside"] is is_cut
    assert report["summary"]["status"] != "safe"


def test_passengers_nginx_runs_only_where_it_is_given_a_site():
    base = "FROM phusion/passenger-ruby33:3.1\n"
    site = container(f"{base}COPY site.conf /etc/nginx/sites-enabled/\n", {"site.conf": "server {}"})
    assert (tree(site.root), site.root.children[0].signal.value) == ("my_init(nginx)", "SIGQUIT")
    assert tree(container(base).root) == "unknown"


@pytest.mark.parametrize(("base", "expected"), [("alpine", "s6(celery-worker)"), ("alpine-nginx", "unknown")])
def test_a_plain_base_of_linuxserver_starts_s6(base, expected):
    dockerfile = f"FROM ghcr.io/linuxserver/baseimage-{base}:3.21\nCOPY run /etc/services.d/jobs/run\n"
    assert tree(container(dockerfile, {"run": RUN}).root) == expected


def test_chainguards_node_takes_a_script_for_its_command():
    dockerfile = 'FROM cgr.dev/chainguard/node\nWORKDIR /app\nCOPY . .\nCMD ["jobs.js"]\n'
    assert tree(container(dockerfile, PACKAGE).root) == "bullmq"


@pytest.mark.parametrize(("volumes", "role"), [([".:/app"], "helper"), ([], "unknown"), (["data:/app"], "unknown")])
def test_a_build_with_only_a_prompt_is_a_workspace_if_the_sources_are_mounted(volumes, role):
    report = reviewed("FROM ruby:3.3\nWORKDIR /app\n", volumes=volumes)
    assert (verdict(report, "app")["role"], report["summary"]["status"]) == (role, "unverified")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"package.json": '{\n  "name": "@team/shop"}'}, "celery-worker"),
        ({"pyproject.toml": '[project]\nname = "shop"\n'}, "celery-worker"),
        ({"composer.json": '{"homepage": "https://github.com/team/shop"}'}, "celery-worker"),
        ({"package.json": '{"name": "site", "author": {"name": "shop"}}'}, "unknown"),
        ({"composer.json": '{"homepage": "https://github.com/team/shop-site"}'}, "unknown"),
    ],
)
def test_a_config_in_another_folder_deploys_the_dockerfile_of_a_project_of_that_name(files, expected):
    config = {"examples/compose.yaml": "services:\n  app: {image: team/shop}\n"}
    dockerfile = {"Dockerfile": 'FROM python:3.13\nCMD ["celery", "worker"]\n'}
    (workload,) = read({**config, **dockerfile, **files}).workloads
    assert tree(workload.container.root) == expected
    assert not workload.container.image.stop_signal.certain


@pytest.mark.parametrize(("name", "role"), [("shop", "worker"), ("other", "unknown")])
def test_a_workflow_may_export_the_tags_of_its_build(name, role):
    steps = [
        {"run": f'echo "TAGS=team/{name}:$VERSION" >> $GITHUB_ENV'},
        {"uses": "docker/build-push-action@v6", "with": {"file": "One.Dockerfile", "tags": "${{ env.TAGS }}"}},
    ]
    files = {
        "compose.yaml": "services:\n  app: {image: team/shop}\n",
        ".github/workflows/ci.yml": json.dumps({"jobs": {"publish": {"steps": steps}}}),
        "One.Dockerfile": 'FROM python:3.13\nCMD ["celery", "worker"]\n',
        "Two.Dockerfile": 'FROM python:3.13\nCMD ["daphne", "shop.asgi"]\n',
    }
    assert verdict(review(files), "app")["role"] == role


@pytest.mark.parametrize(
    ("name", "variables", "role"),
    [
        ("db", ["POSTGRES_PASSWORD=a"], "store"),
        ("sql", ["MYSQL_ROOT_PASSWORD=a", "MYSQL_ROOT_HOST=%"], "store"),
        ("db", ["POSTGRES_PASSWORD=a", "POSTGRES_HOST=other"], "unknown"),
        ("db", [], "unknown"),
        ("app", ["POSTGRES_PASSWORD=a"], "unknown"),
    ],
)
def test_a_database_is_known_by_its_name_and_the_variable_that_sets_it_up(name, variables, role):
    config = json.dumps({"services": {name: {"image": "team/shop:3", "environment": variables}}})
    assert verdict(review({"compose.yaml": config}), name)["role"] == role
