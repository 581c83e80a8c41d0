"""The storage buckets that variables name, with the endpoint and the prefix that other variables give them."""

import re
from collections.abc import Iterator
from itertools import chain

from nebula_review.engine.base.records import Record
from nebula_review.engine.model.deployment import UNSEEN, Variables

_BUCKET = r"(\w+_)?BUCKET(_?NAME)?|\w*(S3|AWS|GCS|MINIO|STORAGE)\w*_BUCKET_(?!.*(REGION|ACL|URL))[A-Z]+"
_NAME_AND_PATH = r"(?:(?:s3|gs)://)?([a-z0-9][a-z0-9._-]{2,221})(/.*)?"
_OTHER_BUCKETS = r"INFLUX|COUCHBASE|RATE_?LIMIT|THROTTLE"
_PLACEHOLDER = r"your|^my-?bucket|changeme|xxx|^(null|none|true|false|\d+)$"
_OF_STORAGE = r"(?<![A-Z0-9])(S3|AWS|GS|GCS|MINIO|R2|B2|SPACES|STORAGE|BUCKET|MEDIA|UPLOADS?)(?![A-Z0-9])"
_OF_OTHER_SERVICES = r"SQS|SES|SNS|DYNAMO|ALIAS|CDN|PUBLIC_|CLOUDFRONT"
_ENDPOINT = r"(?<!STYLE_)ENDPOINT(_URL)?(_S3)?$|_HOST(NAME)?$|R2_ACCOUNT_ID$"
_PREFIX = r"(LOCATION|PREFIX|ROOT|FOLDER|PATH|DIR|DIRECTORY)$"
_SWITCH = r"(USE|ENABLE)_(AWS_)?(S3|AWS|GCS|MINIO)\w*|(\w+_)?(S3|GCS|MINIO)(_STORAGE)?_ENABLED?"
_CHOICE = r"FILESYSTEM_(DISK|DRIVER)|(\w+_)?(STORAGE|UPLOAD)(_(TYPE|DRIVER|PROVIDER|BACKEND|SERVICE))?"


class Bucket(Record):
    variable: str
    server: str  # a host, and perhaps a port
    name: str
    prefix: str | None


def buckets_in(variables: Variables) -> Iterator[Bucket]:
    if _is_switched_off(variables):
        return
    endpoint, prefix = _endpoint(variables), " ".join(value.strip("/") for value in _values(variables, _PREFIX))
    for name, variable in variables.items():
        is_named = re.fullmatch(_BUCKET, name) and not re.search(_OTHER_BUCKETS, name)
        found = re.fullmatch(_NAME_AND_PATH, variable.value.value or "") if is_named else None
        if found and not re.search(_PLACEHOLDER, found[1]):
            path = f"{(found[2] or '').strip('/')} {prefix}".strip()
            yield Bucket(name, endpoint or _provider(name), found[1], path or None)


def _endpoint(variables: Variables) -> str:
    """Empty for Amazon and Google, which have one set of names for all their regions."""
    # Whatever its variable is called, an address without TLS is a store of the team's own.
    own = (value for value in _values(variables, "") if value.startswith("http://"))
    url = next(chain(_values(variables, _ENDPOINT), own), "")
    server = url.rpartition("://")[2].rpartition("@")[2].partition("/")[0]
    return "" if re.search(r"\.(amazonaws|googleapis)\.com(:443)?$", server) else server


def _provider(name: str) -> str:
    if "MINIO" in name:
        return UNSEEN
    return "storage.googleapis.com" if re.match(r"GS_|GC[SP]_|GOOGLE_", name) else "s3.amazonaws.com"


def _values(variables: Variables, ending: str) -> list[str]:
    names = (name for name in sorted(variables) if re.search(ending, name) and re.search(_OF_STORAGE, name))
    values = (variables[name].value.value for name in names if not re.search(_OF_OTHER_SERVICES, name))
    return [UNSEEN if value is None else value for value in values if value != ""]


def _is_switched_off(variables: Variables) -> bool:
    for name, variable in variables.items():
        value = (variable.value.value or "").lower()
        if value in ("false", "0", "no", "off") and re.fullmatch(_SWITCH, name):
            return True
        if value in ("local", "public", "disk", "file", "filesystem") and re.fullmatch(_CHOICE, name):
            return True
    return False
