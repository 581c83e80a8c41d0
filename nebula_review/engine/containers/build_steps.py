"""What a Dockerfile's RUN does that matters later: pcntl, and scripts, configs and packages put in place."""

import posixpath
from itertools import pairwise

from nebula_review.engine.base.facts import any_of
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.containers.dockerfile_pcntl import installs_pcntl
from nebula_review.engine.containers.packages import package_folder
from nebula_review.engine.containers.script_lookup import find_script
from nebula_review.engine.containers.shell.follow import follow
from nebula_review.engine.containers.shell.trace import Step
from nebula_review.engine.files.filesystem import File, FileSystem
from nebula_review.engine.model.deployment import Argv, Lookup
from nebula_review.engine.parsers.shell.syntax import ScriptError
from nebula_review.engine.runtimes import operands, split_options

_FILTERS = ("--filter", "-F")
# Scripts that builds commonly pipe into a shell, and that install no PHP extension.
_OTHER_INSTALLERS = lazy_pattern(r"nodesource|nvm-sh|bun\.sh|pnpm\.io|yarnpkg|symfony|rustup|getcomposer")


def run_in_build(script: File, argv: Argv | None, files: FileSystem, lookup: Lookup) -> tuple[bool | None, FileSystem]:
    """Whether it installs pcntl, and the files afterwards. `argv` is for the list form."""
    if argv is not None:
        script = script.replace(text='"$@"')
    return _run(script, ("sh", *(argv or ())), files, lookup, into_scripts=True)


def _run(
    script: File, argv: Argv, files: FileSystem, lookup: Lookup, *, into_scripts: bool
) -> tuple[bool | None, FileSystem]:
    try:
        trace = follow(script, argv[0], argv[1:], files, lookup)
    except ScriptError:
        return None, files
    answers, after = [], trace.files
    for step in trace.steps:
        after = _with_deployed_package(after, step)
        answer = installs_pcntl(step.argv)
        by_shell = posixpath.basename(step.argv[0]) in ("sh", "bash") and len(step.argv) > 1
        called = step.argv[1:] if by_shell else step.argv
        if into_scripts and "php-ext" not in called[0] and (found := find_script(step.files, called[0])):
            answer, _ = _run(found.file, called, step.files, lookup, into_scripts=False)
        elif answer is None and _is_another_installer(step, script):
            answer = False
        answers.append(None if answer and not step.certain else answer)
    return any_of(answers), after.replace(workdir=files.workdir)


def _with_deployed_package(files: FileSystem, step: Step) -> FileSystem:
    """`pnpm --filter NAME deploy FOLDER` copies one package of a monorepo there."""
    words = split_options(step.argv)
    names = [name for option, name in pairwise(words) if option in _FILTERS]
    match operands(words, _FILTERS), names:
        case ("pnpm", "deploy", target), [name] if folder := package_folder(step.files, name.removesuffix("...")):
            return files.with_copy(step.files, folder, step.files.absolute(target))
    return files


def _is_another_installer(step: Step, script: File) -> bool:
    return step.piped and bool(_OTHER_INSTALLERS.search(script.text)) and "php-ext" not in " ".join(step.argv)
