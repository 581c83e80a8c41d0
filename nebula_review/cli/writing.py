"""Writes the files that `fix` and `pull` change."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from nebula_review.cli import UsageError


def replace_files(contents: Mapping[Path, bytes]) -> None:
    """Each file is whole at every moment and keeps its mode. None is replaced until all are written."""
    try:
        with ExitStack() as cleanup:
            drafts = {}
            for path, data in contents.items():
                target = path.resolve()
                if not target.is_file() or not os.access(target, os.W_OK):
                    raise UsageError(f"{path} is not a file that can be written. Nothing was changed.")
                descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=".nebula-review-")
                drafts[target] = draft = Path(name)
                cleanup.callback(draft.unlink, missing_ok=True)
                with os.fdopen(descriptor, "wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(descriptor)
                original = target.stat()
                with suppress(PermissionError, AttributeError):  # only root gives a file away, and Windows has no owner
                    os.chown(draft, original.st_uid, original.st_gid)
                draft.chmod(original.st_mode)
            for target, draft in drafts.items():
                draft.replace(target)
    except OSError as error:
        raise UsageError(f"Could not write {', '.join(map(str, contents))}: {error.strerror}.") from None
