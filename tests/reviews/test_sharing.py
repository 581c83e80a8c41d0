import pytest

from nebula_review.reviews.pages.sharing import BY_SEVERITY, sharing_by_environment
from tests.engine.rules.test_shared_clusters import KAFKA, ORDERS
from tests.engine.rules.test_shared_places import CONFIGS, files
from tests.support.engine import review

REDIS = {"REDIS_URL": "redis://cache.example.com"}


@pytest.mark.parametrize(
    ("production", "staging", "severity"),
    [
        (ORDERS, ORDERS, "error"),
        (KAFKA, KAFKA, "warning"),
        (KAFKA | {"KAFKA_GROUP_ID": "live"}, KAFKA | {"KAFKA_GROUP_ID": "staging"}, "note"),
        (REDIS, REDIS, "warning"),
    ],
)
def test_a_shared_backend_is_marked_as_severely_as_its_finding(production, staging, severity):
    [row] = sharing_by_environment(review(files(production, staging), CONFIGS))["staging"]
    assert row.mark == BY_SEVERITY[severity]
