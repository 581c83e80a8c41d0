import json

import pytest

from nebula_review import engine, rendering
from tests.support.engine import alarms, inputs
from tests.support.kubernetes_tools import validate
from tests.support.manifests import BEAT, WORKER, deployment, text_of

BASE = {
    "base/kustomization.yaml": "resources: [app.yaml]\n",
    "base/app.yaml": text_of(
        deployment("worker", WORKER),
        deployment(
            "beat", BEAT, strategy={"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
        ),
    ),
}
OVERLAY = "namePrefix: live-\nnamespace: shop\nresources:\n  - ../base  # shared\n"
PATCH = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: beat\nspec:\n  minReadySeconds: 1\n"


@pytest.mark.parametrize(
    ("own", "edited"),
    [
        ({}, {"live/kustomization.yaml"}),
        (
            {
                "live/kustomization.yaml": (
                    f"{OVERLAY}replicas:\n- {{name: beat, count: 2}}\npatches:\n- path: beat.yaml\n"
                ),
                "live/beat.yaml": PATCH,
            },
            {"live/kustomization.yaml", "live/beat.yaml"},
        ),
    ],
)
def test_changes_go_into_the_overlay_and_findings_point_at_the_base(own, edited):
    files = {name: text.encode() for name, text in ({"live/kustomization.yaml": OVERLAY} | BASE | own).items()}
    report = engine.report_on(rendering.read(inputs(files)))
    patched = engine.apply_changes("kubernetes", files, report["changes"])
    after = rendering.read(inputs(files | patched))

    assert {row["file"] for row in report["verdicts"]} == {"base/app.yaml"}
    assert (len(alarms(report)), alarms(engine.report_on(after)), patched.keys()) == (2, [], edited)
    assert b"  - ../base  # shared\n" in patched["live/kustomization.yaml"]
    assert b"patch: |-\n" in patched["live/kustomization.yaml"]
    assert engine.already_applied("kubernetes", files | patched, report["changes"]) == report["changes"]
    assert engine.already_applied("kubernetes", files, report["changes"]) == []
    validate(after.sources["live/.rendered-production.yaml"])


def test_a_file_that_becomes_a_secret_gets_no_copy_for_people():
    own = "resources: [app.yaml]\nsecretGenerator: [{name: s, files: [words.yaml]}]\n"
    model = rendering.read(inputs(BASE | {"base/kustomization.yaml": own, "base/words.yaml": "motto: opensesame\n"}))
    assert model.workloads
    assert "opensesame" not in "".join(model.sources.values())


def test_overlays_are_environments_and_a_generated_secret_is_not_shown(cli, tmp_path, monkeypatch):
    app = deployment(
        "worker",
        {"name": "app", "image": "shop", "command": WORKER.split(), "envFrom": [{"secretRef": {"name": "s"}}]},
        grace=75,
    )
    generator = "secretGenerator:\n- name: s\n  literals: [API_TOKEN=plain-words-only]\n"
    files = {"base/kustomization.yaml": f"resources: [app.yaml]\n{generator}", "base/app.yaml": text_of(app)}
    cli("explain", files=files | {f"{name}/kustomization.yaml": "resources: [../base]\n" for name in ("live", "test")})
    monkeypatch.chdir(tmp_path / "live")

    done = cli("check", "--environment=staging=../test", "--format=json")

    assert alarms(json.loads(done.out)) == ["environments-share-credential"]
    assert "plain-words-only" not in done.out + cli("check", "--environment=staging=../test").out


def test_an_error_names_its_resource_in_plain_words(check):
    overlay = f"{OVERLAY}configMapGenerator:\n- {{name: settings, behavior: merge, literals: [A=1]}}\n"
    (problem,) = check("live", files=BASE | {"live/kustomization.yaml": overlay})["problems"]
    assert "merging from generator: the ConfigMap `settings` does not exist" in problem["message"]


def test_a_file_outside_its_kustomization_is_named():
    files = {"live/kustomization.yaml": "resources: [../base/app.yaml]\n", "base/app.yaml": BASE["base/app.yaml"]}
    [problem] = rendering.read(inputs(files, ["live/kustomization.yaml"])).problems
    assert problem.message.startswith(
        "Kustomize refuses `base/app.yaml`, since it lies outside `live`, which lists it."
    )
    assert "--load-restrictor" in problem.message
