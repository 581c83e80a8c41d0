"""Hooks run on the machine that deploys. What they hand to `kamal app exec` runs in the app's image."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby

from nebula_review.engine.base.facts import Fact, Location, read_at
from nebula_review.engine.base.text import line_at
from nebula_review.engine.files.filesystem import plain_lines
from nebula_review.engine.files.workspace import tree_path
from nebula_review.engine.model.deployment import UNSEEN, Argv, Kind, Process
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.platforms.base import parts
from nebula_review.engine.platforms.kamal.config import Config
from nebula_review.engine.platforms.kamal.role import Role
from nebula_review.engine.runtimes import past_options

_HOOKS = {
    "pre-deploy": (Kind.PRE_DEPLOY, "kamal.hooks"),
    "pre-app-boot": (Kind.PRE_DEPLOY, "kamal.boot_hooks"),
    "post-app-boot": (Kind.POST_DEPLOY, "kamal.boot_hooks"),
    "post-deploy": (Kind.POST_DEPLOY, "kamal.hooks"),
}
_LINE = r"(?m)^(?:\\\n|.)*"
_ONE_HOST = frozenset({"-p", "--primary", "-h", "--hosts"})
_WITH_VALUE = (
    "--version",
    "-d",
    "--destination",
    "-r",
    "--roles",
    "-h",
    "--hosts",
    "-e",
    "--env",
    "-c",
    "--config-file",
)


def hook_processes(config: Config, roles: Sequence[Role], primary: Process) -> Iterator[Process]:
    for hook, (kind, source) in _HOOKS.items():
        path = tree_path(config.home, config.root.word("hooks_path") or ".kamal/hooks", hook)
        for number, (words, where) in enumerate(_exec_calls(config, path) if path else (), 1):
            rest = past_options(words, _WITH_VALUE)
            options = words[: len(words) - len(rest)]
            # Kamal takes its options after a command in quotes too.
            if rest and " " in rest[0] and not past_options(rest[1:], _WITH_VALUE):
                rest, options = rest[:1], options + rest[1:]
            # The host's shell gets the line, so only its first command runs in the container.
            command = next(_commands(" ".join(rest)), ())
            # With `--reuse`, a hook before the deploy runs the old release.
            if not command or ("--reuse" in words and kind is Kind.PRE_DEPLOY):
                continue
            argv = read_at(config.workspace.vault.mask_argv(command), f"The `{hook}` hook", where, source)
            process = parts.job(primary, hook if number == 1 else f"{hook}-{number}", argv, source, kind)
            if _ONE_HOST.isdisjoint(word.partition("=")[0] for word in words):
                process = process.replace(replicas=_hosts_at_once(roles, options, primary))
            yield process.replace(has_volumes=True)


def _exec_calls(config: Config, path: str) -> Iterator[tuple[Argv, Location]]:
    """What follows each `kamal app exec`. One that is not a plain shell command becomes a gap."""
    text = plain_lines(config.workspace.text_holding(path, b"kamal"))
    for line in re.finditer(_LINE, text):
        if "kamal" not in line[0]:
            continue
        where = Location(path, line_at(text, line.start()))
        calls = [words[2:] for words in _kamal_calls(config, line[0]) if words[:2] == ("app", "exec")]
        yield from ((words, where) for words in calls)
        if not calls and re.match(r"(?!\s*(echo|puts) )[^#]*\bapp\W{1,4}exec\b", line[0]):
            message = f"We cannot tell what `{posixpath.basename(path)}` runs in the app's image."
            remedy = "Write the call as a plain shell command: `kamal app exec --primary ...`."
            config.workspace.gaps.append(Gap("unread_hook", message, remedy, where, config.service))


def _kamal_calls(config: Config, line: str) -> Iterator[Argv]:
    """Kamal's arguments, with an alias spelt out."""
    for words in _commands(line):
        names = [posixpath.basename(word) for word in words[:-1]]
        if "kamal" in names and names[0] != "echo":
            name, *rest = words[names.index("kamal") + 1 :]
            yield (*next(_commands(config.root.word("aliases", name)), (name,)), *rest)


def _commands(line: str) -> Iterator[Argv]:
    """The words between the shell's operators. None at all where a quote is never closed."""
    lexer = shlex.shlex(re.sub(r"\\\n| \d(?=>)", " ", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        runs = groupby(list(lexer), lambda word: bool(word) and not word.strip("();<>|&"))
    except ValueError:
        return iter(())
    return (tuple(words) for is_operator, words in runs if not is_operator)


def _hosts_at_once(roles: Sequence[Role], options: Argv, primary: Process) -> Fact[int]:
    """It runs on every host of the roles that it names, or of all roles."""
    named = re.search(r"(?:^| )(?:-r|--roles)[ =](\S+)", " ".join(options))
    chosen = [role for role in roles if named and role.section.name in named[1].split(",")] or roles
    hosts = [host for role in chosen for host in role.hosts or ()]
    if any(role.hosts is None for role in chosen) or UNSEEN in hosts:
        return primary.replicas
    return read_at(len(set(hosts)), "`hosts`", chosen[-1].section.where, "kamal.exec")
