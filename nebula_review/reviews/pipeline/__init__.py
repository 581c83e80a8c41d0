"""From a stored revision to a stored report.

A review is made in steps: read, analyse (in batches), conclude. Each step is a row that one worker claims, and that
it deletes in the transaction that stores its result and adds the next steps. The broker only says "look at this row".

Most reviews are short, and their first step does all three.
"""

from nebula_review.reviews.leases import sweep
from nebula_review.reviews.pipeline.starting import outdated_by, rerun, start_review

__all__ = ["outdated_by", "rerun", "start_review", "sweep"]
