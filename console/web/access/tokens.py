"""API tokens: a user's own, and those that reach an organization."""

from datetime import timedelta
from typing import Any

from django import forms
from django.core.paginator import Page
from django.db.models import QuerySet
from django.http import HttpResponse, QueryDict
from django.urls import reverse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers

from console.common.scope import ORG
from console.web.core.addresses import link
from console.web.core.fields import MomentField, refusals_in, set_choices
from console.web.core.visit import FORM, WRITE, Visit, route
from units.access.queries.tokens import get_members_token, get_token, list_reaching_tokens, list_tokens, name_spaces
from units.access.services.tokens import create_token, revoke_token, shut_out_token
from units.models import Space, Token
from units.models.role import MEMBER_ROLES


class TokenForm(forms.Form):
    name = forms.CharField(help_text="What will use it, such as a pipeline's name.")
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[(30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), (0, "Never")],
        coerce=int,
        initial=90,
    )
    expires_at = MomentField(label="Or on a date (optional)", required=False, widget=forms.DateInput({"type": "date"}))
    role = forms.ChoiceField(
        label="Highest role",
        required=False,
        choices=[("", "No limit"), *((role.value, role.label) for role in MEMBER_ROLES)],
    )

    def __init__(self, posted: QueryDict | None, spaces: list[tuple[str, str]]) -> None:
        super().__init__(posted)
        if spaces or (posted and "spaces" in posted):  # A space that has gone meanwhile must not widen the token.
            self.fields["spaces"] = forms.MultipleChoiceField(
                label="Only these spaces (optional)",
                required=False,
                choices=spaces,
                widget=forms.CheckboxSelectMultiple({"class": "checklist"}),
                help_text="With none ticked, it reaches every space.",
            )

    def arguments(self) -> dict[str, Any]:
        """For `create_token`."""
        data = self.cleaned_data
        expires_at = data["expires_at"] or (timezone.now() + timedelta(days=data["days"]) if data["days"] else None)
        scope = {name: data.get(name) or None for name in ("org", "role", "spaces")}
        return {"name": data["name"], "expires_at": expires_at, **scope}


class OwnTokenForm(TokenForm):
    org = forms.ChoiceField(label="Organization", required=False)

    def __init__(self, visit: Visit, posted: QueryDict | None) -> None:
        spaces = Space.objects.undeleted().filter(organization__in=visit.organizations).open_to(visit.actor)
        names = sorted(f"{org}/{slug}" for org, slug in spaces.values_list("organization__slug", "slug"))
        super().__init__(posted, [(name, name) for name in names])
        organizations = [(each.slug, each.slug) for each in visit.organizations]
        set_choices(self, "org", [("", "All of mine"), *organizations])

    def clean(self) -> None:
        data = self.cleaned_data
        if ticked := [name.split("/") for name in data.get("spaces", [])]:
            data["org"], data["spaces"] = data.get("org") or ticked[0][0], [slug for _, slug in ticked]
            if any(org != data["org"] for org, _ in ticked):
                self.add_error("spaces", f"A token's spaces are all in one organization: here, {data['org']}.")


def token_page(visit: Visit, tokens: QuerySet[Token]) -> Page[Token]:
    page = visit.paginate(tokens)
    name_spaces(visit.actor, page)
    return page


def token_list(visit: Visit) -> HttpResponse:
    form = OwnTokenForm(visit, visit.posted)
    secret = None
    if form.is_valid():
        with refusals_in(form):
            # The secret goes into this reply alone. A redirect would have to store it somewhere on the way.
            _, secret = create_token(actor=visit.actor, **form.arguments())
            form = OwnTokenForm(visit, None)
    page = token_page(visit, list_tokens(actor=visit.actor))
    response = visit.render("access/account/tokens.html", page=page, form=form, secret=secret)
    add_never_cache_headers(response)
    return response


def revoke(visit: Visit) -> HttpResponse:
    token = revoke_token(actor=visit.actor, token=get_token(actor=visit.actor, token_id=visit.kwargs["id"]))
    return visit.redirect(reverse("web:tokens"), f"Revoked {token.name}.")


def reaching_tokens(visit: Visit) -> HttpResponse:
    page = token_page(visit, list_reaching_tokens(actor=visit.actor, organization=visit.organization))
    return visit.render("access/tokens/reaching.html", page=page, crumbs=[("Tokens", "")])


def shut_out(visit: Visit) -> HttpResponse:
    organization = visit.organization
    token = get_members_token(actor=visit.actor, organization=organization, token_id=visit.kwargs["id"])
    shut_out_token(actor=visit.actor, organization=organization, token=token)
    if token.user.is_service_account:
        return visit.redirect(link(organization, "service-account", token.user.short_name), f"Revoked {token.name}.")
    return visit.redirect(link(organization, "tokens"), f"Shut {token.user}'s token {token} out of {organization}.")


urlpatterns = [
    route("account/tokens", token_list, "tokens", FORM),
    route("account/tokens/<uuid:id>/revoke", revoke, "token-revoke", WRITE),
    route(f"{ORG}/tokens", reaching_tokens, "organization-tokens"),
    route(f"{ORG}/tokens/<uuid:id>/shut-out", shut_out, "organization-shut-out-token", WRITE),
]
