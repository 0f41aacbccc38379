"""Making invitation links, and the page that they lead to."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from console.common.invitation_links import invitation_link
from console.common.scope import ORG
from console.runtime.proxy import client_of
from console.web.access.members import role_field
from console.web.access.passwords import NewPasswordForm
from console.web.core.addresses import link
from console.web.core.fields import refusals_in
from console.web.core.visit import FORM, WRITE, Visit, route
from units.access.queries.invitations import digest_of_link, get_invitation, get_open_invitation, list_invitations
from units.access.queries.roles import role_in_organization
from units.access.services import invitations
from units.access.services.attempts import counting_unknown_links
from units.common.errors import DomainError
from units.models import Actor, Invitation, Role, User

HELD = "invitation"  # the session's key for the digest of the link that the visitor opened


class InvitationForm(forms.Form):
    role = role_field()
    note = forms.CharField(label="Who it is for (optional)", required=False, help_text="Only admins see this.")
    days = forms.TypedChoiceField(
        label="Expires", choices=[(1, "In a day"), (7, "In 7 days"), (30, "In 30 days")], coerce=int, initial=7
    )


class SignUpForm(NewPasswordForm):
    username = forms.CharField(widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "none"}))


def invitation_list(visit: Visit) -> HttpResponse:
    rows = list_invitations(actor=visit.actor, organization=visit.organization)
    form, address = InvitationForm(visit.posted), ""
    if form.is_valid():
        with refusals_in(form):
            expires_at = timezone.now() + timedelta(days=form.cleaned_data.pop("days"))
            _, secret = invitations.create_invitation(
                actor=visit.actor, organization=visit.organization, expires_at=expires_at, **form.cleaned_data
            )
            form, address = InvitationForm(), invitation_link(visit.request, secret)
    response = visit.render(
        "access/invitations.html", page=visit.paginate(rows), form=form, secret=address, crumbs=[("Invitations", "")]
    )
    add_never_cache_headers(response)
    return response


def revoke(visit: Visit) -> HttpResponse:
    invitation = get_invitation(actor=visit.actor, organization=visit.organization, invitation_id=visit.kwargs["id"])
    invitations.revoke_invitation(actor=visit.actor, invitation=invitation)
    return visit.redirect(link(visit.organization, "invitations"), "Revoked the invitation.")


@never_cache
@require_http_methods(list(FORM))
def join(request: HttpRequest) -> HttpResponse:
    """The page's script posts the link's secret. The session then holds its digest, also across signing in."""
    if "link" in request.POST:
        request.session[HELD] = digest_of_link(request.POST["link"])
        return redirect("web:join")
    if HELD not in request.session:
        return render(request, "access/account/join.html")
    try:
        with counting_unknown_links(address=client_of(request)):
            invitation = get_open_invitation(request.session[HELD])
    except DomainError as refusal:
        del request.session[HELD]
        return render(request, "access/account/join.html", {"refusal": refusal})
    return _offer(request, invitation)


def _offer(request: HttpRequest, invitation: Invitation) -> HttpResponse:
    user = request.user if isinstance(request.user, User) else None
    posted = request.POST if request.method == "POST" else None
    form = forms.Form(posted) if user else SignUpForm(posted)
    if form.is_valid():
        with refusals_in(form):
            if user:
                invitations.accept_invitation(actor=Actor(user), digest=invitation.digest)
            else:
                name, password = form.cleaned_data["username"], form.cleaned_data["password"]
                joined = invitations.accept_with_new_account(digest=invitation.digest, username=name, password=password)
                login(request, joined.user)
            request.session.pop(HELD, None)
            messages.success(request, f"You joined {invitation.organization.slug} as {invitation.role}.")
            return redirect(link(invitation.organization))
    member = user and role_in_organization(actor=Actor(user), organization=invitation.organization) != Role.NONE
    return render(request, "access/account/join.html", {"invitation": invitation, "form": form, "member": member})


urlpatterns = [
    path("join", join, name="join"),
    route(f"{ORG}/invitations", invitation_list, "organization-invitations", FORM),
    route(f"{ORG}/invitations/<uuid:id>/revoke", revoke, "organization-revoke-invitation", WRITE),
]
