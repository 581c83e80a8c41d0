"""Kamal's `config/deploy.yml`, and the destination files that are merged over it."""

import re

from nebula_review.engine.parsers.outline import ITEM, keys_below
from nebula_review.engine.parsers.templates import ErbYaml
from nebula_review.engine.platforms.base.declaration import Declaration, Sample, Score

# fmt: off
TOP_LEVEL = frozenset({
    "accessories", "aliases", "allow_empty_roles", "asset_path", "boot", "builder", "deploy_timeout", "drain_timeout",
    "env", "error_pages_path", "healthcheck", "hooks_output", "hooks_path", "image", "labels", "logging",
    "minimum_version", "output", "primary_role", "proxy", "readiness_delay", "registry", "require_destination",
    "retain_containers", "run_directory", "secrets_path", "servers", "service", "ssh", "sshkit", "stop_timeout",
    "stop_wait_time", "traefik", "volumes",
})
# fmt: on
# The stem of the base file, and the destination.
FILE_NAME = r"((?:.*/)?deploy)(?:\.([\w-]+))?\.ya?ml"


def _detect(sample: Sample) -> Score:
    top = sample.yaml
    if top.keys() & {ITEM, "kind", "services", "openapi"} or not top.keys() & TOP_LEVEL:
        return Score.NO
    if "service" in top and not top["service"] and top.keys() & {"builder", "registry", "servers"}:
        return Score.LIKELY
    if top.foreign(TOP_LEVEL):
        return Score.NO
    if re.fullmatch(FILE_NAME, sample.name):
        return Score.LIKELY
    return Score.POSSIBLE if keys_below(top["servers"].values()) & {"cmd", "hosts"} else Score.NO


DECLARATION = Declaration(
    id="kamal",
    title="Kamal",
    config_noun="a Kamal config",
    usual_names=("config/deploy.yml",),
    kept_in="config/deploy*.yml",
    own_folder=".kamal",
    detect=_detect,
    formats=(ErbYaml(),),
    keys={},  # they depend on the version and on how each role is written
)
