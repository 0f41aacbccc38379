"""Finding a secret in an organization's history, then removing it."""

from django import forms
from django.http import HttpResponse
from django.utils.cache import add_never_cache_headers

from console.common.scope import ORG
from console.web.core.addresses import link
from console.web.core.fields import TextField, refusals_in
from console.web.core.visit import FORM, Visit, route
from units.models import Role
from units.store.services.redactions import redact


class RedactionForm(forms.Form):
    value = TextField(
        widget=forms.Textarea({"rows": 3, "class": "mono", "spellcheck": "false", "autocomplete": "off"}),
        help_text="The secret alone, plain or in base64. It is not stored.",
    )


def redaction(visit: Visit) -> HttpResponse:
    visit.require(Role.ADMIN)
    form, found = RedactionForm(visit.posted), None
    if form.is_valid():
        with refusals_in(form):
            dry_run = "confirmed" not in visit.request.POST
            found = redact(actor=visit.actor, organization=visit.organization, dry_run=dry_run, **form.cleaned_data)
            if not dry_run:
                done = f"Redacted {found.counts.total()} records. Change the secret too: it may have been read."
                return visit.redirect(link(visit.organization, "audit"), done)
    page = visit.render("store/redaction.html", form=form, found=found, crumbs=[("Redact a value", "")])
    add_never_cache_headers(page)
    return page


urlpatterns = [route(f"{ORG}/redact", redaction, "organization-redact", FORM)]
