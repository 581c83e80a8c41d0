"""systemd's `.service` and `.timer` units, with their drop-ins."""

from nebula_review.engine import parsers
from nebula_review.engine.model.edits import Editor, Value
from nebula_review.engine.model.findings import Setting
from nebula_review.engine.parsers.formats import Format
from nebula_review.engine.parsers.tree import Document
from nebula_review.engine.platforms.base.declaration import Declaration, Key, Sample, Score, Wanted

_SECTIONS = frozenset({"Install", "Service", "Timer", "Unit"})


def _mixed(_: Wanted) -> str:
    return "mixed"


GRACE = Key(("Service", "TimeoutStopSec"), "systemd.grace", default=90)
SIGNAL = Key(("Service", "KillSignal"), "systemd.kill", default="SIGTERM")
KILL_MODE = Key(("Service", "KillMode"), "systemd.kill", default="control-group", spell=_mixed)
RESTART = Key(("Service", "Restart"), "systemd.restart", default="no")


class Unit(Format):
    def fits(self, name: str, text: str) -> bool:
        return True

    def parse(self, name: str, text: str) -> Document:
        return parsers.parse_unit(name, text)

    def editor(self, text: str) -> Editor:
        return parsers.UnitEditor(text)

    def assignment(self, key: str, value: Value) -> str:
        return f"{key}={value}"


def _detect(sample: Sample) -> Score:
    top = sample.toml
    if not (top["Service"] or top["Timer"]):
        return Score.NO
    if sample.name.endswith((".service", ".timer")):
        return Score.LIKELY
    return Score.POSSIBLE if top.keys() <= _SECTIONS else Score.NO


DECLARATION = Declaration(
    id="systemd",
    title="systemd",
    config_noun="a systemd unit",
    usual_names=("app.service",),
    detect=_detect,
    formats=(Unit(),),
    keys={Setting.RESTART: RESTART, Setting.SIGNAL_MAIN_ONLY: KILL_MODE},
    rank=92,  # beside another platform's config, a unit usually just starts that
)
