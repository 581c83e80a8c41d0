from collections.abc import Sequence

from nebula_review.reviews.models import Review


class RefusedError(Exception):
    """An action that was understood and is not allowed now. Its message tells the person why, and what to do."""


class StaleError(RefusedError):
    """The action was taken on a review that a later one has replaced."""

    def __init__(self, newer: Review, moved: Sequence[str] = ()) -> None:
        number = newer.revision.number
        super().__init__(" ".join([f"Nothing was saved: revision {number} has a newer review.", *moved]))
        self.newer = newer
        self.moved = moved
