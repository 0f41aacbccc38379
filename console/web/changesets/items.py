"""Changing what a change set holds, but for texts, which the editor proposes."""

from urllib.parse import urlencode

from django import forms
from django.http import HttpResponse

from console.common.scope import CHANGE_SET, UNIT
from console.web.changesets.frame import ITEM, change_set_crumbs, editable_spaces, item_of
from console.web.changesets.proposals import Replaced, propose
from console.web.core.addresses import link
from console.web.core.threads import way_back
from console.web.core.visit import WRITE, Visit, route
from units.changesets.services.edits import Edit, remove_item, settle_item
from units.changesets.services.items import require_editor, require_open
from units.common.errors import Conflict
from units.models import Item, ItemAction, Role
from units.store.queries.spaces import pipeline_order
from units.store.queries.units import list_units


class BaseForm(forms.Form):
    base = forms.IntegerField(required=False, min_value=1, max_value=2**31 - 1)


def add(visit: Visit) -> HttpResponse:
    """Choose a unit to edit or delete, or go on to the form for a new unit or for a run."""
    change_set, spaces = visit.change_set, editable_spaces(visit).order_by(*pipeline_order())
    if not spaces.exists():
        visit.require(Role.EDITOR)
    require_open(change_set)
    if slug := visit.query("new_in"):
        return visit.redirect(f"{link(visit.space_named(slug), 'new-unit')}?change_set={change_set.number}")
    if "run_in" in visit.request.GET:
        scope = visit.space_named(visit.query("run_in")) if visit.query("run_in") else visit.organization
        query = urlencode({"change_set": change_set.number, "where": visit.query("where")})
        return visit.redirect(f"{link(scope, 'new-run')}?{query}")
    chosen = spaces.filter(slug=visit.query("space")) if visit.query("space") else spaces
    units = list_units(actor=visit.actor, organization=visit.organization)
    page = visit.paginate(units.filter(space__in=chosen.values("pk"), slug__icontains=visit.query("text")))
    included = change_set.items.filter(unit_key__in=[unit.pk for unit in page]).values_list("unit_key", flat=True)
    return visit.render(
        "changesets/add.html",
        change_set=change_set,
        spaces=spaces,
        page=page,
        included=set(included),
        crumbs=[*change_set_crumbs(visit, change_set), ("Add a unit", "")],
    )


def propose_deletion(visit: Visit) -> HttpResponse:
    visit.require(Role.EDITOR)
    form = BaseForm(visit.posted)
    base = form.cleaned_data["base"] if form.is_valid() else None
    done = propose(visit, Edit(space=visit.space, slug=visit.unit.slug, action=ItemAction.DELETE, base_number=base))
    if isinstance(done, Replaced):
        raise Conflict(f"{done.item.full_name} is in {done.item.change_set} already. Remove it there first.")
    return done


def remove(visit: Visit) -> HttpResponse:
    item = _as_shown(visit)
    remove_item(actor=visit.actor, change_set=item.change_set, item=item)
    return visit.redirect(link(item.change_set), f"Took {item.full_name} out of {item.change_set}.")


def settle(visit: Visit) -> HttpResponse:
    item, sent = _as_shown(visit), visit.request.POST
    chosen = sent.getlist("conflict") or None
    settle_item(
        actor=visit.actor, change_set=item.change_set, item=item, choice=sent.get("choice", ""), conflict_ids=chosen
    )
    return visit.redirect(way_back(visit, link(item)), f"Settled that in {item.full_name}.")


def _as_shown(visit: Visit) -> Item:
    item = item_of(visit, visit.change_set)
    require_editor(visit.actor, item.change_set, [item.space])
    if visit.request.POST.get("seen_item") not in (None, item.digest):
        raise Conflict(f"Someone has changed {item.full_name} since you opened the page. Look at it again.")
    return item


urlpatterns = [
    route(f"{CHANGE_SET}/add", add, "changeset-add"),
    route(f"{UNIT}/propose-deletion", propose_deletion, "unit-propose-deletion", WRITE),
    route(f"{ITEM}/remove", remove, "item-remove", WRITE),
    route(f"{ITEM}/settle", settle, "item-settle", WRITE),
]
