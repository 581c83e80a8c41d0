"""The terminal that a command writes to."""

import os
import sys

from nebula_review.engine import Terminal

_WIDEST = 120


def terminal() -> Terminal:
    if not sys.stdout.isatty():
        columns = os.environ.get("COLUMNS", "")
        return Terminal(min(int(columns), _WIDEST)) if columns.isdecimal() else Terminal()
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Terminal(min(os.get_terminal_size().columns or 80, _WIDEST), colour)
