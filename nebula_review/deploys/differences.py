"""How shipped settings differ from a revision's."""

import shlex
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from nebula_review.deploys.intake.records import ProcessSettings, Settings
from nebula_review.deploys.matching import declared_for, newest_approved
from nebula_review.deploys.models import Declared, Shipped
from nebula_review.engine.wording import seconds


class Difference(NamedTuple):
    process: str
    setting: str
    reviewed: str
    shipped: str


class Comparison(NamedTuple):
    base: Declared
    is_approved: bool
    differences: list[Difference]


def compare(shipped: Shipped) -> Comparison | None:
    """With the newest approved revision or, where there is none, the newest."""
    place = shipped.project, shipped.environment, shipped.service
    approved = newest_approved(*place)
    base = approved or declared_for(*place).order_by("review").last()
    settings = shipped.settings or (shipped.match.settings if shipped.match else None)
    if base is None or settings is None:
        return None
    return Comparison(base, approved is not None, list(_between(base.settings, settings)))


def _between(reviewed: Settings, shipped: Settings) -> Iterator[Difference]:
    for name in sorted(reviewed.keys() | shipped.keys()):
        if name in reviewed and name in shipped:
            old, new = _shown(reviewed[name]), _shown(shipped[name])
            if (before := reviewed[name]["command"]) and (after := shipped[name]["command"]):
                old["command"], new["command"] = _differing_words(before, after)
            yield from (Difference(name, key, old[key], new[key]) for key in old if old[key] != new[key])
        else:
            old_side, new_side = (
                _shown(side[name])["command"] if name in side else "absent" for side in (reviewed, shipped)
            )
            yield Difference(name, "process", old_side, new_side)


def _differing_words(before: list[str], after: list[str]) -> tuple[str, str]:
    """From the word before the first that differs, which is often its option."""
    same = next((index for index, pair in enumerate(zip_longest(before, after)) if pair[0] != pair[1]), 0)
    start = max(same - 1, 0)
    skipped = "\N{HORIZONTAL ELLIPSIS} " if start else ""
    return skipped + shlex.join(before[start:]), skipped + shlex.join(after[start:])


def _shown(process: ProcessSettings) -> dict[str, str]:
    return {
        "command": shlex.join(process["command"]) if process["command"] else "the image's own",
        "grace": seconds(process["grace"] or 0),
        "port": str(process["port"] or "none"),
        "stop signal": process["stop_signal"] or "the image's own",
        "strategy": {True: "stop-first", False: "rolling", None: "the platform's choice"}[process["stops_first"]],
    }
