"""A file that is only followed for its imports is kept, and never shown."""

import json
import pickle

from tests.support.engine import read, review

APP = {
    "compose.yaml": "services:\n  web: {build: .}\n",
    "Dockerfile": 'FROM node:22\nWORKDIR /app\nCOPY . .\nCMD ["node", "server.js"]\n',
    "package.json": '{"dependencies": {"express": "5"}}',
    "server.js": (
        'require("./routes");\nconst server = require("express")().listen(3000);\n'
        'process.on("SIGTERM", () => server.close());\n'
    ),
    "routes.js": 'require("./cleanup");\nconst password = "quartzowl";\n',
    "cleanup.js": 'require("node-cron").schedule("* * * * *", () => {});\n',
}


def test_only_the_files_that_bear_on_the_review_have_a_copy():
    model = read(APP)
    assert {path for path, copy in model.sources.items() if not copy} == {"routes.js"}
    assert "routes.js" in review(APP)["app_files"]
    assert b"quartzowl" not in pickle.dumps(model) + json.dumps(review(APP)).encode()


def test_a_file_that_a_gap_points_at_is_shown_and_masked():
    files = APP | {"routes.js": APP["routes.js"].replace("cleanup", "missing-worker")}
    assert "routes.js" in [gap["file"] for gap in review(files)["gaps"]]
    copy = read(files).sources["routes.js"]
    assert "./missing-worker" in copy
    assert "quartzowl" not in copy
