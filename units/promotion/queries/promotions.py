"""Reading promotions, and what lies behind them."""

from collections.abc import Mapping
from typing import NamedTuple, TypedDict
from uuid import UUID

from units.changesets.queries.sets import list_change_sets, spaces_open_to, visible_items
from units.delivery.queries.deletions import merged_deletions
from units.models import (
    Actor,
    ChangeSet,
    ChangeSetStatus,
    Promotion,
    Release,
    Revision,
    Space,
    Sync,
    User,
)
from units.models.sql import AmongIds
from units.promotion.queries.differences import PROMOTE_RUN
from units.store.queries.origins import origin_words


class LeftOut(TypedDict):
    Unit: str
    Reason: str


class Synced(NamedTuple):
    sync: Sync  # of an earlier stage
    units: list[str]  # of the promotion, which that sync changed there

    @property
    def origin(self) -> str:
        return origin_words(self.sync.origin, short=True)


class Behind(NamedTuple):
    release: Release | None  # None if the reader cannot see its space
    change_sets: list[ChangeSet]
    people: list[str]
    left_out: list[LeftOut]
    synced: list[Synced]


def open_promotion(space: Space) -> Promotion | None:
    """The latest one whose change set is open."""
    promotions = space.promotions.filter(change_set__status=ChangeSetStatus.OPEN)
    return promotions.select_related("change_set__organization", "release").order_by("pk").last()


def behind(*, actor: Actor, change_set: ChangeSet) -> Behind | None:
    """None unless the set is a promotion into a space that the actor can see."""
    readable = spaces_open_to(actor).filter(deleted_at=None)
    promotions = change_set.promotions.filter(space__in=readable.values("pk"))
    promotion = promotions.select_related("release__space__organization").order_by("pk").last()
    if promotion is None:
        return None
    sets = list_change_sets(actor=actor, organization=change_set.organization).filter(number__in=promotion.change_sets)
    items = visible_items(actor=actor, change_set=change_set).filter(kind=PROMOTE_RUN)
    people = {pk for each in items.values_list("contributors", flat=True).distinct() for pk in each}
    names = sorted(User.objects.filter(pk__in=people).values_list("username", flat=True))
    release = promotion.release if readable.filter(pk=promotion.release.space_id).exists() else None
    syncs = Sync.objects.filter(change_set__in=sets.values("pk"), space__in=readable.values("pk")).exclude(slug="")
    synced = [
        Synced(sync, slugs)
        for sync in syncs.select_related("space", "change_set__organization").defer("notes").order_by("pk")
        if (slugs := sorted(items.filter(slug__in=sync.change_set.items.values("slug")).values_list("slug", flat=True)))
    ]
    return Behind(release, list(sets.order_by("number")), names, promotion.left_out, synced)


def sets_behind(spans: Mapping[UUID, range], deleted: list[UUID]) -> list[int]:
    """The numbers of the sets that wrote these revisions of these units, or deleted those. Promotions add their own."""
    revisions = Revision.objects.filter(AmongIds("unit", spans), change_set__isnull=False)
    found = {key for pk, number, key in revisions.values_list("unit", "number", "change_set") if number in spans[pk]}
    found |= set(merged_deletions(deleted).values_list("change_set", flat=True))
    earlier = dict(
        Promotion.objects.filter(AmongIds("change_set", found)).order_by("pk").values_list("change_set", "change_sets")
    )
    numbers = ChangeSet.objects.filter(AmongIds("pk", found)).values_list("number", flat=True)
    return sorted(set(numbers).union(*earlier.values()))
