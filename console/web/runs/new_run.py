"""The run form: an ordered list of invocations for a unit, a space or a whole organization."""

import hashlib
import json
import re
import secrets
from dataclasses import asdict

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict

from console.common.scope import ORG, SPACE, UNIT
from console.web.changesets.proposals import asked_change_set
from console.web.core.addresses import link
from console.web.core.fields import MomentField, RecordForm, refusals_in
from console.web.core.repeats import SHOWING
from console.web.core.stale import Baseline
from console.web.core.visit import FORM, Visit, route
from console.web.functions.invocation_forms import InvocationForm, fill_step, hide_errors
from console.web.runs.left_out import LeftOut, left_out_names
from console.web.runs.reuse import loaded_list, reuse_context, save_list, saved_list, selection_in, steps_of
from functions.api import FunctionInvocation
from functions.limits import LIMITS
from units.changesets.services.runs import run_into
from units.common.errors import Invalid
from units.models import Run
from units.runs.queries.runs import get_run
from units.runs.services.runs import start_function_run
from units.search.queries.selection import Selection

STEP_KEY = re.compile(r"s[0-9]{1,6}")


class OptionsForm(RecordForm):
    description = forms.CharField(
        label="Description (optional)", required=False, help_text="Goes on each revision that the run writes."
    )
    dry_run = forms.BooleanField(required=False, help_text="Preview the changes, and commit them when they look right.")
    stop_on_error = forms.BooleanField(required=False, help_text="Skip a unit's later steps once one has an error.")
    num_filters = forms.IntegerField(
        label="Filters",
        required=False,
        min_value=0,
        widget=forms.NumberInput({"placeholder": "0"}),
        help_text="The first this many checks select units: one that does not pass skips the later steps.",
    )
    at = MomentField(
        label="Start at (UTC, optional)", required=False, help_text="Until then the run waits, and can be cancelled."
    )
    preview_offered = forms.BooleanField(widget=forms.HiddenInput, required=False)
    where = forms.CharField(widget=forms.HiddenInput, required=False)
    where_data = forms.CharField(widget=forms.HiddenInput, required=False)
    resource_type = forms.CharField(widget=forms.HiddenInput, required=False)
    loaded_list = forms.CharField(widget=forms.HiddenInput, required=False)
    # The units that were left out of the preview which this form repeats.
    left_out = forms.CharField(widget=forms.HiddenInput, required=False)
    change_set = forms.CharField(widget=forms.HiddenInput, required=False)
    nonce = forms.CharField(widget=forms.HiddenInput, required=False)

    @property
    def left_out_names(self) -> list[str]:
        return str(self.data.get("left_out", "")).split()


def new_run(visit: Visit) -> HttpResponse:
    data = _first_values(visit) if visit.posted is None else visit.posted
    saving, saved_as = "save_as" in data, ""
    sending = saving or "start" in data
    toolchain = visit.unit.toolchain if "unit" in visit.kwargs else None
    steps = [InvocationForm(data, key, toolchain, visit.library, validate=sending) for key in _step_keys(data)]
    if "put_back" in data:
        data = data.copy()
        data["left_out"] = ""
    if not (sending or toolchain or data.get("change_set")):
        data = _offering_preview(data, steps)
    form = OptionsForm(data)
    if loaded := loaded_list(visit, data):
        form.baseline = Baseline(loaded, steps_of, visit.posted)
    if not sending:
        hide_errors(form)
    elif all(each.is_valid() for each in (form, *steps)):
        with refusals_in(form):
            try:
                if not saving:
                    return visit.redirect(link(_start(visit, form, steps)))
                saved = save_list(visit, form, loaded, [step.invocation() for step in steps])
                # From here on the form edits that list, so that saving it again changes it.
                data = data.copy()
                data["loaded_list"] = saved_as = saved.slug
                form = OptionsForm(data)
                form.baseline = Baseline(saved, steps_of, None)
            except Invalid as error:
                if error.index is None:
                    raise
                steps[error.index].add_error(None, str(error))
    if form.stale:
        steps = _merged_steps(visit, form.stale.merged["steps"], toolchain)
    if visit.in_background:
        return visit.render("runs/form.html", form=form, steps=steps, saved_as=saved_as)
    reuse = reuse_context(visit, selection_in(data))
    into = asked_change_set(visit, data.get("change_set", ""))
    return visit.render("runs/new.html", form=form, steps=steps, into=into, crumbs=[("Run functions", "")], **reuse)


def _first_values(visit: Visit) -> QueryDict:
    """The form as the address asks for it: `function` names steps, `list` loads saved ones, `from` copies a run."""
    data = QueryDict(mutable=True)
    data["nonce"] = secrets.token_hex(16)
    data["change_set"] = visit.query("change_set")
    invocations = [_named(name) for name in visit.request.GET.getlist("function")]
    selection = selection_in(visit.request.GET)
    if slug := visit.query("list"):
        saved = saved_list(visit, slug)
        invocations, data["loaded_list"] = saved.invocations, saved.slug
        data["num_filters"], data["stop_on_error"] = str(saved.num_filters), str(saved.stop_on_error)
    elif run_id := visit.query("from"):
        run = get_run(actor=visit.actor, organization=visit.organization, run_id=run_id)
        invocations = run.parameters.get("FunctionInvocations", [])
        selection = Selection.from_json(run.parameters)
        data["description"] = run.description
        data["change_set"] = str(run.parameters.get("ChangeSet", ""))
        data["left_out"] = " ".join(left_out_names(visit, run))
        data["num_filters"] = str(run.parameters.get("NumFilters", 0))
        data["stop_on_error"] = str(run.parameters.get("StopOnError", False))
    data.update(asdict(selection))
    for position, invocation in enumerate(invocations):
        for name in fill_step(data, f"s{position}", invocation, visit.library):
            messages.info(visit.request, f"Step {position + 1}: a value of {name} had another evaluator. Add it again.")
    return data


def _named(text: str) -> FunctionInvocation:
    if versioned := re.fullmatch(r"(.+)@([0-9]{1,9})", text):
        return {"FunctionName": versioned[1], "FunctionVersion": int(versioned[2])}
    return {"FunctionName": text}


def _merged_steps(visit: Visit, invocations: list[FunctionInvocation], toolchain: str | None) -> list[InvocationForm]:
    data = QueryDict(mutable=True)
    for position, invocation in enumerate(invocations):
        fill_step(data, f"s{position}", invocation, visit.library)
    return [InvocationForm(data, key, toolchain, visit.library, validate=False) for key in _step_keys(data)]


def _offering_preview(data: QueryDict, steps: list[InvocationForm]) -> QueryDict:
    """Tick "Dry run" when a step first changes text. From then on the box is the user's to set."""
    if data.get("preview_offered") or not any(step.signature and step.signature["Mutating"] for step in steps):
        return data
    data = data.copy()
    data["dry_run"] = data["preview_offered"] = "on"
    return data


def _step_keys(data: QueryDict) -> list[str]:
    """The steps in order, after the button that was pressed has added, removed or moved one."""
    keys = [key for key in dict.fromkeys(data.getlist("step")) if STEP_KEY.fullmatch(key)]
    unused = f"s{max((int(key[1:]) for key in keys), default=-1) + 1}"
    if (removed := data.get("remove")) in keys:
        keys.remove(str(removed))
    if (raised := data.get("raise")) in keys[1:]:
        position = keys.index(str(raised))
        keys.insert(position - 1, keys.pop(position))
    if "add" in data or not keys:
        keys.append(unused)
    return keys[: LIMITS.invocations]


def _start(visit: Visit, form: OptionsForm, steps: list[InvocationForm]) -> Run:
    options = form.cleaned_data
    invocations = [step.invocation() for step in steps]
    # One showing of the form with the same values is one run, however late it is sent again. Back is a new showing.
    sent = [visit.request.path, visit.request.POST.get(SHOWING), options, invocations]
    key = hashlib.sha256(json.dumps(sent, default=str).encode()).hexdigest()
    if form.left_out_names and not options["dry_run"]:
        raise Invalid("Only a dry run can leave units out. Tick this, or put them back.", field="DryRun")
    shared = {
        "actor": visit.actor,
        "space": visit.space_if_named,
        "selection": selection_in(options),
        "invocations": invocations,
        "num_filters": options["num_filters"] or 0,
        "stop_on_error": options["stop_on_error"],
        "dry_run": options["dry_run"],
        "not_before": options["at"],
        "description": options["description"],
        "idempotency_key": key if options["nonce"] else "",
    }
    if change_set := asked_change_set(visit, options["change_set"]):
        return run_into(change_set=change_set, slug=visit.kwargs.get("unit"), **shared)
    run = start_function_run(organization=visit.organization, unit=visit.unit_if_named, **shared)
    if form.left_out_names:
        LeftOut(form.left_out_names, []).save(visit, run)
    return run


urlpatterns = [
    route(f"{ORG}/new-run", new_run, "organization-new-run", FORM),
    route(f"{SPACE}/new-run", new_run, "space-new-run", FORM),
    route(f"{UNIT}/new-run", new_run, "unit-new-run", FORM),
]
