"""Keeping the approval rules' matches in step with revisions, labels, approvals and items.

But for `match_history` and the two that digest ahead, callers are inside a transaction and hold the units' locks.
"""

import time
from collections.abc import Callable, Collection, Sequence
from functools import cache
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone
from more_itertools import chunked

from units.models import (
    Actor,
    ApprovalRule,
    ChangeSet,
    ChangeSetStatus,
    Ground,
    Item,
    ItemAction,
    ItemMatch,
    Projection,
    Revision,
    RuleMatch,
    Space,
    Unit,
)
from units.models.bulk import insert_rows, new_row, update_rows
from units.models.packed import Unreadable
from units.models.prepared import prepared
from units.models.sql import AmongIds
from units.policy.queries.approvals import address_of
from units.policy.queries.rule_items import Digests, judge_items, needing_groups, proposed_text
from units.policy.queries.rule_selections import Text, digester, selected_units
from units.policy.queries.rule_trails import trails_of
from units.policy.queries.rules import all_rules
from units.store.queries.projections import TEXTS_AT_ONCE
from units.store.services.after_write import Write

MATCH_SECONDS = 3  # when a rule is saved, and in each sweep after that
MATCHED_AT_ONCE = 200
ON_HEAD = Q(number=F("unit__head_number"))

# Called in the transaction in which a rule comes to ask for new approvals. `units.wiring` lists the steps.
AFTER_RULE_CHANGE: list[Callable[[Actor, ApprovalRule], None]] = []


def digest_revisions(unsaved: Sequence[tuple[Revision, str]]) -> Digests:
    """Before a write. Each revision comes with its projection."""
    return _digest_ahead(
        [
            (each.unit.space_id, each.pk, Text(each.unit.toolchain, each.text, projection))
            for each, projection in unsaved
        ]
    )


def digest_items(unsaved: Sequence[Item]) -> Digests:
    """For `match_items`."""
    kept = (each for each in unsaved if each.action != ItemAction.DELETE)
    return _digest_ahead(
        [(each.space_id, each.unit_key, proposed_text(each.toolchain, each.text, each.proposal)) for each in kept]
    )


def match_rules_after(write: Write) -> None:
    """A write to spaces without rules costs one small query."""
    if write.revisions:
        _match_heads(write.revisions, write.ahead)
    for units in (write.updated, write.undeleted, write.governed):
        if units is not None and (rules := _rules_on(units)):
            units.lock()
            for rule in rules:
                here = units.filter(space=rule.space_id)
                rule.matches.filter(ON_HEAD, AmongIds("unit", selected_units(rule, here))).update(selected=True)
                settle(rule, None if units is write.governed else list(here.values_list("pk", flat=True)))


def follow_approvals(revision_ids: Collection[UUID]) -> None:
    """The approvals of these revisions that count, or the groups of those who gave them, have changed."""
    units = Unit.objects.filter(pk__in=Revision.objects.filter(AmongIds("pk", revision_ids)).values("unit"))
    for rule in _rules_on(units):
        settle(rule, list(units.filter(space=rule.space_id).values_list("pk", flat=True)))


def mark_passed(revisions: Sequence[Revision]) -> None:
    """They have gone live, and so have passed the rules for good, whatever becomes of the groups."""
    for rule in all_rules().filter(space__in={each.unit.space_id for each in revisions}) if revisions else ():
        numbers = {each.unit_id: each.number for each in revisions if each.unit.space_id == rule.space_id}
        for number in set(numbers.values()):
            at = AmongIds("unit", (pk for pk, each in numbers.items() if each == number))
            here = rule.matches.filter(at, number=number)
            here.update(shipped=True, elsewhere=False, lapsed_at=None)
            _note_addresses(here)
        settle(rule, numbers)


def mark_lapsed(unit_ids: Collection[UUID]) -> None:
    """The units have left their targets. Putting their resources back is a change like any other."""
    for rule in _rules_on(Unit.objects.among(unit_ids)):
        held = [pk for pk, trail in trails_of(rule, unit_ids).items() if trail.holds_any]
        rule.matches.filter(AmongIds("unit", held)).update(lapsed_at=timezone.now())
        settle(rule, held)


def match_items(change_set: ChangeSet, items: Sequence[Item], ahead: Digests | None = None) -> set[UUID]:
    """Of items that were just stored. Returns the spaces in which the change set has come to need another group."""
    newly = set()
    for rule in all_rules().filter(space__in={item.space_id for item in items}):
        needing = needing_groups().filter(rule=rule, change_set=change_set)
        before = needing.exists()
        _store_items(rule, change_set.pk, [item.unit_key for item in items], ahead)
        if not before and needing.exists():
            newly.add(rule.space_id)
    return newly


def settle(rule: ApprovalRule, unit_ids: Collection[UUID] | None = None) -> None:
    """Store, for lists to filter by, where the heads and the items of these units stand. By default, of all."""
    heads = rule.matches.filter(ON_HEAD, *([] if unit_ids is None else [AmongIds("unit", unit_ids)]))
    rows = list(heads.values_list("unit", "number", "passed"))
    trails = trails_of(rule, [pk for pk, *_ in rows])
    changed: dict[bool | None, list[UUID]] = {True: [], False: [], None: []}
    for pk, number, stored in rows:
        passed = None if trails[pk].is_pending(number) else trails[pk].owed(number, 0) is None
        if passed != stored:
            changed[passed].append(pk)
    for passed, ids in changed.items():
        if ids:
            rule.matches.filter(ON_HEAD, AmongIds("unit", ids)).update(passed=passed)
    items = Item.objects.filter(space=rule.space_id).exclude(change_set__status=ChangeSetStatus.MERGED)
    items = items if unit_ids is None else items.filter(AmongIds("unit", unit_ids))
    for change_set_id in list(items.values_list("change_set", flat=True).distinct()):
        _store_items(rule, change_set_id, unit_ids)


def lock_units(space_id: UUID) -> None:
    """Wait for all writes in the space, and hold up the next, so that none misses a change of its rules."""
    Space.objects.filter(pk=space_id).lock()
    Unit.objects.filter(space=space_id).lock()


def match_histories() -> None:
    """A periodic job, for the rules whose spaces were too large to match at once."""
    deadline = time.monotonic() + MATCH_SECONDS
    for rule in all_rules().filter(matched=False):
        match_history(Actor(ground=Ground.SCHEDULE), rule, deadline)


def match_history(actor: Actor, rule: ApprovalRule, deadline: float | None = None) -> None:
    """Match the revisions that are older than the rule, for a while. Those that no head builds on come last."""
    deadline = deadline or time.monotonic() + MATCH_SECONDS
    recent = Q(number__gte=F("unit__live_revision_number"))
    for part in (recent, ~recent):
        keys = _unmatched(rule).filter(part).order_by("unit", "number").values_list("pk", flat=True)
        for some in chunked(list(keys), MATCHED_AT_ONCE):
            if not _match_old(rule, some) or time.monotonic() >= deadline:
                return
    with transaction.atomic():
        lock_units(rule.space_id)
        if (stored := _unchanged(rule)) and not _unmatched(rule).exists():
            ApprovalRule.objects.filter(pk=rule.pk).update(matched=True)
            rule.matched = True
            put_in_force(actor, stored)


def put_in_force(actor: Actor, rule: ApprovalRule) -> None:
    """Its group hears now of all that waits for it, since what was written while the rule was pending asked nobody."""
    settle(rule)
    for step in AFTER_RULE_CHANGE:
        step(actor, rule)


def _note_addresses(shipped: QuerySet[RuleMatch]) -> None:
    matches = list(shipped.exclude(digest="").select_related("unit__space"))
    for match in matches:
        match.address = address_of(match.unit)
    update_rows(matches, ["address"])


def _rules_on(units: QuerySet[Unit]) -> list[ApprovalRule]:
    return list(all_rules().filter(space__in=units.values("space")))


@prepared
def _rules_in(space_ids: set[UUID]) -> QuerySet[ApprovalRule]:
    return all_rules().filter(AmongIds("space", space_ids))


def _digest_ahead(texts: Sequence[tuple[UUID, UUID, Text]]) -> Digests:
    """Each text has its space and key. A digest follows from the selection and the text, so it cannot go stale."""
    rules = _rules_in({space_id for space_id, *_ in texts}) if texts else ()
    return {
        (rule.selection, key): digest(text)
        for rule, digest in zip(rules, map(digester, rules), strict=True)
        for space_id, key, text in texts
        if space_id == rule.space_id
    }


def _match_heads(revisions: Sequence[Revision], ahead: Digests) -> None:
    rules = _rules_in({each.unit.space_id for each in revisions})
    if not (spaces := {rule.space_id for rule in rules}):
        return
    heads = [each for each in revisions if each.unit.space_id in spaces]
    projections = cache(lambda: _projections([each.unit_id for each in heads]))
    for rule in rules:
        digest, here = digester(rule), [each for each in heads if each.unit.space_id == rule.space_id]
        digests = {
            each.pk: ahead[key]
            if (key := (rule.selection, each.pk)) in ahead
            else digest(Text(each.unit.toolchain, each.text, projections()[each.unit_id, each.number]))
            for each in here
        }
        unit_ids = [each.unit_id for each in here]
        selected = selected_units(rule, Unit.objects.among(unit_ids))
        insert_rows(
            [
                new_row(
                    RuleMatch,
                    rule=rule,
                    unit_id=each.unit_id,
                    number=each.number,
                    digest=digests[each.pk],
                    selected=each.unit_id in selected,
                )
                for each in here
            ]
        )
        settle(rule, unit_ids)


def _projections(unit_ids: Collection[UUID]) -> dict[tuple[UUID, int], str]:
    rows = Projection.objects.filter(AmongIds("pk", unit_ids), outdated=False)
    return {(pk, number): text for pk, number, text in rows.values_list("pk", "unit__head_number", "resources")}


def _unmatched(rule: ApprovalRule) -> QuerySet[Revision]:
    match = rule.matches.filter(unit=OuterRef("unit"), number=OuterRef("number"))
    return Revision.objects.filter(~Exists(match), unit__space=rule.space_id)


def _unchanged(rule: ApprovalRule) -> ApprovalRule | None:
    """The rule as it is stored now, unless it is gone or selects something else."""
    stored = all_rules().filter(pk=rule.pk).first()
    return stored if stored and stored.selection == rule.selection else None


def _match_old(rule: ApprovalRule, keys: Sequence[UUID]) -> bool:
    """Texts are read outside the locks. Returns whether the rule is still the same."""
    revisions, digest, digests = Revision.objects.filter(AmongIds("pk", keys)), digester(rule), {}
    for some in chunked(keys, TEXTS_AT_ONCE):
        rows = list(revisions.filter(pk__in=some).values_list("unit", "number", "unit__toolchain", "text"))
        projections = _projections([pk for pk, *_ in rows])
        for pk, number, toolchain, text in rows:
            if isinstance(text, Unreadable):  # It may have held anything, so it differs from every other.
                digests[pk, number] = f"damaged {number}"
            else:
                digests[pk, number] = digest(Text(toolchain, text, projections.get((pk, number), "")))
    with transaction.atomic():
        units = Unit.objects.among({pk for pk, _ in digests})
        unit_ids = units.lock()
        if (stored := _unchanged(rule)) is None:
            return False
        selected, live = selected_units(rule, units), set(units.values_list("pk", "live_revision_number"))
        missing = _unmatched(rule).filter(AmongIds("pk", keys)).values_list("unit", "number")
        insert_rows(
            [
                RuleMatch(
                    rule=rule,
                    unit_id=pk,
                    number=number,
                    digest=digests[pk, number],
                    selected=pk in selected,
                    inherited=True,
                    shipped=(pk, number) in live,
                )
                for pk, number in missing
            ]
        )
        _note_addresses(rule.matches.filter(AmongIds("unit", unit_ids), shipped=True, inherited=True, address={}))
        settle(stored, unit_ids)
    return True


def _store_items(
    rule: ApprovalRule, change_set_id: UUID, keys: Collection[UUID] | None, ahead: Digests | None = None
) -> None:
    matches = [each.match for each in judge_items(rule, change_set_id, keys, ahead)]
    ItemMatch.objects.bulk_create(
        matches,
        update_conflicts=True,
        unique_fields=["change_set", "rule", "unit_key"],
        update_fields=["text_digest", "digest", "needed"],
    )
