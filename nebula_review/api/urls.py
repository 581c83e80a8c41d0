from collections.abc import Callable
from functools import wraps
from http import HTTPStatus

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import URLPattern, path
from django.utils.cache import add_never_cache_headers

from nebula_review.api.root import api
from nebula_review.core.errors import refuse

View = Callable[..., HttpResponseBase]


def _as_api_view(view: View) -> View:
    """It asks for a token and not a session, and refuses a wrong method in the same form as all else."""

    @login_not_required
    @wraps(view)
    def api_view(request: HttpRequest, **parameters: object) -> HttpResponseBase:
        response = view(request, **parameters)
        if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            allowed = response["Allow"]
            response = refuse(request, HTTPStatus.METHOD_NOT_ALLOWED, f"This address takes {allowed}.")
            response["Allow"] = allowed
        add_never_cache_headers(response)
        return response

    return api_view


_patterns, _app_name, _namespace = api.urls
for _pattern in _patterns:
    assert isinstance(_pattern, URLPattern)
    _pattern.callback = _as_api_view(_pattern.callback)

urlpatterns = [path("", (_patterns, _app_name, _namespace))]
