import logging

from django.core.mail import send_mail
from django.template.loader import render_to_string

from nebula_review.accounts.links import password_link
from nebula_review.accounts.models import User
from nebula_review.core import ratelimits
from nebula_review.core.digests import keyed_digest

logger = logging.getLogger(__name__)


def email_password_link(email: str) -> None:
    """Says nothing of whether the address has an account, even when the mail cannot be sent."""
    email = email.lower()
    ratelimits.spend("password resets", keyed_digest(email.encode()))
    if user := User.objects.filter(email=email, is_active=True).first():
        body = render_to_string("accounts/password_email.txt", {"link": password_link(user)})
        try:
            send_mail("Set your Nebula Review password", body, None, [user.email])
        except OSError:
            logger.exception("Could not send a password link")
