"""Telling a colleague by email and chat. The request is on their dashboard anyway, so a failure is only logged."""

import html
import logging
from collections.abc import Callable

import urllib3
from celery import shared_task
from django.conf import settings
from django.core.mail import send_mail
from kombu.exceptions import OperationalError

from nebula_review.reviews.models import ReviewRequest
from nebula_review.reviews.standing import summary_of

logger = logging.getLogger(__name__)
TIMEOUT_SECONDS = 5


def announce(request_id: int) -> None:
    channels = [(settings.EMAIL_ENABLED, send_email), (settings.CHAT_WEBHOOK_URL, send_chat_message)]
    for task in (task for enabled, task in channels if enabled):
        try:
            task.delay(request_id)
        except OperationalError:
            logger.warning("The broker is down, so a review request was not announced")


@shared_task
def send_email(request_id: int) -> None:
    def send(request: ReviewRequest) -> None:
        subject = f"Please review {request.review.project} {request.review.revision}"
        send_mail(subject, _message(request, "you"), None, [request.colleague.email])

    _deliver(request_id, "email", send)


@shared_task
def send_chat_message(request_id: int) -> None:
    def send(request: ReviewRequest) -> None:
        # Slack reads <, > and & as markup, with which a note could call a whole channel or disguise a link.
        body = {"text": html.escape(_message(request, request.colleague.email), quote=False), "mrkdwn": False}
        reply = urllib3.request("POST", settings.CHAT_WEBHOOK_URL, json=body, timeout=TIMEOUT_SECONDS, retries=False)
        if reply.status >= 300:
            logger.warning("The chat webhook answered %s", reply.status)

    _deliver(request_id, "chat", send)


def _deliver(request_id: int, channel: str, send: Callable[[ReviewRequest], None]) -> None:
    request = ReviewRequest.objects.filter(pk=request_id).first()
    if request is None:
        return
    try:
        send(request)
    except (OSError, urllib3.exceptions.HTTPError) as error:
        # Only the kind of error: its text can hold the webhook's address, which is a secret.
        logger.warning("A review request was not sent by %s: %s", channel, type(error).__name__)


def _message(request: ReviewRequest, colleague: str) -> str:
    review = request.review
    paragraphs = [
        f"{request.email} asks {colleague} to review {review.project} {review.revision}.",
        request.note,
        summary_of(review)["headline"],
        settings.PUBLIC_URL + review.get_absolute_url(),
    ]
    return "\n\n".join(filter(None, paragraphs))
