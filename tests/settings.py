"""The real settings on a throwaway data folder. With DATABASE_URL set, the tests get a database on that server."""

import atexit
import os
import secrets
import shutil
import tempfile
from unittest import mock

_folder = tempfile.mkdtemp(prefix="nebula-review-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
_environment = {"REVIEW_DATA": _folder, "DATABASE_URL": os.environ.get("DATABASE_URL", "")}

with mock.patch.dict(os.environ, _environment, clear=True):
    from nebula_review.settings import *  # noqa: F403
    from nebula_review.settings import DATABASES, LOGGING

_database = DATABASES["default"]
if _environment["DATABASE_URL"]:
    _database["TEST"] = {"NAME": f"test_nebula_review_{secrets.token_hex(4)}"}
else:
    # A file, so that threads lock it as they do when serving.
    _database["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
    _database["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

CELERY_TASK_ALWAYS_EAGER = True
CELERY_TASK_EAGER_PROPAGATES = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# pytest shows the log of a failed test; this handler would show it a second time.
LOGGING["root"]["handlers"] = []
