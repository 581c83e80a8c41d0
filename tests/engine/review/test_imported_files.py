"""A file that is only followed for its imports can still name a secret."""

import json

import pytest

from tests.support.engine import read, review

APP = {
    "compose.yaml": "services:\n  web: {build: .}\n",
    "Dockerfile": 'FROM node:22\nWORKDIR /app\nCOPY . .\nCMD ["node", "server.js"]\n',
    "package.json": '{"dependencies": {"express": "5"}}',
    "server.js": (
        'require("./routes");\nconst server = require("express")().listen(3000);\n'
        'process.on("SIGTERM", () => server.close());\n'
    ),
    "routes.js": 'const password = "quartz-owl-77";\n',
}


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("server.js", "// was quartz-owl-77\n"),
        ("server.js", 'use("quartz-owl-77");\n'),
        ("compose.yaml", "  tool: {image: tool, command: run quartz-owl-77}\n"),
    ],
)
def test_its_password_is_masked_wherever_it_recurs(path, line):
    files = APP | {path: APP[path] + line}
    copies = dict(read(files).sources)
    assert "quartz-owl-77" not in json.dumps([copies, review(files)])
    assert "const password" in copies["routes.js"]
