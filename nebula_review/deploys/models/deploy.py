import zlib
from datetime import datetime

from django.db import models
from django.urls import reverse

from nebula_review.core.encryption import EncryptedBytesField
from nebula_review.deploys.intake.records import FAILED, Reporter
from nebula_review.deploys.models.period import ApprovalPeriod
from nebula_review.deploys.models.settings import Shipped
from nebula_review.projects.models import Project
from nebula_review.reviews.models import Review

# Room in `Deploy.position` for the deploys of one second.
PLACES_A_SECOND = 10**8
SHORT_KEY = 8  # characters of an id that NebulaCtrl puts in a webhook and in a container's name


class Approval(models.TextChoices):
    APPROVED = "approved"
    MATCHING = "matching", "Matches approved settings"  # but its commit was not reviewed
    LATE = "late", "Approved afterwards"
    UNAPPROVED = "unapproved", "Deployed without approval"
    EARLY = "early", "Before first review"
    UNKNOWN = "unknown", "Settings not known"


class Deploy(models.Model):
    """One deploy of one service, merged from all the sources that reported it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="deploys", db_index=False)
    key = models.CharField(max_length=64, help_text="The platform's id, or its first 8 characters from a webhook.")
    short_key = models.CharField(max_length=8)
    reporter = models.PositiveSmallIntegerField(db_column="teller", help_text="The most detailed source so far.")
    is_example = models.BooleanField(default=False)
    sources = models.JSONField[list[str], list[str]](default=list)

    environment = models.CharField(max_length=255, blank=True)
    service = models.CharField(max_length=255, blank=True)
    service_id = models.CharField(max_length=64, blank=True, help_text="NebulaCtrl's.")
    title = models.TextField(blank=True)
    commit = models.CharField(max_length=64, blank=True)
    branch = models.TextField(blank=True)
    image = models.TextField(blank=True, default="", db_default="")
    actor = models.TextField(blank=True)
    trigger = models.TextField(blank=True)

    status = models.CharField(max_length=40)
    message = models.TextField(blank=True)
    rank = models.PositiveSmallIntegerField(help_text="How far along the report was that gave the status.")
    at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    position = models.BigIntegerField(help_text="Orders by `at`, and is the cursor of a page.")
    rollout_seconds = models.FloatField(null=True, help_text="From the built image to the last old container's end.")
    until_healthy = models.JSONField[dict[str, float], dict[str, float]](default=dict, help_text="Seconds by process.")
    log_is_cut = models.BooleanField(default=False)

    shipped = models.ForeignKey(Shipped, models.CASCADE, null=True, related_name="deploys", db_index=False)
    approval = models.CharField(max_length=10, choices=Approval, default=Approval.UNKNOWN)
    period = models.ForeignKey(
        ApprovalPeriod,
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="Its approval then, or the next after it.",
    )
    failed = models.BooleanField(default=False)
    cut_work = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_deploy_an_id")]
        indexes = [
            models.Index(fields=["project", "short_key"], name="deploys_by_short_id"),
            models.Index(fields=["project", "commit"], name="deploys_of_a_commit"),
            models.Index(fields=["project", "position"], name="deploys_in_order"),
            models.Index(fields=["project", "environment", "position"], name="deploys_to_an_environment"),
            models.Index(fields=["project", "service", "position"], name="deploys_of_a_service"),
            models.Index(fields=["project", "environment", "service", "position"], name="deploys_to_a_target"),
            models.Index(fields=["project", "approval", "position"], name="deploys_by_approval"),
            models.Index(fields=["shipped", "position"], name="deploys_of_settings"),
            models.Index(fields=["project", "position"], condition=models.Q(failed=True), name="failed_deploys"),
            models.Index(fields=["project", "position"], condition=models.Q(cut_work=True), name="deploys_that_cut"),
        ]

    def __str__(self) -> str:
        return self.title or f"Deploy of {self.service or 'a service'}"

    def get_absolute_url(self) -> str:
        return reverse("deploys:deploy", args=[self.project.slug, self.pk])

    def derive(self) -> None:
        """Sets the columns that exist for ordering and filtering."""
        self.short_key, self.failed = self.key[:SHORT_KEY], self.status in FAILED
        self.position = position_at(self.at) + zlib.crc32(self.key.encode()) % PLACES_A_SECOND

    @property
    def shown_key(self) -> str:
        """A UUID or a hash is known by its start, and an id such as `deploy-00000012` by all of it."""
        return self.short_key if len(self.key) >= 32 else self.key

    @property
    def place(self) -> str:
        return f"{self.service} in {self.environment or 'an environment not yet known'}"

    @property
    def review(self) -> Review | None:
        """The review of the revision whose settings it shipped."""
        source = self.period or (self.shipped and self.shipped.match)
        return source.review if source else None

    @property
    def approvers(self) -> list[str]:
        """Empty unless the deploy names its revision: matching settings alone are not what they approved."""
        return self.period.approvers if self.period and self.shipped and self.shipped.is_pinned else []

    @property
    def is_partial(self) -> bool:
        return self.reporter == Reporter.WEBHOOK


def position_at(moment: datetime) -> int:
    """The first position of that second."""
    return int(moment.timestamp()) * PLACES_A_SECOND


class Target(models.Model):
    """A service in an environment that has been deployed to."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="targets", db_index=False)
    environment = models.CharField(max_length=255)
    service = models.CharField(max_length=255)
    service_id = models.CharField(max_length=64, blank=True, help_text="All that a webhook says of the environment.")

    class Meta:
        ordering = ["environment", "service"]
        constraints = [models.UniqueConstraint(fields=["project", "environment", "service"], name="one_target_each")]

    def __str__(self) -> str:
        return f"{self.service} in {self.environment}"


class Feed(models.Model):
    """How a project's history comes in, and when it last did."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="feed")
    webhook_secret = EncryptedBytesField(default=b"")
    heard_at = models.DateTimeField(null=True)
    source = models.CharField(max_length=20, blank=True)

    def __str__(self) -> str:
        return f"feed of project {self.pk}"
