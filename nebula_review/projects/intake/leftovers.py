"""What an upload held that its review does not use, and why."""

import mimetypes
from collections.abc import Collection, Iterator, Mapping

from nebula_review.engine import Search, UnreadableError, decode
from nebula_review.projects.intake.contents import Contents, LeftOut, as_lines

MAX_LEFT_OUT = 100
UNREAD = "is neither a config nor a file that the review reads"
_OTHER_ARCHIVES = (".7z", ".bz2", ".gz", ".rar", ".xz", ".zst")


def why_unusable(name: str, data: bytes) -> str | None:
    """Completes a sentence that starts with the file's name. None for a file that holds text."""
    try:
        return None if decode(name, data, "replace").strip("\ufeff \t\r\n") else "is empty"
    except UnreadableError:
        if name.lower().endswith(_OTHER_ARCHIVES):
            return "is a kind of archive that we do not open. Send a .zip, .tar.gz or .tar"
        is_image = (mimetypes.guess_type(name)[0] or "").startswith("image/")
        return "is an image, not a text file" if is_image else "is a binary file, not text"


def left_out(
    contents: Contents, earlier: Contents, search: Search, unused: Mapping[str, str], used: Collection[str]
) -> list[LeftOut]:
    """`unused` has the reason for each single file."""
    found: dict[str, LeftOut] = {}
    for file in _all_left_out(contents, earlier, search, unused, used):
        if file["path"] not in used:
            found.setdefault(file["path"], file)
    return list(found.values())[:MAX_LEFT_OUT]


def _all_left_out(
    contents: Contents, earlier: Contents, search: Search, unused: Mapping[str, str], used: Collection[str]
) -> Iterator[LeftOut]:
    for name, reason in unused.items():
        yield LeftOut(path=name, reason=f"It {reason}.", configs="")
    reviewed = [config.name for config in contents.configs if not config.environment] or [contents.configs[0].name]
    for other in search.left_out(reviewed, used):
        yield LeftOut(path=other.path, reason=other.reason, configs=as_lines(other.candidate.configs))
    for config in earlier.configs:
        yield LeftOut(path=config.name, reason="The last revision had it, and this upload replaces it.", configs="")
    if not search.candidates:
        # No folder was sent, so its other configs are as unreviewed as before.
        yield from (file for file in earlier.left_out if file["configs"])
