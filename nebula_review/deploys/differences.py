"""How shipped settings differ from a revision's."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from nebula_review.deploys.intake.records import Details, ProcessSettings, Settings
from nebula_review.engine import image_reference, is_hidden, seconds


class Difference(NamedTuple):
    process: str  # or the service, for what all its processes share
    setting: str
    reviewed: str
    shipped: str


def in_settings(reviewed: Settings, shipped: Settings) -> Iterator[Difference]:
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


def in_details(service: str, reviewed: Details, shipped: Details) -> Iterator[Difference]:
    old, new = _shared(reviewed), _shared(shipped)
    for setting in old:
        if setting in new and _differ(old[setting], new[setting]):
            yield Difference(service, setting, _spelt(old[setting]), _spelt(new[setting]))
    if "variables" in shipped:
        for name in sorted(set(reviewed.get("variables", ())) - set(shipped["variables"])):
            yield Difference(service, f"variable {name}", "set", "absent")
    for process, check in shipped.get("health", {}).items():
        if _differ(wanted := reviewed.get("health", {}).get(process, check), check):
            yield Difference(process, "health check", _spelt(wanted), _spelt(check))
    # Fewer replicas than were reviewed are no difference, since autoscaling may run fewer.
    for process, count in shipped.get("replicas", {}).items():
        if count > (most := reviewed.get("replicas", {}).get(process, count)):
            yield Difference(process, "replicas", f"at most {most}", str(count))


def outside_the_match(
    service: str, reviewed: Details, shipped: Details, reviewed_image: str, shipped_image: str
) -> Iterator[Difference]:
    """Differences that still count as a match: a new image tag, and variables set in the dashboard."""
    if reviewed_image and shipped_image:
        old, new = image_reference(reviewed_image), image_reference(shipped_image)
        if old.repository == new.repository and old.tag != new.tag:
            yield Difference(service, "image tag", reviewed_image, shipped_image)
    if "secrets" in reviewed:
        for name in sorted(set(shipped.get("variables", ())) - {*reviewed["variables"], *reviewed["secrets"]}):
            yield Difference(service, f"variable {name}", "absent", "set")


def _shared(details: Details) -> dict[str, list[str]]:
    found = {
        "image": [details["image"]] if "image" in details else None,
        "entrypoint": details.get("entrypoint"),
        "init": ["on" if details["init"] else "off"] if "init" in details else None,
        "restart policy": [details["restart"]] if "restart" in details else None,
    }
    return {setting: words for setting, words in found.items() if words is not None}


def _differ(before: Sequence[str], after: Sequence[str]) -> bool:
    """Each side masks the secrets that it knows of, so a masked word may be the same as any."""
    return len(before) != len(after) or any(
        old != new and not is_hidden(old + new) for old, new in zip(before, after, strict=True)
    )


def _spelt(words: Sequence[str] | None) -> str:
    return shlex.join(words) if words else "the image's own"


def _differing_words(before: list[str], after: list[str]) -> tuple[str, str]:
    """From the word before the first that differs, which is often its option."""
    same = next((index for index, pair in enumerate(zip_longest(before, after)) if pair[0] != pair[1]), 0)
    start = max(same - 1, 0)
    skipped = "\N{HORIZONTAL ELLIPSIS} " if start else ""
    return skipped + shlex.join(before[start:]), skipped + shlex.join(after[start:])


def _shown(process: ProcessSettings) -> dict[str, str]:
    return {
        "command": _spelt(process["command"]),
        "grace": seconds(process["grace"] or 0),
        "port": str(process["port"] or "none"),
        "stop signal": process["stop_signal"] or "the image's own",
        "strategy": {True: "stop-first", False: "rolling", None: "the platform's choice"}[process["stops_first"]],
    }
