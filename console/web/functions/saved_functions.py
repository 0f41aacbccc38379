"""An organization's saved functions: each one's page, and the editor."""

from typing import Any

from django.conf import settings
from django.http import HttpResponse, QueryDict

from console.common.scope import FUNCTION, ORG
from console.web.core.addresses import link
from console.web.core.diff_rows import compare, read_diff
from console.web.core.fields import refusals_in
from console.web.core.findings import output_tables, validations
from console.web.core.visit import FORM, WRITE, Visit, route
from console.web.functions.functions import described, search, try_box
from console.web.functions.invocation_forms import hide_errors
from console.web.functions.saved_forms import STARTERS, FunctionForm, first_values
from units.common.errors import Invalid, NotFound
from units.functions.drafts import draft_version
from units.functions.queries import function_of, get_version, list_versions, signature_of
from units.functions.services import NewerVersion, create_function, delete_function, update_function
from units.functions.uses import Use, uses_of
from units.models import FunctionVersion, InvocationList, Role, Run, Space
from units.runs.queries.trials import try_draft
from units.search.queries.selection import Selection
from units.store.queries.units import get_unit


def show(visit: Visit) -> HttpResponse:
    """The latest version, or the one that the address names."""
    version = get_version(**_named(visit), number=visit.kwargs.get("version"))
    tried = try_box(visit, function_of(version))
    if visit.in_background:
        return visit.render("functions/reply.html", function=described(signature_of(version)), **tried)
    versions = list(list_versions(**_named(visit)).defer("program", "parameters"))
    before = next((each for each in versions if each.number < version.number), None)
    uses = [] if version.deleted_at else uses_of(visit.actor, version)
    return visit.render(
        "functions/saved.html",
        function=described(signature_of(version)),
        version=version,
        versions=versions,
        latest=None if version.deleted_at else versions[0],
        before=before,
        changes=compare(before.program, version.program) if before else None,
        in_use=bool(uses),
        uses=[(use, _address(visit, use)) for use in uses if use.visible],
        trail=[(visit.organization.slug, link(visit.organization)), *_crumbs(visit), (version.name, "")],
        **tried,
    )


def _address(visit: Visit, use: Use) -> str:
    if isinstance(use.record, Run):
        return link(use.record)
    if isinstance(use.record, InvocationList):
        return f"{link(visit.organization, 'new-run')}?list={use.record.slug}"
    return link(use.record.space or visit.organization, "triggers")


def edit(visit: Visit) -> HttpResponse:
    """For a new function or a new version. A trial answers with its results alone, so the form stays as it is."""
    visit.require(Role.ADMIN)
    last = list_versions(**_named(visit))[0] if "function" in visit.kwargs else None
    latest, deleted = (None, last) if last and last.deleted_at else (last, None)
    data, context = _values(visit, latest, deleted), dict[str, Any]()
    form = FunctionForm(data, latest)
    if visit.posted is None:
        hide_errors(form)
    elif form.is_valid():
        with refusals_in(form):
            try:
                if "save" in data:
                    return _save(visit, form, latest)
                if "try" in data:
                    context = _try(visit, form)
            except NewerVersion as newer:
                # Now that the user sees the other version, saving again goes on top of it.
                data["base"] = str(newer.latest.number)
                context = {"newer": newer.latest, "diff": compare(newer.latest.program, form.cleaned_data["program"])}
            except Invalid as error:
                if error.field != "Program":
                    raise
                context = {"fault": error}
    spaces = Space.objects.undeleted().filter(organization=visit.organization).open_to(visit.actor)
    return visit.render(
        "functions/trial.html" if visit.in_background else "functions/editor.html",
        form=form,
        latest=latest,
        deleted=deleted,
        starters=STARTERS.items(),
        spaces=spaces.order_by("slug").values_list("slug", flat=True),
        most=settings.HEDGEROW_INTERACTIVE_UNITS,
        crumbs=[*_crumbs(visit), (latest.name if latest else "New function", "")],
        **context,
    )


def _values(visit: Visit, latest: FunctionVersion | None, deleted: FunctionVersion | None) -> QueryDict:
    if visit.posted is None:
        if deleted:
            raise NotFound("No such saved function.")
        start = get_version(**_named(visit), number=visit.query("from")) if latest and visit.query("from") else latest
        return first_values(start, latest.number if latest else None)
    data = visit.posted.copy()
    # What was typed for a deleted function becomes a new one, once the user has been told. That form sends a name.
    if deleted and "slug" not in data:
        data.update({"slug": deleted.slug, "kind": deleted.kind})
        data.pop("save", None)
    return data


def _save(visit: Visit, form: FunctionForm, latest: FunctionVersion | None) -> HttpResponse:
    values = {"actor": visit.actor, **form.definition()}
    if latest:
        saved = update_function(function=latest, base=form.cleaned_data["base"], **values)
    else:
        saved = create_function(organization=visit.organization, slug=form.cleaned_data["slug"], **values)
    said = f"Saved version {saved.number} of {saved.name}." if saved != latest else "Nothing was changed."
    return visit.redirect(link(visit.organization, "function", saved.slug), said)


def _try(visit: Visit, form: FunctionForm) -> dict[str, Any]:
    chosen = form.cleaned_data
    draft = draft_version(actor=visit.actor, organization=visit.organization, slug="draft", **form.definition())
    if chosen["unit"] and not chosen["space"]:
        raise Invalid("Give the unit's space too.", field="Space")
    try:
        space = visit.space_named(chosen["space"]) if chosen["space"] else None
        unit = get_unit(actor=visit.actor, space=space, slug=chosen["unit"]) if space and chosen["unit"] else None
    except NotFound as missing:  # An error page would take the place of the program.
        raise Invalid(str(missing)) from None
    arguments, selection = form.arguments(), Selection(chosen["where"])
    trial = try_draft(actor=visit.actor, draft=draft, arguments=arguments, space=space, unit=unit, selection=selection)
    call = {"FunctionName": chosen["slug"], "Arguments": arguments}
    results = [
        {
            "tried": each,
            "diff": read_diff(each.diff),
            "validations": validations(each.outputs, [call]),
            "outputs": output_tables(each.outputs),
        }
        for each in trial.results
    ]
    return {"trial": trial, "results": results}


def delete(visit: Visit) -> HttpResponse:
    function = get_version(**_named(visit))
    delete_function(actor=visit.actor, function=function)
    return visit.redirect(link(visit.organization, "functions"), f"Deleted {function.name}.")


def _named(visit: Visit) -> dict[str, Any]:
    return {"actor": visit.actor, "organization": visit.organization, "slug": visit.kwargs["function"]}


def _crumbs(visit: Visit) -> list[tuple[str, str]]:
    return [("Functions", link(visit.organization, "functions"))]


urlpatterns = [
    route(f"{ORG}/functions", search, "organization-functions"),
    route(f"{ORG}/functions/new", edit, "organization-new-function", FORM),
    route(FUNCTION, show, "organization-function", FORM),
    route(f"{FUNCTION}/versions/<int:version>", show, "organization-function-version", FORM),
    route(f"{FUNCTION}/edit", edit, "organization-edit-function", FORM),
    route(f"{FUNCTION}/delete", delete, "organization-delete-function", WRITE),
]
