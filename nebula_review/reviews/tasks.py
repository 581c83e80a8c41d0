from celery import shared_task

from nebula_review.reviews.pipeline import steps


@shared_task
def run_step(step_id: int) -> None:
    """Safe to deliver twice, or never: the step's row decides who works, and the sweeper sends it again."""
    steps.run(step_id)
