"""A review, and what the pipeline keeps while making it. Large values have tables of their own, out of lists' way."""

import uuid
from functools import cached_property
from typing import Any, ClassVar, NotRequired

from django.db import models
from django.urls import reverse
from msgspec import json

from nebula_review.core.encryption import EncryptedBytesField
from nebula_review.engine import PolicyRow, Report
from nebula_review.projects.models import Project, Revision


class JudgedBy(PolicyRow):
    """The project's policy when the review began."""

    approvals_needed: int
    own_approval: str
    pass_when_safe: NotRequired[bool]  # only where it is on
    programs: NotRequired[list[dict[str, Any]]]  # the fields of each Declaration, if there is any


class Review(models.Model):
    """One revision, judged by one version of the rules under one policy."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        COMPLETE = "complete"
        INCOMPLETE = "incomplete"  # it has a report, but a part failed
        FAILED = "failed"  # it has no report

    class BaseReason(models.TextChoices):
        DEPLOYED = "deployed"  # production ran it
        BRANCH = "branch"  # the newest of the default branch
        SENT = "sent"  # with the revision, by `push`
        CHOSEN = "chosen"

    project = models.ForeignKey(Project, models.CASCADE, related_name="reviews", db_index=False)
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="reviews")
    is_current = models.BooleanField(default=False, help_text="The newest review of the project's newest revision.")
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    rules_version = models.CharField(max_length=50)
    policy = models.JSONField(help_text="A JudgedBy.")
    base = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="+", help_text="The running release.")
    base_reason = models.CharField(max_length=8, choices=BaseReason, blank=True, db_default="")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    processes = models.PositiveIntegerField(default=0, help_text="Known once the files are read.")
    analysed = models.PositiveIntegerField(default=0)
    failure = models.TextField(blank=True, help_text="Why it failed or is incomplete.")
    summary = models.JSONField(null=True, help_text="The report's Summary.")

    class Meta:
        indexes = [models.Index(fields=["project", "id"], name="reviews_of_a_project")]
        constraints = [
            models.UniqueConstraint(fields=["project"], condition=models.Q(is_current=True), name="one_current_review")
        ]

    def __str__(self) -> str:
        return f"review {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("reviews:review", args=[self.project.slug, self.pk])

    @property
    def is_pending(self) -> bool:
        return self.state in (self.State.QUEUED, self.State.RUNNING)

    @property
    def has_report(self) -> bool:
        return self.state in (self.State.COMPLETE, self.State.INCOMPLETE)

    @cached_property
    def report(self) -> Report:
        """The whole report, which can be megabytes. Only for a review that `has_report`."""
        report: Report = json.decode(self.stored_report.json)
        return report


class StoredReport(models.Model):
    review = models.OneToOneField(Review, models.CASCADE, primary_key=True, related_name="stored_report")
    json = models.TextField()  # as text, since jsonb would reorder its keys

    def __str__(self) -> str:
        return f"report of review {self.pk}"


class Job(models.Model):
    """Work for a worker. The row is the job and holds its lease; finishing the work deletes it."""

    task_name: ClassVar[str]  # of the Celery task that does it

    attempts = models.PositiveSmallIntegerField(default=0)
    claimed = models.BooleanField(default=False)
    due_at = models.DateTimeField(db_index=True, help_text="When the sweeper dispatches it again.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True


class Step(Job):
    """Work that a review still needs."""

    task_name = "nebula_review.reviews.tasks.run_step"

    class Kind(models.TextChoices):
        READ = "read"
        ANALYSE = "analyse"
        CONCLUDE = "conclude"

    review = models.ForeignKey(Review, models.CASCADE, related_name="steps")
    kind = models.CharField(max_length=8, choices=Kind)
    start = models.PositiveIntegerField(default=0, help_text="The first process of a batch.")
    names = models.JSONField(default=list, help_text="The processes of a batch.")

    def __str__(self) -> str:
        return f"{self.kind} step of review {self.review_id}"


class StoredModel(models.Model):
    """The engine's model, from reading until the conclusion. Encrypting it proves that the pickle is ours.

    Before the first step, it is what `jobs.save_model` made of the upload.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, help_text="What a child that holds it knows it by.")
    review = models.OneToOneField(Review, models.CASCADE, related_name="+")
    pickled = EncryptedBytesField()

    def __str__(self) -> str:
        return f"model of review {self.review_id}"


class ProcessResult(models.Model):
    """One process's analysis, or its failure. Once there is a report, only the failures stay."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="results", db_index=False)
    index = models.PositiveIntegerField()
    name = models.TextField(help_text="environment / service / process")
    preview = models.JSONField(null=True, help_text="Its Verdict, as far as that is known before the conclusion.")
    analysis = EncryptedBytesField(help_text="Pickled; empty for a failure.")
    failure = models.TextField(blank=True)

    class Meta:
        ordering = ["index"]
        constraints = [models.UniqueConstraint(fields=["review", "index"], name="one_result_a_process")]

    def __str__(self) -> str:
        return self.name
