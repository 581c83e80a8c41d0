"""Describe a rule: what it checks, why that matters, what to change, and its sources."""

import argparse
import sys

from nebula_review.cli import UsageError
from nebula_review.cli.console import terminal
from nebula_review.engine import all_rules, nearest, rule_as_markdown, rule_as_text, rules_as_markdown, rules_as_text


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("nebula-review explain", description=__doc__)
    parser.add_argument("rule", nargs="?", metavar="RULE", help="a rule's id; without one, all rules are listed")
    parser.add_argument("--format", choices=("text", "markdown"), default="text", help="(default: text)")
    options = parser.parse_args(argv)
    rules = all_rules()
    if options.rule is not None and options.rule not in rules:
        hint = nearest(options.rule, rules)
        raise UsageError(f"There is no rule {options.rule!r}.{hint} `nebula-review explain` lists them.")
    rule = rules.get(options.rule)
    if options.format == "markdown":
        sys.stdout.write(rule_as_markdown(rule) if rule else rules_as_markdown())
    else:
        sys.stdout.write(rule_as_text(rule, terminal()) if rule else rules_as_text(terminal()))
    return 0
