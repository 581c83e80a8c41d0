"""DigitalOcean App Platform specs. Each file is one environment."""

from nebula_review.engine.model.findings import Setting
from nebula_review.engine.parsers.formats import Yaml
from nebula_review.engine.parsers.outline import ITEM, keys_below
from nebula_review.engine.platforms.base.declaration import (
    VARIABLE,
    Declaration,
    Key,
    Level,
    Sample,
    Score,
    as_command_line,
)

# fmt: off
TOP_LEVEL = frozenset({
    "alerts", "databases", "disable_edge_cache", "disable_email_obfuscation", "domains", "egress",
    "enhanced_threat_control_enabled", "envs", "features", "functions", "ingress", "jobs", "maintenance", "name",
    "region", "services", "static_sites", "vpc", "workers",
})
_OWN_KEYS = frozenset({
    "dockerfile_path", "environment_slug", "http_port", "instance_count", "instance_size_slug", "run_command",
    "source_dir", "termination",
})
# fmt: on
MAX_NUMBER = 65535

GRACE = Key(("termination", "grace_period_seconds"), "do.grace", default=120, least=1, most=600)
REPLICAS = Key(("instance_count",), "do.instances", default=1, least=1, most=MAX_NUMBER, excludes=(("autoscaling",),))
COMMAND = Key(("run_command",), "do.command", spell=as_command_line)
VALUE = Key(("envs", VARIABLE, "value"), "do.envs", levels=(Level.CONTAINER, Level.APP))


def _detect(sample: Sample) -> Score:
    # The template behind a "Deploy to DigitalOcean" button wraps the spec.
    spec = sample.yaml["spec"] or sample.yaml
    keys = keys_below(spec[section][ITEM] for section in ("services", "workers", "jobs", "static_sites", "functions"))
    if not keys or "kind" in sample.yaml:
        return Score.NO
    if keys & _OWN_KEYS or DECLARATION.is_usual(sample.name):
        return Score.LIKELY
    # Other platforms, and CI pipelines, have lists of services and jobs too.
    is_app = "workers" in spec or ("name" in keys and spec.keys() & {"name", "region", "envs"})
    return Score.POSSIBLE if is_app and "type" not in keys and not spec.foreign(TOP_LEVEL) else Score.NO


DECLARATION: Declaration = Declaration(
    id="appplatform",
    title="DigitalOcean App Platform",
    config_noun="an App Platform spec",
    usual_names=(".do/app.yaml", ".do/app.yml"),
    kept_in=".do/*",
    own_folder=".do",
    detect=_detect,
    formats=(Yaml({"envs": "key", "jobs": "name", "services": "name", "workers": "name"}),),
    keys={Setting.GRACE: GRACE, Setting.REPLICAS: REPLICAS, Setting.COMMAND: COMMAND, Setting.VARIABLE: VALUE},
)
