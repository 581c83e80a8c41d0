"""Exports what a team has decided in the service, so that `check` can follow it."""

from collections.abc import Iterable, Mapping
from datetime import date

import tomli_w

from nebula_review.engine.base.inputs import Answer, Declaration, Policy
from nebula_review.engine.review.waivers import WaiverTerms


def write_team_file(
    answers: Iterable[Answer],
    waivers: Iterable[WaiverTerms],
    policy: Policy | None = None,
    programs: Iterable[Declaration] = (),
) -> str:
    def section(header: str, row: Mapping[str, object]) -> str:
        return f"\n{header}\n" + tomli_w.dumps({key: value for key, value in row.items() if value not in (None, ())})

    sections = ["# Answers, waivers and policy for Nebula Review. Keep this file beside the config.\n"]
    if policy and policy != Policy():
        sections.append(section("[policy]", policy._asdict() | {"severities": None}))
        sections += [section("[policy.severities]", policy.severities)] if policy.severities else []
    sections += (section("[[programs]]", program._asdict() | {"where": None}) for program in programs)
    sections += (section("[[answers]]", answer._asdict()) for answer in answers)
    sections += (
        section("[[waivers]]", waiver._asdict() | {"expires": date.fromisoformat(waiver.expires)}) for waiver in waivers
    )
    return "".join(sections)
