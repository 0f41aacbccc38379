"""The triggers of a space or an organization: their list and their form."""

from functools import partial
from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict

from console.common.scope import ORG, SPACE
from console.web.core.addresses import link
from console.web.core.fields import LabelsField, RecordForm, refusals_in
from console.web.core.stale import Baseline
from console.web.core.visit import FORM, WRITE, Visit, route
from console.web.functions.invocation_forms import InvocationForm, fill_step, hide_errors
from functions.api import FunctionInvocation
from functions.toolchains.table import TOOLCHAINS
from units.functions.queries import Library
from units.models import FunctionKind, Organization, Role, Space, Trigger, TriggerEvent
from units.policy.queries.triggers import get_trigger, list_triggers
from units.policy.services import triggers

STEP = "call"


class TriggerForm(RecordForm):
    slug = forms.CharField(help_text="Names its gate: letters, digits, '-', '_' and '.'.")
    description = forms.CharField(label="Description (optional)", required=False)
    event = forms.ChoiceField(
        choices=TriggerEvent.choices,
        help_text="Mutation: on every new revision. PreClone: on a clone's source. PostClone: on a new clone.",
    )
    toolchain = forms.ChoiceField(
        choices=lambda: [(name, name) for name in TOOLCHAINS], help_text="It runs only on units of this toolchain."
    )
    warn = forms.BooleanField(label="Only warn", required=False, help_text="Not passing does not block an apply.")
    disabled = forms.BooleanField(required=False)


class OrganizationTriggerForm(TriggerForm):
    space_labels = LabelsField(label="Only in spaces with these labels (optional)")
    field_order = ("slug", "description", "event", "toolchain", "space_labels")


def trigger_list(visit: Visit) -> HttpResponse:
    inherited = []
    if space := visit.space_if_named:
        everywhere = list_triggers(actor=visit.actor, organization=visit.organization)
        inherited = [each for each in everywhere if each.selects(space.labels)]
    return _render(visit, "policy/triggers/list.html", triggers=list_triggers(**_owner(visit)), inherited=inherited)


def edit(visit: Visit) -> HttpResponse:
    """The form for a new trigger, or for the one that the address names."""
    visit.require(Role.ADMIN)
    trigger = _trigger(visit) if "trigger" in visit.kwargs else None
    data = _first_values(trigger, visit.library) if visit.posted is None else visit.posted
    saving = "save" in data
    form = _form_for(visit.space_if_named)(data)
    if trigger:
        form.baseline = Baseline(trigger, partial(_values, library=visit.library), visit.posted)
    step = _step(data, visit.library, validate=saving)
    if not saving:
        hide_errors(form)
    elif all([form.is_valid(), step.is_valid()]):
        with refusals_in(form):
            saved = _save(visit, trigger, form, step)
            return visit.redirect(link(_scope(visit), "triggers"), f"Saved trigger {saved.slug}.")
    if form.stale:
        merged = QueryDict(mutable=True)
        merged["toolchain"] = form.stale.merged["toolchain"]
        fill_step(merged, STEP, form.stale.merged["function"][0], visit.library)
        step = _step(merged, visit.library, validate=False)
    template = "policy/triggers/form.html" if visit.in_background else "policy/triggers/edit.html"
    return _render(visit, template, form=form, step=step, trigger=trigger)


def delete(visit: Visit) -> HttpResponse:
    trigger = _trigger(visit)
    triggers.delete_trigger(actor=visit.actor, trigger=trigger)
    return visit.redirect(link(_scope(visit), "triggers"), f"Deleted trigger {trigger.slug}.")


def check(visit: Visit) -> HttpResponse:
    return visit.redirect(link(triggers.check_trigger(actor=visit.actor, trigger=_trigger(visit))))


def _form_for(space: Space | None) -> type[TriggerForm]:
    return TriggerForm if space else OrganizationTriggerForm


def _scope(visit: Visit) -> Space | Organization:
    return visit.space_if_named or visit.organization


def _owner(visit: Visit) -> dict[str, Any]:
    return {"actor": visit.actor, "organization": visit.organization, "space": visit.space_if_named}


def _trigger(visit: Visit) -> Trigger:
    return get_trigger(**_owner(visit), slug=visit.kwargs["trigger"])


def _render(visit: Visit, template: str, **context: Any) -> HttpResponse:
    scope = _scope(visit)
    frame = "store/spaces/frame.html" if isinstance(scope, Space) else "policy/triggers/frame.html"
    crumbs = [("Triggers", link(scope, "triggers"))]
    return visit.render(template, scope=scope, frame=frame, tab="space-triggers", crumbs=crumbs, **context)


def _first_values(trigger: Trigger | None, library: Library) -> QueryDict:
    data = QueryDict(mutable=True)
    data.update({"event": TriggerEvent.MUTATION.value, "toolchain": next(iter(TOOLCHAINS))})
    if trigger:
        fields = _form_for(trigger.space).base_fields
        data.update({name: str(field.prepare_value(getattr(trigger, name))) for name, field in fields.items()})
        fill_step(data, STEP, trigger.invocation, library)
    return data


def _values(trigger: Trigger, library: Library) -> dict[str, Any]:
    """As the form would send them if nothing were changed."""
    shown = _step(_first_values(trigger, library), library, validate=True)
    invocation = shown.invocation() if shown.is_valid() else trigger.invocation
    return {name: getattr(trigger, name) for name in _form_for(trigger.space).base_fields} | _function(invocation)


def _function(invocation: FunctionInvocation) -> dict[str, Any]:
    # In a list, so that it is merged whole: one function's arguments make no sense for another.
    return {"function": [invocation]}


def _step(data: QueryDict, library: Library, *, validate: bool) -> InvocationForm:
    """The run form's step, without the functions that only read."""
    toolchain = data.get("toolchain")
    step = InvocationForm(data, STEP, toolchain if toolchain in TOOLCHAINS else None, library, validate=validate)
    choice: Any = step.fields["function"]
    prompt, *groups = choice.choices
    choice.choices = [prompt, *(group for group in groups if group[0] != FunctionKind.READ)]
    return step


def _save(visit: Visit, trigger: Trigger | None, form: TriggerForm, step: InvocationForm) -> Trigger:
    invocation = step.invocation()
    values: dict[str, Any] = form.cleaned_data | {
        "function_name": invocation["FunctionName"],
        "function_version": invocation.get("FunctionVersion"),
        "arguments": invocation["Arguments"],
        "where_resource": invocation.get("WhereResource", ""),
    }
    if trigger is None:
        return triggers.create_trigger(**_owner(visit), **values)
    with form.baseline.unchanged(form.cleaned_data | _function(invocation)) as stored:
        # The form respells arguments. Keep the stored ones if the user changed none, or all units are rechecked.
        if _values(stored, visit.library)["function"] == [invocation]:
            del values["arguments"]
        return triggers.update_trigger(actor=visit.actor, trigger=stored, **values)


urlpatterns = [
    pattern
    for prefix, noun in ((ORG, "organization"), (SPACE, "space"))
    for pattern in (
        route(f"{prefix}/triggers", trigger_list, f"{noun}-triggers"),
        route(f"{prefix}/new-trigger", edit, f"{noun}-new-trigger", FORM),
        route(f"{prefix}/triggers/<str:trigger>", edit, f"{noun}-trigger", FORM),
        route(f"{prefix}/triggers/<str:trigger>/check", check, f"{noun}-trigger-check", WRITE),
        route(f"{prefix}/triggers/<str:trigger>/delete", delete, f"{noun}-trigger-delete", WRITE),
    )
]
