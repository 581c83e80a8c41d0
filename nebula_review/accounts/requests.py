from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails

from nebula_review.accounts.models import User


class SignedInRequest(HttpRequest):
    """What a view receives, unless it is marked `login_not_required`."""

    user: User
    htmx: HtmxDetails
