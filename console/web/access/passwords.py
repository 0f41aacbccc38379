"""Choosing and changing a password."""

from typing import Any

from django import forms
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.password_validation import password_validators_help_texts
from django.http import HttpResponse

from console.web.core.fields import refusals_in
from console.web.core.visit import FORM, Visit, route
from units.access.services.accounts import change_password


def _password_field(kind: str, **options: Any) -> forms.CharField:
    return forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": f"{kind}-password"}), **options)


class NewPasswordForm(forms.Form):
    """A password, typed twice. `chosen` names the field that holds it."""

    chosen = "password"

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields[self.chosen] = _password_field("new", help_text=" ".join(password_validators_help_texts()))
        self.fields["again"] = _password_field("new", label="Type it again")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get(self.chosen):
            raise forms.ValidationError("The two passwords differ.")


class PasswordChangeForm(NewPasswordForm):
    chosen = "new_password"
    current_password = _password_field("current")


def password(visit: Visit) -> HttpResponse:
    form = PasswordChangeForm(visit.posted)
    if form.is_valid():
        with refusals_in(form):
            current, new = form.cleaned_data["current_password"], form.cleaned_data["new_password"]
            change_password(actor=visit.actor, current_password=current, new_password=new)
            update_session_auth_hash(visit.request, visit.actor.person)
            return visit.redirect(visit.request.path, "Changed your password, and signed you out everywhere else.")
    return visit.render("access/account/password.html", form=form)


urlpatterns = [route("account/password", password, "password", FORM)]
