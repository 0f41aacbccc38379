"""Which items of a change set need an approval rule's group."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from units.models import ApprovalRule, Item, ItemAction, ItemMatch
from units.models.bulk import new_row
from units.models.sql import AmongIds
from units.policy.queries.rule_selections import Text, digester, selected_items
from units.policy.queries.rule_trails import Trail, trails_of
from units.store.files.names import PATH_ANNOTATION
from units.store.queries.projections import TEXTS_AT_ONCE

Digests = Mapping[Hashable, str]  # worked out ahead, by a rule's selection and the key of a revision or an item


class JudgedItem(NamedTuple):
    match: ItemMatch  # unsaved
    writers: frozenset[int]
    pending: bool


def needing_groups() -> QuerySet[ItemMatch]:
    """For lists: the matches of the items that need a rule's group, whether or not it has approved."""
    item = Item.objects.filter(change_set=OuterRef("change_set"), unit_key=OuterRef("unit_key"))
    return ItemMatch.objects.filter(Exists(item), needed=True)


def judge_items(
    rule: ApprovalRule, change_set_id: UUID, keys: Collection[UUID] | None = None, ahead: Digests | None = None
) -> list[JudgedItem]:
    """The change set's items in the rule's space, or those of them with these keys, as if each were its unit's next."""
    items = Item.objects.filter(change_set=change_set_id, space=rule.space_id)
    items = items if keys is None else items.filter(AmongIds("unit_key", keys))
    rows = list(
        items.order_by("unit_key").only("unit_key", "action", "base_number", "text_digest", "contributors", "record")
    )
    if not rows:
        return []
    trails = trails_of(rule, [item.unit_key for item in rows])
    selected, digests = selected_items(rule, items), _digests(rule, change_set_id, rows, ahead or {})
    judged = []
    for item in rows:
        trail, digest = trails[item.unit_key], digests.get(item.unit_key, "")
        pending = bool(item.base_number) and trail.is_pending(item.base_number)
        needed = not pending and (trail.selected or item.unit_key in selected) and _changes(item, digest, trail)
        match = new_row(
            ItemMatch,
            rule=rule,
            change_set_id=change_set_id,
            unit_key=item.unit_key,
            text_digest=item.text_digest,
            digest=digest,
            needed=needed,
        )
        judged.append(JudgedItem(match, trail.writers_with(digest, item.contributors), pending))
    return judged


def _changes(item: Item, digest: str, trail: Trail) -> bool:
    if item.action == ItemAction.DELETE:
        return trail.changes("") or bool(trail.last_digest)
    if item.action == ItemAction.CREATE or PATH_ANNOTATION in item.annotation_changes:
        return trail.changes(digest) or bool(digest)  # It passed, if at all, before it was deleted or for another path.
    return trail.changes(digest)


def _digests(rule: ApprovalRule, change_set_id: UUID, items: Collection[Item], ahead: Digests) -> dict[UUID, str]:
    """By `unit_key`, but for deletions."""
    kept = {item.unit_key: item for item in items if item.action != ItemAction.DELETE}
    stored = ItemMatch.objects.filter(AmongIds("unit_key", kept), rule=rule, change_set=change_set_id)
    rows = stored.values_list("unit_key", "text_digest", "digest")
    found = {key: digest for key, text_digest, digest in rows if text_digest == kept[key].text_digest}
    found |= {key: ahead[rule.selection, key] for key in kept.keys() - found if (rule.selection, key) in ahead}
    if missing := kept.keys() - found:
        digest_of = digester(rule)
        unread = Item.objects.filter(AmongIds("unit_key", missing), change_set=change_set_id)
        for key, toolchain, text, proposal in unread.values_list("unit_key", "toolchain", "text", "proposal").iterator(
            TEXTS_AT_ONCE
        ):
            found[key] = digest_of(proposed_text(toolchain, text, proposal))
    return found


def proposed_text(toolchain: str, text: str, proposal: Mapping[str, Any]) -> Text:
    steps = proposal.get("steps")
    return Text(toolchain, text, steps[-1]["projection"] if steps else "")
