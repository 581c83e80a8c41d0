"""Heroku: a Procfile, or the `heroku.yml` of an app that is built from Dockerfiles."""

import posixpath
import re

from nebula_review.engine.model.edits import Editor, Value
from nebula_review.engine.model.findings import Setting
from nebula_review.engine.parsers import procfile
from nebula_review.engine.parsers.formats import Format, Yaml
from nebula_review.engine.parsers.lines import LineEditor
from nebula_review.engine.parsers.tree import Document
from nebula_review.engine.platforms.base.declaration import PROCESS, Declaration, Key, Sample, Score, as_command_line

MANIFEST_KEYS = frozenset({"build", "release", "run", "setup"})
COMMAND = Key((PROCESS,), "heroku.procfile", spell=as_command_line)


class Procfile(Format):
    def fits(self, name: str, text: str) -> bool:
        return not re.search(r"(?m)^\ufeff?(?:build|run):[ \t]*(?:#.*)?\r?$", text) and not name.endswith(".yml")

    def parse(self, name: str, text: str) -> Document:
        return procfile.parse(name, text)

    def editor(self, text: str) -> Editor:
        return LineEditor(self.parse("", text), ": ")

    def assignment(self, key: str, value: Value) -> str:
        return f"{key}: {value}"


def _detect(sample: Sample) -> Score:
    name, top = posixpath.basename(sample.name), sample.yaml
    if name == "heroku.yml" or ("web" in top["build"]["docker"] and top.keys() <= MANIFEST_KEYS):
        return Score.LIKELY if top.keys() & MANIFEST_KEYS else Score.NO
    if name.startswith("Procfile"):
        return Score.LIKELY if re.search(r"(?m)^\ufeff?[\w-]+:[ \t]*\S", sample.text) else Score.NO
    is_flat = not name.endswith((".json", ".yaml", ".yml")) and not any(top.values())
    return Score.POSSIBLE if is_flat and re.search(r"(?m)^\ufeff?(?:web|worker): *\S", sample.text) else Score.NO


DECLARATION = Declaration(
    id="heroku",
    title="Heroku",
    config_noun="a Procfile",
    usual_names=("Procfile", "heroku.yml"),
    detect=_detect,
    formats=(Procfile(), Yaml()),
    keys={Setting.COMMAND: COMMAND},  # the signal and the grace are fixed, and variables are in no file
    rank=95,  # beside another platform's config, a Procfile is one of the app's files
)
