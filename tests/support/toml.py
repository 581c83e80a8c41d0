"""One TOML document, written in any of the styles that people use."""

import json
import re

from hypothesis import strategies as st

STYLES = ("header", "dotted", "inline", "spread")


def merged_in(document, keys, value):
    """A copy with the value set, or with the key removed for None."""
    if len(keys) > 1:
        return document | {keys[0]: merged_in(document.get(keys[0], {}), keys[1:], value)}
    rest = {key: old for key, old in document.items() if key != keys[0]}
    return rest if value is None else rest | {keys[0]: value}


def leaves(document, keys=()):
    found = {}
    for key, value in document.items():
        found |= leaves(value, (*keys, key)) if isinstance(value, dict) else {(*keys, key): value}
    return found


@st.composite
def written(draw, document):
    equals = draw(st.sampled_from([" = ", "=", "   = "]))
    indent = draw(st.sampled_from(["", "  ", "\t"]))

    def key(keys):
        return ".".join(part if re.fullmatch(r"[\w-]+", part, re.ASCII) else json.dumps(part) for part in keys)

    def comment():
        return draw(st.sampled_from(["", "", "  # a [note], {with} = 'signs\""]))

    def inline(table, spread):
        entries = [line for name, value in table.items() for line in pairs((name,), value, nested=True)]
        if spread and entries:
            last = draw(st.sampled_from([",", ""]))
            lines = [f"  {entry}{',' if entry is not entries[-1] else last}{comment()}" for entry in entries]
            return "\n".join(("{", *lines, "}"))
        return "{ " + ", ".join(entries) + " }" if entries else "{}"

    def pairs(keys, value, nested=False):
        if not isinstance(value, dict):
            return [f"{key(keys)}{equals}{json.dumps(value, indent=draw(st.sampled_from([None, None, 2])))}"]
        style = draw(st.sampled_from(STYLES[1:]))
        if style == "dotted" and value:
            return [line for name, inner in value.items() for line in pairs((*keys, name), inner, nested)]
        return [f"{key(keys)}{equals}{inline(value, style == 'spread')}"]

    def section(keys, table):
        below = [name for name, value in table.items() if isinstance(value, dict) and draw(st.booleans())]
        own = [line for name, value in table.items() if name not in below for line in pairs((name,), value)]
        is_implied = not keys or (below and not own and draw(st.booleans()))
        lines = [] if is_implied else ["", f"[{key(keys)}]{comment()}"]
        lines += [f"{indent}{line}{comment()}" for line in own]
        return lines + [line for name in below for line in section((*keys, name), table[name])]

    text = "\n".join(section((), document)) + draw(st.sampled_from(["\n", ""]))
    return draw(st.sampled_from(["", "\ufeff"])) + text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
