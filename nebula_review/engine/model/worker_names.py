"""Whether a name says that a program takes jobs. That only backs up what its code or its command shows."""

import re

_WORKER = r"(worker|consumer)s?|consume|\b(celery|sidekiq)"
# As a service's name, `queue` is as often the broker, and `image-processor` a server.
_WORKERS_FILE = rf"{_WORKER}|(queue|processor)s?"
_ONLY_BESIDE_ONE = r"admin|api|beat|board|dash\w*|exporter|flower|monitor\w*|portal|proxy|ui|web"


def names_a_worker(name: str, *, is_code: bool = False) -> bool:
    """`worker-mail` and `mailWorker2` do, and `worker-dashboard` does not. `is_code` is for a path or a subcommand."""
    words = re.sub(r"[^a-z/]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return re.search(rf"({_WORKERS_FILE if is_code else _WORKER})\b(?! ({_ONLY_BESIDE_ONE})\b)", words) is not None
