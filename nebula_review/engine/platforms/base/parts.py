"""Parts of the model that several platforms build in the same way."""

import re

from nebula_review.engine.base.facts import Claim, Fact, Location, Question, assumed, default, read_at, unknown
from nebula_review.engine.files.secrets import is_credential_name
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.frameworks import languages_in
from nebula_review.engine.model.deployment import Argv, HealthCheck, Kind, Process, Service, Variable
from nebula_review.engine.model.rollout import Strategy


def asked_replicas(workspace: Workspace, service: str, process: str, guess: int, noun: str, at: Location) -> Fact[int]:
    """A replica count that no file holds, with its question. `noun` is the platform's word, such as "dynos"."""
    question = Question(
        f"replicas:{service}/{process}",
        f"Does `{process}` run one or several {noun}?",
        f"No file says how many {noun} run `{process}`, and each of them would run its schedule or its migration.",
        "choice",
        ("one", "several"),
    )
    fact = assumed(guess, noun[0].upper() + noun[1:], f"The number of {noun} of `{process}` is {guess}.", where=at)
    return workspace.apply_answer(fact, question, service, lambda answer: 1 if answer == "one" else max(guess, 2))


def strategy(value: Strategy, basis: Fact[object], why: str, source: str) -> Fact[Strategy]:
    """A strategy that is as certain as the fact it follows from. `why` is a clause."""
    return Fact(value, basis.origin, "Strategy", basis.where, source, why, basis.by)


def unseen_variable(name: str, where: Location) -> Variable:
    return Variable(unknown(f"`{name}`", where), credential=is_credential_name(name))


def unchecked(source: str, where: Location, settles: float = 0) -> HealthCheck:
    return HealthCheck(default("none", "Health check", source, where), settles=settles)


def job(like: Process, name: str, command: Fact[Argv], source: str, kind: Kind = Kind.PRE_DEPLOY) -> Process:
    """A command that runs once in a deploy, in a container like that of this process."""
    where = command.where or like.main.where
    container = like.main.replace(
        name=name, where=where, command=command, health=unchecked(source, where), port=None, domain=None, mounts=()
    )
    once = default(1, "Replicas", source, where)
    rollout = like.rollout.replace(strategy=strategy(Strategy.NONE, once, "it runs to its end", source))
    return Process((container,), rollout, once, default("never", "Restart", source, where), kind, has_volumes=False)


def may_run_the_app(command: Argv) -> bool:
    """Whether a hook runs a script or the app's own code. Most only wait, or copy a file."""
    return bool(languages_in(command) or re.search(r"\w\.(sh|py|rb|js)\b|(^|\s)\./", " ".join(command)))


def managed_store(name: str, image: str, where: Location, platform: str) -> Service:
    reason = Claim(f"{platform} runs `{name}`, and a deploy of the app does not stop it.")
    return Service(name, where, (), {}, read_at(image, "Engine", where), managed=True, not_reviewed=reason)
