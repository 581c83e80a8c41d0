"""Project roles that follow someone's groups at the single sign-on provider. A role given by hand is left alone."""

from collections.abc import Iterable

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from nebula_review.accounts.models import Identity
from nebula_review.accounts.sessions import SINGLE_SIGN_ON_LIFE
from nebula_review.projects import audit
from nebula_review.projects.models import Project, Role

ALL = "*"  # in place of a group, or of a project


def is_admitted(groups: Iterable[str]) -> bool:
    return bool(_grants(groups))


def apply_to_person(identity: Identity) -> None:
    slugs = {slug for roles in _grants(identity.groups) for slug in roles}
    held = identity.user.memberships.filter(from_groups=True).values("project")
    projects = Project.objects.all() if ALL in slugs else Project.objects.filter(Q(slug__in=slugs) | Q(pk__in=held))
    for project in projects.select_for_update(no_key=True).order_by("pk"):
        _apply(identity, project)


def apply_to_new_project(project: Project) -> None:
    """Gives roles by group to people who are signed in. The others get theirs at their next sign-in."""
    if settings.OIDC_GROUPS:
        recent = Identity.objects.filter(
            user__is_active=True, user__last_login__gt=timezone.now() - SINGLE_SIGN_ON_LIFE
        )
        for identity in recent.select_related("user"):
            if _role_in(project, identity.groups):
                _apply(identity, project)


def _apply(identity: Identity, project: Project) -> None:
    """Call it with the project locked. It may remove the last admin, whom an operator can then replace."""
    user, role = identity.user, _role_in(project, identity.groups)
    membership = project.memberships.filter(user=user).first()
    if membership and (not membership.from_groups or membership.role == role):
        return
    if membership and membership.is_admin:
        project.invitations.all().delete()  # they have seen the links, and could rejoin through one
    if role:
        project.invitations.filter(email=user.email).delete()
        project.memberships.update_or_create(user=user, defaults={"role": role, "from_groups": True})
        text = f"gave {user.email} the role {role}, which their groups have"
        audit.record(project, None, "member.role_changed", text, email=user.email, role=role)
    elif membership:
        membership.delete()
        audit.record(project, None, "member.removed", f"removed {user.email}, whose groups changed", email=user.email)


def _role_in(project: Project, groups: Iterable[str]) -> str | None:
    roles = [roles[key] for roles in _grants(groups) for key in (project.slug, ALL) if key in roles]
    return max(roles, key=Role.values.index, default=None)


def _grants(groups: Iterable[str]) -> list[dict[str, str]]:
    return [settings.OIDC_GROUPS[group] for group in (*groups, ALL) if group in settings.OIDC_GROUPS]
