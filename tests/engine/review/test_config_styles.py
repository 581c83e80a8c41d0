"""A config means the same however a tool or a person has laid it out, and its secrets are masked in each layout."""

import json
import tomllib

import pytest
import tomli_w
import yaml

from nebula_review import engine
from nebula_review.engine.model.deployment import MASK
from tests.support.cases import CASES
from tests.support.engine import alarms, inputs, with_changes

SECRETS = {"API_TOKEN": "Zq8vTm3xKw91", "VENDOR": "plumtree"}


def inline(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}={inline(item)}" for key, item in value.items()) + "}"
    return f"[{','.join(map(inline, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


def dumped(**style):
    return lambda documents: yaml.dump_all(documents, Dumper=yaml.CSafeDumper, sort_keys=False, **style)


YAML_STYLES = (
    dumped(),
    dumped(default_flow_style=True),
    dumped(default_flow_style=True, width=12),
    lambda documents: "\n---\n".join(json.dumps(document, separators=(",", ":")) for document in documents),
)
TOML_STYLES = (
    lambda documents: tomli_w.dumps(documents[0]),
    lambda documents: "".join(f"{json.dumps(key)}={inline(value)}\n" for key, value in documents[0].items()),
)


def with_secrets(value, key=""):
    if isinstance(value, list):
        return [with_secrets(item) for item in value]
    if not isinstance(value, dict):
        return value
    added = SECRETS if key in ("environment", "variables", "data") else {}
    return {name: with_secrets(item, name) for name, item in value.items()} | added


def can_be_restyled(case):
    given = case.inputs()
    is_plain = all(config.data.isascii() and b"{{" not in config.data.replace(b"${{", b"") for config in given.configs)
    is_sound = not given.previous and not engine.check(given)["problems"]
    has_tags = any(b": !" in config.data or b"<%" in config.data for config in given.configs)
    return is_plain and is_sound and not has_tags and given.configs[0].name.endswith((".toml", ".yaml", ".yml"))


def restyled(given, style):
    files = dict(given.tree.files)
    for name, data, _ in given.configs:
        loaded = [tomllib.loads(data.decode())] if name.endswith(".toml") else filter(None, yaml.safe_load_all(data))
        files[name] = style([with_secrets(document) for document in loaded]).encode()
    configs = [config._replace(data=files[config.name]) for config in given.configs]
    return given._replace(configs=configs, tree=engine.MemoryTree(files))


def test_each_layout_gives_the_same_alarms_and_the_same_result_after_its_changes():
    cases = list(filter(can_be_restyled, CASES[::3]))
    assert len(cases) > 40
    for case in cases:
        given, results = case.inputs(), []
        for style in TOML_STYLES if given.configs[0].name.endswith(".toml") else YAML_STYLES:
            model = engine.read(laid_out := restyled(given, style))
            report = engine.report_on(model)
            shown = json.dumps([report, *model.sources.values()])
            assert [secret for secret in SECRETS.values() if secret in shown] == [], case
            assert all(change["diff"] for change in report["changes"]), case
            results.append((sorted(alarms(report)), sorted(alarms(engine.check(with_changes(laid_out, report))))))
        assert results[1:] == results[:-1], case


@pytest.mark.parametrize(
    "text",
    [
        "services:\n  w:\n    image: w\n    environment: {\n      TZ: UTC, # c\n      API_TOKEN: Zq8vTm3x,\n    }\n",
        "--- {services: {w: {image: w, environment: {API_TOKEN: Zq8vTm3x, TZ: UTC}}}}\n",
    ],
)
def test_a_mask_in_braces_leaves_the_comma(text):
    masked = engine.read(inputs({"compose.yaml": text})).sources["compose.yaml"]
    assert masked == text.replace("Zq8vTm3x", MASK)


def test_a_table_in_an_inline_array_is_edited_in_place():
    text = 'app = "a"\nkill_timeout = 90\nservices = [{processes = ["web"]}, {auto_stop_machines = "stop"}]\n'
    given = inputs({"fly.toml": f'{text}[processes]\napp = "celery -A a beat"\nweb = "daphne a:b"\n'})
    after = tomllib.loads(with_changes(given, engine.check(given)).configs[0].data.decode())
    assert after["services"] == [{"processes": ["web"]}, {"auto_stop_machines": "off"}]


def test_a_change_whose_diff_the_masks_have_spoilt_names_its_edit_and_still_applies():
    text = "services:\n  w:\n    image: w\n    password={a: Zq8vTm3x}\n    command: sidekiq -t 60\n"
    given = inputs({"compose.yaml": text})
    report = engine.check(given)
    [change] = report["changes"]
    assert change["diff"] == []
    assert change["reason"].endswith('The edit is `stop_grace_period: "65s"`.')
    assert "Zq8vTm3x" not in json.dumps(report)
    [run] = json.loads("".join(engine.render_in_pieces(report, "sarif")))["runs"]
    assert [result for result in run["results"] if result.get("fixes")] == []
    assert b"stop_grace_period: 65s" in with_changes(given, report).configs[0].data
