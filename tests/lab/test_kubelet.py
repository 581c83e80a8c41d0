"""Pods of real programs under the imitated kubelet, held against the review of the same manifest."""

import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pytest
import urllib3

from nebula_review import engine
from nebula_review.engine.model.programs import Limit
from nebula_review.engine.model.stopping import Stop, predict
from tests.lab.bench import FIXTURES
from tests.lab.containers import Exit
from tests.lab.kubelet import Pod
from tests.support.engine import alarms
from tests.support.manifests import container, deployment, manifests, service
from tests.support.processes import free_port

pytestmark = pytest.mark.xdist_group("lab")

FILES = {path.name: path.read_bytes() for path in (FIXTURES / "work.py", FIXTURES / "pod/web.py")}
ROUTING_LAG = 1.5  # a proxy still sends a request this long after the pod is deleted


class Experiment(NamedTuple):
    hook: int = 0
    grace: int = 30
    sidecar: str | None = None  # the list that holds it
    remaining: float = 4  # how much longer the request in flight needs; with 0 there is none


class Result(NamedTuple):
    alarms: list[str]
    finished: bool  # the request that was in flight
    late_served: bool
    exits: dict[str, Exit]
    predicted: Stop


EXPERIMENTS = {
    "no hook": Experiment(remaining=0),
    "hook": Experiment(hook=4, remaining=0),
    "hook in a short grace": Experiment(hook=4, grace=7, remaining=9),
    "plain sidecar": Experiment(hook=3, sidecar="containers", remaining=5),
    "native sidecar": Experiment(hook=3, sidecar="initContainers", remaining=5),
}


def manifest(experiment, folder, port):
    variables, cache_port = {"LAB": str(folder)}, free_port()
    cache = {"name": "cache", "image": "redis:7", "command": ["redis-server", "--port", str(cache_port), "--save", ""]}
    cache["ports"] = [{"containerPort": cache_port}]
    if experiment.sidecar:
        variables["CACHE_URL"] = f"redis://127.0.0.1:{cache_port}/0"
    command = f"gunicorn web:wsgi --bind=127.0.0.1:{port} --graceful-timeout=6"
    app = container(command, env=variables, readinessProbe={"tcpSocket": {"port": port}})
    if experiment.hook:
        app["lifecycle"] = {"preStop": {"sleep": {"seconds": experiment.hook}}}
    native = {"initContainers": [cache | {"restartPolicy": "Always"}]} if experiment.sidecar == "initContainers" else {}
    return deployment("web", app, *[cache] * (experiment.sidecar == "containers"), grace=experiment.grace, pod=native)


def is_served(url):
    try:
        return urllib3.request("GET", url, retries=False, timeout=30).status == 200
    except urllib3.exceptions.HTTPError:
        return False


def run(experiment):
    with tempfile.TemporaryDirectory(prefix="stop-lab-") as scratch, ThreadPoolExecutor() as clients:
        folder, port = Path(scratch), free_port()
        written, url = manifest(experiment, folder, port), f"http://127.0.0.1:{port}"
        with Pod(written["spec"]["template"]["spec"], FILES, folder) as pod:
            app, slow = pod.containers["app"], None
            app.wait_until(lambda: is_served(url), "it served a request")
            if experiment.remaining:
                slow = clients.submit(is_served, f"{url}/slow")
                app.wait_until((folder / "marks").exists, "the request began")
            release = threading.Timer(experiment.remaining, (folder / "release").touch)
            release.start()
            late = clients.submit(lambda: time.sleep(ROUTING_LAG) or is_served(url))
            exits = pod.delete()
            release.cancel()
        model = engine.read(manifests(written, service("web", port)))
        read = model.workloads[0]
        predicted = predict(read.container.root, "SIGTERM", Limit(read.grace), experiment.remaining)
        return Result(alarms(engine.report_on(model)), bool(slow and slow.result()), late.result(), exits, predicted)


@pytest.fixture(scope="module")
def results():
    with ThreadPoolExecutor(len(EXPERIMENTS)) as pool:
        return dict(zip(EXPERIMENTS, pool.map(run, EXPERIMENTS.values()), strict=True))


def test_a_late_request_is_refused_unless_a_hook_delays_the_signal(results):
    assert results["no hook"].late_served is False
    assert results["no hook"].alarms == ["requests-dropped"]
    assert results["hook"].late_served is True
    assert results["hook"].alarms == []


def test_the_hook_takes_its_time_out_of_the_grace(results):
    result = results["hook in a short grace"]
    assert result.finished is False
    assert result.exits["app"].killed is True
    assert result.alarms == ["grace-too-short"]


def test_only_a_native_sidecar_outlasts_the_request(results):
    plain, native = results["plain sidecar"], results["native sidecar"]
    assert plain.finished is False
    assert plain.alarms == ["sidecar-stops-first"]
    assert native.finished is True
    assert native.alarms == []


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_the_model_predicts_the_servers_exit(results, name):
    real, predicted = results[name].exits["app"], results[name].predicted
    assert (real.killed, real.code) == (predicted.killed, predicted.exit_code)
    assert real.seconds >= predicted.seconds - 0.5
