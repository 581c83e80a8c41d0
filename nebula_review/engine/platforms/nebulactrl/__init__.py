"""NebulaCtrl's project file: `nebula.toml`, which many teams call `services.toml`."""

from nebula_review.engine.model.findings import Setting
from nebula_review.engine.parsers.formats import Toml, Yaml
from nebula_review.engine.parsers.outline import ITEM, keys_below
from nebula_review.engine.platforms.base.declaration import Declaration, Key, Level, Sample, Score

DEFAULT_GRACE = 30
MAX_GRACE = 3600
SOURCES = ("image", "git", "database", "route", "stack")
_TOP_LEVEL = ("$schema", "schema", "project", "server", "variables", "secrets", "services", "environments")

GRACE = Key(("stop_grace_seconds",), "nebula.grace", DEFAULT_GRACE, least=1, most=MAX_GRACE)
COMMAND = Key(("command",))
SINGLETON = Key(("singleton",))
REPLICAS = Key(("scale", "replicas"))
STOP_SIGNAL = Key(("docker", "stop_signal"), levels=(Level.APP,))
RESTART = Key(("restart_policy",), levels=(Level.APP,))
PRE_DEPLOY = Key(("pre_deploy", "command"), levels=(Level.APP,))


def _detect(sample: Sample) -> Score:
    top = sample.toml
    if not top.keys() & {"schema", "services", "environments"}:
        return Score.NO
    if DECLARATION.is_usual(sample.name):
        return Score.LIKELY
    # Here `services` is a table by slug. A list of them is another platform's.
    if ITEM in top["services"]:
        return Score.POSSIBLE if "schema" in top else Score.NO
    if keys_below(top["services"].values()) & {*SOURCES, *GRACE.path} or {"schema", "services"} <= top.keys():
        return Score.LIKELY
    return Score.NO if top.foreign(_TOP_LEVEL) else Score.POSSIBLE


DECLARATION: Declaration = Declaration(
    id="nebulactrl",
    title="NebulaCtrl",
    config_noun="a NebulaCtrl file",
    usual_names=("services.toml", "nebula.toml"),
    detect=_detect,
    formats=(Toml(), Yaml()),  # a stack's attachment is a Compose file
    keys={
        Setting.GRACE: GRACE,
        Setting.COMMAND: COMMAND,
        Setting.STOP_FIRST: SINGLETON,
        Setting.REPLICAS: REPLICAS,
        Setting.STOP_SIGNAL: STOP_SIGNAL,
        Setting.RESTART: RESTART,
        Setting.PRE_DEPLOY: PRE_DEPLOY,
    },
    rank=10,
    marks_app=True,
)
