"""`nebula-review.toml`, beside a config: the team's answers, waivers, policy and programs."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from nebula_review.engine.base.inputs import Answer, Declaration, Inputs, Policy
from nebula_review.engine.review.waivers import WaiverTerms

TEAM_FILE_NAME = "nebula-review.toml"


class TeamFile(NamedTuple):
    answers: Sequence[Answer] = ()
    waivers: Sequence[WaiverTerms] = ()
    policy: Policy = Policy()
    programs: Sequence[Declaration] = ()


def read_team_file(name: str, data: bytes) -> TeamFile:
    """Raises UnreadableError for any fault, since a waiver or an answer that is passed over changes the verdict."""
    if not data:
        return TeamFile()
    from nebula_review.engine.review.teamfile.parser import parse  # most checks have no team file

    return parse(name, data)


def with_own_programs(inputs: Inputs) -> Inputs:
    """Puts the programs that the team file declares before those of the project and the site."""
    name = posixpath.join(posixpath.dirname(inputs.configs[0].name), TEAM_FILE_NAME)
    own = read_team_file(name, inputs.tree.read(name) or b"").programs
    return inputs._replace(programs=(*own, *inputs.programs))
