"""The Policy page, the units that fail a trigger, and proposing their mend."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.http import HttpResponse

from console.common.scope import ORG, SPACE
from console.web.core.addresses import link
from console.web.core.fields import refusals_in
from console.web.core.visit import FORM, Visit, route
from units.changesets.services.mends import propose_mend
from units.models import Role, Run, Space, Trigger, TriggerResult
from units.policy.queries.mends import MENDS, Mend
from units.policy.queries.standing import Standing, held_term, held_units, standings
from units.policy.queries.triggers import get_trigger
from units.runs.services.runs import require_role_in_scope
from units.store.queries.spaces import pipeline_order

SPACES_PER_PAGE = 12


class Cell(NamedTuple):
    standing: Standing
    url: str  # of the units that fail


class Row(NamedTuple):
    trigger: Trigger
    url: str
    cells: list[Cell | None]  # None where it is not in force


def matrix(spaces: Sequence[Space], found: Mapping[UUID, list[Standing]], base: str = "") -> list[Row]:
    """The organization's triggers, then a row for each slug of the spaces' own. `base` is a preview's address."""
    rows: dict[str, Row] = {}
    for column, space in enumerate(spaces):
        for standing in found[space.pk]:
            trigger = standing.trigger
            owner = space if trigger.space_id else space.organization
            url = f"{base}?trigger={trigger.slug}&" if base else link(owner, "trigger-units", trigger.slug) + "?"
            row = Row(trigger, "" if trigger.space_id else url[:-1], [None] * len(spaces))
            rows.setdefault(trigger.gate_name, row).cells[column] = Cell(standing, f"{url}space={space.slug}")
    return [rows[name] for name in sorted(rows)]


def policy(visit: Visit) -> HttpResponse:
    spaces = visit.organization.spaces.undeleted().open_to(visit.actor).order_by(*pipeline_order())
    columns = visit.paginate(spaces.filter(slug__icontains=visit.query("name")[:255]), SPACES_PER_PAGE)
    found = standings(list(columns))
    return visit.render(
        "policy/standing/page.html",
        page=columns,
        columns=columns,
        rows=matrix(list(columns), found),
        pending=any(each.pending for listed in found.values() for each in listed),
        crumbs=[("Policy", "")],
    )


class MendForm(forms.Form):
    def __init__(self, mend: Mend, data: Any) -> None:
        super().__init__(data)
        for name, value in mend.arguments.items():
            if isinstance(value, str):
                self.fields[name] = forms.CharField(label=name, initial=value, required=False)


def units(visit: Visit) -> HttpResponse:
    actor, organization, owner = visit.actor, visit.organization, visit.space_if_named
    trigger = get_trigger(actor=actor, organization=organization, space=owner, slug=visit.kwargs["trigger"])
    space = owner or (visit.space_named(visit.query("space")) if visit.query("space") else None)
    mend = MENDS.get(trigger.function_name)
    form = MendForm(mend, visit.posted) if mend else forms.Form(visit.posted)
    if form.is_valid():
        require_role_in_scope(actor, Run(organization=organization, space=space), Role.EDITOR)
        with refusals_in(form):
            run = propose_mend(actor=actor, trigger=trigger, space=space, arguments=form.cleaned_data)
            return visit.redirect(link(run), f"Opened {run.change_set}. This run fills it.")
    pending = visit.query("show") == "pending"
    page = visit.paginate(held_units(actor=actor, trigger=trigger, space=space, pending=pending))
    results = TriggerResult.objects.filter(trigger=trigger, revision__in=[unit.head_revision_id for unit in page])
    findings = dict(results.values_list("revision", "finding"))
    editable = organization.spaces.undeleted().open_to(actor, Role.EDITOR)
    where = urlencode({"where": held_term(trigger, pending=pending)})
    return visit.render(
        "policy/standing/units.html",
        trigger=trigger,
        only_in=space,
        show="pending" if pending else "failed",
        page=page,
        rows=[(unit, findings.get(unit.head_revision_id)) for unit in page],
        mend=mend,
        form=form,
        may_edit=(editable.filter(pk=space.pk) if space else editable).exists(),
        check_url=link(owner or organization, "trigger-check", trigger.slug),
        search_url=f"{link(space) if space else link(organization, 'search')}?{where}",
        run_url=f"{link(space or organization, 'new-run')}?{where}",
        crumbs=[("Policy", link(organization, "policy")), (trigger.slug, "")],
    )


urlpatterns = [
    route(f"{ORG}/policy", policy, "organization-policy"),
    route(f"{ORG}/policy/<str:trigger>", units, "organization-trigger-units", FORM),
    route(f"{SPACE}/policy/<str:trigger>", units, "space-trigger-units", FORM),
]
