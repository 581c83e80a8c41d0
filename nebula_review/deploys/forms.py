import re
from datetime import UTC, datetime, time, timedelta
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils import timezone

from nebula_review.deploys import history, uploads
from nebula_review.deploys.intake.manual import COMMIT_PATTERN, STATUSES, Correction, ManualDeploy
from nebula_review.deploys.intake.records import Record, in_range, masked
from nebula_review.deploys.models import Deploy, FollowUp
from nebula_review.engine import PLAUSIBLE_YEARS, SYMPTOMS, ObservedStop
from nebula_review.projects.models import Project


class MomentField(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")

    def clean(self, value: Any) -> datetime | None:
        try:
            moment = super().clean(value)
            return in_range(moment) if moment else None
        except ValueError as error:
            raise forms.ValidationError(f"{str(error).capitalize()}.") from None


class StartField(MomentField):
    """To the second, so that two deploys of one minute stay two."""

    widget = forms.DateTimeInput({"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S")

    def clean(self, value: Any) -> datetime | None:
        moment = super().clean(value)
        if moment and moment > timezone.now() + timedelta(days=1):
            raise forms.ValidationError("That is in the future. Check the year.")
        return moment


class NameField(forms.CharField):
    def clean(self, value: Any) -> str:
        return masked(super().clean(value), 255)


class Filters(forms.Form):
    """A filter that is malformed is left out, so that a stale link still shows the history."""

    environment = forms.CharField(required=False, max_length=255)
    service = forms.CharField(required=False, max_length=255)
    only = forms.ChoiceField(
        required=False,
        choices=[("", "All deploys"), ("unapproved", "Without approval"), ("cut", "Cut work"), ("failed", "Failed")],
    )
    days = forms.TypedChoiceField(
        required=False, coerce=int, choices=[("", "Any time"), (14, "Last 14 days"), (90, "Last 90 days")]
    )
    on = forms.DateField(required=False)

    def clean_on(self) -> datetime | None:
        """The end of that day."""
        day = self.cleaned_data["on"]
        return datetime.combine(day, time.max, UTC) if day and day.year in PLAUSIBLE_YEARS else None

    @property
    def chosen(self) -> dict[str, Any]:
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value}

    def deploys(self, project: Project) -> QuerySet[Deploy]:
        chosen = self.chosen
        until, days = chosen.pop("on", None), chosen.pop("days", None)
        since = (until or timezone.now()) - timedelta(days=days) if days else None
        return history.deploys_of(project, since=since, until=until, **chosen)


class UploadForm(forms.Form):
    file = forms.FileField(
        label="JSON file", help_text="From nebulactrl deployments ls --json, its API, or deploys sync --output."
    )
    environment = NameField(initial="production", required=False, max_length=255)
    service = NameField(
        required=False, max_length=255, help_text="These two are used only where a deploy does not name its own."
    )
    move = forms.BooleanField(required=False, label="Move any that an earlier import put somewhere else")


class EvidenceForm(forms.Form):
    inspect = forms.FileField(
        required=False,
        label="Output of docker inspect, or of kubectl get pod -o json",
        help_text="Its variables are not kept.",
    )
    events = forms.FileField(required=False, label="Output of docker events --format json")
    log = forms.FileField(
        required=False, label="The container's log", help_text="We keep only its last lines, with secrets masked."
    )

    def stops(self) -> list[ObservedStop]:
        sent = self.cleaned_data
        outputs = [uploads.content_of(file) for file in (sent["inspect"], sent["events"]) if file]
        return uploads.stops_in(outputs, uploads.content_of(sent["log"]) if sent["log"] else None)


def _status_choices(*statuses: str) -> list[tuple[str, str]]:
    return [(status, status.replace("_", " ").capitalize()) for status in statuses]


class DeployFields(forms.Form):
    service = NameField(max_length=255)
    environment = NameField(initial="production", max_length=255)
    at = StartField(label="Started (UTC)")
    status = forms.ChoiceField(choices=_status_choices(*STATUSES))
    revision = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=2**31 - 1,
        label="Revision that it shipped",
        help_text="Not needed if its commit was pushed for review.",
    )
    title = forms.CharField(required=False, max_length=255)
    commit = forms.RegexField(
        COMMIT_PATTERN,
        strip=True,
        required=False,
        max_length=64,
        error_messages={"invalid": "A commit is hexadecimal digits, such as 3be81f4."},
    )


class DeployForm(DeployFields, EvidenceForm):
    id = forms.RegexField(
        r"^[A-Za-z0-9][A-Za-z0-9._:-]*\Z", strip=True, required=False, max_length=64, label="The platform's id for it"
    )
    field_order = ["service", "environment", "at", "status", "revision", "title", "commit", "id"]

    def record(self, actor: str) -> Record:
        given = {
            name: value for name, value in self.cleaned_data.items() if value and name in ManualDeploy.model_fields
        }
        return ManualDeploy(**given).record(actor, self.stops())


class CorrectionForm(DeployFields):
    def __init__(self, deploy: Deploy, data: Any) -> None:
        revision = deploy.shipped.revision if deploy.shipped else None
        initial = {name: getattr(deploy, name) for name in self.base_fields.keys() - {"revision"}}
        super().__init__(data, initial=initial | {"revision": revision and revision.number})
        if deploy.status not in STATUSES:  # the platform reported it, so keep it as a choice
            self.fields["status"] = forms.ChoiceField(choices=_status_choices(deploy.status, *STATUSES))

    def correction(self) -> Correction:
        return Correction(**{name: self.cleaned_data[name] for name in self.changed_data})


class SeveralDeploysForm(forms.Form):
    since = MomentField(required=False, label="From (UTC)")
    until = MomentField(required=False, label="Until (UTC)", help_text="Leave both empty for all of them.")
    environment = NameField(required=False, max_length=255, label="Move to this environment")
    service = NameField(required=False, max_length=255, label="Move to this service")
    remove = forms.BooleanField(required=False, label="Remove them instead, with their stops and follow-ups")

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data)
        self._project = project
        self.fields["target"] = forms.ModelChoiceField(
            project.targets.all(), label="Deploys of", empty_label="Choose a service"
        )
        self.order_fields(["target"])

    def clean(self) -> None:
        given = self.cleaned_data
        if bool(given.get("environment") or given.get("service")) == given["remove"]:
            raise forms.ValidationError("Either say where to move them, or choose to remove them.")

    def deploys(self) -> QuerySet[Deploy]:
        target, since, until = (self.cleaned_data[name] for name in ("target", "since", "until"))
        until = until and until.replace(second=59)
        return history.deploys_of(self._project, target.environment, target.service, since=since, until=until)

    def correction(self) -> Correction:
        return Correction(**{name: value for name in ("environment", "service") if (value := self.cleaned_data[name])})


class ClosingForm(forms.Form):
    """Closes one follow-up, or all that had been opened when the page was drawn."""

    follow_up = forms.IntegerField(required=False)
    up_to = forms.IntegerField(required=False)

    def chosen(self, project: Project) -> QuerySet[FollowUp]:
        given = self.cleaned_data if self.is_valid() else {}
        if given.get("follow_up"):
            return project.follow_ups.filter(pk=given["follow_up"])
        return project.follow_ups.filter(pk__lte=given.get("up_to") or 0)


class SecretForm(forms.Form):
    secret = forms.RegexField(
        re.compile(r"^[!-~]{8,200}\Z"),
        strip=True,
        required=False,
        label="Signing secret",
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text="All of it, with whsec_. Save it empty to turn the webhook off.",
        error_messages={"invalid": "A secret is 8 to 200 characters, with no spaces."},
    )


class SymptomForm(forms.Form):
    symptom = forms.ChoiceField(label="A job, task or request", choices=[(symptom, symptom) for symptom in SYMPTOMS])
    at = MomentField(label="At about (UTC)")

    def __init__(self, environments: list[str], data: Any) -> None:
        super().__init__(data, initial={"at": timezone.now()})
        choices = [("", "Any"), *((name, name) for name in environments)]
        self.fields["environment"] = forms.ChoiceField(required=False, choices=choices)


class SampleForm(forms.Form):
    sample = forms.FileField(
        label="Log sample", help_text="JSON lines or text. We count the instances in it, and do not keep it."
    )
    field = forms.CharField(
        required=False,
        max_length=40,
        label="Field with the instance's id",
        help_text="Only if it is not instance_id, hostname, container, pod or the like.",
    )

    def __init__(self, processes: list[tuple[str, str]], *data: Any) -> None:
        super().__init__(*data)
        self.fields["process"] = forms.ChoiceField(
            label="Written by", required=False, choices=[*processes, ("", "Something else")]
        )
        self.order_fields(["sample", "process"])
