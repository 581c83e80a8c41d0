from nebula_review.reviews.models.review import ProcessResult, Review, Step, StoredModel, StoredReport

__all__ = ["ProcessResult", "Review", "Step", "StoredModel", "StoredReport"]
