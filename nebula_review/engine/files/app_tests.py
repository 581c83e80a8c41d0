"""Which of an app's files are its tests, by each language's own convention."""

from nebula_review.engine.base.patterns import lazy_pattern

_TEST = lazy_pattern(
    r"/(?:(?:[Tt]ests?|__tests__|e2e)/|spec/(?!.*\.py$)|(?:test_[^/]*|tests|conftest)\.py$)"
    r"|_test\.(?:py|go|sql)$|\.(?:test|spec)\.\w+$|_(?:test|spec)\.[cm]?[jt]sx?$"
)


def is_test(path: str) -> bool:
    """Ruby and PHP keep tests in folders of their own, so `app/models/ab_test.rb` is none."""
    return _TEST.search(f"/{path}") is not None
