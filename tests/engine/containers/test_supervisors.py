from textwrap import dedent

import pytest

from nebula_review.engine.base.facts import Origin
from nebula_review.engine.model.container import programs_in
from nebula_review.engine.model.programs import Response, Role
from nebula_review.engine.model.stopping import predict
from tests.support.containers import CELERY, QUEUE, container, files_for, tree
from tests.support.engine import read

SCHEDULE = "* * * * * {}cd /app && php artisan schedule:run >> /dev/null 2>&1"


def supervised(config, files=None, **service):
    dockerfile = 'FROM python:3.13\nWORKDIR /app\nCOPY . .\nCMD ["supervisord", "-n", "-c", "sv.conf"]'
    return container(dockerfile, {"sv.conf": config, **(files or {})}, **service)


def program(name, *settings):
    return "\n".join((f"[program:{name}]", f"command={CELERY}", *settings, ""))


def test_supervisord_s_defaults_point_at_the_section():
    (child,) = supervised("; jobs\n" + program("jobs")).root.children
    facts = (child.signal, child.deadline.seconds, child.copies, child.restart)
    assert [fact.value for fact in facts] == ["SIGTERM", 10, 1, "on-failure"]
    assert {(fact.origin, fact.where.line) for fact in facts} == {(Origin.DEFAULT, 2)}


def test_supervisord_s_settings_are_read_with_their_lines():
    settings = ("stopsignal = INT ; softly", "StopWaitSecs: %(ENV_WAIT)s", "numprocs=%(ENV_COUNT)s", "autorestart=True")
    (child,) = supervised(program("jobs", *settings), environment={"WAIT": "75", "COUNT": "3"}).root.children
    facts = (child.signal, child.deadline.seconds, child.copies, child.restart)
    assert [(fact.value, fact.where.line) for fact in facts] == [("SIGINT", 3), (75, 4), (3, 5), ("always", 6)]
    assert child.deadline.variable == "WAIT"


def test_a_deadline_that_we_cannot_see_is_unknown():
    (child,) = supervised(program("jobs", "stopwaitsecs=%(ENV_WAIT)s"), env_file="missing.env").root.children
    assert child.deadline.seconds.value is None


def test_groups_stop_by_priority_and_then_by_name_from_the_end():
    config = "".join((*map(program, "bacd"), program("last", "priority=1"), "[group:e]\nprograms=c, d\npriority=5\n"))
    turns = {child.name: child.turn for child in supervised(config).root.children}
    assert turns == {"b": 0, "a": 1, "c": 2, "d": 2, "last": 3}


@pytest.mark.parametrize(
    ("setting", "opaque"),
    [("autostart=%(ENV_ON)s", False), ("numprocs=%(ENV_NONE)s", False), ("autostart=false", True)],
)
def test_a_program_that_is_not_started_is_left_out(setting, opaque):
    found = supervised(program("a") + program("b", setting), environment={"ON": "false", "NONE": "0"})
    assert [child.name for child in found.root.children] == ["a"]
    assert found.opaque == opaque


def test_includes_are_relative_to_the_config_and_do_not_nest():
    files = {"conf.d/a.conf": program("a") + "[include]\nfiles=../sv.conf ../b.conf", "b.conf": program("b")}
    assert [child.name for child in supervised("[include]\nfiles = conf.d/*.conf", files).root.children] == ["a"]


@pytest.mark.parametrize("target", ["/etc/supervisord.conf", "/etc/supervisor/conf.d/", "/etc/supervisor.d/jobs.ini"])
def test_supervisord_finds_its_config_without_being_told(target):
    found = container(f"FROM debian\nCOPY jobs.conf {target}", {"jobs.conf": program("a")}, command="supervisord -n")
    assert tree(found.root) == "supervisord(celery-worker)"


def test_a_program_has_its_own_variables_folder_and_shell():
    config = """
        [program:jobs]
        directory=/app/bin
        environment=LIMIT="45",OTHER='a, b'
        command=./work.sh
        [program:migrate]
        command=python manage.py migrate
        autorestart=false
    """
    found = supervised(dedent(config), {"bin/work.sh": "#!/bin/sh\ncelery worker --time-limit $LIMIT"})
    assert tree(found.root) == "supervisord(work.sh(celery-worker))"
    assert next(programs_in(found.root)).program.work.longest.value == 45
    assert [step.migration is not None for step in found.start_up] == [True]


def test_a_broken_supervisord_config_is_unknown_and_its_line_is_named():
    model = read(files_for("FROM debian\nCOPY . .", {"supervisord.conf": "[program:a]\noops"}, command="supervisord"))
    assert [(gap.where.file, gap.where.line) for gap in model.gaps] == [("supervisord.conf", 2)]
    assert model.workloads[0].container.opaque


def test_the_team_s_s6_services_and_entrypoint_scripts_join_the_image_s():
    files = {
        "etc/s6-overlay/s6-rc.d/jobs/run": f"#!/command/execlineb -P\nwith-contenv\ns6-setuidgid www-data\n{QUEUE}",
        "etc/s6-overlay/s6-rc.d/user/contents.d/jobs": "",
        "etc/s6-overlay/s6-rc.d/unused/run": "#!/bin/sh\nexec php artisan horizon",
        "etc/s6-overlay/s6-rc.d/warm/up": "/etc/s6-overlay/s6-rc.d/warm/run",
        "etc/s6-overlay/s6-rc.d/warm/run": "#!/bin/sh\nwarm-cache",
        "etc/s6-overlay/s6-rc.d/user/contents.d/warm": "",
        "etc/services.d/clock/run": "#!/command/with-contenv sh\nexec php artisan schedule:work",
        "etc/entrypoint.d/60-migrate.sh": "php artisan migrate --force",
    }
    found = container("FROM serversideup/php:8.4-fpm-nginx\nCOPY etc /etc", files)
    assert tree(found.root) == "s6(nginx, php-fpm, laravel-queue, laravel-scheduler)"
    assert found.root.children[-1].deadline.seconds.value == 3
    assert [step.where.file for step in found.start_up] == ["etc/entrypoint.d/60-migrate.sh"]


@pytest.mark.parametrize(
    ("lines", "command"),
    [
        ("COPY system /etc/cron.d/app", "cron -f"),
        ("COPY system /etc/cron.d/app\nRUN crontab /etc/cron.d/app", "cron -f"),
        ("COPY user /etc/crontabs/root", "crond -f -l 2"),
        (f'RUN echo "{SCHEDULE.format("www-data ")}" >> /etc/crontab', "cron -f"),
        (f'RUN (crontab -l; echo "{SCHEDULE.format("")}") | crontab -', "cron -f"),
        (f"RUN cat <<'EOF' | crontab -\n{SCHEDULE.format('')}\nEOF", "cron -f"),
        ("COPY user /app/crontab", "supercronic -quiet /app/crontab"),
        ("COPY user /etc/crontabs/root", "sh -c 'crond && exec php-fpm'"),
        ("COPY system /etc/cron.d/app", "sh -c 'service cron start; tail -f /var/log/cron.log'"),
    ],
)
def test_a_crontab_line_makes_the_container_a_scheduler(lines, command):
    files = {"system": "# note\nPATH=/bin\n" + SCHEDULE.format("app "), "user": SCHEDULE.format("")}
    programs = [path.program for path in programs_in(container(f"FROM php\n{lines}", files, command=command).root)]
    assert [program.runtime for program in programs if program.role is Role.SCHEDULER] == ["laravel-schedule-run"]


def test_a_crontab_of_other_commands_is_a_schedule_of_its_own():
    found = container("FROM debian\nCOPY jobs /", {"jobs": "@daily send-invoices"}, command="supercronic /jobs")
    assert [(task.name, task.frequency) for task in found.root.schedule.tasks] == [("send-invoices", "@daily")]


@pytest.mark.parametrize(
    ("image", "command", "script", "reached"),
    [
        ("node:22", "npm start", CELERY, False),
        ("node:22", "npm run start", f"exec {CELERY}", True),
        ("node:22-alpine", "pnpm start", CELERY, True),
        ("node:22", "yarn start", f"exec {CELERY}", False),
        ("oven/bun", "bun run start", CELERY, True),
        ("node:22-alpine", "npm start -- worker", "npm run other --", True),
    ],
)
def test_package_scripts(image, command, script, reached):
    files = {"package.json": f'{{"scripts": {{"start": "{script}", "other": "celery"}}}}'}
    found = container(f"FROM {image}\nCOPY . .", files, command=command)
    (outcome,) = predict(found.root, "SIGTERM", None).outcomes
    assert outcome.program.runtime == "celery-worker"
    assert (outcome.response is Response.DRAINS) == reached


@pytest.mark.parametrize("text", ["{", "[]", '{"scripts": 3}', '{"scripts": {"start": 3}}'])
def test_a_package_script_that_we_cannot_read_is_unknown(text):
    assert container("FROM node\nCOPY . .", {"package.json": text}, command="npm start").opaque
