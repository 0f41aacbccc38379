"""A space's freezes: their list and form, and the template tag that shows them beside a button that applies."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django import forms, template
from django.http import HttpResponse

from console.common.scope import SPACE
from console.web.core.addresses import link
from console.web.core.fields import RecordForm, refusals_in
from console.web.core.stale import Baseline
from console.web.core.visit import FORM, WRITE, Visit, route
from units.delivery.queries.freezes import in_force, is_admin, list_freezes, window_of
from units.delivery.services import freezes
from units.models import Freeze, Repeat, Role, Run, Space

register = template.Library()


class ClockField(forms.CharField):
    """A time on the clocks of the zone that the form names. Django's own field would read it as UTC."""

    widget = forms.TextInput({"type": "datetime-local"})

    def clean(self, value: Any) -> str:
        try:
            return _as_typed(datetime.fromisoformat(super().clean(value)))
        except ValueError:
            raise forms.ValidationError("Enter a date and a time.") from None


class FreezeForm(RecordForm):
    slug = forms.CharField(help_text="Names its gate: letters, digits, '-', '_' and '.'.")
    description = forms.CharField(label="Description (optional)", required=False, help_text="Shown to those it stops.")
    start = ClockField()
    end = ClockField()
    time_zone = forms.ChoiceField(choices=lambda: [(name, name) for name in freezes.time_zones()], initial="UTC")
    repeat = forms.ChoiceField(
        choices=Repeat.choices, help_text="Start and End are the first window. Later ones keep its times on the clock."
    )


def freeze_list(visit: Visit) -> HttpResponse:
    page = visit.paginate(list_freezes(actor=visit.actor, space=visit.space))
    return _render(visit, "delivery/freezes/list.html", page=page, rows=[(each, window_of(each)) for each in page])


def edit(visit: Visit) -> HttpResponse:
    """The form for a new freeze, or for the one that the address names."""
    visit.require(Role.ADMIN)
    freeze = visit.freeze if "freeze" in visit.kwargs else None
    form = FreezeForm(visit.posted, initial=_values(freeze) if freeze else None)
    if freeze:
        form.baseline = Baseline(freeze, _values, visit.posted)
    if form.is_valid():
        with refusals_in(form):
            saved = _save(visit, freeze, form)
            return visit.redirect(link(visit.space, "freezes"), f"Saved freeze {saved.slug}.")
    return _render(visit, "delivery/freezes/edit.html", form=form, freeze=freeze)


def delete(visit: Visit) -> HttpResponse:
    freeze = visit.freeze
    freezes.delete_freeze(actor=visit.actor, freeze=freeze)
    return visit.redirect(link(visit.space, "freezes"), f"Deleted freeze {freeze.slug}.")


def _save(visit: Visit, freeze: Freeze | None, form: FreezeForm) -> Freeze:
    values = form.cleaned_data | {name: datetime.fromisoformat(form.cleaned_data[name]) for name in ("start", "end")}
    if freeze is None:
        return freezes.create_freeze(actor=visit.actor, space=visit.space, **values)
    with form.baseline.unchanged(form.cleaned_data) as stored:
        return freezes.update_freeze(actor=visit.actor, freeze=stored, **values)


def _as_typed(moment: datetime) -> str:
    return moment.replace(tzinfo=None).isoformat(timespec="minutes")


def _values(freeze: Freeze) -> dict[str, Any]:
    times = {"start": _as_typed(freeze.local_start), "end": _as_typed(freeze.local_end)}
    return {name: getattr(freeze, name) for name in FreezeForm.base_fields} | times


def _render(visit: Visit, page_template: str, **context: Any) -> HttpResponse:
    crumbs = [("Freezes", link(visit.space, "freezes"))]
    return visit.render(page_template, tab="space-freezes", crumbs=crumbs, **context)


@dataclass(frozen=True)
class FreezeNotice:
    reasons: dict[Freeze, str]
    may_pass: bool  # the user is an admin where one of them holds
    everywhere: bool  # each of the spaces is frozen

    @property
    def blocks(self) -> bool:
        return self.everywhere and not self.may_pass


@register.simple_tag
def freezes_on(visit: Visit, scope: Space | Run) -> FreezeNotice:
    """The freezes in force in a space, or in those spaces of a run that the user can see."""
    reached = scope.reached_spaces.all() if isinstance(scope, Run) else Space.objects.filter(pk=scope.pk)
    spaces = Space.objects.filter(pk__in=reached.values("pk")).open_to(visit.actor)
    reasons = in_force(Freeze.objects.filter(space__in=spaces.values("pk")).select_related("space").order_by("slug"))
    frozen = {freeze.space for freeze in reasons}
    may_pass = any(is_admin(visit.actor, space) for space in frozen)
    return FreezeNotice(reasons, may_pass, everywhere=bool(frozen) and len(frozen) == spaces.count())


urlpatterns = [
    route(f"{SPACE}/freezes", freeze_list, "space-freezes"),
    route(f"{SPACE}/new-freeze", edit, "space-new-freeze", FORM),
    route(f"{SPACE}/freezes/<str:freeze>", edit, "space-freeze", FORM),
    route(f"{SPACE}/freezes/<str:freeze>/delete", delete, "space-freeze-delete", WRITE),
]
