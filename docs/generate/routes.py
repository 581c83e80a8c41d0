"""The API's routes, from its OpenAPI schema. The roles are those that tests/dashboard/test_access.py checks."""

from collections import defaultdict
from collections.abc import Iterator

from docs.generate.markdown import codes, document, table
from nebula_review.api.root import api
from tests.support.routes import OPERATIONS, Operation, operations

_PROJECT = "/projects/{slug}"
_REVIEW = _PROJECT + "/reviews/{review_id}"
_GUIDE = (
    f"Paths start at `/api/v1`. `PROJECT` is `{_PROJECT}`, and `REVIEW` is `{_REVIEW}`. The role is the least that a "
    "route needs. [The API](api.md) explains tokens, paging and errors."
)


def page() -> str:
    schemas = api.get_openapi_schema()["components"]["schemas"]
    by_tag = defaultdict(list)
    for operation in operations():
        by_tag[operation.spec["tags"][0]].append(operation)
    blocks = []
    for tag, own in by_tag.items():
        blocks += [f"## {tag}", table(("Route", "Role", "Does", "Takes"), (_row(route, schemas) for route in own))]
    return document("API routes", "`/api/v1/openapi.json`", _GUIDE, *blocks, *_upload_parts())


def _row(operation: Operation, schemas: dict) -> tuple[str, ...]:
    path = operation.path.removeprefix("/api/v1").replace(_REVIEW, "REVIEW").replace(_PROJECT, "PROJECT")
    does = f"{operation.spec['summary'].capitalize()}. {operation.spec.get('description', '')}"
    return f"`{operation.method} {path}`", OPERATIONS[operation.name][0], does, codes(_inputs(operation.spec, schemas))


def _inputs(spec: dict, schemas: dict) -> Iterator[str]:
    for parameter in spec["parameters"]:
        if parameter["in"] == "query" and parameter["name"] not in ("cursor", "limit"):
            yield _with_choices(f"?{parameter['name']}", parameter["schema"])
    body = spec.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    if "$ref" in body:
        for name, field in schemas[body["$ref"].rpartition("/")[2]]["properties"].items():
            yield _with_choices(name, field)


def _with_choices(name: str, field: dict) -> str:
    return f"{name}={'|'.join(field['enum'])}" if "enum" in field else name


def _upload_parts() -> tuple[str, str]:
    [upload] = (operation for operation in operations() if operation.name == "upload_revision")
    parts = upload.spec["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]
    rows = ((f"`{name}`", part["description"]) for name, part in parts.items())
    return "## Parts of an upload", table(("Part", "Meaning"), rows)
