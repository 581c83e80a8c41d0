"""Every URL and API operation, with who may use it. tests/dashboard/test_access.py fails for one that is not here."""

import json
import re
from datetime import date, timedelta
from typing import NamedTuple

from django.urls import URLResolver, get_resolver, reverse

from nebula_review.accounts.tokens import create_token
from nebula_review.api.root import api
from nebula_review.deploys.intake.records import Record
from nebula_review.deploys.recording import Source, record_deploys
from nebula_review.engine.observed.containers import ObservedStop
from nebula_review.forges.models import Forge
from nebula_review.projects import members
from nebula_review.projects.models import Revision
from nebula_review.reviews import decisions, waivers
from nebula_review.reviews.leases import HELD_BACK
from tests.support import nebulactrl
from tests.support.processes import free_port
from tests.support.web import EXAMPLE_SERVICE

# PUBLIC needs nothing. HIDDEN is a 404 for all of these people: it wants a secret link, a token or a provider.
PUBLIC, SIGNED_IN, VIEWER, MEMBER, ADMIN = "public", "signed in", "viewer", "member", "admin"
HIDDEN, OPERATOR = "hidden", "operator"

PAGES = {
    "metrics": {"GET": HIDDEN},
    "api:api-root": {"GET": HIDDEN, "POST": HIDDEN},
    "api:openapi-json": {"GET": PUBLIC, "POST": PUBLIC},
    "accounts:account": {"GET": SIGNED_IN, "POST": SIGNED_IN},
    "accounts:change_password": {"GET": SIGNED_IN, "POST": SIGNED_IN},
    "accounts:disable": {"GET": OPERATOR, "POST": OPERATOR},
    "accounts:first_account": {"GET": HIDDEN, "POST": HIDDEN},
    "accounts:forgot_password": {"GET": PUBLIC, "POST": PUBLIC},
    "accounts:oidc_callback": {"GET": HIDDEN},
    "accounts:oidc_confirm": {"GET": HIDDEN, "POST": HIDDEN},
    "accounts:oidc_start": {"GET": HIDDEN},
    "accounts:overview": {"GET": OPERATOR},
    "accounts:overview_csv": {"GET": OPERATOR},
    "accounts:password_link": {"POST": OPERATOR},
    "accounts:people": {"GET": OPERATOR, "POST": OPERATOR},
    "accounts:remove_site_program": {"POST": OPERATOR},
    "accounts:rescue": {"POST": OPERATOR},
    "accounts:revoke_token": {"POST": SIGNED_IN},
    "accounts:set_password": {"GET": PUBLIC, "POST": PUBLIC},
    "accounts:sign_in": {"GET": PUBLIC, "POST": PUBLIC},
    "accounts:sign_out": {"POST": PUBLIC},
    "accounts:site_policy": {"GET": OPERATOR, "POST": OPERATOR},
    "accounts:site_programs": {"GET": OPERATOR, "POST": OPERATOR},
    "deploys:correct": {"GET": MEMBER, "POST": MEMBER},
    "deploys:correct_several": {"GET": MEMBER, "POST": MEMBER},
    "deploys:deploy": {"GET": VIEWER, "POST": MEMBER},
    "deploys:export": {"GET": VIEWER},
    "deploys:follow_ups": {"GET": VIEWER, "POST": MEMBER},
    "deploys:history": {"GET": VIEWER},
    "deploys:import": {"GET": MEMBER, "POST": MEMBER},
    "deploys:index": {"GET": SIGNED_IN},
    "deploys:instances": {"GET": VIEWER, "POST": VIEWER},
    "deploys:record": {"POST": MEMBER},
    "deploys:remove": {"POST": MEMBER},
    "deploys:secret": {"POST": ADMIN},
    "deploys:symptom": {"GET": VIEWER},
    "deploys:webhook": {"POST": HIDDEN},
    "forges:disconnect": {"POST": OPERATOR},
    "forges:index": {"GET": OPERATOR, "POST": OPERATOR},
    "forges:link": {"POST": OPERATOR},
    "forges:pull_request": {"GET": MEMBER, "POST": MEMBER},
    "forges:unlink": {"POST": OPERATOR},
    "projects:activity": {"GET": VIEWER},
    "projects:audit": {"GET": VIEWER},
    "projects:change_role": {"POST": ADMIN},
    "projects:delete": {"POST": ADMIN},
    "projects:example": {"POST": SIGNED_IN},
    "projects:export": {"GET": ADMIN},
    "projects:invitation": {"GET": PUBLIC, "POST": PUBLIC},
    "projects:members": {"GET": VIEWER, "POST": ADMIN},
    "projects:new": {"GET": SIGNED_IN, "POST": SIGNED_IN},
    "projects:programs": {"GET": VIEWER, "POST": MEMBER},
    "projects:project": {"GET": VIEWER},
    "projects:remove_member": {"POST": ADMIN},
    "projects:remove_program": {"POST": MEMBER},
    "projects:rename": {"POST": ADMIN},
    "projects:rerun": {"POST": MEMBER},
    "projects:revision": {"GET": VIEWER},
    "projects:revoke_invitation": {"POST": ADMIN},
    "projects:settings": {"GET": VIEWER, "POST": ADMIN},
    "projects:teamfile": {"GET": VIEWER},
    "projects:upload": {"GET": MEMBER, "POST": MEMBER},
    "reviews:answer": {"POST": MEMBER},
    "reviews:approve_safe": {"POST": MEMBER},
    "reviews:ask": {"POST": MEMBER},
    "reviews:choose_base": {"POST": MEMBER},
    "reviews:comment": {"POST": MEMBER},
    "reviews:compare": {"GET": VIEWER},
    "reviews:dashboard": {"GET": SIGNED_IN},
    "reviews:decide": {"POST": MEMBER},
    "reviews:decide_waiver": {"POST": MEMBER},
    "reviews:download_file": {"GET": MEMBER},
    "reviews:download_patch": {"GET": MEMBER},
    "reviews:download_report": {"GET": MEMBER},
    "reviews:environments": {"GET": VIEWER},
    "reviews:file": {"GET": VIEWER},
    "reviews:review": {"GET": VIEWER},
    "reviews:rule": {"GET": SIGNED_IN},
    "reviews:rules": {"GET": SIGNED_IN},
    "reviews:sign_off": {"POST": MEMBER},
    "reviews:waive": {"POST": MEMBER},
}

_NEXT_WEEK = date.today() + timedelta(days=7)
# By the name of its function: who may call it, and a body that is well formed.
OPERATIONS = {
    "add_comment": (MEMBER, {"on": "c1", "text": "Why?"}),
    "answer": (MEMBER, {"question": "{question}", "value": 70}),
    "approve_safe_changes": (MEMBER, None),
    "approve_waiver": (MEMBER, None),
    "ask_colleague": (MEMBER, {"email": "reviewer@example.com"}),
    "ask_gate": (VIEWER, None),
    "change_policy": (ADMIN, {"approvals_needed": 2}),
    "change_role": (ADMIN, {"role": "viewer"}),
    "choose_base": (MEMBER, {"revision": None}),
    "close_follow_up": (MEMBER, {"note": "Nothing ran twice."}),
    "close_requests": (MEMBER, None),
    "compare": (VIEWER, None),
    "correct_deploy": (MEMBER, {"title": "Fix invoice totals"}),
    "create_project": (SIGNED_IN, {"slug": "blog"}),
    "decide": (MEMBER, {"decision": "approve"}),
    "declare_program": (MEMBER, {"image": "team/feed", "role": "helper"}),
    "delete_project": (ADMIN, None),
    "download_answers_and_waivers": (VIEWER, None),
    "download_audit_log": (VIEWER, None),
    "download_markdown": (MEMBER, None),
    "download_patch": (MEMBER, None),
    "download_patched_files": (MEMBER, None),
    "export_project": (ADMIN, None),
    "get_deploy": (VIEWER, None),
    "get_project": (VIEWER, None),
    "get_pull_request": (MEMBER, None),
    "get_report": (VIEWER, None),
    "get_review": (VIEWER, None),
    "get_revision": (VIEWER, None),
    "get_source": (VIEWER, None),
    "import_deploys": (MEMBER, {"items": [nebulactrl.synced(2)]}),
    "invite": (ADMIN, {"email": "new@example.com"}),
    "list_activity": (VIEWER, None),
    "list_changes": (VIEWER, None),
    "list_comments": (VIEWER, None),
    "list_deploys": (VIEWER, None),
    "list_findings": (VIEWER, None),
    "list_follow_ups": (VIEWER, None),
    "list_invitations": (ADMIN, None),
    "list_members": (VIEWER, None),
    "list_needs": (SIGNED_IN, None),
    "list_programs": (VIEWER, None),
    "list_projects": (SIGNED_IN, None),
    "list_reviews": (VIEWER, None),
    "list_revisions": (VIEWER, None),
    "list_rules": (SIGNED_IN, None),
    "list_running": (VIEWER, None),
    "list_waivers": (VIEWER, None),
    "move_deploys": (MEMBER, {"environment": "qa", "service": "a", "to_environment": "live", "to_service": "a"}),
    "open_pull_request": (MEMBER, None),
    "propose_waiver": (MEMBER, {"finding": "f1", "reason": "Quiet", "owner": "ops", "expires": str(_NEXT_WEEK)}),
    "record_deploy": (MEMBER, {"service": "shop", "at": "2026-12-08T10:02:00Z"}),
    "remove_deploy": (MEMBER, None),
    "remove_deploys": (MEMBER, {"environment": "qa", "service": "a"}),
    "remove_member": (ADMIN, None),
    "remove_program": (MEMBER, None),
    "rename_project": (ADMIN, {"name": "The shop"}),
    "rerun": (MEMBER, None),
    "revoke_invitation": (ADMIN, None),
    "revoke_waiver": (MEMBER, None),
    "sign_off": (MEMBER, None),
    "upload_revision": (MEMBER, {"text": EXAMPLE_SERVICE}),
    "withdraw_answer": (MEMBER, None),
    "withdraw_decision": (MEMBER, None),
    "withdraw_sign_off": (MEMBER, None),
}

# These hold the original files, secrets and all, for those who are entitled to them.
ORIGINALS = {
    "projects:export",
    "reviews:download_file",
    "reviews:download_patch",
    "download_patch",
    "download_patched_files",
    "export_project",
}


def furnish(cast, review) -> dict:
    """Gives the review something for every route to act on, and returns a value for each parameter of a route."""
    decisions.approve_safe(review, cast.reviewer)
    waiver = waivers.propose(review, review.findings.first().key, cast.reviewer, "Quiet", "ops", _NEXT_WEEK)
    create_token(cast.reviewer, "unused")
    killed = ObservedStop("old-worker", "worker", {"exit_code": 137}, None)
    shipped = Record("77d0b3f2", review.created_at, "succeeded", revision=review.revision.number, stops=[killed])
    place = {"environment": "production", "service": review.report["verdicts"][0]["service"][:255]}
    [deploy] = record_deploys(cast.project, [shipped], Source.API, None, **place).deploys
    # The forge is paused, so nothing calls it.
    forge = Forge.objects.create(
        kind="github", url=f"http://127.0.0.1:{free_port()}", token=b"t", paused_until=HELD_BACK
    )
    Revision._base_manager.filter(pk=review.revision_id, commit="").update(commit="a" * 40, branch="main")
    return {
        "slug": cast.project.slug,
        "forge_id": forge.pk,
        "repository_id": forge.repositories.create(project=cast.project, path="team/shop").pk,
        "deploy_id": deploy.pk,
        "follow_up_id": deploy.stops.get().follow_up.pk,
        "pk": review.pk,
        "review_id": review.pk,
        "since": review.pk,
        "number": review.revision.number,
        "path": review.report["configs"][0],
        "digest": review.report["changes"][0]["digest"],
        "on": review.report["changes"][0]["id"],
        "question": next((row["id"] for row in review.report["questions"] if row["kind"] == "seconds"), "none"),
        "waiver_id": waiver.pk,
        "user_id": cast.reviewer.pk,
        "invitation_id": members.invite(cast.project, "invited@example.com", "member", cast.admin).pk,
        "token_id": cast.reviewer.tokens.last().pk,
        "program_id": cast.project.programs.create(image="team/other", role="helper", by=cast.admin.email).pk,
        "commit": "a" * 40,
        "rule_id": "grace-too-short",
        "form": "csv",
        "token": "wrong",
        "uidb64": "MQ",
    }


class Page(NamedTuple):
    name: str
    parameters: tuple[str, ...]

    def url(self, values) -> str:
        return reverse(self.name, kwargs={name: values[name] for name in self.parameters})


class Operation(NamedTuple):
    name: str
    method: str
    path: str
    spec: dict

    def call(self, client, values, **options):
        required = (
            parameter["name"]
            for parameter in self.spec["parameters"]
            if parameter["in"] == "query" and parameter["required"]
        )
        options["query_params"] = {name: values[name] for name in required}
        body = OPERATIONS[self.name][1]
        if "multipart/form-data" in self.spec.get("requestBody", {}).get("content", ()):
            return client.post(self.path.format(**values), body, **options)
        text = re.sub(r'"\{(\w+)\}"', lambda name: json.dumps(values[name[1]]), json.dumps(body)) if body else ""
        return client.generic(self.method, self.path.format(**values), text, "application/json", **options)


def operations() -> list[Operation]:
    return [
        Operation(spec["operationId"].split("_", 4)[-1], method.upper(), path, spec)
        for path, methods in api.get_openapi_schema()["paths"].items()
        for method, spec in methods.items()
    ]


def pages(resolver=None, prefix="", parameters=()) -> list[Page]:
    """Every pattern of the URLconf that is not an operation of the API."""
    found = []
    for entry in (resolver or get_resolver()).url_patterns:
        own = (*parameters, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            found += pages(entry, f"{entry.namespace}:" if entry.namespace else prefix, own)
        else:
            found.append(Page(f"{prefix}{entry.name}", own))
    of_the_api = {f"api:{operation.name}" for operation in operations()}
    return [page for page in found if page.name not in of_the_api]
