"""Servers that a framework generates, and tools that only rebuild files."""

import pytest

from tests.support.runtimes import program, report

TIMER = 'import cron from "node-cron";\nexport default () => { cron.schedule("0 9 * * *", mail); };\n'
NUXT = {"nuxt.config.ts": "export default {}"}
SVELTEKIT = {"package.json": '{"devDependencies": {"@sveltejs/adapter-node": "5"}}'}
REMIX = {"package.json": '{"dependencies": {"@remix-run/serve": "2"}}'}


@pytest.mark.parametrize(
    ("command", "files", "loaded"),
    [
        ("node .output/server/index.mjs", NUXT, "server/plugins/mail.ts"),
        ("nuxt start", NUXT, "server/plugins/mail.js"),
        ("node build", SVELTEKIT, "src/hooks.server.ts"),
        ("node ./build/index.js", SVELTEKIT, "src/hooks.server.js"),
        ("remix-serve build/server/index.js", REMIX, "app/entry.server.tsx"),
    ],
)
def test_a_generated_server_runs_what_the_files_that_it_loads_start(command, files, loaded):
    assert (program(command, files).role, program(command, files).schedule) == ("web", None)
    assert report(command, files)["summary"]["status"] == "unverified"
    assert program(command, {**files, "other.js": "", loaded: TIMER, "server/plugins/a.ts": ""}).schedule
    assert program(command).role == "unknown"


def test_nuxt_with_a_schedule_of_its_own_stays_unknown():
    assert program("nuxt start", {"nuxt.config.ts": "export default {nitro: {scheduledTasks: {}}}"}).role == "unknown"


@pytest.mark.parametrize(
    ("command", "role"),
    [
        ("npx tailwindcss -i a.css --watch", "helper"),
        ("vite build -w", "helper"),
        ("esbuild a.js --minify", "one-off"),
        ("vite", "web"),
        ("esbuild --watch --serve", "unknown"),
    ],
)
def test_a_builder_holds_no_work_unless_it_serves(command, role):
    assert program(command).role == role
