"""`check` on Kubernetes manifests against Checkov, and what Helm adds for a chart."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import yaml

from benchmarks import inputs
from benchmarks.command_line import ours, tenfold
from benchmarks.measuring import Trial, compare, heading, medians, process
from tests.support import kubernetes_tools
from tests.support.manifests import chart, deployment, resource, service, text_of

CHECKOV = "checkov==3.3.*"


def manifests(apps: int) -> inputs.Files:
    """Four workloads for each app, in one file, with their ConfigMap, Secret and Service."""
    resources = []
    for app in map(inputs.LaravelApp, range(apps)):
        variables = dict(app.variables)
        resources.append(resource("Secret", app.name, stringData={"APP_KEY": variables.pop("APP_KEY")}))
        resources.append(resource("ConfigMap", app.name, data=variables))
        sources = [{"configMapRef": {"name": app.name}}, {"secretRef": {"name": app.name}}]
        commands = {"web": "php artisan octane:start --server=frankenphp --port=8000", **app.commands}
        for role, command in commands.items():
            container = {"name": role, "image": app.image, "command": command.split(), "envFrom": sources}
            resources.append(deployment(f"{app.name}-{role}", container))
        resources.append(service(f"{app.name}-web"))
    return {"manifests.yaml": text_of(*resources)}


def checkov(files: inputs.Files, scratch: Path) -> Trial:
    folder = Path(mkdtemp(dir=scratch))
    options = ["--framework=kubernetes", "--skip-download", "--quiet", "--compact"]
    return process([_installed_checkov(), "--file", inputs.write(files, folder), *options], folder)


def beside_checkov(scratch: Path) -> None:
    heading("`check`, against Checkov on the same manifests")
    for files, runs in ((manifests(1), 9), (manifests(160), 3)):
        trials = {"ours": ours(files, scratch), "checkov": checkov(files, scratch)}
        compare(f"{_workloads(files)} workloads", *medians(trials, runs).values(), 1 / 15, 1 / 3)


def growth(scratch: Path) -> None:
    heading("Manifests on ten times the input")
    tenfold("640 workloads against 64", manifests(160), manifests(16), scratch)


def with_helm(scratch: Path) -> None:
    heading("The same manifests as a chart, against `check` on the manifests")
    kubernetes_tools.install()
    for files in (manifests(1), manifests(160)):
        sources, folder = chart(files["manifests.yaml"]), Path(mkdtemp(dir=scratch))
        inputs.write(sources, folder)
        trials = {
            "manifests": ours(files, scratch),
            "`helm template` alone": process(["helm", "template", "release-name", "chart"], folder),
            "`check`, Helm included": ours(sources, scratch),
        }
        costs = medians(trials, 3)
        plain = costs.pop("manifests")
        for what, cost in costs.items():
            compare(f"{what}, {_workloads(files)} workloads", cost, plain)


def _workloads(files: inputs.Files) -> int:
    return sum(own["kind"] == "Deployment" for own in yaml.load_all(files["manifests.yaml"], yaml.CSafeLoader))


@cache
def _installed_checkov() -> Path:
    """In an environment of its own, since it pins many packages."""
    folder = Path(sys.prefix) / "checkov"
    program = folder / "bin/checkov"
    if not program.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-qq", CHECKOV], check=True)
    return program
