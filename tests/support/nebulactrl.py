"""NebulaCtrl's side: its JSON, its webhook's signature, and a mock of its API on loopback."""

import hmac
import json
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from nebula_review.deploys.intake.nebulactrl import Deployment
from nebula_review.deploys.recording import Source, record_deploys

SECRET, TOKEN = "whsec_demo", "nct_test"
ARTISAN = ["php", "/var/www/html/artisan"]
# What the example service does: all but the worker ignore the signal.
USUAL_STOPS = {"web": 30.2, "ssr": 30.1, "scheduler": 30.1, "worker": 2.0}
# A minute ahead, so that a deploy comes after whatever its test uploads and signs off.
_SOON = timedelta(minutes=1)


def example_config(grace=0, timeout=60):
    """The release of the example service, whose worker has this grace of its own."""
    worker = {"name": "worker", "startCommand": [*ARTISAN, "queue:work", "--tries=3", f"--timeout={timeout}"]}
    return {
        "image": "serversideup/php:8.4-fpm-nginx",
        "port": 8080,
        "stopGraceSeconds": 30,
        "healthcheck": {"type": "http", "path": "/up"},
        "processes": [
            {"name": "scheduler", "startCommand": [*ARTISAN, "schedule:work"], "singleton": True},
            {"name": "ssr", "startCommand": ["bun", "/var/www/html/bootstrap/ssr/ssr.js"], "port": 13714},
            worker | ({"stopGraceSeconds": grace} if grace else {}),
        ],
    }


def stop_line(process, took, grace=30):
    name = "nc-expertn-5c1e9a70-" + ("0" if process == "web" else f"{process}-0")
    minutes, seconds = divmod(grace, 60)
    return (
        f"docker container stop {name} (9f3c2b1a8d7e), grace {f'{minutes}m' * bool(minutes)}{seconds}s: ok in {took}s"
    )


def listed(number=1, *, at=None, **fields):
    """As a list of deployments has it. A higher number is an hour later."""
    at = at or datetime.now(UTC).replace(microsecond=0) + _SOON + timedelta(hours=number - 1)
    return {
        "id": f"{0x77D0B3F2 + number:08x}-0000-4000-8000-000000000000",
        "serviceId": "s1",
        "serviceSlug": "expertn",
        "trigger": "git_push",
        "actorLabel": "System",
        "status": "succeeded",
        "strategy": "rolling",
        "statusMessage": "Deployed 4 processes",
        "createdAt": at.isoformat(),
        "startedAt": at.isoformat(),
        "finishedAt": (at + timedelta(seconds=130)).isoformat(),
        "message": None,
        "commit": {"sha": f"{number:040x}"[::-1], "message": f"Change {number}\n\nWith a body.", "branch": "main"},
        "release": {"imageRef": "serversideup/php:8.4-fpm-nginx", "source": {"type": "image"}},
        "waitingFor": None,
    } | fields


def events_of(deployment, web_boot=12):
    began = datetime.fromisoformat(deployment["createdAt"])
    steps = [
        (20, "pull", "succeeded", ""),
        (20, "create", "started", "[web] Creating 1 replica"),
        (21, "start", "succeeded", ""),
        (21 + web_boot + 2, "health", "succeeded", "[web] Healthy"),
        (70, "retire", "started", "Retiring previous release"),
        (125, "retire", "succeeded", ""),
    ]
    return [
        {
            "step": step,
            "status": status,
            "message": message,
            "createdAt": (began + timedelta(seconds=after)).isoformat(),
        }
        for after, step, status, message in steps
    ]


def synced(number=1, *, config=None, stops=None, grace=30, **fields):
    """With all that `deploys sync` adds. `stops` changes the usual ones; `grace` is the old worker's."""
    deployment = listed(number, **fields)
    took = USUAL_STOPS | (stops or {})
    lines = [stop_line(name, took[name], grace if name == "worker" else 30) for name in took]
    return {
        "environment": "production",
        "events": events_of(deployment),
        "logs": [{"line": line} for line in lines],
        **deployment,
        "release": {"config": {"config": config or example_config()}},
    }


def record(project, *deployments, by=None, **place):
    records = [Deployment.model_validate(deployment).record() for deployment in deployments]
    return record_deploys(project, records, Source.SYNC, by, **place)


def notification(deployment, type="deploy.succeeded", title="Expert N deployed", **more):
    fields = {"Trigger": "git_push", "Deployment": deployment["id"][:8], "Commit": deployment["commit"]["sha"][:7]}
    body = {"id": "n1", "type": type, "severity": "info", "title": title, "body": "The new release is live."}
    return body | {"fields": fields, "serviceId": "s1", "timestamp": deployment["finishedAt"], "test": False} | more


def signature(body: bytes, secret=SECRET, age=0):
    sent_at = int(time.time()) - age
    return f"t={sent_at},v1={hmac.new(secret.encode(), f'{sent_at}.'.encode() + body, 'sha256').hexdigest()}"


class Mock(ThreadingHTTPServer):
    """`replies` holds a body or a status by path. A list is served two items to a page."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.asked = f"http://127.0.0.1:{self.server_port}", []
        self.replies = {
            "/projects": [{"id": f"p{name}", "slug": name} for name in ("blog", "wiki", "shop")],
            "/projects/pshop/environments": [
                {"id": "e1", "slug": "live", "isProduction": True, "kind": "standard"},
                {"id": "e2", "slug": "pr-7", "isProduction": False, "kind": "preview"},
            ],
            "/environments/e1/deployments": [],
        }
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def add(self, deployment, *, config=None, lines=None):
        path = f"/deployments/{deployment['id']}"
        lines = [stop_line(name, took) for name, took in USUAL_STOPS.items()] if lines is None else lines
        self.replies["/environments/e1/deployments"].insert(0, deployment)
        self.replies[f"{path}/events"] = {"items": events_of(deployment)}
        self.replies[f"{path}/logs"] = {"items": [{"stream": "debug", "line": line} for line in lines] or None}
        self.replies[f"{path}/release"] = {"config": {"config": config or example_config()}, "variables": []}
        return path

    def __exit__(self, *exception):
        self.shutdown()
        super().__exit__(*exception)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        path, query = url.path.removeprefix("/api/v1"), dict(parse_qsl(url.query))
        self.server.asked.append(path)
        reply = self.server.replies.get(path, 404) if self.headers["Authorization"] == f"Bearer {TOKEN}" else 401
        if isinstance(reply, list):
            start = int(query.get("cursor", 0))
            reply = {"items": reply[start : start + 2]} | ({"nextCursor": str(start + 2)} if reply[start + 2 :] else {})
        elif path.endswith("/logs") and isinstance(reply, dict) and query.get("streams") not in ("all", "debug"):
            reply = {"items": []}
        self.send_response(reply if isinstance(reply, int) else 200)
        self.end_headers()
        self.wfile.write(json.dumps({"status": reply, "code": "refused"} if isinstance(reply, int) else reply).encode())

    def log_message(self, *arguments):
        pass
