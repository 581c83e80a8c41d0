"""Run a command with DATABASE_URL naming a private PostgreSQL: python -m tests.support.on_postgresql COMMAND..."""

import os
import subprocess
import sys
from contextlib import closing

from tests.support.stores import PostgreSQL

if __name__ == "__main__":
    with closing(PostgreSQL()) as server:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"DATABASE_URL": server.url()}))
