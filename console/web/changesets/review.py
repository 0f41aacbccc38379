"""Reading a change set: its changes, one item, the viewed marks, and the verdict."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse, HttpResponseRedirect
from django.utils import timezone

from console.common.scope import CHANGE_SET
from console.web.changesets.cards import Cards
from console.web.changesets.frame import ITEM, UNRESOLVED, Frame, VerdictForm, item_of
from console.web.core.addresses import link, own_address
from console.web.core.fields import refusals_in
from console.web.core.threads import way_back
from console.web.core.visit import FORM, WRITE, Visit, route
from console.web.store.comparisons import fields_between
from units.changesets.queries.digests import digest_of
from units.changesets.queries.gates import unchecked
from units.changesets.queries.looks import SinceLook, viewed_by
from units.changesets.queries.sets import MOVED, list_groups, list_items, visible_items
from units.changesets.services import reviews
from units.changesets.services.looks import mark_viewed, record_look
from units.changesets.services.remarks import add_remark
from units.common.errors import Conflict
from units.models import ChangeSet, Stance

ITEMS_PER_PAGE = 20
GROUPS_PER_PAGE = 10
WITHDRAWALS = {"withdraw": Stance.APPROVE, "withdraw-request": Stance.REQUEST_CHANGES}


def changes(visit: Visit) -> HttpResponse:
    form, began = VerdictForm(visit.posted), timezone.now()
    if form.is_valid():
        with refusals_in(form):
            change_set = visit.change_set
            done = _give_verdict(visit, change_set, **form.cleaned_data)
            return visit.redirect(way_back(visit, link(change_set)), done)
    frame = Frame(visit)
    since = frame.since
    shows, group = _shows(frame, since), visit.query("group")
    show = visit.query("show") if visit.query("show") in shows else "all"
    items = list_items(actor=visit.actor, change_set=frame.change_set)
    chosen = items.filter(shows[show][2], slug__icontains=visit.query("text"), **{"group": group} if group else {})
    # Sorting thousands of whole rows would move their texts too.
    page = visit.paginate(chosen.values_list("pk", flat=True), ITEMS_PER_PAGE)
    cards = Cards(frame, list(items.filter(pk__in=list(page)))).listed()
    removed = [f"{each.space.slug}/{each.slug}" for each in since.removed.defer("text")] if since else []
    changed = shows["new"][1] if "new" in shows else 0
    response = frame.render(
        "changesets/changes.html",
        "changes",
        form,
        page=page,
        cards=cards,
        show=show,
        shows=[(name, label, count) for name, (label, count, _) in shows.items()],
        group=group,
        checks_pending=frame.change_set.is_open and any(unchecked(frame.change_set, frame.parts)),
        news=since and (changed or removed) and {"at": since.at, "changed": changed, "removed": removed},
        **_groups(frame),
    )
    if not visit.in_background:
        record_look(actor=visit.actor, change_set=frame.change_set, digest=frame.digest, at=began)
    return response


def _shows(frame: Frame, since: SinceLook | None) -> dict[str, tuple[str, int, Q]]:
    """The filters that are worth offering, each with its label, its number of items and its condition."""
    totals, items = frame.totals, visible_items(actor=frame.actor, change_set=frame.change_set)
    discussed = Q(unit_key__in=frame.change_set.remarks.filter(UNRESOLVED).values("unit_key"))
    some = {
        "new": ("Changed since", since.changed.count(), Q(changed_at__gt=since.at)) if since else ("", 0, Q()),
        "failed": ("Failed checks", totals["failed"], Q(passed=False)),
        "conflicts": ("Conflicts", totals["conflicts"], Q(conflicted=True)),
        "moved": ("Moved heads", totals["moved"] if frame.change_set.is_open else 0, MOVED),
        "threads": ("Open threads", totals["open_threads"] and items.filter(discussed).count(), discussed),
    }
    return {
        "all": ("All", totals["units"], Q()),
        "unviewed": ("Not viewed", totals["units"] - totals["viewed"], ~viewed_by(frame.actor)),
        **{name: each for name, each in some.items() if each[1]},
    }


def _groups(frame: Frame) -> dict[str, Any]:
    """Shown only if some units get the same change."""
    found = list_groups(actor=frame.actor, change_set=frame.change_set)
    groups = list(found.annotate(seen=Count("pk", filter=viewed_by(frame.actor))))
    if not groups or groups[0]["units"] < 2:
        return {}
    return {"groups": Paginator(groups, GROUPS_PER_PAGE).get_page(frame.visit.query("groups"))}


def _give_verdict(visit: Visit, change_set: ChangeSet, digest: str, comment: str) -> str:
    actor, verdict = visit.actor, visit.request.POST.get("verdict", "")
    if verdict == "comment":
        add_remark(actor=actor, change_set=change_set, comment=comment)
        return "Your comment is under Conversation."
    if verdict in WITHDRAWALS:
        reviews.withdraw(actor=actor, change_set=change_set, stance=WITHDRAWALS[verdict])
        return f"You withdrew your {'approval' if verdict == 'withdraw' else 'request for changes'}."
    stance = Stance.REQUEST_CHANGES if verdict == "changes" else Stance.APPROVE
    reviews.review(actor=actor, change_set=change_set, stance=stance, digest=digest, comment=comment)
    return f"You {'approved' if stance == Stance.APPROVE else 'requested changes to'} {change_set}."


def viewed(visit: Visit) -> HttpResponse:
    """Mark or unmark one item, or a whole group as long as the change set is the one that was shown."""
    change_set, sent = visit.change_set, visit.request.POST
    digests = [sent.get("item", "").replace("\0", "")]
    if group := sent.get("group", "").replace("\0", ""):
        digests = list(change_set.items.filter(group=group).values_list("digest", flat=True))
        if sent.get("digest") != digest_of(change_set, visit.actor):
            raise Conflict(reviews.CHANGED)
    mark_viewed(actor=visit.actor, change_set=change_set, digests=digests, viewed=bool(sent.get("viewed")))
    # A plain redirect, which htmx follows to swap the item in place.
    return HttpResponseRedirect(way_back(visit, link(change_set)))


def one_item(visit: Visit) -> HttpResponse:
    """Its own page. In the background, only its body: for the list at the address `listed`, if that is given."""
    frame = Frame(visit)
    item = item_of(visit, frame.change_set)
    cards, listing = Cards(frame, [item]), own_address(visit.query("listed")) if visit.in_background else ""
    card = cards.card(item)
    card.body = cards.body(
        item, listed=bool(listing), back=listing or f"{link(item)}?against={cards.versions(item)[0]}"
    )
    if visit.in_background:
        return HttpResponse(card.body.encode(errors="backslashreplace"))
    return frame.render(
        "changesets/item.html", "changes", item=item, card=card, may_discuss=item.space_id in frame.editable
    )


def changed_fields(visit: Visit) -> HttpResponse:
    frame = Frame(visit)
    item = item_of(visit, frame.change_set)
    _, old, new = Cards(frame, [item]).versions(item)
    found = fields_between(visit, old, new, whole=not visit.in_background)
    if visit.in_background:
        return visit.render("components/diff/fields.html", fields_url=visit.request.get_full_path(), **found)
    return frame.render("changesets/fields.html", "changes", item=item, **found)


urlpatterns = [
    route(CHANGE_SET, changes, "changeset", FORM),
    route(f"{CHANGE_SET}/viewed", viewed, "changeset-viewed", WRITE),
    route(ITEM, one_item, "item"),
    route(f"{ITEM}/fields", changed_fields, "item-fields"),
]
