"""`--version`: this release, and the version of its rules."""

from importlib.metadata import version

from nebula_review.engine import RULES_VERSION


def main(argv: list[str]) -> int:
    print(f"nebula-review {version('nebula-review')} (rules {RULES_VERSION})")
    return 0
