"""`node dist`, which runs `dist/index.js`. The source of that file is in another folder."""

import posixpath

from nebula_review.engine.frameworks.node import BUILD_FOLDERS
from nebula_review.engine.model.programs import Program
from nebula_review.engine.runtimes import Launch, past_options, runtime
from nebula_review.engine.runtimes.node import node


@runtime("node", last=True)
def build_folder(launch: Launch) -> Program | None:
    words = past_options(launch.argv[1:])
    folder = words[0].rstrip("/") if words else ""
    if posixpath.basename(folder) not in BUILD_FOLDERS:
        return None
    return node(launch.replace(argv=(*launch.argv[: -len(words)], f"{folder}/index.js", *words[1:])))
