"""The release section in Markdown."""

from collections.abc import Iterator

from nebula_review.engine.render.markup import code, prose
from nebula_review.engine.render.release import shown_changes
from nebula_review.engine.review.schema import CodeRow, ReleaseChangeRow, ReleaseRow


def release_blocks(release: ReleaseRow) -> Iterator[str]:
    yield prose(" ".join((release["summary"], *release["notes"])))
    changes, more = shown_changes(release)
    if changes:
        head = "| Change | Verdict | At | Old code | New code |\n|---|---|---|---|---|"
        yield "\n".join((head, *map(_table_row, changes)))
    yield more


def _table_row(change: ReleaseChangeRow) -> str:
    verdict = f"**{change['verdict'].replace('-', ' ').capitalize()}.** {prose(change['why'], in_table=True)}"
    cells = (
        prose(change["summary"], in_table=True),
        verdict,
        *map(_cell, (change["at"], change["old"], change["new"])),
    )
    return f"| {' | '.join(cells)} |"


def _cell(row: CodeRow | None) -> str:
    parts = filter(None, (f"{row['file']}:{row['line']}", row["code"])) if row else ()
    return " ".join(code(part, in_table=True) for part in parts)
