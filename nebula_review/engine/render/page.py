"""Lines for a terminal. All text passes through `harmless`, so the only escape codes are ours."""

import re
from functools import lru_cache

from nebula_review.engine.base.records import Record

_CODES = {"bold": 1, "dim": 2, "error": 31, "good": 32, "warning": 33, "note": 34, "gap": 35, "code": 36}
_NARROWEST = 40
# "300 s" stays on one line. No text holds the glue, since `harmless` spells it out.
_BEFORE_UNIT, _GLUE = re.compile(r" (?<=\d )(?=(?:s|min|h)\b)"), "\xa0"


class Terminal(Record):
    width: int = 100
    colour: bool = False
    # Without it, a report counts its notes, gaps and questions, and only lists repeated alarms.
    verbose: bool = True


PLAIN = Terminal()


def harmless(text: str) -> str:
    """Spells out what could move the cursor, start a line or turn the text round."""
    if text.isprintable():
        return text
    return "".join(
        character if character.isprintable() else " " if character == "\t" else ascii(character)[1:-1]
        for character in text
    )


@lru_cache(maxsize=256)
def _wrapped(text: str, width: int) -> list[str]:
    """Lines break at spaces only, so that a URL or a path can still be copied. `textwrap` takes ten times as long."""
    if len(text) <= width:
        return [text]
    lines = re.findall(rf"(?:^|(?! ))(?:.{{1,{width}}}(?<! )(?= |$)|[^ ]+)", _BEFORE_UNIT.sub(_GLUE, text))
    return [line.replace(_GLUE, " ") for line in lines] or [""]


class Page:
    def __init__(self, terminal: Terminal) -> None:
        self.width = max(terminal.width, _NARROWEST)
        self._colour = terminal.colour
        self._lines: list[str] = []

    def __str__(self) -> str:
        return "\n".join(self._lines).strip("\n") + "\n"

    def styled(self, text: str, *styles: str) -> str:
        text = harmless(text)
        if self._colour and text and (codes := ";".join(str(_CODES[style]) for style in styles if style)):
            return f"\x1b[{codes}m{text}\x1b[0m"
        return text

    def line(self, *pieces: str) -> None:
        """The pieces come from `styled`, or are our own words."""
        self._lines.append("".join(pieces).rstrip(" "))

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def heading(self, title: str) -> None:
        self.gap()
        self.line(self.styled(title, "bold"), " ", self.styled("─" * (self.width - len(title) - 1), "dim"))
        self.gap()

    def paragraph(self, text: str, indent: int = 0, style: str = "", lead: str | None = None) -> None:
        """`lead` is styled already, and takes the place of the first line's indent."""
        in_code, margin = False, " " * indent
        lead = margin if lead is None else lead
        for line in _wrapped(harmless(text), max(self.width - indent, 20)):
            if self._colour and not style:
                parts = line.split("`")
                line = "`".join(
                    self.styled(part, "code") if (at + in_code) % 2 else part for at, part in enumerate(parts)
                )
                in_code ^= len(parts) % 2 == 0
            elif self._colour:
                line = self.styled(line, style)
            self._lines.append(f"{lead}{line}".rstrip(" "))
            lead = margin

    def clipped(self, text: str, indent: int) -> str:
        text, room = harmless(text[:400]), self.width - indent
        return text if len(text) <= room else f"{text[: room - 1]}…"

    def patch(self, patch: str) -> str:
        """A unified diff. It keeps its tabs, line ends and BOM, so that it still applies."""
        styles = {"+": "good", "-": "error", "@": "code", "d": "bold"}
        lines = []
        for line in patch.split("\n"):
            pieces = re.split(r"(\t|\ufeff|\r$)", line)
            pieces[::2] = (self.styled(piece, styles.get(line[:1], "")) for piece in pieces[::2])
            lines.append("".join(pieces))
        return "\n".join(lines)
