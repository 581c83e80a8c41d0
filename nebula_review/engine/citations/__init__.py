"""The citations, as data. Each module has `SOURCES`, a dict by citation id."""

from functools import cache
from typing import Literal

from nebula_review.engine.base.catalogue import entry_cited, pinned_commits
from nebula_review.engine.base.discovery import modules_of
from nebula_review.engine.base.records import Record

Basis = Literal["source", "docs", "measured", "derived"]


class Source(Record):
    claim: str  # one line, in our words
    url: str
    label: str  # laravel/framework · Worker.php:926
    basis: Basis
    versions: str


class Repository(Record):
    name: str  # on GitHub
    commit: str
    versions: str = ""

    def cite(self, claim: str, path: str, lines: str = "", basis: Basis = "source", versions: str = "") -> Source:
        """`lines` is "12" or "12-20"."""
        anchor = "#" + "-".join(f"L{line}" for line in lines.split("-")) if lines else ""
        # GitHub renders prose, which has no line anchors unless it is asked for as plain text.
        plain = "?plain=1" if lines and path.endswith((".md", ".rst")) else ""
        url = f"https://github.com/{self.name}/blob/{self.commit}/{path}{plain}{anchor}"
        place = path.rpartition("/")[2] + (f":{lines}" if lines else "")
        label = f"{self.name} · {place}"
        return Source(claim, url, label, basis, versions or self.versions or self.commit[:7])


class _Sources(dict[str, Source]):
    """The catalogue of images has its own sources, and is read only when one of them is cited."""

    def __missing__(self, key: str) -> Source:
        entry = entry_cited(key)
        name, _, path = entry.source.partition(":")
        return Repository(name, pinned_commits()[name]).cite(f"{entry.name} {entry.does}.", path, basis="derived")


@cache
def all_sources() -> dict[str, Source]:
    return _Sources(item for module in modules_of(__name__) for item in module.SOURCES.items())
