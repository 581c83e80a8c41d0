"""Python's own syntax tree of a file: whole, or with the body of each function parsed only when it is looked at."""

import ast
import re
import warnings
from collections.abc import Callable
from functools import partial
from threading import Lock

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.files.filesystem import File
from nebula_review.engine.files.workspace import Workspace

# Neither `catch_warnings` nor, in Python 3.11, `ast.parse` is safe in two threads at once (CPython issue 106905).
_PARSING = Lock()
_BLOCKS = ("body", "orelse", "handlers", "finalbody")
# A signature as formatters lay it out, and the lines that are indented further than it is.
_FUNCTION = lazy_pattern(
    r"""
    \n (?P<indent>[ \t]*+) (?:async[ ])? def[ ]\w++\( (?: .*: | (?:\n(?P=indent)[ \t].*)++ \n(?P=indent)\).*: ) (?=\n)
    (?P<body> (?: \n (?:[ \t]*+(?:\#.*)?\n)*+ (?P=indent)[ \t]++\S.* )++ )
    """,
    re.VERBOSE,
)


def syntax_tree(text: str) -> ast.Module:
    with _PARSING, warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text)
        except SyntaxError:
            return ast.parse(_in_older_syntax(text))


def _in_older_syntax(text: str) -> str:
    """The app may use a newer Python than ours: `def f[T]` and `type A = B` in 3.12, `except A, B:` in 3.14."""
    parameters = r"\[(?:[^][\n]|\[[^][\n]*+\])++\]"
    text = re.sub(rf"(?m)^([ \t]*+(?:class|(?:async )?def) \w++){parameters}", r"\1", text)
    text = re.sub(rf"(?m)^([ \t]*+)type (\w++)(?:{parameters})? =", r"\1\2 =", text)
    return re.sub(r"(?m)^([ \t]*except\*? )([\w.]++(?:, ?[\w.]++)++):", r"\1(\2):", text)


def parse(workspace: Workspace, file: File) -> list[ast.stmt] | None:
    return workspace.cached(("python", file), lambda: _attempt(workspace, file, file.text))


def skim(workspace: Workspace, file: File) -> list[ast.stmt] | None:
    """For a file that a search has found, in which few functions matter. A fault in any other goes unnoticed."""
    return workspace.cached(("python outline", file), lambda: _outlined(workspace, file) or parse(workspace, file))


class _Deferred:
    """A function that has no `body` until it is asked for one."""

    read_body: Callable[[], list[ast.stmt]]
    body: list[ast.stmt]

    def __getattr__(self, name: str) -> list[ast.stmt]:
        if name != "body":
            raise AttributeError(name)
        self.body = self.read_body()
        return self.body


class _Function(_Deferred, ast.FunctionDef):
    pass


class _AsyncFunction(_Deferred, ast.AsyncFunctionDef):
    pass


def _attempt(workspace: Workspace, file: File, text: str) -> list[ast.stmt] | None:
    try:
        return syntax_tree(text).body
    except SyntaxError as error:
        workspace.skip(file.where.file, f"Line {error.lineno} is not Python that we can read.")
    except (MemoryError, RecursionError):
        workspace.skip(file.where.file, "Its code is nested too deeply.")
    return None


def _outlined(workspace: Workspace, file: File) -> list[ast.stmt] | None:
    """None where indentation has misled us, as it can in a string of several lines."""
    text, bodies = _without_bodies(file.text)
    try:
        statements = syntax_tree(text).body
    except (SyntaxError, MemoryError, RecursionError):
        return None
    for block in _blocks_in(statements):
        for index, node in enumerate(block):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.body[0].lineno in bodies:
                function = (_Function if isinstance(node, ast.FunctionDef) else _AsyncFunction)(**vars(node))
                del function.body
                function.read_body = partial(_read_body, workspace, file, *bodies.pop(node.body[0].lineno))
                block[index] = function
    return None if bodies else statements


def _without_bodies(text: str) -> tuple[str, dict[int, tuple[int, str]]]:
    """A `pass` takes the last line of each body. Under that line come the signature's last line and the body."""
    kept: list[str] = []
    bodies, start, line = {}, 0, 1
    for found in _FUNCTION.finditer(text):
        body = found["body"]
        if not (body.count('"""') % 2 or body.count("'''") % 2):
            first, length = line + text.count("\n", start, found.start("body")), body.count("\n")
            kept += (text[start : found.start("body")], "\n" * length, found["indent"], " pass")
            start, line = found.end(), first + length
            bodies[line] = (first, body)
    return "".join((*kept, text[start:])), bodies


def _blocks_in(statements: list[ast.stmt]) -> list[list[ast.stmt]]:
    blocks = [statements]
    for block in blocks:
        blocks += (getattr(node, name) for node in block for name in _BLOCKS if hasattr(node, name))
    return blocks


def _read_body(workspace: Workspace, file: File, line: int, body: str) -> list[ast.stmt]:
    match _attempt(workspace, file, "\n" * (line - 1) + f"async def _():{body}"):
        case [ast.AsyncFunctionDef(body=statements)]:
            return statements
    return []
