from http import HTTPStatus

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.messages.views import SuccessMessageMixin
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from nebula_review.accounts import forms, links, passwords, sessions, tokens
from nebula_review.accounts.models import User
from nebula_review.accounts.requests import SignedInRequest
from nebula_review.core.errors import refuse
from nebula_review.core.models import Installation


class SignIn(auth_views.LoginView):
    form_class = forms.SignInForm
    template_name = "accounts/sign_in.html"
    redirect_authenticated_user = True
    extra_context = {"anyone_has_an_account": lambda: User.objects.exists()}


def locked_out(request: HttpRequest, *_: object) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    reason = (
        f"The limit is {settings.AXES_FAILURE_LIMIT} wrong passwords for one account. "
        f"Try again in {seconds // 60} minutes, or reset the password."
    )
    return refuse(request, HTTPStatus.TOO_MANY_REQUESTS, reason, retry_after=seconds)


@login_not_required
@require_http_methods(["GET", "POST"])
@transaction.atomic
def first_account(request: HttpRequest, token: str) -> HttpResponse:
    # The lock makes the link one-time even for two people who send the form together.
    Installation.objects.select_for_update().first()
    expected = links.first_account_token()
    if expected is None or not constant_time_compare(token, expected):
        return refuse(
            request, HTTPStatus.NOT_FOUND, "This link has been used, or is not this server's. Sign in instead."
        )
    form = forms.NewAccountForm(request.POST or None)
    if form.is_valid():
        form.instance.is_admin = True
        sessions.sign_in(request, form.save())
        return redirect(settings.LOGIN_REDIRECT_URL)
    return render(request, "accounts/first_account.html", {"form": form})


@login_not_required
@require_http_methods(["GET", "POST"])
def forgot_password(request: HttpRequest) -> HttpResponse:
    form = forms.ForgotPasswordForm(request.POST or None)
    if settings.EMAIL_ENABLED and form.is_valid():
        passwords.email_password_link(form.cleaned_data["email"])
        messages.info(request, "If that address has an account, a link for setting its password is on its way.")
        return redirect("accounts:sign_in")
    return render(request, "accounts/forgot_password.html", {"form": form, "can_email": settings.EMAIL_ENABLED})


class SetPassword(auth_views.PasswordResetConfirmView):
    template_name = "accounts/set_password.html"
    success_url = settings.LOGIN_REDIRECT_URL

    def get_user(self, uidb64: str) -> User | None:
        user = super().get_user(uidb64)
        return user if user and user.is_active else None

    def form_valid(self, form: "SetPasswordForm[User]") -> HttpResponse:
        response = super().form_valid(form)
        sessions.sign_in(self.request, form.user)
        return response


class ChangePassword(SuccessMessageMixin[PasswordChangeForm], auth_views.PasswordChangeView):
    template_name = "accounts/change_password.html"
    success_url = reverse_lazy("accounts:account")
    success_message = "Your password is changed, and your other browsers are signed out."


@never_cache
@require_http_methods(["GET", "POST"])
def account(request: SignedInRequest) -> HttpResponse:
    form = forms.TokenForm(request.user, request.POST or None)
    new_token = None
    if form.is_valid():
        new_token = tokens.create_token(request.user, form.cleaned_data["name"])
        form = forms.TokenForm(request.user)
    context = {
        "form": form,
        "new_token": new_token,
        "tokens": request.user.tokens.order_by("-created_at"),
        "public_url": settings.PUBLIC_URL,
    }
    return render(request, "accounts/account.html", context)


@require_POST
def revoke_token(request: SignedInRequest, token_id: int) -> HttpResponse:
    if tokens.revoke_token(request.user, token_id):
        messages.success(request, "The token is revoked.")
    return redirect("accounts:account")
