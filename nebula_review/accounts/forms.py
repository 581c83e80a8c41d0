from django import forms
from django.contrib.auth.forms import BaseUserCreationForm
from django.http import QueryDict

from nebula_review.accounts.models import User


class NewAccountForm(BaseUserCreationForm[User]):
    """For the first account, and for one made from an invitation, which fixes the address."""

    class Meta:
        model = User
        fields = ["email"]

    def __init__(self, data: QueryDict | None = None, *, email: str = "") -> None:
        super().__init__(data, initial={"email": email})
        self.fields["email"].disabled = bool(email)
        self.fields["password1"].help_text = "At least 12 characters."
        self.fields["password2"].help_text = ""

    def clean_email(self) -> str:
        return str(self.cleaned_data["email"]).lower()


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Where it will be used, such as “CI for billing”.")
