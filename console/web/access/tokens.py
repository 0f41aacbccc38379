"""A user's API tokens."""

from datetime import timedelta

from django import forms
from django.http import HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers

from console.web.core.fields import MomentField, refusals_in
from console.web.core.visit import FORM, WRITE, Visit, route
from units.access.queries.tokens import get_token, list_tokens
from units.access.services.tokens import create_token, revoke_token


class TokenForm(forms.Form):
    name = forms.CharField(help_text="What will use it, such as a pipeline's name.")
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[(30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), (0, "Never")],
        coerce=int,
        initial=90,
    )
    expires_at = MomentField(label="Or on a date (optional)", required=False, widget=forms.DateInput({"type": "date"}))


def token_list(visit: Visit) -> HttpResponse:
    form = TokenForm(visit.posted)
    secret = None
    if form.is_valid():
        days = form.cleaned_data["days"]
        expires_at = form.cleaned_data["expires_at"] or (timezone.now() + timedelta(days=days) if days else None)
        with refusals_in(form):
            # The secret goes into this reply alone. A redirect would have to store it somewhere on the way.
            _, secret = create_token(actor=visit.actor, name=form.cleaned_data["name"], expires_at=expires_at)
            form = TokenForm()
    page = visit.paginate(list_tokens(actor=visit.actor))
    response = visit.render("access/account/tokens.html", page=page, form=form, secret=secret)
    add_never_cache_headers(response)
    return response


def revoke(visit: Visit) -> HttpResponse:
    token = revoke_token(actor=visit.actor, token=get_token(actor=visit.actor, token_id=visit.kwargs["id"]))
    return visit.redirect(reverse("web:tokens"), f"Revoked {token.name}.")


urlpatterns = [
    route("account/tokens", token_list, "tokens", FORM),
    route("account/tokens/<uuid:id>/revoke", revoke, "token-revoke", WRITE),
]
