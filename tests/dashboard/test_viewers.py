"""What a viewer can read: no planted secret, and of an app file only the lines that a review cites."""

import re
from html import unescape

from nebula_review.engine import FORMATS, render_report
from tests.dashboard.test_planted_text import everything_stored
from tests.support import routes
from tests.support.planted_secrets import APP, planted, readable

SCRIPT = "#!/bin/sh\n# A remark that no review cites\necho Starting\necho Still\necho Nearly\ncelery -A mill worker\n"
FILES = {
    "compose.yaml": """\
# A remark in the config
services:
  worker: {build: ., command: /start.sh}
  other:
    image: shop
    command: celery -A mill worker --time-limit=300
""",
    "Dockerfile": "FROM python:3.13\nCOPY start.sh /start.sh\n",
    "start.sh": SCRIPT,
}


def seen_by(cast, user, review):
    """Every page that links lead to, every file, and every GET of the API."""
    values, client, api = routes.furnish(cast, review), cast.client(user), cast.api(user)
    waiting = [page.url(values) for page in routes.pages() if "GET" in routes.PAGES[page.name]]
    seen = []
    for url in waiting:
        if (response := client.get(url)).status_code == 200:
            seen.append(text := response.getvalue().decode())
            links = dict.fromkeys(unescape(link) for link in re.findall(r'href="(/projects/[^"#]*)', text))
            waiting += [link for link in links if link not in waiting]
    seen += [get.call(api, values).getvalue().decode() for get in routes.operations() if get.method == "GET"]
    return "\n".join([*seen, *(source(cast, user, review, path) for path in review.revision.masked())])


def source(cast, user, review, path):
    url = f"/api/v1/projects/shop/revisions/{review.revision.number}/source"
    return cast.api(user).get(url, {"path": path}).json()["text"]


def test_no_planted_secret_reaches_a_viewer_a_report_or_the_database(cast):
    (earlier, old_secrets), (files, secrets) = planted(APP, 2), planted(APP, 3)
    cast.upload(earlier)
    review = cast.upload(files)
    texts = [seen_by(cast, cast.viewer, review), *everything_stored().values(), *review.revision.masked().values()]
    texts += [render_report(review.report, form, review.revision.masked()) for form in FORMATS]
    assert readable(secrets | old_secrets, "\n".join(texts)) == []


def test_a_viewer_gets_the_cited_lines_of_an_app_file_and_a_member_all(cast):
    cast.upload(FILES | {"start.sh": SCRIPT.replace("A remark", "An old remark")})
    review = cast.upload(FILES)
    seen = seen_by(cast, cast.viewer, review)
    assert "that no review cites" not in seen
    assert "A remark in the config" in seen
    assert source(cast, cast.viewer, review, "start.sh").split("\n")[5] == "celery -A mill worker"
    assert source(cast, cast.author, review, "start.sh") == SCRIPT
    for url in (f"{review.get_absolute_url()}files/start.sh", "/projects/shop/compare/"):
        assert "Viewers see only" in cast.client(cast.viewer).get(url).text
        assert "that no review cites" in cast.client(cast.author).get(url).text
