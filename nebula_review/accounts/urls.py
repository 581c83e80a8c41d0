from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path

from nebula_review.accounts import views

app_name = "accounts"
urlpatterns = [
    path("", views.account, name="account"),
    path("first/<token>/", views.first_account, name="first_account"),
    path("sign-in/", views.SignIn.as_view(), name="sign_in"),
    path("sign-out/", login_not_required(LogoutView.as_view()), name="sign_out"),
    path("password/", views.ChangePassword.as_view(), name="change_password"),
    path("password/forgot/", views.forgot_password, name="forgot_password"),
    path("password/set/<uidb64>/<token>/", views.SetPassword.as_view(), name="set_password"),
    path("tokens/<int:token_id>/revoke/", views.revoke_token, name="revoke_token"),
]
