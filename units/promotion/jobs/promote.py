"""Runs of kind Promote, and what merging their items stores besides text."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from units.access.services.organizations import lock_organization
from units.changesets.services.checks import queue_checks
from units.changesets.services.items import lock
from units.changesets.services.renewals import renew_change_set
from units.changesets.services.sets import open_change_set
from units.common.errors import Conflict
from units.lineage.jobs.upgrade import move_bases_back
from units.lineage.services.clones import copy_links
from units.lineage.services.upstreams import apply_moves, movable
from units.models import Actor, Batch, ChangeSet, Item, ItemAction, Promotion, Run, RunStatus, Space, Unit
from units.promotion.queries.differences import PROMOTE_RUN
from units.promotion.queries.promotions import open_promotion
from units.promotion.services.items import Consigner, Consignment
from units.promotion.services.promotions import require_promoter
from units.queue.kinds import Extras
from units.queue.whole import Watch

MOST_TRIES = 3


class _Overtaken(Exception):
    """The space's promotions, or the open one's items, changed while this one was being worked out."""


def promote(batch: Batch, _: object, watch: Watch) -> None:
    promotion = Promotion.objects.select_related("space__organization", "release").get(run=batch.run)
    promotion.run = batch.run
    for _try in range(MOST_TRIES):
        _require_still_wanted(promotion)
        before, earlier = _standing(promotion.space), open_promotion(promotion.space)
        change_set = earlier.change_set if earlier else None
        made = Consigner(promotion.space, promotion.release, change_set, watch).consign()
        try:
            with watch.storing() as outcome:
                # Promotions take turns. Opening a change set takes this lock too, and it comes before all others.
                lock_organization(promotion.space.organization_id)
                keys = [*(item.unit_key for item in made.items), *(unit.pk for unit, _ in made.moves)]
                Unit.objects.among(keys).lock()
                if change_set:
                    lock(change_set)
                if _standing(promotion.space) != before:
                    raise _Overtaken
                _require_still_wanted(promotion)
                _store(promotion, earlier, made)
                outcome["ChangeSet"] = promotion.change_set and promotion.change_set.number
                outcome["LeftOut"] = made.left_out
        except _Overtaken:
            continue
        return
    raise Conflict("The open promotion kept changing meanwhile. Promote again.")


def _standing(space: Space) -> object:
    done = space.promotions.filter(run__status=RunStatus.SUCCEEDED).count()
    promotion = open_promotion(space)
    items = Item.objects.filter(change_set=promotion.change_set if promotion else None).order_by("unit_key")
    return done, promotion, list(items.values_list("digest", "conflicts"))


def _require_still_wanted(promotion: Promotion) -> None:
    space = promotion.space
    if require_promoter(promotion.run.actor, space).pk != promotion.release.space_id:
        raise Conflict(f"Space {space.slug} has been given another upstream.")
    later = space.promotions.filter(pk__gt=promotion.pk, run__status=RunStatus.SUCCEEDED)
    if later.exclude(release=promotion.release).exists():
        raise Conflict("A later promotion has taken its place.")


def _store(promotion: Promotion, earlier: Promotion | None, made: Consignment) -> None:
    run = promotion.run
    still = movable({unit.pk: move for unit, move in made.moves})
    apply_moves(run, [(unit, move) for unit, move in made.moves if unit.pk in still])
    if earlier and earlier.change_set:
        promotion.change_set = renew_change_set(
            run.actor,
            earlier.change_set,
            items=made.items,
            dropped=made.dropped,
            old_title=earlier.run.description,
            title=run.description,
        )
    elif made.items:
        promotion.change_set = open_change_set(run.actor, run.organization, run.description, items=made.items)
    promotion.change_sets, promotion.left_out = made.change_sets, made.left_out
    promotion.save(update_fields=["change_set", "change_sets", "left_out"])
    Run.objects.filter(pk=run.pk).update(change_set=promotion.change_set, changed=len(made.items))
    if promotion.change_set:
        queue_checks(promotion.change_set)


def obstacles(_actor: Actor, extras: Mapping[UUID, Any]) -> dict[UUID, str]:
    """Whoever merges need not read the upstream, since the change set shows them all that it writes."""
    moves = {pk: extra for pk, extra in extras.items() if "New" in extra}
    return dict.fromkeys(moves.keys() - movable(moves), "it was upgraded or detached meanwhile. Promote again")


def store_effects(run: Run, extras: Extras) -> None:
    apply_moves(run, _moves(extras))
    if others := {unit.pk for unit, extra in extras if "New" not in extra}:
        _link_new_clones(ChangeSet.objects.get(runs=run), others)


def take_effects_back(run: Run, extras: Extras, redo: bool) -> None:
    move_bases_back(run, _moves(extras), redo)


def _moves(extras: Extras) -> Extras:
    """An item that creates or deletes a clone has only its upstream's ID."""
    return [(unit, extra) for unit, extra in extras if "New" in extra]


def _link_new_clones(change_set: ChangeSet, just_written: set[UUID]) -> None:
    """A merge writes in groups, and new clones may link to each other, so this waits for the last of them."""
    new = change_set.items.filter(kind=PROMOTE_RUN, action=ItemAction.CREATE, base=None)
    keys = list(new.values_list("unit_key", flat=True))
    units = Unit.objects.among(keys)
    if just_written.intersection(keys) and units.exclude(head_number=0).count() == len(keys):
        clones = {unit.upstream_id: unit for unit in units.select_related("space") if unit.upstream_id}
        promotion = change_set.promotions.latest("pk")
        copy_links(promotion.run.actor, promotion.space, clones)
