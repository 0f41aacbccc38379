"""The form for a space's place in the pipeline, on its Settings tab."""

from typing import Any

from django import forms
from django.http import QueryDict

from console.web.core.fields import RecordForm, set_choices
from console.web.core.stale import Baseline
from console.web.core.visit import Visit
from units.models import Space
from units.store.queries.spaces import list_spaces
from units.store.services.pipelines import LONGEST_SOAK, NO_POLICY
from units.store.services.spaces import update_space

UNSEEN = "(hidden or deleted)"  # no slug looks so


class PipelineForm(RecordForm):
    upstream = forms.ChoiceField(required=False, help_text="The stage before this one. Its releases are promoted here.")
    default_target = forms.ChoiceField(required=False, help_text="For units that are created or promoted here.")
    automatic = forms.BooleanField(
        label="Promote automatically",
        required=False,
        help_text="Each release that goes live upstream becomes a change set here. It passes the usual gates.",
    )
    require_healthy = forms.BooleanField(label="Only once it is healthy upstream", required=False)
    soak_seconds = forms.IntegerField(
        min_value=0, max_value=LONGEST_SOAK, help_text="How long a release stays upstream before it is promoted."
    )
    auto_release = forms.BooleanField(label="Release each promotion once it is merged", required=False)
    roll_back_when_degraded = forms.BooleanField(
        label="Roll back a degraded release",
        required=False,
        help_text="Once, to the last healthy release. The space is then held.",
    )

    def __init__(self, visit: Visit, data: QueryDict | None) -> None:
        self.actor, self.space = visit.actor, visit.space
        others = list_spaces(actor=self.actor, organization=visit.organization).exclude(pk=self.space.pk)
        self.upstreams = dict(others.values_list("pk", "slug"))
        super().__init__(data, initial=self._values(self.space))
        self.baseline = Baseline(self.space, self._values, data)
        unseen = [UNSEEN] if self.initial["upstream"] == UNSEEN else []
        self._offer("upstream", [*unseen, *self.upstreams.values()])
        self._offer("default_target", sorted(self.space.targets.values_list("slug", flat=True)))

    def save(self) -> None:
        typed: Any = self.cleaned_data
        with self.baseline.unchanged(typed):
            update_space(
                actor=self.actor,
                space=self.space,
                upstream=None if typed["upstream"] == UNSEEN else typed["upstream"],
                default_target=typed["default_target"],
                promotion={name: typed[name] for name in NO_POLICY},  # type: ignore[arg-type]
            )

    def _offer(self, name: str, slugs: list[str]) -> None:
        set_choices(self, name, [("", "None"), *zip(slugs, slugs, strict=True)])

    def _values(self, space: Space) -> dict[str, Any]:
        return {
            "upstream": self.upstreams.get(space.upstream_id, UNSEEN) if space.upstream_id else "",
            "default_target": space.default_target.slug if space.default_target else "",
            **{name: getattr(space, name) for name in NO_POLICY},
        }
