"""The storage bucket that a variable names, with the endpoint and the prefix that other variables give it."""

import re

from nebula_review.engine.model.backends import server_in
from nebula_review.engine.model.deployment import UNSEEN, Variables
from nebula_review.engine.model.programs import Backend

_BUCKET = r"(\w+_)?BUCKET(_?NAME)?|\w*(S3|AWS|GCS|MINIO|STORAGE)\w*_BUCKET_(?!.*(REGION|ACL|URL))[A-Z]+"
_OTHER_BUCKETS = r"INFLUX|COUCHBASE|RATE_?LIMIT|THROTTLE"
_PLACEHOLDER = r"your|changeme|xxx|^(null|none|true|false|\d+)$"
_OF_STORAGE = r"(?<![A-Z0-9])(S3|AWS|GS|GCS|MINIO|R2|B2|SPACES|STORAGE|BUCKET|MEDIA|UPLOADS?)(?![A-Z0-9])"
_OF_OTHER_SERVICES = r"SQS|SES|SNS|DYNAMO|ALIAS|CDN|PUBLIC_|CLOUDFRONT"
_ENDPOINT = r"(?<!STYLE_)ENDPOINT(_URL)?(_S3)?$|_HOST(NAME)?$|ACCOUNT_ID$"
_PREFIX = r"(LOCATION|PREFIX|ROOT|FOLDER|PATH|DIR|DIRECTORY)$"
_SWITCH = r"(USE|ENABLE)_(AWS_)?(S3|AWS|GCS|MINIO)\w*|(\w+_)?(S3|GCS|MINIO)(_STORAGE)?_ENABLED?"
_CHOICE = r"FILESYSTEM_(DISK|DRIVER)|(\w+_)?(STORAGE|UPLOAD)(_(TYPE|DRIVER|PROVIDER|BACKEND|SERVICE))?"


def bucket_at(name: str, variables: Variables) -> Backend | None:
    fact = variables[name].value
    bucket = re.fullmatch(r"(?:(?:s3|gs)://)?([a-z0-9][a-z0-9._-]{2,221})(/.*)?", fact.value or "")
    is_named = re.fullmatch(_BUCKET, name) and not re.search(_OTHER_BUCKETS, name)
    if not (bucket and is_named) or re.search(_PLACEHOLDER, bucket[1]) or _is_switched_off(variables):
        return None
    endpoints = _values(variables, _ENDPOINT)
    host, port = server_in(endpoints[0].rpartition("://")[2].rpartition("@")[2].partition("/")[0] if endpoints else "")
    # These providers have one set of names for all their regions.
    if host is None or host.endswith((".amazonaws.com", ".googleapis.com")):
        host = "storage.googleapis.com" if re.match(r"GS_|GC[SP]_|GOOGLE_", name) else "s3.amazonaws.com"
    prefixes = (prefix.strip("/") for prefix in (bucket[2] or "", *_values(variables, _PREFIX)))
    namespace = " ".join(filter(None, prefixes)) or None
    return Backend("storage", fact.to("bucket"), host, port, bucket[1], namespace, name)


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
