"""The ways in which a Node.js image gets to its programs."""

import json

import pytest

from tests.support.containers import container, reviewed, tree

DOCKERFILE = "FROM node:24-alpine\nWORKDIR /app\nCOPY . .\n"
SERVER = "express().listen(80);\n"


def scripts(**own):
    return json.dumps({"scripts": own})


MONOREPO = {
    "package.json": scripts(start="pnpm -r start"),
    "pnpm-workspace.yaml": "packages:\r\n  - 'apps/*'\r\n",
    "apps/api/package.json": scripts(start="node a.js", daemon="pm2 start a.js"),
    "apps/api/a.js": SERVER,
    "apps/types/package.json": scripts(start="tsc"),
    "apps/ui/package.json": scripts(start="vite"),
    "other/package.json": scripts(start="http-server"),
}


@pytest.mark.parametrize(
    ("command", "files", "expected"),
    [
        ("npx -y prisma@6.5.0 generate", {}, "prisma"),
        ("npx @team/tool", {}, "unknown"),
        ("node node_modules/.bin/webpack serve", {}, "webpack"),
        ("encore dev --watch", {}, "asset-builder"),
        ("encore dev-server", {}, "encore"),
        ("react-scripts --openssl-legacy-provider start", {}, "react-scripts"),
        ("jest --ci", {}, "tests"),
        ("jest --watch", {}, "unknown"),
        ("sh -c 'cross-env A=b && vite'", {}, "vite"),
        ("nodemon --config n.json", {"n.json": '{"exec": "tsc && node a.js"}', "a.js": SERVER}, "nodemon(node)"),
        ("nodemon --config n.json a.js", {"a.js": SERVER}, "unknown"),
        ("pnpm -r start", MONOREPO, "pnpm(node, vite)"),
        ("pnpm -r missing", MONOREPO, "unknown"),
        ("sh -c 'pm2 delete all; pnpm run --parallel daemon && pm2 logs'", MONOREPO, "sh(sh -c(), PM2(node) &)"),
    ],
)
def test_a_launcher_leads_to_its_programs(command, files, expected):
    assert tree(container(DOCKERFILE, files, command=command).root) == expected


def test_how_pnpm_stops_several_scripts_is_a_gap():
    report = reviewed(DOCKERFILE, MONOREPO, command="pnpm -r start")
    assert "assumed_signal" in {gap["code"] for gap in report["gaps"]}


@pytest.mark.parametrize(("entry", "expected"), [("worker.js", "node-worker"), ("report.js", "unknown")])
def test_a_workers_loop_may_be_in_a_file_that_it_imports(entry, expected):
    files = {
        entry: 'import { poll } from "./jobs/feeds";\npoll();\n',
        "jobs/feeds.js": "export async function poll() { while (true) { await next(); } }\n",
    }
    assert tree(container(DOCKERFILE, files, command=f"node {entry}").root) == expected


@pytest.mark.parametrize("option", [["-w", "${PART}"], ["--workspace=${PART}"], ["--prefix", "${PART}"]])
def test_npm_expands_a_variable_in_its_options(option):
    dockerfile = f"{DOCKERFILE}ENV PART=apps/api\nCMD {json.dumps(['npm', 'run', 'start', *option])}\n"
    assert tree(container(dockerfile, MONOREPO).root) == "npm(node)"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({"delay": 2}, "nodemon(node)"), ({"exec": "vite"}, "nodemon(vite)"), ({"execMap": {"js": "x"}}, "unknown")],
)
def test_nodemon_may_have_its_settings_in_the_package(settings, expected):
    files = {"package.json": json.dumps({"main": "a.js", "nodemonConfig": settings}), "a.js": SERVER}
    assert tree(container(DOCKERFILE, files, command="nodemon").root) == expected
