"""Patterns are compiled when they are first needed, since a run meets few of them."""

import re
from collections.abc import Callable
from functools import lru_cache

# For a short text, the look-up that `re.search` makes in its own cache takes longer than the search.
compiled: Callable[[str], re.Pattern[str]] = lru_cache(maxsize=512)(re.compile)
