import io
import json
import re
import sys
import tarfile

import pytest
import yaml

from nebula_review import engine, rendering
from tests.support.engine import alarms, edits, findings, inputs
from tests.support.kubernetes_tools import validate
from tests.support.manifests import BEAT, WEB, WORKER, chart, deployment_template, service, text_of

GRACE = "terminationGracePeriodSeconds: {{ .Values.worker.grace }}"
WORKER_CHART = chart(deployment_template("worker", WORKER, pod=GRACE), "worker:\n  grace: 30\n")
REDIS = (
    "dependencies:\n  - name: redis\n    version: 19.x.x\n    repository: oci://charts.example.com\n"
    "    condition: redis.enabled\n"
)


def read(files, configs=("chart/Chart.yaml",)):
    return rendering.read(inputs(files, list(configs)))


def test_a_finding_points_at_its_line_in_the_template(check):
    template = (
        deployment_template("beat", BEAT, "strategy: {type: Recreate}") + WORKER_CHART["chart/templates/app.yaml"]
    )
    report = check("chart", files=WORKER_CHART | {"chart/templates/app.yaml": template})
    (finding,) = findings(report, "grace-too-short")
    assert finding["file"] == "chart/templates/app.yaml"
    assert template.split("\n")[finding["line"] - 1].strip() == GRACE
    assert [edit["file"] for edit in report["changes"][0]["edits"]] == ["chart/values.yaml"]


def test_each_environment_gets_the_change_in_its_own_last_values_file(cli, tmp_path):
    files = WORKER_CHART | {
        "all.yaml": "worker: {grace: 20}\n",
        "live.yaml": "# nothing yet",
        "test.yaml": "worker:\r\n  grace: 5 # short\r\n",
    }
    others = ["--environment=staging=all.yaml", "--environment=staging=test.yaml"]

    assert cli("fix", "chart", "--values=all.yaml", "--values=live.yaml", *others, files=files).status == 0

    changed = {name: data for name, text in files.items() if (data := (tmp_path / name).read_bytes()) != text.encode()}
    assert changed == {
        "live.yaml": b"# nothing yet\nworker:\n  grace: 75\n",
        "test.yaml": b"worker:\r\n  grace: 75 # short\r\n",
    }


def test_a_value_that_moves_another_workload_too_is_advice(check):
    template = deployment_template("worker", WORKER, pod=GRACE) + deployment_template("web", WEB, pod=GRACE)
    report = check("chart", files=chart(template, "worker:\n  grace: 40\n"))
    assert (alarms(report), report["changes"]) == (["grace-too-short"], [])
    assert "`chart/templates/app.yaml`, set `terminationGracePeriodSeconds` to `75`" in report["advice"][0]["text"]


def test_mappings_are_set_in_the_values_and_kubernetes_accepts_what_they_render():
    beat = deployment_template("beat", BEAT, "strategy: {{ toJson .Values.beat.updateStrategy }}")
    hooks = (
        "{{- with .Values.web.lifecycleHooks }}\nlifecycle: {{ toJson . }}\n{{- end }}\n"
        "readinessProbe: {tcpSocket: {port: 8000}}"
    )
    web = deployment_template("web", WEB, pod="terminationGracePeriodSeconds: 60", container=hooks)
    defaults = "beat:\n  updateStrategy:\n    type: RollingUpdate\n    rollingUpdate: {maxSurge: 1}\nweb: {}\n"
    files = chart(f"{beat}{web}---\n{text_of(service('web'))}", defaults) | {"live.yaml": "web: {replicas: 2}\n"}
    configs = ("chart/Chart.yaml", "live.yaml")

    report = engine.report_on(read(files, configs))
    patched = engine.apply_changes("kubernetes", {"live.yaml": files["live.yaml"].encode()}, report["changes"])
    after = read(files | patched, configs)

    assert yaml.safe_load(patched["live.yaml"]) == {
        "web": {"replicas": 2, "lifecycleHooks": {"preStop": {"sleep": {"seconds": 10}}}},
        "beat": {"updateStrategy": {"type": "Recreate", "rollingUpdate": None}},
    }
    assert alarms(engine.report_on(after)) == []
    validate(after.sources["chart/.rendered-production.yaml"])


def test_random_values_and_the_clock_do_not_make_reviews_differ():
    env = (
        'env:\n- {name: CELERY_BROKER_URL, value: "redis://:{{ randAlphaNum 20 }}@cache/0"}\n'
        '- {name: AT, value: "{{ now | unixEpoch }}"}'
    )
    secret = (
        "---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: s-{{ randAlpha 12 | lower }}\ndata:\n"
        "  KEY: {{ randAscii 20 | b64enc }}\n"
    )
    files = chart(deployment_template("worker", WORKER, pod=GRACE, container=env) + secret, "worker: {grace: 30}\n")

    first, second = read(files), read(files)

    assert first.sources == second.sources
    assert (
        "946684800"
        in rendering.read_with_files(inputs(files, ["chart/Chart.yaml"]))[1]["chart/.rendered-production.yaml"].decode()
    )
    assert first.workloads[0].backends[0].host == "cache"
    assert edits(engine.report_on(first)) == {"worker.grace": 75}


@pytest.mark.parametrize(
    ("metadata", "values", "gaps", "problems"),
    [
        (REDIS, "redis: {enabled: true}", 1, 0),
        (REDIS, "redis: {enabled: false}", 0, 0),
        (REDIS.replace("redis", "mailer"), "", 0, 1),
    ],
)
def test_a_missing_dependency_is_named_if_it_is_switched_on(check, metadata, values, gaps, problems):
    report = check("chart", files=chart(deployment_template("worker", WORKER), values, metadata))
    found = [[row for row in report[kind] if row["code"] == "missing_dependency"] for kind in ("gaps", "problems")]
    assert list(map(len, found)) == [gaps, problems]
    assert (report["summary"]["status"] == "incomplete") == bool(problems)
    assert all((row["file"], row["line"]) == ("chart/Chart.yaml", 5) for rows in found for row in rows)
    assert alarms(report) == ["grace-too-short"]


def test_packed_and_local_dependencies_are_rendered(check, tmp_path):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in chart(deployment_template("beat", BEAT)).items():
            entry = tarfile.TarInfo(name.replace("chart/", "clock/"))
            entry.size = len(data := text.replace("name: shop", "name: clock").encode())
            archive.addfile(entry, io.BytesIO(data))
    wanted = (
        "dependencies:\n- {name: clock, version: 1.0.0}\n- {name: jobs, version: 1.0.0, repository: 'file://../jobs'}\n"
    )
    jobs = {
        name.replace("chart/", "jobs/"): text.replace("name: shop", "name: jobs") for name, text in WORKER_CHART.items()
    }
    (tmp_path / "chart/charts").mkdir(parents=True)
    (tmp_path / "chart/charts/clock-1.0.0.tgz").write_bytes(packed.getvalue())

    report = check("chart", files=chart("", "", wanted) | jobs)

    assert sorted(alarms(report)) == ["grace-too-short", "scheduler-overlap"]
    assert edits(report) == {"jobs.worker.grace": 75}


def test_every_required_value_is_named(check):
    env = (
        'env:\n- {name: A, value: {{ required "give a key" .Values.app.secretKey | quote }} }\n'
        '- {name: B, value: {{ required "give a host" .Values.host | quote }} }'
    )
    files = chart(deployment_template("worker", WORKER, container=env), "app: {}\n") | {"live.yaml": "host: a\n"}

    without, with_host = check("chart", files=files), check("chart", "--values=live.yaml")

    assert without["summary"]["status"] == "incomplete"
    assert "`app.secretKey` and `host`" in without["problems"][0]["message"]
    assert with_host["problems"] == []
    assert [gap["message"] for gap in with_host["gaps"] if gap["code"] == "missing_value"] == [
        "The chart requires `app.secretKey`, which no values file sets."
    ]


@pytest.mark.parametrize(
    ("files", "said", "place"),
    [
        (
            chart('a: 1\n{{ fail "pick a database" }}\n') | {"chart/values-prod.yaml": "a: 1\n"},
            "pick a database",
            ("chart/templates/app.yaml", 2),
        ),
        (
            chart('{{ include "common.name" . }}', "", REDIS.replace("redis", "common")),
            "`common` is not in `charts/`",
            ("chart/Chart.yaml", 5),
        ),
        (WORKER_CHART | {"chart/values-prod.yaml": "a:\n\tb: 1\n"}, "tab", ("chart/values-prod.yaml", 2)),
    ],
)
def test_a_chart_that_cannot_be_rendered_says_why_and_where(check, files, said, place):
    report = check("chart", files=files)
    (problem,) = report["problems"]
    assert said in problem["message"]
    assert (report["summary"]["status"], problem["file"], problem["line"]) == ("unreadable", *place)


def test_a_missing_program_is_named(check, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    for files, folder, program in (
        (WORKER_CHART, "chart", "`helm`"),
        ({"k/kustomization.yaml": "resources: []"}, "k", "`kustomize`"),
    ):
        message = check(folder, files=files)["problems"][0]["message"]
        assert program in message
        assert "nebula-review check -" in message


def test_the_team_file_names_the_release_and_a_deploy_is_an_upgrade(check):
    name = "{{ .Release.Name }}-{{ if .Release.IsUpgrade }}next{{ else }}first{{ end }}"
    files = chart(deployment_template("worker", WORKER).replace("  name: worker", f"  name: {name}"))
    report = check(
        "chart", files=files | {"chart/nebula-review.toml": '[[answers]]\nquestion = "helm-release"\nvalue = "shop"\n'}
    )
    assert findings(report, "grace-too-short")[0]["service"] == "shop-next"
    assert "no such question" not in json.dumps(report["answers"])


def test_the_option_names_the_release_over_the_team_file(check, cli):
    files = chart(deployment_template("worker", WORKER).replace("  name: worker", "  name: {{ .Release.Name }}"))
    files["chart/nebula-review.toml"] = '[[answers]]\nquestion = "helm-release"\nvalue = "shop"\n'
    files["plain/a.yaml"] = deployment_template("a", WORKER)

    assert check("chart", "--release-name=live", files=files)["verdicts"][0]["service"] == "live"
    assert "lower-case letters" in check("chart", "--release-name=Not One")["problems"][0]["message"]
    assert "--release-name is for a Helm chart" in cli("check", "plain", "--release-name=live").err


@pytest.mark.parametrize("values", ["", "image: {repository: nginx}\n"])
def test_an_image_that_is_only_given_at_deploy_time_is_taken_for_the_apps(check, values):
    template = re.sub("image: .*", 'image: "{{ .Values.image.repository }}:1.16.0"', deployment_template("app", WORKER))
    report = check("chart", files=chart(template, values))

    assert (alarms(report), report["problems"]) == (["grace-too-short"], [])
    assert "The chart requires `image.repository`, which no values file sets." in json.dumps(report["gaps"])


def test_a_value_that_goes_into_a_secret_is_hidden_under_any_name():
    secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata:\n  A: {{ .Values.motto | b64enc }}\n"
    files = chart(deployment_template("worker", WORKER) + secret) | {
        "live.yaml": "motto: opensesame\ncolour: crimson\n"
    }
    assert read(files, ("chart/Chart.yaml", "live.yaml")).sources["live.yaml"] == "motto: ••••••\ncolour: crimson\n"


def test_values_are_only_for_a_chart(cli):
    done = cli("check", "a.yaml", "--values=b.yaml", files={"a.yaml": deployment_template("a", WORKER), "b.yaml": ""})
    assert done.status == 2
    assert "--values is for a Helm chart" in done.err


def test_a_private_key_is_made_of_the_quick_kind():
    key = '# {{ genPrivateKey "rsa" | trunc 13 }}\n'
    files = inputs(chart(deployment_template("worker", WORKER) + key), ["chart/Chart.yaml"])
    assert b"BEGIN EC" in rendering.read_with_files(files)[1]["chart/.rendered-production.yaml"]


def test_a_missing_stores_names_and_defaults_are_unknown(check):
    env = (
        'env:\n- {name: A, value: {{ include "common.names.fullname" .Subcharts.redis | quote }} }\n'
        '- {name: B, value: "{{ template "redis.secretName" . }}" }\n'
        '- {name: C, value: "{{ required "no port" (tpl (toString .Values.redis.master.port) .) }}" }\n'
        '- {name: D, value: "{{ tpl .Values.redis.user . }}" }'
    )
    own = 'terminationGracePeriodSeconds: {{ include "redis.patience" . }}'
    files = chart(deployment_template("worker", WORKER, pod=own, container=env), "redis: {enabled: true}", REDIS)
    report = check("chart", files=files | {"chart/templates/_own.tpl": '{{ define "redis.patience" }}41{{ end }}'})

    assert report["problems"] == []
    assert [gap["code"] for gap in report["gaps"] if gap["code"].startswith("missing")] == ["missing_dependency"]
    assert "after 41 s" in findings(report, "grace-too-short")[0]["message"]


@pytest.mark.parametrize("call", ["include", "template"])
def test_a_template_that_needs_a_missing_library_is_left_out_and_named(check, call):
    checksum = '# {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum }}\n'
    files = chart(deployment_template("worker", WORKER) + checksum, "", REDIS.replace("redis", "common")) | {
        "chart/templates/_own.tpl": f'{{{{ define "own" }}}}{{{{ {call} "common.password" . }}}}{{{{ end }}}}',
        "chart/templates/secret.yaml": '{{ include "own" . }}',
    }
    report = check("chart", files=files)

    template, library = (problem["message"] for problem in report["problems"])
    assert "`common` is not in `charts/`" in library
    assert "could not render `secret.yaml` without" in template
    assert (report["summary"]["status"], alarms(report)) == ("incomplete", ["grace-too-short"])


def test_a_name_from_any_missing_subchart_is_unknown(check):
    account = 'serviceAccountName: {{ include "accounts.fullname" .Subcharts.access | quote }}'
    wanted = "dependencies:\n- {name: accounts, alias: access, version: 1.0.0, repository: 'https://example.com'}\n"
    report = check("chart", files=chart(deployment_template("worker", WORKER, pod=account), "", wanted))
    (problem,) = report["problems"]
    assert "`accounts` is not in `charts/`" in problem["message"]
    assert alarms(report) == ["grace-too-short"]


def checked_chart(checks):
    return WORKER_CHART | {"chart/templates/checks.yaml": checks}


def test_a_chart_that_fails_without_its_secrets_is_reviewed_and_fixed(check):
    checks = '{{ fail "app.JWT_SECRET is required" }}\n{{ printf "set the %s\\nnow" "\\"password\\"" | fail -}}\n'
    report = check("chart", files=checked_chart(checks) | {"chart/values-prod.yaml": "a: 1\n"})
    assert (report["problems"], alarms(report), len(report["changes"])) == ([], ["grace-too-short"], 1)
    (gap,) = (gap for gap in report["gaps"] if gap["code"] == "missing_value")
    assert "app.JWT_SECRET is required. We rendered past that and 1 more check." in gap["message"]


def test_defaults_that_fail_any_other_check_leave_the_review_incomplete(check):
    report = check("chart", files=checked_chart('{{ fail "set a token" }}{{ fail "pick a database" }}'))
    (problem,) = report["problems"]
    assert "The chart refuses these values: pick a database." in problem["message"]
    assert (report["summary"]["status"], alarms(report)) == ("incomplete", ["grace-too-short"])


def test_no_change_is_offered_that_fails_another_of_the_charts_checks(check):
    checks = '{{ fail "set a token" }}{{ if gt (int .Values.worker.grace) 30 }}{{ fail "too long" }}{{ end }}'
    report = check("chart", files=checked_chart(checks))
    assert (alarms(report), report["changes"]) == (["grace-too-short"], [])


def test_a_switch_that_no_file_sets_stays_off(check):
    optional = "{{ if .Values.beat.enabled }}\n" + deployment_template("beat", BEAT) + "{{ end }}\n"
    report = check("chart", files=checked_chart(optional))
    assert [verdict["service"] for verdict in report["verdicts"]] == ["worker"]
    assert "`beat.enabled`" in report["problems"][0]["message"]


def test_a_command_that_yaml_reads_as_a_mapping_says_what_to_quote(check):
    template = re.sub("command: .*", "command: [sh, -c, {curl -H Host: shop}]", deployment_template("worker", WORKER))
    assert "Quote the item that holds `: `" in check("chart", files=chart(template))["problems"][0]["message"]


def test_a_fault_that_a_loop_repeats_is_reported_once():
    template = deployment_template("worker-{{ . }}", WORKER, pod="terminationGracePeriodSeconds: soon")
    looped = f'{{{{- range list "a" "b" }}}}\n{template}\n{{{{- end }}}}\n'
    model = read(chart(looped))
    assert len(model.workloads) == 2
    assert [problem.code for problem in model.problems] == ["invalid_value"]
