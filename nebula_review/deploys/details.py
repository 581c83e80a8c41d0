"""Builds a revision's `Details` from its report."""

from functools import lru_cache

from django.db.models import QuerySet

from nebula_review import engine, sandbox
from nebula_review.deploys.intake.records import Details, health_check
from nebula_review.deploys.models import Declared
from nebula_review.engine import Answer, ServiceRow, image_reference, mask_command
from nebula_review.projects.models import Revision, RevisionFile
from nebula_review.projects.storage import contents_of

_HEALTH_TYPES = {"command": "exec", "image": "docker"}
# For the commands of a report, which repeat across its services and environments.
cached_mask_command = lru_cache(maxsize=1024)(mask_command)


def details_in(service: ServiceRow) -> Details:
    details = Details(variables=service["variables"], secrets=service["variables_set_elsewhere"])
    if service["image"] and not service["managed"]:
        details["image"] = image_reference(service["image"]).repository
    if not (processes := service["processes"]):
        return details
    # NebulaCtrl, whose releases these are held against, has one entrypoint, init and restart policy for a service.
    details["entrypoint"] = list(cached_mask_command(tuple(processes[0]["entrypoint"])))
    details["init"] = processes[0]["init"]
    details["replicas"] = {process["name"]: process["replicas"] for process in processes}
    if not service["managed"]:
        details["restart"] = processes[0]["restart"]
        checks = {process["name"]: process["health_check"] for process in processes}
        details["health"] = {
            name: health_check(_HEALTH_TYPES.get(check["kind"], check["kind"]), check["port"], check["command"])
            for name, check in checks.items()
        }
    return details


def backfill_details(rows: QuerySet[Declared]) -> None:
    """For reviews whose reports have no `services`. One reading serves all the revisions of the same config."""
    while declared := rows.filter(details__isnull=True).select_related("review__revision").first():
        revision = declared.review.revision
        config = revision.files.filter(kind=RevisionFile.Kind.CONFIG)[0]
        alike = RevisionFile.objects.filter(original=config.original_id, kind=config.kind).values("revision")
        unread = Declared.objects.filter(details__isnull=True, review__revision__in=alike)
        for service in _services_of(revision):
            own = unread.filter(environment=service["environment"], service=service["name"])
            own.update(details=details_in(service), image=service["image"] or "")
        unread.update(details=Details())  # services that the new reading did not find


def _services_of(revision: Revision) -> list[ServiceRow]:
    inputs = contents_of(revision).inputs([Answer(**answer) for answer in revision.answers])
    return sandbox.run(engine.check, inputs)["services"]
