"""/healthz and /readyz. They are middleware because a probe comes over plain HTTP, to an address and not our name."""

from http import HTTPStatus

from django.db import Error as DatabaseError
from django.http import HttpRequest, JsonResponse
from django.http.response import HttpResponseBase

from nebula_review.core.middleware import Handler
from nebula_review.core.models import Installation


def answer_probes(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        match request.path:
            case "/healthz":
                return JsonResponse({"status": "alive"})
            case "/readyz":
                return _readiness()
        return get_response(request)

    return middleware


def _readiness() -> JsonResponse:
    # Redis is left out: uploads are accepted without it, and reviewed once it is back.
    try:
        Installation.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "no database"}, status=HTTPStatus.SERVICE_UNAVAILABLE)
    return JsonResponse({"status": "ready"})
