from nebula_review.reviews.models.decisions import Comment, CommittedChange, Decision, ReviewRequest, SignOff, Waiver
from nebula_review.reviews.models.index import Change, Finding, Outline, ServiceResult
from nebula_review.reviews.models.review import ProcessResult, Review, Step, StoredModel, StoredReport

__all__ = [
    "Change",
    "Comment",
    "CommittedChange",
    "Decision",
    "Finding",
    "Outline",
    "ProcessResult",
    "Review",
    "ReviewRequest",
    "ServiceResult",
    "SignOff",
    "Step",
    "StoredModel",
    "StoredReport",
    "Waiver",
]
