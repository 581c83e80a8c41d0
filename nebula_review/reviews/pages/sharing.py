"""What production shares with each other environment."""

from collections import defaultdict
from typing import NamedTuple

from nebula_review.engine import Report
from nebula_review.reviews.pages.cards import Mark

HARMFUL = Mark("Shared", "error", "bad")
RISKY = Mark("Shared", "warning", "warn")
CONFUSING = Mark("Shared", "note", "quiet")
UNKNOWN = Mark("Cannot tell", "ask", "quiet")
SEPARATE = Mark("Separate", "ok", "good")
WORST_FIRST = (HARMFUL, RISKY, CONFUSING, UNKNOWN, SEPARATE)
BY_SEVERITY = {"error": HARMFUL, "warning": RISKY, "note": CONFUSING}

# Each with its usual mark. A finding about the same variable knows better.
IF_SHARED = {
    "database": (HARMFUL, "Its code reads and writes production's data."),
    "queue": (HARMFUL, "Each one's workers take the other's jobs."),
    "locks": (HARMFUL, "A lock that it takes makes production skip a task."),
    "cache": (RISKY, "Each can read and clear what the other has cached."),
    "stream": (RISKY, "Each can take the other's messages."),
    "search": (RISKY, "It can overwrite and delete production's search indexes."),
    "storage": (RISKY, "It can overwrite and delete production's files."),
    "credential": (RISKY, "It can act as production towards another system."),
    "logs": (CONFUSING, "Its lines pass for production's."),
}


class Shared(NamedTuple):
    kind: str
    name: str
    services: list[str]
    mark: Mark
    harm: str


def sharing_by_environment(report: Report) -> dict[str, list[Shared]]:
    services = defaultdict(list)
    for row in report["sharing"]:
        services[row["environment"], row["kind"], row["name"], row["shared"]].append(row["service"])
    judged = {
        (environment, finding.get("subject")): BY_SEVERITY[finding["severity"]]
        for finding in reversed(report["findings"])
        if finding["rule"] == "environments-share-backend"
        for environment in finding["environments"]
    }
    others: dict[str, list[Shared]] = {name: [] for name in report["environments"] if name != report["production"]}
    for (environment, kind, name, shared), names in services.items():
        mark, harm = IF_SHARED[kind] if shared else (UNKNOWN if shared is None else SEPARATE, "")
        if shared and kind != "credential":
            mark = judged.get((environment, name), mark)
        others[environment].append(Shared(kind, name, names, mark, harm))
    return {name: sorted(rows, key=lambda row: WORST_FIRST.index(row.mark)) for name, rows in others.items()}
