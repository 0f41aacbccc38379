"""The Policy page, the units that fail a trigger, and proposing their mend."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django.http import HttpResponse

from console.common.scope import ORG, SPACE
from console.web.core.addresses import link
from console.web.core.fields import refusals_in
from console.web.core.visit import FORM, Visit, route
from console.web.policy.mend_form import MendForm
from units.changesets.services.mends import propose_mend
from units.models import Role, Run, Space, Trigger, TriggerResult
from units.policy.queries.mends import MENDS
from units.policy.queries.standing import Standing, held_term, held_units, other_gates, standings
from units.policy.queries.triggers import get_trigger
from units.runs.services.runs import require_role_in_scope

SPACES_PER_PAGE = 12


class Cell(NamedTuple):
    standing: Standing
    url: str  # of the units that fail; empty for the total of the spaces' own triggers

    @property
    def pending_url(self) -> str:
        return f"{self.url}{'&' if '?' in self.url else '?'}show=pending"


@dataclass
class Row:
    trigger: Trigger
    url: str
    cells: list[Cell | None]  # None where it is not in force
    total: Standing  # over all spaces, shown or not

    @property
    def total_cell(self) -> Cell:
        return Cell(self.total, self.url)


def matrix(spaces: Sequence[Space], found: Mapping[UUID, list[Standing]], base: str = "") -> list[Row]:
    """The organization's triggers, then a row for each slug of the spaces' own. `base` is a preview's address.

    `found` may have more spaces than the columns, which then count only in the totals.
    """
    rows: dict[str, Row] = {}
    columns = {space.pk: column for column, space in enumerate(spaces)}
    for standing in chain.from_iterable(found.values()):
        trigger, space = standing.trigger, standing.space
        row = rows.get(trigger.gate_name)
        if row:
            row.total += standing
        else:
            url = "" if trigger.space_id else _address(standing, base)
            row = rows[trigger.gate_name] = Row(trigger, url, [None] * len(spaces), standing)
        if space.pk in columns:
            url = f"{_address(standing, base)}{'&' if base else '?'}space={space.slug}"
            row.cells[columns[space.pk]] = Cell(standing, url)
    return [rows[name] for name in sorted(rows)]


def _address(standing: Standing, base: str) -> str:
    trigger, space = standing.trigger, standing.space
    if base:
        return f"{base}?trigger={trigger.slug}"
    return link(space if trigger.space_id else space.organization, "trigger-units", trigger.slug)


def policy(visit: Visit) -> HttpResponse:
    spaces = visit.spaces_in_order()
    columns = visit.paginate(spaces.filter(slug__icontains=visit.query("name")[:255]), SPACES_PER_PAGE)
    found = standings(list(spaces))
    return visit.render(
        "policy/standing/page.html",
        page=columns,
        columns=columns,
        totals=len(found) > 1,
        rows=matrix(list(columns), found),
        pending=any(each.pending for listed in found.values() for each in listed),
        crumbs=[("Policy", "")],
    )


def unit_list(visit: Visit) -> HttpResponse:
    actor, organization, owner = visit.actor, visit.organization, visit.space_if_named
    trigger = get_trigger(actor=actor, organization=organization, space=owner, slug=visit.kwargs["trigger"])
    space = owner or (visit.space_named(visit.query("space")) if visit.query("space") else None)
    mend = MENDS.get(trigger.function_name)
    others = other_gates(actor=actor, trigger=trigger, space=space) if mend else []
    form = MendForm(trigger, [each for each, _ in others], visit.posted)
    if form.is_valid():
        require_role_in_scope(actor, Run(organization=organization, space=space), Role.EDITOR)
        with refusals_in(form):
            run = propose_mend(actor=actor, trigger=trigger, space=space, arguments=form.arguments())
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
        arguments=form.argument_fields(trigger).values(),
        others=[(each, count, form.choice_field(each), form.argument_fields(each).values()) for each, count in others],
        may_edit=(editable.filter(pk=space.pk) if space else editable).exists(),
        check_url=link(owner or organization, "trigger-check", trigger.slug),
        search_url=f"{link(space) if space else link(organization, 'search')}?{where}",
        run_url=f"{link(space or organization, 'new-run')}?{where}",
        crumbs=[("Policy", link(organization, "policy")), (trigger.slug, "")],
    )


urlpatterns = [
    route(f"{ORG}/policy", policy, "organization-policy"),
    route(f"{ORG}/policy/<str:trigger>", unit_list, "organization-trigger-units", FORM),
    route(f"{SPACE}/policy/<str:trigger>", unit_list, "space-trigger-units", FORM),
]
