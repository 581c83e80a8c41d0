from http import HTTPStatus
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def process_view(self, request: HttpRequest, *view: Any, **named: Any) -> HttpResponseBase | None:
        refusal = super().process_view(request, *view, **named)
        # htmx would follow the redirect and swap the sign-in page into a fragment. A reload comes back to this page.
        if refusal is not None and request.headers.get("HX-Request"):
            return HttpResponse("You are signed out.", status=HTTPStatus.UNAUTHORIZED, headers={"HX-Refresh": "true"})
        return refusal
