"""Secrets stay out of everything that is shown or stored in the clear, and what users write stays text."""

import csv
import io
import json
import logging
import re
from datetime import date, timedelta
from html import unescape
from html.parser import HTMLParser

import pytest
from django.db import connection

from nebula_review.core.lifecycle import drain
from nebula_review.engine import render as reports
from nebula_review.reviews import answers, comments, decisions, review_requests, tasks, waivers
from nebula_review.reviews.models import Review
from tests.support import routes
from tests.support.web import committing, parts

# Each place has its own secret, so that a failure says which one got out.
PLANTED = re.compile(r"Pl4nted\w*")

NEBULACTRL = {
    "services.toml": """\
schema = 1
server = "app-1"

[services.shop]
port = 8080

[services.shop.build]
dockerfile = "Dockerfile"

[services.shop.source]
repository = "https://deploy:Pl4ntedRepositoryUrl@git.example.com/shop.git"

[services.shop.variables]
APP_KEY = "base64:Pl4ntedAppKey"
DB_PASSWORD = '''
Pl4ntedMultiLine'''
DB_URL = "postgres://shop:Pl4ntedUserinfo@db.example.com/shop"
REDIS_URL = "redis://:Pl4ntedRedis@cache.example.com/0"
SENTRY_DSN = "https://Pl4ntedDsn@sentry.example.com/1"
HOOK_URL = "https://hooks.example.com/in?token=Pl4ntedQuery"
QUEUE_CONNECTION = "redis"
# OLD_PASSWORD = "Pl4ntedCommentedOut"

[services.shop.processes.worker]  # password: Pl4ntedCommentBesideChange
command = ["php", "artisan", "queue:work", "--timeout=60", "--password=Pl4ntedOption", "--token", "Pl4ntedArgument"]

[services.shop.processes.other]
command = ["sh", "-c", "API_TOKEN=Pl4ntedShell ./run https://me:Pl4ntedArgvUrl@example.com"]

[environments.staging.services.shop.variables]
STRIPE_SECRET = "Pl4ntedInStaging"
""",
    "Dockerfile": """\
FROM serversideup/php:8.4-fpm-nginx
ARG COMPOSER_TOKEN=Pl4ntedArg
ENV MAIL_PASSWORD=Pl4ntedEnv
COPY . /var/www/html
COPY start.sh /start.sh
ENTRYPOINT ["/start.sh"]
""",
    "start.sh": '#!/bin/sh\nexport AWS_SECRET_ACCESS_KEY=Pl4ntedScript\nexec "$@"\n',
    ".env": "PUSHER_APP_SECRET=Pl4ntedDotenv\n",
    "composer.lock": '{"packages": [{"name": "laravel/framework", "version": "v12.41.0"}]}',
    "config/database.php": "<?php return ['redis' => ['default' => ['password' => env('R', 'Pl4ntedPhpDefault')]]];",
    "config/queue.php": "<?php return ['connections' => ['sqs' => ['secret' => 'Pl4ntedPhpLiteral']]];",
    "nebula-review.toml": "# token: Pl4ntedTeamFileComment\n",
}
COMPOSE = {
    "compose.yaml": """\
x-shared: &shared
  SECRET_KEY: Pl4ntedAnchor
services:
  worker:  # api_key=Pl4ntedYamlComment
    image: registry.example.com/shop
    command: celery -A shop -b amqp://shop:Pl4ntedBroker@queue worker --time-limit 60
    env_file: worker.env
    environment:
      <<: *shared
      DB_PASSWORD: ${DB_PASSWORD:-Pl4ntedInterpolationDefault}
      PRIVATE_KEY: |
        Pl4ntedBlockScalar
  cache:
    image: redis:7
    command: redis-server --requirepass Pl4ntedRequirepass
    environment: [REDIS_PASSWORD=Pl4ntedListItem]
    healthcheck:
      test: [CMD, redis-cli, -a, Pl4ntedHealthCheck, ping]
""",
    "worker.env": 'MAIL_PASSWORD="Pl4ntedEnvFile"\nnot a line TOKEN=Pl4ntedBadDotenvLine\n',
}
APP_SPEC = {
    "app.yaml": """\
name: shop
workers:
  - name: worker
    image: {registry_type: DOCKER_HUB, repository: shop, registry_credentials: "me:Pl4ntedRegistry"}
    run_command: php artisan queue:work --timeout=300
    envs:
      - {key: HARMLESS_NAME, type: SECRET, value: Pl4ntedDeclared}
      - key: DB_PASSWORD
        value: Pl4ntedKeyAndValue
    log_destinations:
      - {name: logs, datadog: {api_key: Pl4ntedLogSink}}
"""
}
BROKEN = [
    {"services.toml": '[services.shop.variables]\nDB_PASSWORD = "Pl4ntedUnclosed\n'},
    {"services.toml": "[services.shop.variables]\nDB_PASSWORD = Pl4ntedUnquoted\n"},
    {"compose.yaml": "services:\n  web:\n    environment:\n      DB_PASSWORD: *Pl4ntedAlias\n"},
    {"compose.yaml": 'services:\n  web:\n    environment:\n      DB_PASSWORD: "Pl4ntedYaml\n'},
    {"services.toml": NEBULACTRL["services.toml"], "nebula-review.toml": "password = Pl4ntedTeamFile"},
]


def everything_shown(cast, review):
    """The body of every page that links lead to, and of every GET in the API, by address."""
    values = routes.furnish(cast, review)
    client, api = cast.client(cast.admin), cast.api(cast.admin)
    shown = {}
    waiting = [page.url(values) for page in routes.pages() if "GET" in routes.PAGES[page.name]]
    for url in waiting:
        response = client.get(url)
        assert response.status_code < 500, url
        if response.status_code == 200 and response.resolver_match.view_name not in routes.ORIGINALS:
            shown[url] = (response["Content-Type"], text := response.getvalue().decode())
            links = dict.fromkeys(unescape(link) for link in re.findall(r'href="(/projects/[^"#]*)', text))
            waiting += [link for link in links if link not in waiting]
    for operation in routes.operations():
        if operation.method == "GET" and operation.name not in routes.ORIGINALS:
            response = operation.call(api, values)
            shown[operation.name] = (response["Content-Type"], response.getvalue().decode())
    return shown


def everything_stored() -> dict[str, str]:
    """Each table as the database holds it, with nothing decrypted."""
    stored = {}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            stored[table] = repr(cursor.fetchall())
    return stored


def leaks(texts):
    return {secret: where for where, text in texts.items() for secret in PLANTED.findall(text)}


@pytest.mark.parametrize("files", [NEBULACTRL, COMPOSE, APP_SPEC], ids=lambda files: next(iter(files)))
def test_no_secret_is_shown_logged_sent_or_stored_in_the_clear(cast, files, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "nebula_review")
    texts = {}

    def deliver(*message):
        texts[f"message {len(texts)}"] = repr(message)
        texts.update({f"{table} in mid-review {len(texts)}": rows for table, rows in everything_stored().items()})
        tasks.run_step(*message)

    monkeypatch.setattr(tasks.run_step, "delay", deliver)
    monkeypatch.setattr(drain.begun, "is_set", lambda: True)  # so that every step is a message
    # The first differs only in its secrets, so that comparing the two must show each of those lines.
    cast.upload({path: PLANTED.sub(r"\g<0>Earlier", text) for path, text in files.items()})
    data = parts({f"shop/{path}": text for path, text in files.items()})
    reply = cast.api(cast.author).post("/api/v1/projects/shop/revisions", data, headers={"Idempotency-Key": "k"})
    review = Review.objects.get(pk=reply.json()["id"])
    assert set(review.revision.originals()) >= set(files) - {".env"}

    texts |= {url: text for url, (_, text) in everything_shown(cast, review).items()}
    texts |= {form: reports.render_report(review.report, form, review.revision.masked()) for form in reports.FORMATS}
    texts |= everything_stored() | {"log": repr([vars(record) for record in caplog.records])}
    assert any("compare" in url and "old=1" in url for url in texts)
    assert leaks(texts) == {}


@pytest.mark.parametrize("files", BROKEN)
def test_no_secret_is_quoted_from_a_line_with_a_syntax_error(cast, files):
    page = cast.client(cast.author).post("/projects/shop/upload/", parts(files))
    reply = cast.api(cast.author).post("/api/v1/projects/shop/revisions", parts(files))
    assert page.status_code == 422
    assert reply.status_code == 422
    assert leaks({"page": page.text, "reply": reply.text} | everything_stored()) == {}


MARKUP = "=1+1<planted a='b'>\" planted=\"{{7331|add:1}}{% now 'Y' %}`<planted>`"


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names = set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *(name for name, _ in attributes)}


def test_markup_template_syntax_and_formulas_in_every_name_stay_text(cast):
    quoted = json.dumps(MARKUP)
    nebulactrl = f"""\
[services.{quoted}]
image = "serversideup/php:8.4-fpm-nginx"
{quoted} = {quoted}
variables = {{ {quoted} = {quoted} }}
[services.{quoted}.processes.{quoted}]  # {MARKUP}
command = ["php", "artisan", "queue:work", "--timeout=60", {json.dumps(f"--queue={MARKUP}")}]
[services.plain.processes.{quoted}]
command = [{quoted}]
[environments.{quoted}]
"""
    git = {"branch": MARKUP, "pull_request_url": "https://example.com/'\"><planted>"}
    cast.upload({f"{MARKUP}.toml": nebulactrl}, **git)
    review = cast.upload({f"{MARKUP}.toml": f"{nebulactrl}# {MARKUP}\n"}, **git)
    question = next(row for row in review.report["questions"] if row["kind"] == "seconds")
    with committing():
        review = answers.answer(review, question["id"], 61, cast.author, question["services"][0])
    review = Review.objects.get(pk=review.pk)
    comments.add(review, "c1", cast.author, MARKUP)
    review_requests.ask(review, cast.admin.email, cast.author, MARKUP)
    decisions.reject(review, review.report["changes"][0]["digest"], cast.author, MARKUP)
    waivers.propose(review, "f1", cast.author, MARKUP, MARKUP, date.today() + timedelta(days=1))

    shown = everything_shown(cast, review)
    assert "&lt;planted" in shown[review.get_absolute_url()][1]
    for url, (content_type, text) in shown.items():
        assert not re.search(r"(?<![\w-])7332(?![\w-])", text), url
        if content_type.startswith("text/html"):
            assert "planted" not in Elements(text).names, url
        if content_type.startswith("text/csv"):
            assert not [cell for row in csv.reader(io.StringIO(text)) for cell in row if cell.startswith("=")], url
