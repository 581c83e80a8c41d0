"""Set-ups that look like a fault and are none, and faults that are easy to overlook."""

import json

import pytest

from tests.support.engine import alarms, edits, findings, review, verdict

IMAGE = "serversideup/php:8.4-frankenphp"
WORKER = "php artisan queue:work"
LARAVEL = {
    "composer.lock": json.dumps({"packages": [{"name": "laravel/framework", "version": "v12.41.1"}]}),
    "artisan": "<?php",
    "Dockerfile": "FROM serversideup/php:8.4-cli\nCOPY . .",
}
EVICTING = {"image": "redis:7", "command": "redis-server --maxmemory 1gb --maxmemory-policy allkeys-lru"}


def compose(files=None, answers=(), **services):
    filled = {
        name: {"restart": "always", **({} if "build" in keys else {"image": IMAGE}), **keys}
        for name, keys in services.items()
    }
    return review({"compose.yaml": json.dumps({"services": filled}), **(files or {})}, answers=answers)


def nebula(text, files=None):
    return review({"services.toml": f'schema = 1\nproject = "mill"\n{text}', **(files or {})})


def staged(variables, staging=""):
    return nebula(f"""
        [services.shop]
        image = "example/shop:1"
        port = 8080
        variables = {{ {variables} }}
        [services.db.database]
        engine = "postgres"
        [environments.staging.services.shop.variables]
        {staging}
    """)


def scripted(script, keys=""):
    config = f"""
        [services.shop]
        git = {{ url = "https://git.example.com/shop.git", branch = "main" }}
        port = 8080
        {keys}
    """
    return nebula(config, {"Dockerfile": f'FROM {IMAGE}\nCOPY start /start\nCMD ["/start"]', "start": script})


class TestEnvironments:
    def test_the_full_name_of_productions_database_reaches_it_from_staging(self):
        own, theirs = 'DATABASE_URL = "${{db.DATABASE_URL}}"', 'DATABASE_URL = "postgres://db.%s.mill/shop"'
        assert alarms(staged(own, theirs % "production")) == ["environments-share-backend"]
        assert alarms(staged(own, theirs % "staging")) == []

    def test_a_redis_of_unknown_use_is_not_called_a_database(self):
        (finding,) = findings(staged('REDIS_URL = "redis://redis.example.com"'), "environments-share-backend")
        assert finding["severity"] == "warning"
        assert "production's Redis" in finding["message"]

    def test_a_key_that_is_sent_to_browsers_is_no_shared_credential(self):
        assert alarms(staged('VITE_PUSHER_APP_KEY = "abcd1234"')) == []
        assert alarms(staged('PUSHER_APP_KEY = "abcd1234"')) == ["environments-share-credential"]


class TestWhatNebulaCtrlTellsAContainer:
    def test_a_script_can_branch_on_the_name_of_its_process(self):
        script = f'#!/bin/sh\ncase "$NEBULA_PROCESS" in jobs) exec {WORKER};; *) exec frankenphp run;; esac'
        report = scripted(script, 'processes.jobs.command = ["/start"]')
        assert [verdict(report, name)["role"] for name in ("web", "jobs")] == ["web", "worker"]

    def test_a_migration_that_is_left_to_the_first_replica_does_not_race(self):
        script = '#!/bin/sh\n[ "${NEBULA_REPLICA_INDEX:-0}" = 0 ] && php artisan migrate --force\nexec frankenphp run'
        assert alarms(scripted(script, "scale.replicas = 3")) == []


class TestMigrations:
    SERVICE = '[services.{}]\nimage = "' + IMAGE + '"\nport = 8080\nvariables.AUTORUN_ENABLED = "true"\n'

    def test_a_service_that_depends_on_another_does_not_race_with_it(self):
        both = self.SERVICE.format("shop") + self.SERVICE.format("admin")
        (race,) = findings(nebula(both), "migration-race")
        assert "`shop/web` and `admin/web`" in race["message"]
        assert alarms(nebula(both + 'depends_on = ["shop"]')) == []

    def test_a_hook_is_not_suggested_for_data_on_a_volume(self):
        (note,) = findings(nebula(self.SERVICE.format("shop") + 'volumes.data = "/data"'), "migration-at-start")
        assert "pre_deploy" not in note["message"]


class TestSignals:
    @pytest.mark.parametrize("command", ["horizon", "octane:start --server=frankenphp"])
    def test_a_signal_that_is_wrong_even_if_our_assumptions_hold_is_a_warning(self, command):
        report = compose(app={"image": "example/shop", "command": f"php artisan {command}", "stop_signal": "SIGQUIT"})
        assert [finding["severity"] for finding in findings(report, "stop-signal-mismatch")] == ["warning"]

    def test_a_worker_whose_work_is_expendable_only_gets_a_short_grace(self):
        report = compose(pulse={"command": "php artisan pulse:check", "healthcheck": {"disable": True}})
        assert (alarms(report), edits(report)) == ([], {"services.pulse.stop_grace_period": "5s"})

    def test_the_grace_that_an_exec_will_need_is_named(self):
        report = compose(app={"command": ["sh", "-c", WORKER], "healthcheck": {"disable": True}})
        assert "`stop_grace_period` must then be 75 s" in report["changes"][0]["reason"]

    @pytest.mark.parametrize(
        "keys", [{"command": "celery worker", "stop_signal": "SIGQUIT"}, {"command": ["sh", "-c", "celery worker"]}]
    )
    def test_a_missing_deadline_is_named_before_the_change_that_would_bring_it_to_light(self, keys):
        assert "stop-deadline-unset" in alarms(compose(app={"image": "python:3.13", **keys}))

    def test_no_signal_is_offered_that_a_sibling_could_not_take_once_its_shell_is_gone(self):
        report = nebula("""
            [services.shop]
            image = "serversideup/php:8.4-fpm"
            docker.stop_signal = "SIGTERM"
            processes.jobs.command = ["sh", "-c", "php artisan horizon"]
        """)
        assert "stop-signal-mismatch" in alarms(report)
        assert "services.shop.docker.stop_signal" not in edits(report)


class TestQueues:
    @pytest.mark.parametrize(("volumes", "expected"), [([], ["queue-not-consumed"]), ([".:/var/www/html"], [])])
    def test_a_sqlite_queue_is_shared_only_through_a_volume(self, volumes, expected):
        worker = {"build": ".", "command": WORKER, "stop_grace_period": "75s", "volumes": volumes}
        assert alarms(compose(LARAVEL, worker=worker)) == expected

    @pytest.mark.parametrize(
        ("others", "expected"), [({}, ["queue-can-be-erased"]), ({"JOBS_URL": "redis://jobs.example.com"}, [])]
    )
    def test_bullmq_is_taken_to_use_the_only_redis_that_it_is_given(self, others, expected):
        files = {
            "Dockerfile": "FROM node:22\nWORKDIR /app\nCOPY . .",
            "jobs.js": 'const { Worker } = require("bullmq"); const w = new Worker("mail", send);\n'
            'process.on("SIGTERM", () => w.close());',
        }
        worker = {"build": ".", "command": "node jobs.js", "stop_grace_period": "1m"}
        worker["environment"] = {"REDIS_URL": "redis://redis", **others}
        assert alarms(compose(files, worker=worker, redis=EVICTING)) == expected

    def test_a_limit_that_only_the_broker_knows_is_asked_for(self):
        files = {"Dockerfile": "FROM python:3.13\nWORKDIR /app\nCOPY . ."}
        files["shop.py"] = "from celery import Celery\napp = Celery(broker='amqp://mq')\napp.conf.task_acks_late = True"
        worker = {"build": ".", "command": "celery -A shop worker --time-limit=2000", "stop_grace_period": "1h"}
        assert "celery-redelivery" in [question["id"] for question in compose(files, worker=worker)["questions"]]
        assert alarms(compose(files, {"celery-redelivery": 1800}, worker=worker)) == ["redelivery-too-early"]


class TestNeighbours:
    @pytest.mark.parametrize(("second", "expected"), [("./shop", ["scheduler-duplicated"]), ("./blog", [])])
    def test_the_mounted_folder_tells_apps_on_one_image_apart(self, second, expected):
        def scheduler(folder):
            keys = {"image": "serversideup/php:8.4-cli", "command": "php artisan schedule:work"}
            return keys | {"volumes": [f"{folder}:/var/www/html"]}

        assert alarms(compose(a=scheduler("./shop"), b=scheduler(second))) == expected

    def test_singleton_is_not_offered_where_the_last_named_process_is_unset(self):
        report = nebula("""
            [services.shop]
            image = "example/shop:1"
            port = 8080
            command = ["celery", "beat"]
            processes.jobs.command = ["/opt/jobs"]
            [environments.production.services.shop]
            unset = ["processes.jobs"]
        """)
        assert "scheduler-overlap" in alarms(report)
        assert not [path for path in edits(report) if path.endswith("singleton")]

    def test_beat_is_seen_among_joined_flags(self):
        worker = {"image": "example/shop", "command": "celery worker -EB", "scale": 2, "stop_grace_period": "1m"}
        assert alarms(compose(worker=worker)) == ["scheduler-duplicated"]

    @pytest.mark.parametrize(("second", "expected"), [("a", ["store-has-two-writers"]), ("b", [])])
    def test_two_stores_may_keep_their_own_folders_on_one_volume(self, second, expected):
        def postgres(folder):
            return {"image": "postgres:17", "volumes": ["./data:/data"], "environment": {"PGDATA": f"/data/{folder}"}}

        assert alarms(compose(a=postgres("a"), b=postgres(second))) == expected

    @pytest.mark.parametrize(("mode", "expected"), [("bridge", ["ssr-unreachable"]), ("service:web", [])])
    def test_localhost_reaches_a_renderer_on_the_same_network_stack(self, mode, expected):
        web = {"environment": {"INERTIA_SSR_URL": "http://127.0.0.1:13714"}}
        ssr = {"command": "php artisan inertia:start-ssr", "network_mode": mode, "healthcheck": {"disable": True}}
        assert alarms(compose(web=web, ssr=ssr)) == expected


class TestHealthChecks:
    def test_a_renderer_cannot_pass_the_check_of_the_images_web_server(self):
        assert alarms(compose(ssr={"command": "php artisan inertia:start-ssr"})) == ["health-check-mismatch"]

    def test_removing_a_check_that_the_team_wrote_needs_their_word(self):
        check = {"test": "curl -f http://localhost:7433"}
        worker = {"image": "example/shop", "command": "sidekiq", "stop_grace_period": "30s", "healthcheck": check}
        assert [change["safe"] for change in compose(worker=worker)["changes"]] == [False]


@pytest.mark.parametrize(
    ("image", "folder", "severity"), [("redis", "/data", "warning"), ("mariadb", "/var/lib/mysql", "error")]
)
def test_two_stores_on_one_volume_corrupt_it_only_if_they_write_the_same_files(image, folder, severity):
    config = f"""services:
      a: {{image: mysql, volumes: ["./data:/var/lib/mysql"]}}
      b: {{image: {image}, volumes: ["./data:{folder}"]}}
    """
    (finding,) = review({"compose.yaml": config})["findings"]
    assert (finding["rule"], finding["severity"]) == ("store-has-two-writers", severity)
    assert ("corrupts" in finding["message"]) is (severity == "error")
