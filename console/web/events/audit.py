"""The audit log and its filters."""

from django import forms
from django.http import HttpResponse

from console.common.scope import ORG
from console.web.core.fields import MomentField
from console.web.core.visit import PAGE_SIZE, Visit, route
from units.events.queries import list_events, narrow_events
from units.models import Ground


class AuditFilter(forms.Form):
    actor = forms.CharField(label="Who", required=False, widget=forms.TextInput({"placeholder": "A user name"}))
    token = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Its prefix, or its ID"}))
    ground = forms.ChoiceField(label="Acting by itself", required=False, choices=[("", "Any"), *Ground.choices])
    action = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "member, or member.add"}))
    space = forms.CharField(required=False)
    unit = forms.CharField(required=False)
    since = MomentField(label="Since (UTC)", required=False)
    until = MomentField(label="Until (UTC)", required=False)


def audit_log(visit: Visit) -> HttpResponse:
    """Pages go by event ID: counting a long log would cost more than reading a page of it."""
    form, events = AuditFilter(visit.request.GET), list_events(actor=visit.actor, organization=visit.organization)
    events = narrow_events(events, **form.cleaned_data) if form.is_valid() else events.none()
    before = visit.query("before")
    if before.isdecimal() and len(before) < 19:
        events = events.filter(pk__lt=int(before))
    rows = list(events[: PAGE_SIZE + 1])
    return visit.render(
        "events/audit.html",
        form=form,
        events=rows[:PAGE_SIZE],
        older=rows[PAGE_SIZE - 1].pk if len(rows) > PAGE_SIZE else None,
        paged=bool(before),
        crumbs=[("Audit log", "")],
    )


urlpatterns = [route(f"{ORG}/audit", audit_log, "organization-audit")]
