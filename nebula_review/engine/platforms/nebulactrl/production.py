"""Which environments there are. No key says which of them is production."""

import re

from nebula_review.engine.base.facts import Fact, Origin, Question
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.model.deployment import PRODUCTION_NAMES
from nebula_review.engine.parsers.toml.fields import Field

_PLAINLY_NOT = r"stag|stg|dev|test|qa|uat|preview|demo|sandbox|local|pre-?prod|canary|beta|pr-\d"


def environment_names(root: Field) -> list[str]:
    """Each block, and a name from `only_in` where a service would else be in no environment."""
    names = list(root.tables("environments"))
    for service in root.tables("services").values():
        only_in = service.words("only_in") or ()
        if not {"production", *names}.intersection(only_in):
            names += only_in[:1]
    return names


def production_of(workspace: Workspace, root: Field, names: list[str]) -> Fact[str]:
    usual = [name for name in PRODUCTION_NAMES if name in names]
    name = usual[0] if usual else "production"
    question = Question(
        "production-environment",
        "Which environment is production?",
        "The file does not say, and we check the other environments against production.",
        "choice",
        tuple(dict.fromkeys((name, "production", *names))),
    )
    fact = Fact(name, Origin.DEFAULT, "Production", root.place("environments", name), "nebula.environments")
    doubtful = len(usual) > 1 or (not usual and not all(re.search(_PLAINLY_NOT, name) for name in names))
    if not (doubtful or workspace.answer(question.id)):
        return fact
    note = f"`{name}` is production." if usual else "Production is the base, with no block of its own."
    return workspace.apply_answer(fact.assuming(note), question, "", str)
