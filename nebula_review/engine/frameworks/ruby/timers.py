"""Threads that repeat a task by the clock, and that start as the app loads."""

import posixpath
import re
from collections.abc import Iterator

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.base.text import line_at
from nebula_review.engine.files.filesystem import File
from nebula_review.engine.frameworks._sources import files_matching
from nebula_review.engine.frameworks.ruby.app import RubyApp
from nebula_review.engine.model.gaps import Gap

_STARTS = r"T(?:hread\.(?:new|start|fork)|imerTask\.(?:new|execute))\b"
_LOOPS = lazy_pattern(r"\b(?:loop|while|until)\b")
_COMMENT = lazy_pattern(r"(?m)^[ \t]*+#.*| # .*")


def timer_gaps(app: RubyApp, root: str) -> Iterator[Gap]:
    for file, line in app.workspace.cached(("ruby timers", root), lambda: list(_timers(app, root))):
        if _starts_with_app(app, root, file):
            message = f"`{file.where.file}` seems to repeat a task in a thread, in every process that loads the app."
            remedy = "Move the task to a scheduler, or check that it is harmless when it runs twice or is cut off."
            yield Gap("scheduler_not_traced", message, remedy, file.at(line))


def _timers(app: RubyApp, root: str) -> Iterator[tuple[File, int]]:
    sources = files_matching(app.workspace, root, (".rb", ".rake"), re.compile(_STARTS.encode()))
    for file in filter(None, (*sources, app.files.read("config.ru"))):
        code = _COMMENT.sub("", file.text)
        start = re.search(_STARTS, code)
        if start and ("TimerTask" in code or ("sleep" in code and _LOOPS.search(code))):
            yield file, line_at(code, start.start())


def _starts_with_app(app: RubyApp, root: str, timer: File) -> bool:
    """Whether it is in a file that runs at the start, or such a file calls the class that has its file's name."""
    names = ("application", "environment", f"environments/{app.environment}", "puma", "unicorn")
    starts = ("config.ru", "config/initializers/", *(f"config/{name}.rb" for name in names))
    prefixes = tuple(posixpath.join(root, start) for start in starts)
    if timer.where.file.startswith(prefixes):
        return True
    owner = posixpath.basename(timer.where.file).removesuffix(".rb").replace("_", "")
    calls = re.compile(rf"(?m)^[^#\n]*\b(?=[A-Z])(?i:{re.escape(owner)})\.\w".encode())
    paths = (path for path in app.workspace.under(root) if path.startswith(prefixes))
    return any(app.workspace.search(paths, pattern=calls))
