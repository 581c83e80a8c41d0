from axes.utils import reset as lift_lockout
from django.contrib.auth import login
from django.http import HttpRequest

from nebula_review.accounts.models import User


def sign_in(request: HttpRequest, user: User) -> None:
    """Start a session for someone who came by a one-time link, which outranks any failed guesses at their password."""
    lift_lockout(username=user.email)
    login(request, user, "django.contrib.auth.backends.ModelBackend")
