from datetime import timedelta
from http import HTTPStatus

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from nebula_review import accounts
from nebula_review.accounts import sessions
from nebula_review.accounts.claims import Claims, ProviderError
from nebula_review.core.errors import refuse
from nebula_review.projects import single_sign_on

TIME_TO_CONFIRM = timedelta(minutes=10)


@login_not_required
@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    _require_provider()
    wanted = request.GET.get("next", "")
    is_ours = url_has_allowed_host_and_scheme(wanted, {request.get_host()}, request.is_secure())
    request.session["after_sign_in"] = wanted if is_ours else settings.LOGIN_REDIRECT_URL
    try:
        return accounts.oidc.redirect_to_provider(request)
    except ProviderError:
        return _provider_failed(request)


@login_not_required
@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    _require_provider()
    try:
        return _enter(request, accounts.oidc.claims_from(request))
    except ProviderError:
        return _provider_failed(request)


@login_not_required
@never_cache
@require_http_methods(["GET", "POST"])
def confirm(request: HttpRequest) -> HttpResponse:
    """Asks the owner of an account that had a password whether its API tokens are theirs."""
    _require_provider()
    if "claims" not in request.session:
        raise PermissionDenied("This sign-in has expired. Start again.")
    claims = Claims(*request.session["claims"])
    try:
        keep_tokens = "keep_tokens" in request.POST if request.method == "POST" else None
        return _sign_in(request, claims, keep_tokens)
    except single_sign_on.TokensAtStakeError as error:
        return render(request, "accounts/link.html", {"email": claims.verified_email, "tokens": error.tokens})


def _enter(request: HttpRequest, claims: Claims) -> HttpResponse:
    try:
        return _sign_in(request, claims)
    except single_sign_on.TokensAtStakeError:
        request.session.cycle_key()
        request.session["claims"] = claims
        request.session.set_expiry(TIME_TO_CONFIRM)
        return redirect("accounts:oidc_confirm")


def _sign_in(request: HttpRequest, claims: Claims, keep_tokens: bool | None = None) -> HttpResponse:
    user = single_sign_on.account_for(claims, keep_tokens=keep_tokens)
    request.session.pop("claims", None)
    wanted = request.session.pop("after_sign_in", settings.LOGIN_REDIRECT_URL)
    sessions.sign_in_through_provider(request, user)
    return HttpResponseRedirect(wanted)


def _require_provider() -> None:
    if not settings.OIDC_ISSUER:
        raise Http404


def _provider_failed(request: HttpRequest) -> HttpResponse:
    reason = "The sign-in provider did not answer as it should. Try again. The server's log has the cause."
    return refuse(request, HTTPStatus.BAD_GATEWAY, reason)
