"""The one path by which a change set's items change.

Locks are taken in the order spaces, units, change set. A verdict and a merge hold the last, so an edit comes wholly
before or after either.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from units.access import audit
from units.access.queries.roles import require_in_space
from units.changesets.queries.digests import item_digest
from units.changesets.queries.sets import require_visible, spaces_open_to
from units.changesets.services.drafts import set_record
from units.changesets.services.news import TOLD, announce_closed_gates, announce_deed, request_review
from units.common.errors import Conflict, NotFound
from units.models import Actor, AuditEvent, ChangeSet, Item, Organization, PastItem, Role, Space, Stance, Unit
from units.models.bulk import Columns, encode_columns, insert_rows
from units.models.sql import AmongIds, AmongTexts
from units.policy.queries.rule_items import Digests
from units.policy.services.rule_matches import digest_items, match_items
from units.queue.staging import lock_units

_SET_BY_PUTTING = ("id", "change_set", "contributors", "author", "added_at", "changed_at")


class StagedItems(NamedTuple):
    columns: Columns
    rule_digests: Digests


def stage_items(items: Sequence[Item]) -> StagedItems:
    """Do before the transaction what `put_items` can be spared. Only contributors and authors may change afterwards."""
    for item in items:
        item.digest = item_digest(item)
    return StagedItems(encode_columns(items, but=_SET_BY_PUTTING), digest_items(items))


@transaction.atomic
def put_items(
    actor: Actor,
    change_set: ChangeSet,
    items: Sequence[Item],
    *,
    seen: Mapping[UUID, str] | None = None,
    staged: StagedItems | None = None,
) -> None:
    """Store prepared items, all or none, each in place of any that its unit has. A changed one voids approvals.

    `seen` has, by `unit_key`, the digest of the item that was built on, or "" for none. Any other is a Conflict.
    `staged` is what `stage_items` gave for them.
    """
    spaces = {item.space_id: item.space for item in items}
    require_editor(actor, change_set, spaces.values())
    lock_units(item.unit_key for item in items)
    lock_open(change_set)
    units = Unit.objects.among(item.unit_id for item in items if item.unit_id)
    present, now = units.only("slug", "target", "display_name", "labels", "annotations").in_bulk(), timezone.now()
    earlier = _replaced(change_set, items)
    columns, rule_digests = staged or StagedItems({}, {})
    changed = []
    for item in items:
        old = earlier.get(item.unit_key)
        if seen and seen.get(item.unit_key) not in (None, old.digest if old else ""):
            raise Conflict(f"Someone has changed the item {item.full_name} meanwhile. Look at it again.")
        if item.unit_id and follow_record(item, present[item.unit_id]):
            columns = {}
        item.pk, item.change_set, item.digest = None, change_set, item.digest if columns else item_digest(item)
        _credit(actor, item, old)
        item.added_at = old.added_at if old else now
        item.changed_at = old.changed_at if old and old.digest == item.digest else now
        if item.changed_at == now:
            changed.append(item)
    kept = {item.digest for item in items}
    retire(change_set.items.filter(AmongTexts("digest", {old.digest for old in earlier.values()} - kept)), now)
    change_set.items.filter(AmongIds("unit_key", earlier)).delete()
    insert_rows(items, columns)
    entered = spaces.keys() - set(change_set.spaces.values_list("pk", flat=True))
    entered |= match_items(change_set, items, rule_digests)
    change_set.spaces.add(*spaces.values())
    insert_rows([_event(actor, change_set, "put_item", item) for item in changed])
    void_approvals(actor, change_set, {item.space_id for item in changed}, entered)
    announce_closed_gates(actor, change_set, items, earlier)


@transaction.atomic
def remove_items(actor: Actor, change_set: ChangeSet, items: Sequence[Item]) -> None:
    spaces = {item.space_id: item.space for item in items}
    require_editor(actor, change_set, spaces.values())
    lock_open(change_set)
    rows = change_set.items.filter(AmongIds("unit_key", (item.unit_key for item in items)))
    retire(rows, timezone.now())
    if items and not rows.delete()[0]:
        raise NotFound("No such item.")
    insert_rows([_event(actor, change_set, "remove_item", item) for item in items])
    void_approvals(actor, change_set, spaces.keys())
    touched = set(change_set.items.values_list("space", flat=True).distinct())
    change_set.spaces.remove(*(space for pk, space in spaces.items() if pk not in touched))


def require_editor(actor: Actor, change_set: ChangeSet, spaces: Collection[Space]) -> None:
    if actor.user:
        require_visible(actor, change_set)
    editable = spaces_open_to(actor, Role.EDITOR).filter(organization=change_set.organization_id)
    permitted = set(editable.values_list("pk", flat=True))
    for space in spaces:
        if space.organization_id != change_set.organization_id:
            raise NotFound("No such space.")
        if space.pk not in permitted:
            require_in_space(actor, space, Role.EDITOR, deleted_too=True)


def lock(change_set: ChangeSet) -> None:
    """Until the transaction ends. Its status is read afresh."""
    row = ChangeSet.objects.select_for_update(no_key=True).filter(pk=change_set.pk)
    change_set.status, change_set.merge_run_id = row.values_list("status", "merge_run").get()


def lock_open(change_set: ChangeSet) -> None:
    lock(change_set)
    require_open(change_set)


def require_open(change_set: ChangeSet) -> None:
    if not change_set.is_open:
        raise Conflict(f"Change set {change_set.number} is {change_set.status.lower()}.")


def follow_record(item: Item, unit: Unit) -> bool:
    """Bring the item up to its unit's present name, target and labels. Returns whether they had changed."""
    before = item.slug, item.target_id, item.record
    set_record(item, unit, item.new_annotations)
    if before == (item.slug, item.target_id, item.record):
        return False
    item.triggers_digest = ""  # a trigger may read any of them
    return True


def retire(items: QuerySet[Item], now: datetime) -> None:
    """Keep what these items were, if anyone has looked at their change set."""
    seen = items.filter(change_set__in=ChangeSet.objects.filter(looks__isnull=False).values("pk"))
    rows = seen.values("change_set_id", "space_id", "unit_key", "slug", "action", "text", since=F("changed_at"))
    insert_rows([PastItem(until=now, **row) for row in rows])


def void_approvals(
    actor: Actor, change_set: ChangeSet, space_ids: Collection[UUID], entered: Collection[UUID] = ()
) -> None:
    """Review is requested where a verdict is overtaken, and in the spaces that the change set has just `entered`."""
    if not space_ids:
        return
    judged = set(change_set.reviews.filter(space__in=space_ids).values_list("space", flat=True))
    voided = change_set.reviews.filter(space__in=space_ids, stance=Stance.APPROVE)
    for each in voided.select_related("user", "space"):
        audit.record(actor, "change-set.void_approval", each.space, Number=change_set.number, Username=str(each.user))
    voided.delete()
    request_review(actor, change_set, {*judged, *entered})
    ChangeSet.objects.filter(pk=change_set.pk).update(updated_at=timezone.now())


def record(actor: Actor, change_set: ChangeSet, verb: str, spaces: Collection[Space] | None = None) -> None:
    """Audit a deed in each space that it concerns, by default all of the change set's, so that its members see it."""
    spaces = list(change_set.spaces.all()) if spaces is None else spaces
    subjects: list[Space | Organization] = [*spaces]
    for subject in subjects or [change_set.organization]:
        audit.record(actor, f"change-set.{verb}", subject, Number=change_set.number)
    if verb in TOLD:
        announce_deed(actor, change_set, TOLD[verb], spaces)


def _replaced(change_set: ChangeSet, items: Sequence[Item]) -> dict[UUID, Item]:
    """The items of the same units, and those that would create a unit of the same name."""
    small = change_set.items.defer("record", "extra", "trigger_results", "diff", "text", "proposal")
    found = {old.unit_key: old for old in small.filter(AmongIds("unit_key", (item.unit_key for item in items)))}
    names = {(item.space_id, item.slug) for item in items}
    namesakes = small.filter(AmongTexts("slug", {slug for _, slug in names}), space__in={pk for pk, _ in names})
    return found | {old.unit_key: old for old in namesakes if (old.space_id, old.slug) in names}


def _credit(actor: Actor, item: Item, old: Item | None) -> None:
    """Nobody drops out by being edited over, and putting the same again makes nobody a contributor."""
    same = old is not None and (old.digest, old.conflicts) == (item.digest, item.conflicts)
    own = [actor.user.pk] if actor.user and not same else []
    item.contributors = sorted({*item.contributors, *own, *(old.contributors if old else ())})
    candidates = [item.author_id, *own, old and old.author_id, *item.contributors]
    item.author_id = next(filter(None, candidates), None) or _stand_in(item)


def _stand_in(item: Item) -> int:
    """Every revision names a person. Where Hedgerow brings in nobody's work, that is the last who wrote the unit."""
    if item.base is None:
        raise LookupError(f"The new unit {item.full_name} needs an author or a contributor.")
    return item.base.author_id


def _event(actor: Actor, change_set: ChangeSet, verb: str, item: Item) -> AuditEvent:
    event = audit.event(actor, f"change-set.{verb}", item.space, Number=change_set.number, Slug=item.slug)
    event.unit_id = item.unit_id
    return event
