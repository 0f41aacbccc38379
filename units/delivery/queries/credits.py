"""Who stands behind what an apply or a removal changes on its target."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from uuid import UUID

from units.delivery.queries.deletions import merged_deletions
from units.models import Approval, Review, Revision, Stance, Unit, User
from units.models.sql import AmongIds
from units.providers.parts import Credit
from units.store.queries.contributors import contributors


def credits_of(applied: Sequence[Revision], removed: Collection[Unit]) -> dict[UUID, Credit]:
    """By unit ID. A revision is credited with all that was written since the one that is live."""
    sets: dict[UUID, set[int]] = defaultdict(set)
    writers: dict[UUID, set[int]] = defaultdict(set)
    approvers: dict[UUID, set[int]] = defaultdict(set)
    units = {each.pk: each.unit_id for each in applied}
    spans = {
        each.unit_id: range(min(each.unit.live_revision_number + 1, each.number), each.number + 1) for each in applied
    }
    rows = Revision.objects.filter(AmongIds("unit", spans), number__gte=min((s[0] for s in spans.values()), default=0))
    for pk, number, user_ids, change_set in rows.values_list("unit", "number", "contributions", "change_set__number"):
        if number in spans[pk]:
            writers[pk].update(user_ids)
            sets[pk].update([change_set] if change_set else [])
    for revision_id, user_ids in contributors(units).items():
        writers[units[revision_id]] |= user_ids
    for revision_id, user_id in Approval.objects.filter(AmongIds("revision", units)).values_list("revision", "user"):
        approvers[units[revision_id]].add(user_id)
    for pk, (number, user_ids, reviewers) in _deletions(removed).items():
        sets[pk], writers[pk], approvers[pk] = {number}, set(user_ids), set(reviewers)
    people = User.objects.filter(pk__in=set().union(*writers.values(), *approvers.values()))
    names = dict(people.values_list("pk", "username"))
    return {
        pk: Credit(sets[pk], [names[one] for one in writers[pk]], [names[one] for one in approvers[pk]])
        for pk in [*spans, *(unit.pk for unit in removed)]
    }


def _deletions(units: Collection[Unit]) -> dict[UUID, tuple[int, list[int], list[int]]]:
    """For each that a change set deleted: its number, and the IDs of the item's contributors and approvers."""
    if not (deleted := [unit.pk for unit in units if unit.deleted_at]):
        return {}
    items = merged_deletions(deleted)
    approvals = Review.objects.filter(change_set__in=items.values("change_set"), stance=Stance.APPROVE)
    reviewers = defaultdict(list)
    for number, space_id, user_id in approvals.values_list("change_set__number", "space", "user"):
        reviewers[number, space_id].append(user_id)
    rows = items.order_by("change_set__number").values_list("unit", "change_set__number", "space", "contributors")
    return {pk: (number, user_ids, reviewers[number, space_id]) for pk, number, space_id, user_ids in rows}
