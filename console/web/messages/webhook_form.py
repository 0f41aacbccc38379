"""The form for a webhook's settings."""

from typing import Any

from django import forms
from django.http import QueryDict

from console.web.core.fields import RecordForm, set_choices
from console.web.core.stale import Baseline, StaleForm
from units.messages.services.webhooks import PATTERNS
from units.models import EventType, Organization, Webhook, WebhookFormat

LISTS = ("events", "spaces")
EVENTS = {**dict.fromkeys(PATTERNS, "All of this kind"), "*": "Everything, later types too", **dict(EventType.choices)}


class WebhookForm(RecordForm):
    slug = forms.CharField(help_text="Letters, digits, '-', '_' and '.'.")
    url = forms.CharField(label="URL", help_text="A query, and the path of a Slack address, are hidden once saved.")
    format = forms.ChoiceField(
        choices=WebhookFormat.choices, help_text="Standard is signed JSON for a program. Slack is a line for a channel."
    )
    events = forms.MultipleChoiceField(
        choices=sorted(EVENTS.items()),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one type of event."},
    )
    spaces = forms.MultipleChoiceField(
        label="Spaces (optional)",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none chosen, it hears of every space, later ones too.",
    )
    enabled = forms.BooleanField(label="On", required=False, initial=True, help_text="While off, events pass it by.")

    def __init__(self, data: QueryDict | None, organization: Organization, webhook: Webhook | None) -> None:
        super().__init__(data, initial=_values(webhook) if webhook else None)
        spaces = {slug: slug for slug in organization.spaces.undeleted().values_list("slug", flat=True)}
        if webhook:
            self.baseline = Baseline(webhook, _values, data)
            spaces |= {slug: f"{slug} (deleted)" for slug in webhook.space_slugs if slug not in spaces}
        set_choices(self, "spaces", sorted(spaces.items()))

    def clean(self) -> dict[str, Any]:
        """In the order of `_values`, so that only another choice counts as a change."""
        return self.cleaned_data | {
            name: sorted(self.cleaned_data[name]) for name in LISTS if name in self.cleaned_data
        }

    def take_in(self, stale: StaleForm) -> None:
        super().take_in(stale)
        for name in LISTS:
            self.data.setlist(name, stale.merged[name])  # type: ignore[attr-defined]


def _values(webhook: Webhook) -> dict[str, Any]:
    plain = {name: getattr(webhook, name) for name in ("slug", "url", "format", "enabled")}
    return plain | {"events": sorted(webhook.events), "spaces": webhook.space_slugs}
