"""The release section for a terminal."""

from collections.abc import Iterator

from nebula_review.engine.base.wording import counted
from nebula_review.engine.render.page import Page
from nebula_review.engine.review.schema import CodeRow, ReleaseChangeRow, ReleaseRow

# The mark and the style of each verdict.
_MARKS = {
    "breaks": ("✖", "error"),
    "may-break": ("▲", "warning"),
    "not-judged": ("?", ""),
    "needs-stop": ("•", "note"),
    "blocks-writes": ("•", "note"),
    "safe": ("✔", "good"),
}
_MOST_SAFE_ROWS = 20


def print_release(page: Page, release: ReleaseRow) -> None:
    page.heading("Release")
    page.paragraph(" ".join((release["summary"], *release["notes"])))
    changes, more = shown_changes(release)
    page.gap()
    for change in changes:
        mark, style = _MARKS[change["verdict"]]
        why = "" if change["verdict"] in ("breaks", "may-break") else change["why"]
        page.paragraph(f"{change['summary']} {why}".strip(), 2, lead=page.styled(f"{mark} ", style))
        for label, row in _lines(change):
            page.line(page.styled(f"  {label:<5}", "dim"), page.styled(f"{row['file']}:{row['line']}", "code"))
            if row["code"] and change["verdict"] != "safe":
                page.line(page.styled("       │ ", "dim"), page.clipped(row["code"], 9))
    if more:
        page.paragraph(more, style="dim")


def shown_changes(release: ReleaseRow) -> tuple[list[ReleaseChangeRow], str]:
    changes = release["changes"]
    safe = sum(change["verdict"] == "safe" for change in changes)
    if safe <= _MOST_SAFE_ROWS:
        return changes, ""
    return [
        change for change in changes if change["verdict"] != "safe"
    ], f"The JSON report lists {counted(safe, 'safe change')}."


def _lines(change: ReleaseChangeRow) -> Iterator[tuple[str, CodeRow]]:
    yield "step" if change["kind"] == "schema" else "job", change["at"]
    if change["verdict"] != "safe":
        yield from ((label, row) for label, row in (("old", change["old"]), ("new", change["new"])) if row)
