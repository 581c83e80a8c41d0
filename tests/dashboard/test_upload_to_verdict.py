"""The whole way on real processes: embedded, and with PostgreSQL, Redis, gunicorn and a separate worker."""

import json
import subprocess

from tests.support.web import LARAVEL_APP, many_services


def test_a_push_gets_the_report_that_check_gives(service, tmp_path):
    [author] = service.create_accounts("author@example.com")
    large = {"services.toml": many_services(20).encode()}

    for project, files in (("app", LARAVEL_APP), ("large", large)):
        folder = tmp_path / project
        for path, data in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        check, push = (
            subprocess.run(
                ["nebula-review", *command, "services.toml", "--format", "json"],
                cwd=folder,
                env=service.client_environment(author),
                capture_output=True,
                text=True,
            )
            for command in (["check"], ["push", "--project", project, "--wait", "verdict", "--timeout", "60"])
        )
        assert push.returncode == check.returncode, push.stderr
        assert push.stdout == check.stdout, push.stderr
        [review] = service.request("GET", f"/api/v1/projects/{project}/reviews", author).json()["items"]
        assert review["state"] == "complete"
        assert review["summary"] == json.loads(check.stdout)["summary"]
        assert review["url"] in push.stderr
    assert "Traceback" not in service.logs
